package namespace

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/tidwall/btree"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/paxos"
)

// table is an ordered map whose values never change once put. To update a row,
// put a changed copy. A snapshot, or the undoing of a put, then needs only pointers.
//
// A row is a draft until someone asks for the state's hash or its rows. Most rows are
// replaced or deleted before then, and are never hashed.
type table[V any, P record[V]] struct {
	id      byte // the first byte of its rows' keys in the store
	journal *journal
	rows    map[string]*row[V]
	// order is for scans and snapshots. Searching a large tree misses the CPU's caches,
	// so a changed row gets there only at the next checkpoint or snapshot.
	// Its values are *row[V]. To say so would compile the whole tree again for each V,
	// in every package that imports this one.
	order btree.Map[string, any]
	// isShortLived makes new rows wait for that too, as most will be gone by then. Such a
	// table can be scanned only straight after it is loaded.
	isShortLived bool
	// dirty holds the keys changed since the last checkpoint, and whether each was
	// in that checkpoint. A row that came and went between two costs no write.
	dirty  map[string]bool
	drafts []*row[V] // and some rows that were drafts

	// size, if set, says how many bytes a value has beyond the few that any has.
	size func(value *V) int
	// weigh, if set, says what a row is charged for its memory. weight is the total.
	weigh  func(key string, value *V) int
	weight int
}

type record[V any] interface {
	*V
	codec.Record
}

type row[V any] struct {
	key     string
	value   V
	isDraft bool
	hash    uint64 // of a row that is no draft
}

// journal is what the tables share.
type journal struct {
	hash    uint64 // the sum of the hashes of all rows but drafts, so it can be kept up row by row
	work    int    // see [State.Work]
	undoing bool
	undo    []func()
	coder   codec.Coder
	scratch []byte
}

// hashRow gives the same hash as logstore.Sum does for the stored row.
func (j *journal) hashRow(id byte, key string, value codec.Record) uint64 {
	j.scratch = append(binary.AppendUvarint(append(j.scratch[:0], id), uint64(len(key))), key...)
	j.scratch = j.coder.Append(j.scratch, value)
	return xxhash.Sum64(j.scratch)
}

// get returns nil if there is no such row. Do not write through the pointer.
func (t *table[V, P]) get(key string) *V {
	if r := t.rows[key]; r != nil {
		return &r.value
	}
	return nil
}

func (t *table[V, P]) put(key string, value V) { t.replace(key, &row[V]{key: key, value: value}) }

func (t *table[V, P]) delete(key string) { t.replace(key, nil) }

// edit returns a value that the caller may change, in any way that leaves its size and its
// weight alone. It copies the row unless that is a draft, which no snapshot can have.
func (t *table[V, P]) edit(key string) *V {
	r := t.rows[key]
	if r.isDraft && !t.journal.undoing {
		t.journal.work++
		return &r.value
	}
	t.put(key, r.value)
	return t.get(key)
}

func (t *table[V, P]) replace(key string, r *row[V]) {
	old := t.rows[key]
	if old == nil && r == nil {
		return
	}
	t.journal.work++
	t.markDirty(key, old, r)
	if old != nil {
		t.subtract(old)
	} else if !t.isShortLived {
		t.order.Set(key, r)
	}
	if r != nil && old != nil {
		r.key = old.key // The tree has that copy of the key, so no other need be kept.
	}
	if r != nil {
		t.add(r)
	} else {
		delete(t.rows, key)
		t.order.Delete(key)
	}
	if t.journal.undoing {
		t.journal.undo = append(t.journal.undo, func() { t.restore(key, old) })
	}
}

// restore puts back a copy of a row, since a snapshot may have the row itself.
func (t *table[V, P]) restore(key string, old *row[V]) {
	if old == nil {
		t.delete(key)
	} else {
		t.put(key, old.value)
	}
}

func (t *table[V, P]) markDirty(key string, old, r *row[V]) {
	if old != nil && old.isDraft && r != nil {
		return // Every draft is dirty.
	}
	switch stored, dirty := t.dirty[key]; {
	case !dirty:
		t.dirty[key] = old != nil
	case !stored && r == nil:
		delete(t.dirty, key)
	}
}

// add makes a row a draft, and counts it in the running totals.
func (t *table[V, P]) add(r *row[V]) {
	t.rows[r.key], t.drafts, r.isDraft = r, append(t.drafts, r), true
	bytes := len(r.key)
	if t.size != nil {
		bytes += t.size(&r.value)
	}
	t.journal.work += bytes / BytesPerRow
	if t.weigh != nil {
		t.weight += t.weigh(r.key, &r.value)
	}
}

// subtract takes a row out of the running totals.
func (t *table[V, P]) subtract(r *row[V]) {
	if !r.isDraft {
		t.journal.hash -= r.hash
	}
	r.isDraft = false
	if t.weigh != nil {
		t.weight -= t.weigh(r.key, &r.value)
	}
}

// hashDrafts leaves no row a draft.
func (t *table[V, P]) hashDrafts() {
	if len(t.drafts) == 0 {
		return
	}
	for _, r := range t.drafts {
		if r.isDraft {
			r.hash, r.isDraft = t.journal.hashRow(t.id, r.key, P(&r.value)), false
			t.journal.hash += r.hash
		}
	}
	clear(t.drafts)
	t.drafts = t.drafts[:0]
}

// first returns the first row at or after a key, among those with a prefix.
func (t *table[V, P]) first(prefix, from string) (key string, value *V) {
	t.order.Ascend(from, func(k string, _ any) bool {
		if strings.HasPrefix(k, prefix) {
			key, value = k, t.get(k)
		}
		return false
	})
	return key, value
}

// scan yields the rows with a prefix, in order. The table may change meanwhile.
func (t *table[V, P]) scan(prefix string) iter.Seq2[string, *V] { return t.scanFrom(prefix, prefix) }

// scanFrom is scan, beginning at some key.
func (t *table[V, P]) scanFrom(prefix, from string) iter.Seq2[string, *V] {
	return func(yield func(string, *V) bool) {
		for key, value := t.first(prefix, from); value != nil && yield(key, value); {
			key, value = t.first(prefix, key+"\x00")
		}
	}
}

// idKey makes a key that sorts by its numbers.
func idKey(ids ...uint64) string {
	key := make([]byte, 0, 16)
	for _, id := range ids {
		key = binary.BigEndian.AppendUint64(key, id)
	}
	return string(key)
}

// lastID returns the number that a key ends with.
func lastID(key string) uint64 { return binary.BigEndian.Uint64([]byte(key[len(key)-8:])) }

// anyTable is a table of any type, as checkpoints see it.
type anyTable interface {
	attach(id byte, j *journal)
	hashDrafts()
	takeChanges(rows []paxos.Row) []paxos.Row
	freeze() paxos.Snapshot
	load(key string, value []byte) error
}

func (t *table[V, P]) attach(id byte, j *journal) {
	t.id, t.journal, t.rows, t.dirty = id, j, map[string]*row[V]{}, map[string]bool{}
}

func (t *table[V, P]) encode(key string, value *V) paxos.Row {
	stored := paxos.Row{Key: append(append(make([]byte, 0, 1+len(key)), t.id), key...)}
	if value != nil {
		t.journal.scratch = t.journal.coder.Append(t.journal.scratch[:0], P(value))
		stored.Value = append([]byte{}, t.journal.scratch...) // never nil, which would mean deleted
	}
	return stored
}

func (t *table[V, P]) takeChanges(rows []paxos.Row) []paxos.Row {
	t.hashDrafts()
	if len(t.dirty) == 0 {
		return rows
	}
	keys := slices.AppendSeq(make([]string, 0, len(t.dirty)), maps.Keys(t.dirty))
	slices.Sort(keys)
	rows = slices.Grow(rows, len(keys))
	for _, key := range keys {
		rows = append(rows, t.encode(key, t.updateOrder(key)))
	}
	clear(t.dirty)
	return rows
}

// updateOrder puts a row in the tree, and returns its value. It returns nil if there is no such row.
func (t *table[V, P]) updateOrder(key string) *V {
	r := t.rows[key]
	if r == nil {
		return nil
	}
	t.order.Set(r.key, r)
	return &r.value
}

func (t *table[V, P]) load(key string, value []byte) error {
	r := &row[V]{key: key}
	if err := codec.Decode(value, P(&r.value)); err != nil {
		return err
	}
	if n, isNode := any(&r.value).(*node); isNode {
		n.parseIfACL(key)
	}
	t.add(r)
	t.hashDrafts()
	t.order.Load(key, r)
	return nil
}

// freeze shares the tree, whose nodes are copied only when they next change.
func (t *table[V, P]) freeze() paxos.Snapshot {
	t.hashDrafts()
	for key := range t.dirty {
		t.updateOrder(key)
	}
	return frozen[V, P]{t, t.order.Copy()}
}

type frozen[V any, P record[V]] struct {
	table *table[V, P]
	rows  *btree.Map[string, any]
}

func (f frozen[V, P]) Len() int { return f.rows.Len() }

func (f frozen[V, P]) Row(i int) paxos.Row {
	key, r, _ := f.rows.GetAt(i)
	return f.table.encode(key, &r.(*row[V]).value)
}

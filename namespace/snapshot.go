package namespace

import (
	"errors"
	"fmt"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/paxos"
)

// totalsID is the key of the one row that is in no table.
const totalsID = 0

// tables lists the tables. One's place here, from 1, begins its stored keys.
func (s *State) tables() []anyTable {
	return []anyTable{
		&s.nodes, &s.orphans, &s.sessions, &s.nonces, &s.principals,
		&s.results, &s.handles, &s.locks, &s.claims, &s.delays, &s.proxied, &s.unfinished,
	}
}

func empty(rules *rule.Lab) *State {
	s := &State{rules: rules, kept: map[SessionID]kept{}}
	s.results.isShortLived = true
	s.results.size = (*Result).size
	s.nodes.size = func(n *node) int { return len(n.Contents) }
	s.handles.size = func(h *handle) int { return len(h.Path) }
	s.setWeights()
	for i, t := range s.tables() {
		t.attach(byte(i+1), &s.journal)
	}
	return s
}

// Hash returns a digest of the whole state. It is the logstore.Sum of the rows, but looks
// only at those that have changed since the last call or checkpoint.
func (s *State) Hash() uint64 {
	for _, t := range s.tables() {
		t.hashDrafts()
	}
	return s.journal.hash + s.journal.hashRow(totalsID, "", &s.totals)
}

func (s *State) totalsRow() paxos.Row {
	return paxos.Row{Key: []byte{totalsID}, Value: s.journal.coder.Append(make([]byte, 0, 64), &s.totals)}
}

// Changes returns the rows changed since the last call. A deleted one has no Value.
func (s *State) Changes() []paxos.Row {
	rows := append(make([]paxos.Row, 0, 8), s.totalsRow())
	for _, t := range s.tables() {
		rows = t.takeChanges(rows)
	}
	return rows
}

// Snapshot returns all the rows, in key order. It copies nothing that is older than
// the last checkpoint. It is not safe to use at the same time as the State.
func (s *State) Snapshot() paxos.Snapshot {
	snap := snapshot{totals: s.totalsRow()}
	for _, t := range s.tables() {
		snap.tables = append(snap.tables, t.freeze())
	}
	return snap
}

type snapshot struct {
	totals paxos.Row
	tables []paxos.Snapshot
}

func (s snapshot) Len() int {
	n := 1
	for _, t := range s.tables {
		n += t.Len()
	}
	return n
}

func (s snapshot) Row(i int) paxos.Row {
	if i == 0 {
		return s.totals
	}
	tables := s.tables
	i--
	for ; i >= tables[0].Len(); tables = tables[1:] {
		i -= tables[0].Len()
	}
	return tables[0].Row(i)
}

// Load rebuilds a state from its rows. The rules are for this module's simulator; pass nil.
func Load(rows []paxos.Row, rules *rule.Lab) (*State, error) {
	s := empty(rules)
	tables := s.tables()
	for _, r := range rows {
		var err error
		switch {
		case len(r.Key) == 0 || int(r.Key[0]) > len(tables):
			err = errors.New("it belongs to no table")
		case r.Key[0] == totalsID:
			err = codec.Decode(r.Value, &s.totals)
		default:
			err = tables[r.Key[0]-1].load(string(r.Key[1:]), r.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("namespace row %q: %w", r.Key, err)
		}
	}
	if s.Version() > NewestVersion {
		return nil, fmt.Errorf("the namespace is of version %d, and this program applies up to %d", s.Version(), NewestVersion)
	}
	if len(rows) > 0 && !s.complete() {
		return nil, errors.New("the namespace's rows are incomplete")
	}
	s.findKept()
	return s, nil
}

// complete reports whether the rows agree with the totals. That is the only check on
// rows that the first release wrote, since it kept no sum of them.
func (s *State) complete() bool {
	bytes := s.resultBytesInQuota() - len("/")
	for path, n := range s.nodes.rows {
		bytes += len(path) + len(n.value.Contents)
	}
	for key := range s.results.rows {
		if len(key) != len(idKey(0, 0)) {
			return false
		}
	}
	return s.nodes.get("/") != nil && s.totals.LastInstance != 0 && bytes == s.totals.Bytes
}

// FirstRows returns the state of a new cell: a root that is open to everyone.
func FirstRows() []paxos.Row { return FirstRowsOf(NewestVersion) }

// FirstRowsOf is [FirstRows] as the release of some cell version wrote them.
func FirstRowsOf(version int) []paxos.Row {
	s := empty(nil)
	s.totals = totals{Quota: defaultQuota, LastInstance: 1}
	(&SetVersion{version}).apply(s, caller{})
	s.nodes.put("/", node{Stat: newStat(1, ACL{Everyone, Everyone, Everyone}, true, false)})
	return s.Changes()
}

// RowsFromBackup returns the first state of a cell restored from a snapshot: its
// permanent nodes, with no sessions or locks. The cell that was backed up may
// have gone on handing out fencing numbers, so they resume from at least minFence.
func RowsFromBackup(backup []paxos.Row, minFence uint64) ([]paxos.Row, error) {
	old, err := Load(backup, nil)
	if err == nil {
		err = old.checkTree()
	}
	if err != nil {
		return nil, err
	}
	s := empty(nil)
	s.totals = old.totals
	s.totals.Version = NewestVersion
	s.totals.Bytes, s.totals.LeaseFloor, s.totals.LastFence = 0, 0, max(old.totals.LastFence, minFence)
	for path, n := range old.nodes.scan("/") {
		if n.Stat.Ephemeral && !old.hasChildren(path) {
			continue
		}
		kept := *n
		kept.Opens = 0
		if path != "/" {
			s.totals.Bytes += len(path) + len(n.Contents)
		}
		s.nodes.put(path, kept)
	}
	for path := range s.nodes.scan("/") {
		s.noteIfOrphan(path)
	}
	return s.Changes(), nil
}

// checkTree requires a root, and a directory above every node. A backup comes from
// outside, and the first change to a node with no parent would stop every replica.
func (s *State) checkTree() error {
	if s.nodes.get("/") == nil {
		return errors.New("the namespace has no root")
	}
	for path := range s.nodes.scan("") {
		if f := CheckPath(path); f.Failed() {
			return fmt.Errorf("the node %q: %w", path, f.Err())
		}
		dir, _ := Split(path)
		if parent := s.nodes.get(dir); parent == nil || !parent.Stat.Directory {
			return fmt.Errorf("the node %q is in no directory", path)
		}
	}
	return nil
}

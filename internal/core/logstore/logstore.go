// Package logstore lays a Paxos node's durable state out as rows: its promise, its log,
// its checkpoint and the state machine's rows. It does no I/O. It turns each thing to
// be stored into changes, which the node's driver writes.
//
//	logstore.go  the keys, and making changes
//	load.go      reading the rows back
//	seal.go      checking that what is loaded is what was stored
package logstore

import (
	"encoding/binary"
	"slices"

	"github.com/chubby/chubby/internal/codec"
)

// The shapes of paxos.Row and paxos.Change. That package imports this one.
type (
	row    = struct{ Key, Value []byte }
	change = struct{ Key, Value, End []byte }
)

// The first bytes of the keys. A driver may keep rows of its own under any other.
const (
	checkpointKey = 'c'
	slotPrefix    = 'l' // then the slot, big-endian
	progressKey   = 'n'
	promiseKey    = 'p'
	statePrefix   = 's' // then a state machine's key
)

// entryOverhead is about how much more memory an entry takes than its encoding.
const entryOverhead = 256

func slotKey(slot uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), slotPrefix), slot)
}

// Store gathers the changes for a node's next write. The zero value is an empty store.
type Store[R ~row, C ~change] struct {
	pending      []C
	pendingBytes int
	coder        codec.Coder

	// These describe the store as it will be once every change so far is in it.
	promise               []byte // encoded
	checkpointSum, logSum uint64
	log                   map[uint64]logged
	logBytes              int
	trimmed               uint64
}

// logged describes the row of one slot.
type logged struct {
	sum   uint64
	bytes int
}

// PendingBytes returns the size of the changes that are yet to be taken.
func (s *Store[R, C]) PendingBytes() int { return s.pendingBytes }

// LogBytes returns about how much memory the log takes.
func (s *Store[R, C]) LogBytes() int { return s.logBytes }

func (s *Store[R, C]) add(c change) {
	if s.pending == nil {
		s.pending = make([]C, 0, 2) // Most writes are an entry and the progress.
	}
	s.pending = append(s.pending, C(c))
	s.pendingBytes += len(c.Key) + len(c.Value)
}

// set stores a record, and returns its row.
func (s *Store[R, C]) set(key byte, record codec.Record) row {
	r := row{[]byte{key}, s.coder.Append(make([]byte, 0, 32), record)}
	s.add(change{Key: r.Key, Value: r.Value})
	return r
}

// SetPromise stores the acceptor's promise.
func (s *Store[R, C]) SetPromise(promise codec.Record) { s.promise = s.set(promiseKey, promise).Value }

// SetEntry stores a slot's entry, whose encoding takes at most size bytes.
func (s *Store[R, C]) SetEntry(slot uint64, entry codec.Record, size int) {
	r := row{slotKey(slot), s.coder.Append(make([]byte, 0, size), entry)}
	s.add(change{Key: r.Key, Value: r.Value})
	s.remember(slot, r)
}

func (s *Store[R, C]) remember(slot uint64, r row) {
	if s.log == nil {
		s.log = map[uint64]logged{}
	}
	s.forget(slot)
	added := logged{Sum(r), entryOverhead + len(r.Value)}
	s.log[slot] = added
	s.logSum += added.sum
	s.logBytes += added.bytes
}

func (s *Store[R, C]) forget(slot uint64) {
	s.logSum -= s.log[slot].sum
	s.logBytes -= s.log[slot].bytes
	delete(s.log, slot)
}

// Trim drops the log through a slot, which must be past the last one trimmed.
func (s *Store[R, C]) Trim(through uint64) {
	for slot := range s.log {
		if slot <= through {
			s.forget(slot)
		}
	}
	s.add(change{Key: slotKey(s.trimmed + 1), End: slotKey(through + 1)})
	s.trimmed = through
}

// SetCheckpoint stores a checkpoint, and the state machine's rows that have changed
// since the last one. A row with a nil Value is deleted.
func (s *Store[R, C]) SetCheckpoint(checkpoint codec.Record, changed []R) {
	s.pending = slices.Grow(s.pending, len(changed)+3) // with the checkpoint, a trim and the progress
	for _, r := range changed {
		s.setState(row(r))
	}
	s.checkpointSum = Sum(s.set(checkpointKey, checkpoint))
}

// ReplaceCheckpoint stores a checkpoint with all of its rows, in place of any others.
func (s *Store[R, C]) ReplaceCheckpoint(checkpoint codec.Record, all []R) {
	if s.checkpointSum != 0 {
		s.add(change{Key: []byte{statePrefix}, End: []byte{statePrefix + 1}})
	}
	for _, r := range all {
		existing := row(r)
		if existing.Value == nil {
			existing.Value = []byte{} // An empty value comes off the wire as nil.
		}
		s.setState(existing)
	}
	s.SetCheckpoint(checkpoint, nil)
}

func (s *Store[R, C]) setState(r row) {
	s.add(change{Key: slices.Concat([]byte{statePrefix}, r.Key), Value: r.Value})
}

// Found returns the first write of a store. Its log is born trimmed through applied.
func (s *Store[R, C]) Found(promise, checkpoint codec.Record, state []R, applied uint64) []C {
	s.ReplaceCheckpoint(checkpoint, state)
	s.SetPromise(promise)
	s.trimmed = applied
	return s.Take(applied)
}

// Take returns the changes so far, as one write. It records the slot through which
// the log is chosen, so that a restarted node need not learn that again.
func (s *Store[R, C]) Take(chosen uint64) []C {
	s.set(progressKey, &progress{chosen, s.trimmed, s.seal(chosen)})
	w := s.pending
	s.pending, s.pendingBytes = nil, 0
	return w
}

// progress ends every write.
type progress struct{ chosen, trimmed, seal uint64 }

func (p *progress) Code(c *codec.Coder) {
	codec.Uint(c, &p.chosen)
	codec.Uint(c, &p.trimmed)
	codec.Added(c, &p.seal, codec.Uint)
}

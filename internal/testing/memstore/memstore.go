// Package memstore models a disk for the simulator: deterministic, free of
// goroutines, and able to lose whatever was not synced.
package memstore

import (
	"maps"
	"slices"

	"github.com/chubby/chubby/paxos"
)

// Store is a [storage.Store] in memory. The zero value is an empty store.
//
// It keeps the writes it is given rather than copying them, so they must
// not change afterwards.
type Store struct {
	synced   rows
	unsynced []paxos.Write
}

type rows map[string][]byte

// New returns an empty store.
func New() *Store { return new(Store) }

func (r rows) apply(writes []paxos.Write) {
	for _, w := range writes {
		for _, c := range w {
			switch {
			case c.End != nil:
				maps.DeleteFunc(r, func(key string, _ []byte) bool {
					return string(c.Key) <= key && key < string(c.End)
				})
			case c.Value == nil:
				delete(r, string(c.Key))
			default:
				r[string(c.Key)] = c.Value
			}
		}
	}
}

// Apply implements [storage.Store].
func (s *Store) Apply(w paxos.Write) error {
	s.unsynced = append(s.unsynced, w)
	return nil
}

// Sync implements [storage.Store].
func (s *Store) Sync() error {
	s.Crash(len(s.unsynced))
	return nil
}

// Unsynced returns how many writes have been applied since the last Sync.
func (s *Store) Unsynced() int { return len(s.unsynced) }

// Synced returns the value that a key has without the unsynced writes, or nil.
func (s *Store) Synced(key string) []byte { return s.synced[key] }

// Crash cuts the power: of the unsynced writes, only the first keep survive.
// The store can be used again at once.
func (s *Store) Crash(keep int) {
	if s.synced == nil {
		s.synced = rows{}
	}
	s.synced.apply(s.unsynced[:min(keep, len(s.unsynced))])
	clear(s.unsynced)
	s.unsynced = s.unsynced[:0]
}

// Scan implements [storage.Store].
func (s *Store) Scan(visit func(paxos.Row) error) error {
	visible := make(rows, len(s.synced))
	maps.Copy(visible, s.synced)
	visible.apply(s.unsynced)
	for _, key := range slices.Sorted(maps.Keys(visible)) {
		if err := visit(paxos.Row{Key: []byte(key), Value: visible[key]}); err != nil {
			return err
		}
	}
	return nil
}

// Close implements [storage.Store]. The rows remain, as they would on a disk.
func (s *Store) Close() error { return nil }

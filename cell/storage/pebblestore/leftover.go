package pebblestore

import (
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2"
)

// leftover is the journal of a process that ended without closing the store.
type leftover struct {
	*effect
	first, end uint64
}

// readLeftover writes nothing. It fails if a record that was synced is missing.
func (s *Store) readLeftover() (*leftover, error) {
	first, err := s.firstUnfolded()
	if err != nil || first == 0 {
		return nil, err
	}
	e := newEffect(nil)
	end, err := s.replay(0, first, math.MaxUint64, e.add)
	if err != nil {
		return nil, err
	}
	synced, err := s.knownSynced()
	if err == nil && end < synced {
		err = fmt.Errorf("%w: the last %d synced records of its journal cannot be read", ErrDamaged, synced-end)
	}
	return &leftover{e, first, end}, err
}

// knownSynced returns a number below which every record was synced. The witness may be stale,
// so it also looks at a record in each block. That was written after all before it were synced.
func (s *Store) knownSynced() (uint64, error) {
	witnessPath := s.fuse.PathJoin(s.dir, journalWitnessName)
	if _, err := s.fuse.Stat(witnessPath); err != nil {
		return 0, asDamage(err)
	}
	synced, err := readWitness(s.fuse, witnessPath)
	if err != nil {
		return 0, err
	}
	for _, name := range journalNames {
		info, err := s.fuse.Stat(s.fuse.PathJoin(s.dir, name))
		for offset := int64(0); err == nil && offset < info.Size(); offset += blockBytes {
			err = s.readJournalFile(name, offset, func(number uint64, _ []byte) (more bool) {
				synced = max(synced, number)
				return false
			})
		}
		if err != nil {
			return 0, asDamage(err)
		}
	}
	return synced, nil
}

// foldLeftover makes one commit. The last record may never have been synced, so after a
// power cut it could not be replayed on top of a part of itself.
func (s *Store) foldLeftover(l *leftover) {
	s.foldEffect(l.effect, l.first, l.end, func(*pebble.Batch) bool { return false })
	s.removeJournal()
}

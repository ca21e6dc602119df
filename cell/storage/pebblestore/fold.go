package pebblestore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// To fold a record of the journal is to make its changes in Pebble. The store's rows are
// Pebble's, with the records that are not yet folded applied on top of them.
//
// A file is folded only when the other has filled up too. By then the replica has trimmed
// nearly all of the log entries in it, and those never reach Pebble.

// journalBytes is the size at which a file is full. It is more than the log that a replica keeps.
const journalBytes = 12 << 20

// A fold commits in steps, so that other goroutines can run during each commit. A step ends
// after so many changes, or at a sixth of a file's size if the rows are large.
const (
	changesPerStep = 600
	stepsPerFile   = 6
)

// unfoldedKey is the one row of the store's own. It holds the number of the first record
// that is not folded. Without it there is no journal, whatever files there are.
//
// The key lies among those of a replica's state. A program that knows of no journal finds a
// row there that its checkpoint does not cover, and so refuses the store.
var unfoldedKey = []byte("s\xff\xffjournal")

// StartJournal makes each Sync cheaper, from now until Close. If the process ends without
// Close, only a program that knows of the journal can open the store.
func (s *Store) StartJournal() error {
	if s.witness == nil {
		return s.explain(pebble.ErrReadOnly)
	}
	if err := s.Sync(); err != nil || s.journal != nil {
		return err
	}
	s.journal = createJournal(s.fuse, s.dir)
	s.commitFolded(s.db.NewBatch(), s.journal.first)
	_ = s.witness.file.Sync() // To lose that row would be to lose the whole journal.
	return s.explain(nil)
}

// syncToJournal appends the pending changes.
func (s *Store) syncToJournal() {
	j := s.journal
	if s.pending.Len() > s.journalBytes {
		// A whole checkpoint would be written twice, and the file would stay as large.
		s.endJournal()
		_ = s.StartJournal() // It syncs first. A failure has blown the fuse.
		return
	}
	s.fuse.check(j.append(s.pending.Repr()))
	s.pending.Reset()
	if j.records.Size() < int64(s.journalBytes) {
		return
	}
	if j.folded == nil {
		s.foldOlderFile()
	}
	if j.records.Size() >= 2*int64(s.journalBytes) {
		<-j.folded // Otherwise each fold would be larger than the last, and take more memory.
	}
	select {
	case <-j.folded:
		j.folded = nil
		j.deletions = slices.DeleteFunc(j.deletions, func(d deletion) bool { return d.record < j.first })
		j.switchFiles()
	default: // Meanwhile this file grows a little more.
	}
}

// foldOlderFile works in the background, and closes the journal's folded when it is done.
func (s *Store) foldOlderFile() {
	j := s.journal
	older, end, deletions, folded := 1-j.current, j.first, slices.Clone(j.deletions), make(chan struct{})
	j.folded = folded
	go func() {
		defer close(folded)
		s.fold(older, end, deletions)
	}()
}

// foldAll leaves Pebble with all the rows.
func (s *Store) foldAll() {
	j := s.journal
	if j.folded != nil {
		<-j.folded
	}
	end := j.witness.next
	durable := slices.DeleteFunc(slices.Clone(j.deletions), func(d deletion) bool { return d.record >= end })
	s.fold(1-j.current, end, durable)
}

// fold folds the records before end. It leaves out the changes that a later deletion undoes.
// That is safe because each of those deletions is durable, and will be replayed after a crash.
func (s *Store) fold(older int, end uint64, deletions []deletion) {
	first, err := s.firstUnfolded()
	if err != nil || first >= end || s.fuse.cause() != nil {
		s.fuse.check(err)
		return
	}
	e := newEffect(deletions)
	next, err := s.replay(older, first, end, e.add)
	if err == nil && next < end {
		err = fmt.Errorf("%w: %d records of its journal cannot be read back", ErrDamaged, end-next)
	}
	s.fuse.check(err)
	s.foldEffect(e, first, end, func(batch *pebble.Batch) bool {
		return batch.Count() >= changesPerStep || batch.Len() > s.journalBytes/stepsPerFile
	})
}

// foldEffect moves the mark only with its last commit. After a crash before that, the
// records are replayed on top of some of their own changes, which does no harm.
func (s *Store) foldEffect(e *effect, first, end uint64, isEnough func(*pebble.Batch) bool) {
	batch := s.db.NewBatch()
	s.fuse.check(e.copyTo(batch, func() {
		if isEnough(batch) {
			s.commitFolded(batch, first)
		}
	}))
	s.commitFolded(batch, end)
}

func (s *Store) commitFolded(batch *pebble.Batch, unfolded uint64) {
	s.fuse.check(batch.Set(unfoldedKey, binary.BigEndian.AppendUint64(nil, unfolded), nil))
	s.commit(batch)
}

// firstUnfolded returns zero if there is no journal.
func (s *Store) firstUnfolded() (uint64, error) {
	value, closer, err := s.db.Get(unfoldedKey)
	if errors.Is(err, pebble.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, asDamage(err)
	}
	defer closer.Close()
	var first uint64
	_, err = binary.Decode(value, binary.BigEndian, &first)
	return first, asDamage(err)
}

// endJournal leaves a store that is Pebble's alone.
func (s *Store) endJournal() {
	s.foldAll()
	s.fuse.check(s.journal.close())
	s.journal = nil
	s.removeJournal()
}

// removeJournal must follow the folding of every record.
func (s *Store) removeJournal() {
	batch := s.db.NewBatch()
	s.fuse.check(batch.Delete(unfoldedKey, nil))
	s.commit(batch)
	for _, name := range append(journalNames[:], journalWitnessName) {
		_ = s.fuse.Remove(s.fuse.PathJoin(s.dir, name)) // A file that is left is never read.
	}
}

// allRows returns a view of the rows that has those in the journal too.
func (s *Store) allRows() (pebble.Reader, error) {
	if s.journal != nil {
		s.foldAll()
	}
	if s.leftover == nil {
		return s.db, nil
	}
	view := s.db.NewIndexedBatch() // It is never committed.
	return view, s.leftover.copyTo(view, func() {})
}

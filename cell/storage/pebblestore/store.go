// Package pebblestore keeps a replica's rows in Pebble.
//
// # The journal
//
// Most of what a replica writes is log entries, which it deletes a moment later. After
// [Store.StartJournal], a write goes to a file of the store's own, and only what is still
// wanted some megabytes later goes on to Pebble. Close moves the rest there too.
//
// # Failures
//
// A failed write or sync, in the foreground or in a compaction, comes back from
// the next call as an error that wraps the cause. Nothing reaches the disk
// afterwards, so the directory looks as it would after a power cut.
//
// # Damage
//
// Pebble checksums its files, but it takes an invalid record in its MANIFEST or
// near the end of its newest write-ahead log for a write that a crash has torn. It
// drops everything from there on without a word. Nor does it notice that a log was
// cut short or deleted. For an acceptor any of these is a forgotten promise, so
// [Open] checks that no synced change is missing before it lets Pebble write.
//
// A damaged table fails Open, Scan, or the first Sync after a compaction meets it.
// The module's docs/storage.md lists the damage that cannot be detected.
//
//	store.go     opening, writing and reading
//	journal.go   the journal's files
//	fold.go      moving the journal into Pebble
//	effect.go    what some of its records come to
//	leftover.go  reading and checking it after a crash
//	fuse.go      turning the disk's failures into errors
//	sequence.go  checking that no synced change is missing
//	witness.go   the file that says how many were synced
//	manifest.go  reading how many are in tables
//
// # Names that are not for other modules
//
// Options.FS is for this module's tests, which give it a disk that fails.
// [Store.StartJournal] is for its replicas.
package pebblestore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chubby/chubby/paxos"
)

var (
	// ErrExists is returned by [Create] for a directory that holds a store.
	ErrExists = errors.New("there is already a store")
	// ErrNotFound is returned by [Open] for a directory that holds none.
	ErrNotFound = errors.New("there is no store")
	// ErrInUse is returned by [Open] for a store that another process has open.
	ErrInUse = errors.New("in use by another process")
	// ErrDamaged reports that synced data is no longer what was written.
	ErrDamaged = errors.New("the store is damaged")
)

// Options adjusts how a store is opened. The zero value is the usual choice.
type Options struct {
	// ReadOnly leaves the store exactly as it is, and makes Apply fail.
	ReadOnly bool
	// FS replaces the operating system's file system.
	FS vfs.FS
}

// Store is a [storage.Store] on Pebble. It is for one goroutine at a time.
type Store struct {
	dir     string
	db      *pebble.DB
	lock    *pebble.Lock // nil if Pebble took it
	fuse    *fuse
	witness *witness // nil if read-only

	// pending gathers the writes applied since the last commit, so that Apply and
	// Sync together make one trip through Pebble's commit pipeline.
	pending *pebble.Batch

	journal      *journal  // nil unless one has been started
	journalBytes int       // the size of a full file
	leftover     *leftover // nil unless read-only
}

// Create makes an empty store in dir, and dir itself if need be.
func Create(dir string, o Options) (*Store, error) {
	s := newStore(dir, o)
	exists, err := s.exists()
	if err != nil {
		return nil, err
	}
	if exists {
		return nil, fmt.Errorf("%w in %s", ErrExists, dir)
	}
	if err := s.openPebble(false, true); err != nil {
		return nil, s.abandon(err)
	}
	return s, nil
}

// Open opens the store in dir. It never makes one: a replica that came back
// empty would have forgotten its promises.
func Open(dir string, o Options) (*Store, error) {
	s := newStore(dir, o)
	exists, err := s.exists()
	if err != nil {
		return nil, err
	}
	if !exists {
		return nil, fmt.Errorf("%w in %s", ErrNotFound, dir)
	}
	// With the lock taken here, the only failures left are the system's and damage.
	if s.lock, err = pebble.LockDirectory(dir, s.fuse); err != nil {
		return nil, s.explain(err)
	}
	if err = checkSequence(s.fuse, dir); err == nil {
		err = s.openPebble(true, false)
	}
	if err == nil {
		s.leftover, err = s.readLeftover()
	}
	if err == nil && !o.ReadOnly {
		err = s.makeWritable()
	}
	if err != nil {
		return nil, s.abandon(asDamage(err))
	}
	return s, nil
}

// MakeWritable ends [Options.ReadOnly]. The store stays locked meanwhile, so the
// rows that were read before are still its rows. After an error, only Close it.
func (s *Store) MakeWritable() error {
	if s.witness != nil {
		return nil
	}
	return s.explain(s.makeWritable())
}

func (s *Store) makeWritable() error {
	err, left := s.db.Close(), s.leftover
	s.db, s.leftover = nil, nil
	if err == nil {
		err = s.openPebble(false, false)
	}
	if err == nil && left != nil {
		s.foldLeftover(left)
	}
	return cmp.Or(err, s.fuse.cause())
}

func newStore(dir string, o Options) *Store {
	if o.FS == nil {
		o.FS = vfs.Default
	}
	return &Store{dir: dir, fuse: &fuse{FS: o.FS}, journalBytes: journalBytes}
}

// exists comes first, since Pebble makes a directory even when told not to create.
func (s *Store) exists() (bool, error) {
	found, err := pebble.Peek(s.dir, s.fuse.FS)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && found.Exists, s.explain(err)
}

func (s *Store) openPebble(readOnly, create bool) (err error) {
	if s.db, err = pebble.Open(s.dir, s.tuning(readOnly, create)); err != nil {
		return err
	}
	s.pending = s.db.NewBatch()
	if !readOnly {
		s.witness, err = openWitness(s.fuse, s.dir, s.db)
	}
	return cmp.Or(err, s.fuse.cause())
}

// abandon closes a store that could not be opened, and returns why.
func (s *Store) abandon(err error) error {
	err = s.explain(err)
	_ = s.Close() // The first error is the cause.
	return err
}

// asDamage marks a failure to read as damage, unless it is the system's. Pebble
// does not call a missing or short file corrupt, nor much of what it cannot parse.
func asDamage(err error) error {
	errno, system := errors.AsType[syscall.Errno](err)
	if err == nil || errors.Is(err, ErrDamaged) || system && !errors.Is(errno, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

// tuning suits a store that is written all the time and read once, at start-up.
func (s *Store) tuning(readOnly, create bool) *pebble.Options {
	o := &pebble.Options{
		FS:                          s.fuse,
		Lock:                        s.lock,
		ReadOnly:                    readOnly,
		ErrorIfExists:               create,
		ErrorIfNotExists:            !create,
		FormatMajorVersion:          pebble.FormatWALSyncChunks,
		CacheSize:                   1 << 20,
		MemTableSize:                8 << 20,
		MemTableStopWritesThreshold: 4,
		// Overlapping tables slow only reads, and a stalled write costs a master its lease.
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 1000,
		Logger:                s.fuse,
		EventListener: &pebble.EventListener{
			BackgroundError: s.fuse.blow,
			DataCorruption:  func(info pebble.DataCorruptionInfo) { s.fuse.blow(info.Details) },
		},
	}
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	return o
}

// explain returns the store's first failure if it has had one, since any later
// error is only a symptom, and otherwise err.
func (s *Store) explain(err error) error {
	if cause := s.fuse.cause(); cause != nil {
		err = cause
	}
	switch {
	case err == nil:
		return nil
	case pebble.IsCorruptionError(err) && !errors.Is(err, ErrDamaged):
		return fmt.Errorf("%s: %w: %w", s.dir, ErrDamaged, err)
	case s.db == nil && errors.Is(err, syscall.EAGAIN):
		return fmt.Errorf("%s is %w: %w", s.dir, ErrInUse, err)
	default:
		return fmt.Errorf("%s: %w", s.dir, err)
	}
}

// Apply implements [storage.Store].
func (s *Store) Apply(w paxos.Write) (err error) {
	if s.witness == nil {
		return s.explain(pebble.ErrReadOnly)
	}
	for _, c := range w {
		switch {
		case c.End != nil && bytes.Compare(c.Key, c.End) >= 0:
			// An empty range would take a sequence number that no table records.
		case c.End != nil:
			err = s.pending.DeleteRange(c.Key, c.End, nil)
			if j := s.journal; j != nil {
				j.deletions = append(j.deletions, deletion{j.witness.next, string(c.Key), string(c.End)})
			}
		case c.Value == nil:
			err = s.pending.Delete(c.Key, nil)
		default:
			err = s.pending.Set(c.Key, c.Value, nil)
		}
		if err != nil {
			s.fuse.blow(err) // Half a write must never be committed.
			break
		}
	}
	return s.explain(nil)
}

// Sync implements [storage.Store].
func (s *Store) Sync() error {
	if err := s.explain(nil); err != nil || s.pending.Empty() {
		return err
	}
	if s.journal != nil {
		s.syncToJournal()
	} else {
		s.commit(s.pending)
	}
	return s.explain(nil)
}

// commit makes a batch durable in Pebble, and empties it.
func (s *Store) commit(batch *pebble.Batch) {
	changes := uint64(batch.Count())
	if err := batch.Commit(pebble.Sync); err != nil {
		s.fuse.blow(err)
	} else {
		s.witness.advance(changes)
	}
	batch.Reset()
}

// Scan implements [storage.Store].
func (s *Store) Scan(visit func(paxos.Row) error) error {
	if err := s.Sync(); err != nil {
		return err
	}
	source, err := s.allRows()
	if err != nil {
		return s.explain(err)
	}
	rows, err := source.NewIter(nil)
	if err != nil {
		return s.explain(err)
	}
	for valid := rows.First(); valid; valid = rows.Next() {
		value, err := rows.ValueAndErr()
		if err != nil {
			break // Close reports it.
		}
		if bytes.Equal(rows.Key(), unfoldedKey) {
			continue
		}
		if err := visit(paxos.Row{Key: rows.Key(), Value: value}); err != nil {
			_ = rows.Close() // The visitor's error is the cause.
			return err
		}
	}
	return s.explain(asDamage(rows.Close()))
}

// Close implements [storage.Store].
func (s *Store) Close() error {
	if s.journal != nil {
		s.endJournal()
	}
	var err error
	if s.db != nil {
		err = s.db.Close()
	}
	if s.witness != nil {
		err = errors.Join(err, s.witness.close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return s.explain(err)
}

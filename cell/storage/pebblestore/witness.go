package pebblestore

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const witnessName = "WITNESS"

// witness is a file that says how far Pebble or the journal had synced: a sequence
// number, then its complement as a check. It is written only after the sync, so however
// stale a crash leaves it, it never claims too much.
type witness struct {
	file vfs.File
	// next is the sequence number of the next change. It is counted here because
	// Pebble forgets a large batch's number as soon as it has committed the batch.
	next uint64
	buf  [16]byte
}

func openWitness(disk *fuse, dir string, db *pebble.DB) (*witness, error) {
	// Pebble shows its next sequence number only as that of a snapshot.
	snapshot := db.NewSnapshot()
	next := uint64(db.Metrics().Snapshots.EarliestSeqNum)
	if err := snapshot.Close(); err != nil {
		return nil, err
	}
	file, err := disk.OpenReadWrite(disk.PathJoin(dir, witnessName), vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	return &witness{file: file, next: next}, nil
}

// advance records that so many more changes are on disk.
func (w *witness) advance(changes uint64) {
	w.next += changes
	binary.BigEndian.PutUint64(w.buf[:8], w.next)
	binary.BigEndian.PutUint64(w.buf[8:], ^w.next)
	_, _ = w.file.WriteAt(w.buf[:], 0) // A failure blows the fuse.
}

// close syncs the witness, so that it is exact after a clean stop.
func (w *witness) close() error { return errors.Join(w.file.Sync(), w.file.Close()) }

// readWitness returns the number below which every change was synced, or zero if
// that is unknown. A crash may leave the witness missing, empty or torn.
func readWitness(disk vfs.FS, path string) (uint64, error) {
	var buf [16]byte
	file, err := disk.Open(path)
	if err == nil {
		_, err = file.ReadAt(buf[:], 0)
		_ = file.Close() // It was only read.
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.EOF) {
		return 0, err
	}
	synced := binary.BigEndian.Uint64(buf[:8])
	if binary.BigEndian.Uint64(buf[8:]) != ^synced {
		return 0, nil
	}
	return synced, nil
}

package pebblestore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"

	"github.com/cespare/xxhash/v2"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// The journal is two files, which are written in turn, each over its old contents. A sync
// then has no metadata to update. Each record is one Pebble batch, with the record's
// number in its header, and then a checksum.
//
// Pebble's record format has a checksum for each chunk, but that is not enough here. A
// crash can leave the first chunk of a new record in front of the last chunk of an old one.

var journalNames = [2]string{"JOURNAL-A", "JOURNAL-B"}

const (
	journalWitnessName = "JOURNAL-WITNESS"
	checksumBytes      = 8
	blockBytes         = 32 << 10 // in Pebble's record format, where reading can begin at any block
)

// journal appends records. Every failure of the disk is left to the fuse.
type journal struct {
	files   [2]journalFile
	current int // the file being written
	records *record.Writer
	first   uint64   // the number of that file's first record
	witness *witness // its next is the number of the next record

	deletions []deletion    // those in the two files
	folded    chan struct{} // nil unless the older file is being folded, or has been
}

// createJournal replaces any files of an earlier journal. The first number is random, so
// that no value in an old record can be made to pass for a new record.
func createJournal(disk *fuse, dir string) *journal {
	create := func(name string) vfs.File {
		file, _ := disk.Create(disk.PathJoin(dir, name), vfs.WriteCategoryUnspecified)
		_ = file.Sync()
		return file
	}
	j := &journal{witness: &witness{file: create(journalWitnessName), next: 1 + rand.Uint64()>>2}}
	for i, name := range journalNames {
		j.files[i].File = create(name)
	}
	folder, _ := disk.OpenDir(dir)
	_ = errors.Join(folder.Sync(), folder.Close())
	j.switchFiles()
	return j
}

// switchFiles begins to write over the other file.
func (j *journal) switchFiles() {
	j.current, j.first = 1-j.current, j.witness.next
	j.files[j.current].offset = 0
	j.records = record.NewWriter(&j.files[j.current])
}

// append makes a batch durable.
func (j *journal) append(batch []byte) error {
	batchrepr.SetSeqNum(batch, pebble.SeqNum(j.witness.next))
	if _, err := j.records.WriteRecord(binary.BigEndian.AppendUint64(batch, xxhash.Sum64(batch))); err != nil {
		return err
	}
	_ = j.files[j.current].SyncData()
	j.witness.advance(1)
	return nil
}

func (j *journal) close() error {
	return errors.Join(j.files[0].Close(), j.files[1].Close(), j.witness.close())
}

// journalFile grows by many zeros at a time, so that few syncs have to record a new size.
type journalFile struct {
	vfs.File
	offset, size int64
}

var zeros [256 << 10]byte

func (f *journalFile) Write(p []byte) (int, error) {
	for f.size < f.offset+int64(len(p)) {
		_, _ = f.WriteAt(zeros[:], f.size)
		f.size += int64(len(zeros))
	}
	n, err := f.WriteAt(p, f.offset)
	f.offset += int64(n)
	return n, err
}

// replay visits the journal's records in order, from one number up to but not including
// another. It returns the number at which it stopped. It looks in the older file first,
// but a wrong guess at which that is only makes it slower.
func (s *Store) replay(older int, next, end uint64, visit func(number uint64, batch []byte) error) (_ uint64, err error) {
	for turn := 0; turn < 3 && next < end && err == nil; turn++ {
		var visitErr error
		err = s.readJournalFile(journalNames[(older+turn)%2], 0, func(number uint64, batch []byte) (more bool) {
			if number == next {
				visitErr = visit(number, batch)
				next++
			}
			return number < next && next < end && visitErr == nil
		})
		err = errors.Join(err, visitErr)
	}
	return next, err
}

// readJournalFile stops at the first record that is not whole, or does not follow the one
// before. That is a write that a crash has torn, or what the file held on its last turn.
func (s *Store) readJournalFile(name string, offset int64, visit func(number uint64, batch []byte) (more bool)) error {
	file, err := s.fuse.Open(s.fuse.PathJoin(s.dir, name))
	if err != nil {
		return asDamage(err)
	}
	defer file.Close()
	records := record.NewReader(io.NewSectionReader(file, offset, math.MaxInt64-offset), 0)
	var data bytes.Buffer
	for last := uint64(0); ; {
		data.Reset()
		r, err := records.Next()
		if err == nil {
			_, err = data.ReadFrom(r)
		}
		if errors.Is(err, io.EOF) || record.IsInvalidRecord(err) {
			return nil
		}
		if err != nil {
			return asDamage(err)
		}
		number, batch, isWhole := parseRecord(data.Bytes())
		if !isWhole || last != 0 && number != last+1 || !visit(number, batch) {
			return nil
		}
		last = number
	}
}

func parseRecord(data []byte) (number uint64, batch []byte, isWhole bool) {
	if len(data) < batchrepr.HeaderLen+checksumBytes {
		return 0, nil, false
	}
	batch, sum := data[:len(data)-checksumBytes], data[len(data)-checksumBytes:]
	return uint64(batchrepr.ReadSeqNum(batch)), batch, xxhash.Sum64(batch) == binary.BigEndian.Uint64(sum)
}

package pebblestore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

// firstSeqNum is the sequence number that Pebble gives to a store's first change.
const firstSeqNum = 10

// checkSequence fails if a change that was synced is in no table and no log.
//
// Pebble numbers the changes consecutively. The tables hold them up to the last
// flush, and the logs must go on from there, without a gap, as far as the witness.
// A crash cannot break that, because a log is deleted only after the record of its
// flush has been synced. Losing that record, or a log, or the end of a log, does.
func checkSequence(disk vfs.FS, dir string) error {
	flush, err := lastFlush(disk, dir)
	if err != nil {
		return err
	}
	logs, err := wal.Scan(wal.Dir{FS: disk, Dirname: dir})
	if err != nil {
		return err
	}
	logs = slices.DeleteFunc(logs, func(log wal.LogicalLog) bool { return uint64(log.Num) < flush.firstLog })

	// A flush makes no table if a restart found the logs empty.
	next := max(cmp.Or(flush.flushed, flush.assigned)+1, firstSeqNum)
	latestStart := next
	if len(logs) > 0 && uint64(logs[0].Num) >= flush.nextFile {
		// Only a restart flushes before it makes the next log. It skips the numbers
		// of a write that the crash cut short.
		latestStart = max(next, flush.assigned+1)
	}
	for _, log := range logs {
		batches, err := readBatches(log)
		if err != nil {
			return err
		}
		for _, batch := range batches {
			start := uint64(batch.SeqNum)
			if start > latestStart {
				return fmt.Errorf("%w: %d changes before log %s are missing", ErrDamaged, start-next, log.Num)
			}
			next = start + uint64(batch.Count)
			latestStart = next
		}
	}

	synced, err := readWitness(disk, disk.PathJoin(dir, witnessName))
	if err == nil && next < synced {
		return fmt.Errorf("%w: its last %d synced changes are missing", ErrDamaged, synced-next)
	}
	return err
}

// readBatches returns the header of each batch that Pebble would recover from a log.
func readBatches(log wal.LogicalLog) ([]batchrepr.Header, error) {
	records := log.OpenForRead()
	defer records.Close()
	var batches []batchrepr.Header
	for {
		r, _, err := records.NextRecord()
		data, err := readRecord(r, err)
		if isEndOfRecords(err) {
			return batches, nil
		}
		if err != nil {
			return nil, err
		}
		header, _ := batchrepr.ReadHeader(data) // NextRecord has refused a record that is too short.
		batches = append(batches, header)
	}
}

func isEndOfRecords(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, record.ErrUnexpectedEOF)
}

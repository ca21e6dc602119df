package pebblestore

import (
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
)

// deletion is a range of keys that a record of the journal deletes.
type deletion struct {
	record   uint64
	key, end string
}

func (d deletion) covers(key string) bool { return d.key <= key && key < d.end }

// effect is what some records come to: ranges to delete, and then the last value of each
// key that they leave changed.
type effect struct {
	ranges []deletion
	values map[string][]byte // nil for a deleted key
	// foreseen is deletions that are durable. A change that one of them undoes is left out.
	foreseen []deletion
}

func newEffect(foreseen []deletion) *effect {
	return &effect{values: map[string][]byte{}, foreseen: foreseen}
}

// add takes in the next record.
func (e *effect) add(record uint64, batch []byte) error {
	for changes := batchrepr.Read(batch); ; {
		kind, key, value, more, err := changes.Next()
		isUndone := func(d deletion) bool { return d.record > record && d.covers(string(key)) }
		switch {
		case !more:
			return err
		case kind == pebble.InternalKeyKindRangeDelete:
			d := deletion{record, string(key), string(value)}
			e.ranges = append(e.ranges, d)
			maps.DeleteFunc(e.values, func(key string, _ []byte) bool { return d.covers(key) })
		case slices.ContainsFunc(e.foreseen, isUndone):
		case kind == pebble.InternalKeyKindDelete:
			e.values[string(key)] = nil
		default:
			e.values[string(key)] = append([]byte{}, value...)
		}
	}
}

// copyTo adds the changes to a batch. It calls a function before each, which may commit the batch.
func (e *effect) copyTo(batch *pebble.Batch, beforeEach func()) (err error) {
	for _, d := range e.ranges {
		if err := batch.DeleteRange([]byte(d.key), []byte(d.end), nil); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(e.values)) {
		beforeEach()
		if value := e.values[key]; value != nil {
			err = batch.Set([]byte(key), value, nil)
		} else {
			err = batch.Delete([]byte(key), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package logstore

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// A store can lose rows, or bring old ones back, and still report no error. So the
// node checks for itself that what it loads is what it stored. Every write carries
// a seal over the promise, the log and the checkpoint, and the checkpoint carries
// the sum of the state machine's rows.
//
// A seal or a sum of zero means that there is none. The first release wrote neither.

func (s *Store[R, C]) seal(chosen uint64) uint64 {
	covered := binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, 64), chosen), s.trimmed)
	covered = append(covered, s.promise...)
	return xxhash.Sum64(binary.AppendUvarint(binary.AppendUvarint(covered, s.checkpointSum), s.logSum))
}

// Sum adds up the hashes of some rows, so it can be kept up one row at a time. A
// row's hash is the XXH64 of its key's first byte, the length of the rest of the
// key as a varint, that rest, and the value.
func Sum[R ~row](rows ...R) (sum uint64) {
	var digest xxhash.Digest
	var buf [1 + binary.MaxVarintLen64]byte
	for _, each := range rows {
		r := row(each)
		split := min(len(r.Key), 1)
		head := append(buf[:0], r.Key[:split]...)
		head = binary.AppendUvarint(head, uint64(len(r.Key)-split))
		digest.Reset()
		for _, part := range [...][]byte{head, r.Key[split:], r.Value} {
			_, _ = digest.Write(part) // A digest takes every write.
		}
		sum += digest.Sum64()
	}
	return sum
}

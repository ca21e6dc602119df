// Under the race detector, sync.Pool drops buffers on purpose.
//go:build !race

package server

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALeaseReadAllocatesNothing(t *testing.T) {
	s := startSolo(t, 256)
	conn, read := s.dial(t)
	var answered int
	// This counts the whole process: the server, both sockets and the test.
	allocations := testing.AllocsPerRun(2000, func() {
		conn.Queue(read)
		conn.Flush()
		if conn.Wait() == nil {
			for frame, ok := conn.Next(); ok; frame, ok = conn.Next() {
				answered += len(frame) / 256
			}
		}
	})
	require.Positive(t, answered)
	require.Zero(t, allocations)
}

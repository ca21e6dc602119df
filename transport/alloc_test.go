// Under the race detector, sync.Pool drops buffers on purpose.
//go:build !race

package transport

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABurstAllocatesNothing(t *testing.T) {
	a, b := sockets(t)
	from, to, body := framed(a), framed(b), make([]byte, 256)
	require.Zero(t, testing.AllocsPerRun(500, func() {
		for range 4 {
			queue(from, body)
		}
		from.Flush()
		for got := 0; got < 4 && to.Wait() == nil; {
			for _, ok := to.Next(); ok; _, ok = to.Next() {
				got++
			}
		}
	}))
	require.False(t, to.socket.closed.Load())
}

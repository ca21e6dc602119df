//go:build unix

package transport

import (
	"net"
	"syscall"
)

// nonBlockingWriter returns a function, for one goroutine at a time, that makes a single
// attempt to write to conn. Its callback is made once, so that a call allocates nothing.
func nonBlockingWriter(conn net.Conn) func([]byte) int {
	var raw syscall.RawConn
	if c, ok := conn.(syscall.Conn); ok {
		raw, _ = c.SyscallConn()
	}
	if raw == nil {
		return func([]byte) int { return 0 }
	}
	var data []byte
	var written int
	attempt := func(fd uintptr) (done bool) {
		written, _ = syscall.Write(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(attempt)
		data = nil
		return max(written, 0)
	}
}

//go:build unix

package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

// Each function made here is for one goroutine at a time. Its callback is made
// once, so that a call allocates nothing.

func rawConn(conn net.Conn) (raw syscall.RawConn) {
	if c, ok := conn.(syscall.Conn); ok {
		raw, _ = c.SyscallConn()
	}
	return raw
}

// nonBlockingWriter returns a function that makes a single attempt to write to conn.
func nonBlockingWriter(conn net.Conn) func([]byte) int {
	raw := rawConn(conn)
	if raw == nil {
		return func([]byte) int { return 0 }
	}
	var data []byte
	var written int
	attempt := func(fd uintptr) (done bool) {
		written, _ = sysWrite(int(fd), data)
		return true
	}
	return func(p []byte) int {
		data, written = p, 0
		_ = raw.Write(attempt)
		data = nil
		return max(written, 0)
	}
}

// quickReader returns conn's Read, made of sysRead.
func quickReader(conn net.Conn) func([]byte) (int, error) {
	raw := rawConn(conn)
	if raw == nil {
		return conn.Read
	}
	var (
		data    []byte
		n       int
		failure error
	)
	attempt := func(fd uintptr) (done bool) {
		for failure = syscall.EINTR; errors.Is(failure, syscall.EINTR); {
			n, failure = sysRead(int(fd), data)
		}
		return !errors.Is(failure, syscall.EAGAIN)
	}
	return func(p []byte) (int, error) {
		data = p
		err := raw.Read(attempt)
		switch data = nil; {
		case err != nil:
			return 0, err
		case failure != nil:
			return 0, os.NewSyscallError("read", failure)
		case n == 0 && len(p) > 0:
			return 0, io.EOF
		}
		return n, nil
	}
}

package transport

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// stallTimeout is how long the other end may go without taking a single byte.
const stallTimeout = 10 * time.Second

// socket is a connection whose Write never blocks. The caller's own goroutine
// hands the kernel what it will take, which is nearly always everything; only
// for the rest is a goroutine started. TLS sits above, and so gains the same.
type socket struct {
	net.Conn
	tryWrite func([]byte) int // writes what it can at once, and leaves errors for a blocking write to find
	unsent   atomic.Int64     // bytes in the backlog or being written from it
	closed   atomic.Bool

	mu      sync.Mutex
	backlog []byte
	drained chan struct{} // non-nil while a goroutine works off the backlog

	closing sync.Once
	cause   error // why the socket closed
}

func newSocket(conn net.Conn) *socket {
	return &socket{Conn: conn, tryWrite: nonBlockingWriter(conn)}
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := p
	if s.drained == nil {
		if rest = p[s.tryWrite(p):]; len(rest) == 0 {
			return len(p), nil
		}
		s.drained = make(chan struct{})
		go s.writeBacklog()
	}
	s.backlog = append(s.backlog, rest...)
	s.unsent.Add(int64(len(rest)))
	return len(p), nil
}

func (s *socket) writeBacklog() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.backlog) > 0 {
		p := s.backlog
		s.backlog = nil
		s.mu.Unlock()
		if err := s.writeAll(p); err != nil {
			_ = s.fail(err)
		}
		s.mu.Lock()
	}
	close(s.drained)
	s.drained = nil
}

func (s *socket) writeAll(p []byte) error {
	for len(p) > 0 {
		if err := s.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
			return err
		}
		n, err := s.Conn.Write(p)
		p = p[n:]
		s.unsent.Add(-int64(n))
		if timedOut := errors.Is(err, os.ErrDeadlineExceeded); timedOut && n == 0 {
			return ErrNotReading
		} else if err != nil && !timedOut {
			return err
		}
	}
	return s.SetWriteDeadline(time.Time{})
}

func (s *socket) drain() {
	s.mu.Lock()
	drained := s.drained
	s.mu.Unlock()
	if drained != nil {
		<-drained
	}
}

// fail closes the socket, and returns the first reason that it was given.
func (s *socket) fail(cause error) error {
	s.closing.Do(func() {
		s.cause = cause
		s.closed.Store(true)
		_ = s.Close() // Nothing more is owed to the other end.
	})
	return s.cause
}

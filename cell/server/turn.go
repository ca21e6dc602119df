package server

import (
	"fmt"
	"slices"

	"github.com/chubby/chubby/internal/clock"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/transport"
)

// inlineFlushes is how many sockets a turn writes to on its own goroutine. One
// turn can have something for every client, and Paxos must not wait for that.
const inlineFlushes = 16

// link is a connection, as turns see it.
type link struct {
	*transport.Conn
	dirty     bool // it is on one of the server's dirty lists
	congested bool // its other end is behind with its reading
}

// begin starts a turn. The clock is read last: a reading from before the input
// arrived, or from before a wait for the lock, could hide a lapsed lease.
func (s *Server) begin() paxos.Time {
	s.mu.Lock()
	s.now = clock.Now()
	return s.now
}

// end finishes a turn, and sends what it led to.
func (s *Server) end() {
	var scratch [inlineFlushes]*link
	flush(s.release(scratch[:0]))
}

// release flushes the replica and unlocks it. It appends the links that are now
// the caller's to flush, with peers first.
func (s *Server) release(dirty []*link) []*link {
	defer s.mu.Unlock()
	if !s.stopped {
		s.flushReplica()
	}
	dirty = append(append(dirty, s.dirtyPeers...), s.dirtyClients...)
	for _, l := range dirty {
		l.dirty = false
	}
	clear(s.dirtyPeers)
	clear(s.dirtyClients)
	s.dirtyPeers, s.dirtyClients = s.dirtyPeers[:0], s.dirtyClients[:0]
	return dirty
}

func (s *Server) flushReplica() {
	out := s.replica.Flush(s.now)
	if out.Stop != nil {
		s.stopLocked(out.Stop)
		return
	}
	if len(out.Write) > 0 {
		s.writes <- out.Write
	}
	// A timer that fires early costs one idle turn, which is less than moving it
	// on every turn would.
	if out.Deadline < s.deadline {
		s.deadline = out.Deadline
		s.timer.Reset(out.Deadline.Sub(s.now))
	}
}

func flush(dirty []*link) {
	if len(dirty) > inlineFlushes {
		rest := slices.Clone(dirty[inlineFlushes:])
		go func() {
			for _, l := range rest {
				l.Flush()
			}
		}()
		dirty = dirty[:inlineFlushes]
	}
	for _, l := range dirty {
		l.Flush()
	}
}

// queue encodes a message on a link, which it adds to the given dirty list.
func (s *Server) queue(l *link, dirty *[]*link, m wire.Message) {
	if s.stopped {
		return // Connections take a moment to close, and its state may be wrong.
	}
	l.congested = l.Queue(func(buf []byte) []byte { return wire.Append(&s.coder, buf, m) })
	if !l.dirty {
		l.dirty = true
		*dirty = append(*dirty, l)
	}
}

func (s *Server) onTimer() {
	s.begin()
	s.deadline = paxos.Never
	s.end()
}

// runDisk makes each write durable. Turns go on meanwhile: the master's Accepts
// leave while its own write is in flight, and the next write gathers.
func (s *Server) runDisk() {
	for {
		select {
		case <-s.running.Done():
			return
		case w := <-s.writes:
			began := clock.Now()
			err := s.store.Apply(w)
			if err == nil {
				err = s.store.Sync()
			}
			if err != nil {
				s.replica.HandOver(s.begin())
				s.end()
				s.stop(fmt.Errorf("a write to the disk failed: %w", err))
				return
			}
			took := clock.Now().Sub(began)
			s.replica.Written(s.begin())
			if s.options.Observe != nil {
				s.options.Observe(Synced{took})
			}
			s.end()
		}
	}
}

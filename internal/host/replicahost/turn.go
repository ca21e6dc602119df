package replicahost

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/chubby/chubby/internal/host/clock"
	"github.com/chubby/chubby/internal/host/connloop"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
)

// begin starts a turn. The clock is read last: a reading from before the input
// arrived, or from before a wait for the lock, could hide a lapsed lease.
func (s *Server) begin() paxos.Time {
	s.mu.Lock()
	s.now = clock.Now()
	return s.now
}

// end finishes a turn, and sends what it led to.
func (s *Server) end() {
	var scratch [connloop.InlineFlushes]*connloop.Link
	connloop.Flush(s.release(scratch[:0]))
}

// release flushes the replica and unlocks it. It appends the links that are now
// the caller's to flush, with peers first.
func (s *Server) release(dirty []*connloop.Link) []*connloop.Link {
	defer s.mu.Unlock()
	if !s.stopped {
		s.flushReplica()
	}
	return s.toClients.Take(s.toPeers.Take(dirty))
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

func (s *Server) queue(out *connloop.Outbox, l *connloop.Link, m wire.Message) {
	if s.stopped {
		return // Connections take a moment to close, and its state may be wrong.
	}
	out.Queue(l, m)
}

// onTimer lets other goroutines go first. While the replica works off a backlog its
// deadline is always due, and each of these turns leads straight to the next.
func (s *Server) onTimer() {
	runtime.Gosched()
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
			if err := s.write(w); err != nil {
				s.replica.HandOver(s.begin())
				s.end()
				s.stop(fmt.Errorf("a write to the disk failed: %w", err))
				return
			}
			took := clock.Now().Sub(began)
			s.replica.Written(s.begin())
			if s.options.Synced != nil {
				s.options.Synced(took)
			}
			s.end()
		}
	}
}

func (s *Server) write(w paxos.Write) error {
	if err := s.Store.Apply(w); err != nil {
		return err
	}
	err := s.Store.Sync()
	if err == nil && s.onUpgrade != nil && slices.ContainsFunc(w, isUpgrade) {
		err = s.onUpgrade()
	}
	return err
}

// Package replicahost runs a [hosted.Replica] on sockets and Pebble, for cell/server and
// paxos/service. It makes no decision of the protocol's: it carries bytes, writes and the time.
//
// One mutex guards the replica. Whichever goroutine has an input takes a turn:
// it locks, reads the clock, hands over the input, flushes the replica, unlocks,
// and then itself writes to the sockets that the turn left bytes for. There is a
// goroutine for each connection and one for the disk, and none for a request.
//
//	open.go          loading a replica from its store
//	server.go        starting and stopping
//	turn.go          the mutex, the timer and the disk
//	clients.go       the replica as package connloop sees it
//	peers.go         connections to other replicas
//	incarnations.go  the handshake of package incarnation, and its file
//	condemn.go       keeping an unfit replica down
//	store.go         creating and opening a replica's directory
//	log.go           events as log lines
package replicahost

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/cell/storage"
	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/core/hosted"
	"github.com/chubby/chubby/internal/host/connloop"
	"github.com/chubby/chubby/paxos"
)

// handOverWait is the longest that a stopping master stays to vote for its successor.
const handOverWait = 250 * time.Millisecond

// Options says what a server runs, and how. The first two fields are required.
type Options struct {
	// ReadLabel says whose rows these are.
	ReadLabel func([]paxos.Row) (cell.Label, error)
	// Open starts the replica, with a config that leads back to the server.
	Open func(cell.Config, []paxos.Row, paxos.Time) (hosted.Replica, error)

	// These are as cell/server describes them.
	TLS             *tls.Config
	Logger          *slog.Logger
	Via             map[string]string
	Observe         func(event any)
	CheckpointBytes int

	// Synced is told of each write that reaches the disk, and TurnedAway of each client
	// for which there was no room. Like Observe, they are called under the replica's lock.
	Synced     func(took time.Duration)
	TurnedAway func()
}

// Server is one replica, with its store open.
type Server struct {
	options Options
	dir     string
	label   cell.Label
	log     *slog.Logger

	Store        storage.Store // the disk goroutine's, while serving
	Incarnations *Incarnations
	onUpgrade    func() error // if set, it follows a write that raises the store's format

	running    context.Context // ends, with the reason, when the replica stops
	cancel     context.CancelCauseFunc
	goroutines sync.WaitGroup
	loop       *connloop.Loop
	writes     chan paxos.Write // holds the one write in flight
	succeeded  chan struct{}    // signalled on granting another replica the lease

	mu       sync.Mutex // guards the rest, and every link and peer
	replica  hosted.Replica
	stopped  bool
	now      paxos.Time // when the present turn began
	timer    *time.Timer
	deadline paxos.Time // when the timer will fire
	coder    codec.Coder
	peers    map[paxos.ReplicaID]*peer
	// The links that this turn has queued frames on.
	toPeers, toClients connloop.Outbox
}

// Label says which replica this is, and where the others expect it to listen.
func (s *Server) Label() cell.Label { return s.label }

// Stats returns the replica's figures. It is safe at any time.
func (s *Server) Stats() cell.Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replica.Stats()
}

// BetweenTurns calls a function that may look at the replica. It is safe at any time.
func (s *Server) BetweenTurns(look func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	look()
}

// Close releases a server that will not Serve.
func (s *Server) Close() error { return s.Store.Close() }

// Serve runs the replica, then closes the listener and the store. When ctx ends
// it hands over if it is master, and returns nil. Otherwise it returns why the
// replica had to stop. It may be called once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.log.Info("serving", "addr", listener.Addr().String(), "cell", s.label.Cell.CellID, "applied", s.Stats().Applied)
	s.loop = s.newLoop()
	s.prefetch(s.Stats().Members)
	s.begin()
	s.timer = time.AfterFunc(time.Hour, s.onTimer)
	s.end()
	s.goroutines.Go(s.runDisk)
	s.goroutines.Go(func() { s.loop.Serve(s.running, listener, s.stop) })

	select {
	case <-ctx.Done():
		s.handOver()
		s.stop(nil)
	case <-s.running.Done():
	}
	_ = listener.Close() // It may have been closed already.
	s.goroutines.Wait()

	closeErr := s.Store.Close()
	if cause := context.Cause(s.running); !errors.Is(cause, context.Canceled) {
		return errors.Join(cause, condemn(s.dir, cause))
	}
	s.log.Info("stopped")
	return closeErr
}

// handOver spares clients the wait for a lease to run out.
func (s *Server) handOver() {
	wasMaster := s.replica.HandOver(s.begin())
	select {
	case <-s.succeeded: // from some earlier master
	default:
	}
	s.end()
	wait := handOverWait
	if s.label.Cell.Variants.ReadLeases != 0 {
		wait += s.label.Cell.MasterLease // It takes them back first.
	}
	if wasMaster {
		select {
		case <-s.succeeded:
		case <-time.After(wait):
		}
	}
}

// stop ends the replica for the given reason, or with nil, on request.
func (s *Server) stop(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked(cause)
}

func (s *Server) stopLocked(cause error) {
	s.stopped = true
	s.timer.Stop()
	s.cancel(cause)
}

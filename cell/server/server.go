// Package server runs a [cell.Replica] on sockets and Pebble. It makes no
// decision of the protocol's: it carries bytes, writes and the time.
//
// This package is only the way in. The driver is internal/host/replicahost, which
// also runs the replicas of package paxos/service.
//
// # Names that are not for other modules
//
// [ReadContents] is for this module's backups. The [Synced] and [TurnedAway] events are
// for its metrics, and Options.SyncDelay is for its benchmarks.
package server

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/cell/storage"
	"github.com/chubby/chubby/internal/core/hosted"
	"github.com/chubby/chubby/internal/host/replicahost"
	"github.com/chubby/chubby/paxos"
)

// Options adjusts a server. The zero value is ready.
type Options struct {
	// TLS, if set, secures every connection in and out. It needs a certificate named
	// by [transport.CommonName], and the cell's CA in both RootCAs and ClientCAs.
	TLS *tls.Config
	// Logger gets the replica's log. Nil discards it.
	Logger *slog.Logger
	// Via maps a replica's address to one to dial in its place, such as a tunnel's.
	Via map[string]string
	// Observe and CheckpointBytes are as in [cell.Config]. Observe also gets each [Synced] and [TurnedAway].
	Observe         func(event any)
	CheckpointBytes int
	// SyncDelay is added to every sync of the store, to imitate a slow disk.
	SyncDelay time.Duration
}

// Synced reports that a write has reached the disk.
type Synced struct{ Took time.Duration }

// TurnedAway reports that a client was refused because the replica has as many
// connections as its limit on open files allows.
type TurnedAway struct{}

// Server is one replica, with its store open.
type Server struct {
	host    *replicahost.Server
	replica *cell.Replica // the host's lock guards it
}

// Open loads the replica that [Create] made in dir. Follow it with Serve or Close.
// A store that it refuses is left as it was.
func Open(dir string, o Options) (*Server, error) {
	s := new(Server)
	var err error
	if s.host, err = replicahost.Open(dir, s.hostOptions(o)); err != nil {
		return nil, err
	}
	if o.SyncDelay > 0 {
		s.host.Store = slowStore{s.host.Store, o.SyncDelay}
	}
	return s, nil
}

// slowStore is a store whose syncs take longer.
type slowStore struct {
	storage.Store
	delay time.Duration
}

func (s slowStore) Sync() error {
	time.Sleep(s.delay)
	return s.Store.Sync()
}

func (s *Server) hostOptions(o Options) replicahost.Options {
	options := replicahost.Options{
		ReadLabel: cell.ReadLabel, Open: s.openReplica,
		TLS: o.TLS, Logger: o.Logger, Via: o.Via, Observe: o.Observe, CheckpointBytes: o.CheckpointBytes,
	}
	if o.Observe != nil {
		options.Synced = func(took time.Duration) { o.Observe(Synced{took}) }
		options.TurnedAway = func() { o.Observe(TurnedAway{}) }
	}
	return options
}

func (s *Server) openReplica(cfg cell.Config, rows []paxos.Row, now paxos.Time) (_ hosted.Replica, err error) {
	s.replica, err = cell.Open(cfg, rows, now)
	return s.replica, err
}

// Label says which replica this is, and where the others expect it to listen.
func (s *Server) Label() cell.Label { return s.host.Label() }

// Stats returns the replica's figures. It is safe at any time.
func (s *Server) Stats() cell.Stats { return s.host.Stats() }

// Callers returns the principals that have made the most requests of this replica, the
// busiest first. It is safe at any time.
func (s *Server) Callers() (callers []cell.Caller) {
	s.host.BetweenTurns(func() { callers = s.replica.Callers() })
	return callers
}

// Close releases a server that will not Serve.
func (s *Server) Close() error { return s.host.Close() }

// Serve runs the replica, then closes the listener and the store. When ctx ends
// it hands over if it is master, and returns nil. Otherwise it returns why the
// replica had to stop. It may be called once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	return s.host.Serve(ctx, listener)
}

// MustBeReplaced reports whether an error from [Open] or [Server.Serve] means that
// the replica can never safely vote again.
func MustBeReplaced(err error) bool { return replicahost.MustBeReplaced(err) }

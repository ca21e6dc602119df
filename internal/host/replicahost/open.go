package replicahost

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/cell/storage"
	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/host/clock"
	"github.com/chubby/chubby/paxos"
)

// Open loads the replica that [Create] made in dir. Follow it with Serve or Close.
// A store that it refuses is left as it was.
func Open(dir string, o Options) (*Server, error) {
	if err := CheckNotCondemned(dir); err != nil {
		return nil, err
	}
	store, rows, err := readStore(dir, 0)
	if err != nil {
		return nil, err
	}
	s, err := New(dir, store, rows, o)
	if err != nil {
		return nil, closeAfter(store, fmt.Errorf("%s: %w", dir, err))
	}
	// This comes after every check, because Pebble now rewrites and deletes files.
	err = store.MakeWritable()
	if isFirstFormat(rows[0].Key, rows[0].Value) {
		s.onUpgrade = store.StartJournal
	} else if err == nil {
		err = store.StartJournal()
	}
	if err != nil {
		return nil, closeAfter(store, err)
	}
	return s, nil
}

// isFirstFormat reports whether a label lets the first release open its store. That
// release knows of no journal, so such a store goes without one until it is upgraded.
func isFirstFormat(key, value []byte) bool { return string(key) == labelKey && value[0] == 1 }

func isUpgrade(c paxos.Change) bool {
	return string(c.Key) == labelKey && !isFirstFormat(c.Key, c.Value)
}

// New is [Open] for a store that is open already, and all of its rows.
func New(dir string, store storage.Store, rows []paxos.Row, o Options) (*Server, error) {
	label, err := o.ReadLabel(rows)
	if err != nil {
		return nil, err
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{
		options: o, dir: dir, label: label, log: o.Logger.With("replica", label.Replica.String()), Store: store,
		writes: make(chan paxos.Write, 1), succeeded: make(chan struct{}, 1),
		deadline: paxos.Never, peers: map[paxos.ReplicaID]*peer{},
	}
	s.replica, err = o.Open(cell.Config{
		ToPeer: s.toPeer, Meet: s.meet, Observe: s.observe, Seed: rand.Uint64(), CheckpointBytes: o.CheckpointBytes,
	}, rows, clock.Now())
	if err != nil {
		return nil, err
	}
	hasRun := s.replica.Stats().Applied > foundingSlot || hasPromised(rows)
	if s.Incarnations, err = openIncarnations(dir, label.Replica, hasRun); err != nil {
		return nil, err
	}
	s.running, s.cancel = context.WithCancelCause(context.Background())
	return s, nil
}

// These are from the layout of [cell.NewStore].
const (
	labelKey     = "#"
	foundingSlot = 1
	promiseKey   = "p"
)

func hasPromised(rows []paxos.Row) bool {
	return slices.ContainsFunc(rows, func(row paxos.Row) bool {
		var promise paxos.Ballot
		return string(row.Key) == promiseKey && codec.Decode(row.Value, &promise) == nil && promise != paxos.Ballot{}
	})
}

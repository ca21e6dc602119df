package workload

import (
	"context"
	"math/rand/v2"
	"strconv"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/sim/internal/world"
)

// App is blocking code on a client. Its context ends when the run settles.
type App func(context.Context, *Env) error

// Env is an application's client, and what the application keeps through crashes.
type Env struct {
	*world.Client
	shared *Shared
	rand   *rand.Rand
}

// Shared is what the applications of one run have in common.
type Shared struct {
	Rounds       int // of the built-in workloads, that worked
	Loads        LoadTally
	values       int
	sequencers   []client.Sequencer
	fence        client.Fence
	highestFence uint64 // that it has been shown
	listeners    []*listener
	ledger       map[any]any
}

// NewEnv gives an application a client, and the random stream of some name.
func (s *Shared) NewEnv(c *world.Client, stream string) *Env {
	if s.ledger == nil {
		s.ledger = map[any]any{}
	}
	return &Env{Client: c, shared: s, rand: c.World.Random(stream)}
}

// newValue returns one that no other write has used.
func (s *Shared) newValue() string {
	s.values++
	return "v" + strconv.Itoa(s.values)
}

// Rand returns the application's own random stream.
func (e *Env) Rand() *rand.Rand { return e.rand }

// Ledger returns a map that all the applications of the run share.
func (e *Env) Ledger() map[any]any { return e.shared.ledger }

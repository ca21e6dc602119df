// Package workload has the built-in applications, and what any application runs in.
package workload

import (
	"context"
	"errors"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/sim/internal/world"
)

const (
	// Dir begins the name of everything that the workloads use, but for their ACL files.
	Dir          = "/ls/local/work"
	MaxLockDelay = 3 * time.Second // the longest lock-delay that they ask for
)

// BuiltIn are the built-in applications. Between them they make every call of the client
// API that can reach the cell, and show the checkers what it returns.
var BuiltIn = map[string]App{
	"files":      looping((*worker).useFiles),
	"reads":      looping((*worker).useReads),
	"commands":   commandsWorkload,
	"txns":       looping((*worker).useTxns),
	"acls":       looping((*worker).useACLs),
	"trees":      looping((*worker).useTrees),
	"locks":      looping((*worker).useLocks),
	"ephemerals": looping((*worker).useEphemerals),
	"sessions":   looping((*worker).useSessions),
	"recipes":    looping((*worker).useRecipes),
	"contracts":  looping((*worker).useContracts),
	"nudges":     looping((*worker).useNudges),
	"watch":      watching((*watcher).watchSome),
	"listen":     watching((*watcher).listen),
	"names":      following("/ls/local", "/ls/local", tree, tree, tree+"/a", tree+"/a/x/z", Dir+"-a", Dir+"-group", servers),
	"follow":     following(quiet, quiet, quiet+"/a", quiet+"/d", quiet+"/d/a"),
}

// worker is one workload on one client.
type worker struct {
	*Env
	s    *client.Session
	pace time.Duration
}

// errNothingToDo ends a round that has got no work done.
var errNothingToDo = errors.New("there is nothing to do yet")

// excuses reports whether an error may end a round that began at some time. Faults and
// the round itself can bring some errors about. Any other must be due by the reference model.
func (w *worker) excuses(err error, began time.Duration) bool {
	if errors.Is(err, client.ErrExpired) {
		return w.Conduct.HasLostSession(began)
	}
	return world.IsOneOf(err, context.DeadlineExceeded, client.ErrPoisoned, world.ErrMismatch, errNothingToDo) || w.IsDue(err, began)
}

// looping makes an application that does one round after another. A round is not
// interrupted when the run settles: it has to finish by itself.
func looping(round func(*worker, context.Context) error) App {
	return func(running context.Context, env *Env) error {
		w := &worker{Env: env, pace: env.World.MasterLease << env.rand.IntN(4) / 2}
		for running.Err() == nil {
			var err error
			if w.s, err = env.LiveSession(running); err != nil {
				return err
			}
			began := w.World.Now
			if err = round(w, context.Background()); err == nil {
				w.shared.Rounds++
			} else if !w.excuses(err, began) {
				return err
			}
			w.CheckStanding(w.s)
			if w.chance(70) { // and otherwise, a burst
				_ = w.Sleep(running, w.upTo(w.pace))
			}
			_ = w.Sleep(running, w.World.Latency) // so that time passes between cache hits
		}
		return nil
	}
}

func (w *worker) chance(percent int) bool            { return w.Rand().IntN(100) < percent }
func (w *worker) upTo(d time.Duration) time.Duration { return world.Between(w.Rand(), 0, d) }

func oneOf[T any](w *worker, choices ...T) T { return choices[w.Rand().IntN(len(choices))] }

func (w *worker) pick(names ...string) string { return Dir + oneOf(w, names...) }

func (w *worker) value() string { return w.shared.newValue() }

// maybeWithTimeout sometimes gives a context a timeout, of about a round trip or much more.
func (w *worker) maybeWithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	switch {
	case w.chance(70):
		return ctx, func() {}
	case w.chance(50):
		return w.WithTimeout(ctx, w.upTo(8*w.World.LongestLatency()))
	}
	return w.WithTimeout(ctx, w.upTo(3*w.World.MasterLease))
}

// eventTimeout bounds the wait for an event once the faults have ended.
func (w *worker) eventTimeout() time.Duration {
	return 3*w.World.SessionLease + 10*w.World.MasterLease
}

// directory makes sure of a directory.
func (w *worker) directory(ctx context.Context, name string) error {
	h, err := w.Open(ctx, w.s, name, client.OpenOptions{Create: client.MayCreate, Directory: true})
	if err == nil {
		h.Close(ctx)
	}
	return err
}

// useSessions holds a lock from a session of its own, and then closes the session,
// or leaves it to go idle.
func (w *worker) useSessions(ctx context.Context) error {
	options := w.Options
	options.Lease = world.Between(w.Rand(), w.World.SessionLease/2, w.World.SessionLease)
	soon, cancel := w.maybeWithTimeout(ctx)
	defer cancel()
	s, err := w.API.NewSession(soon, options)
	if err != nil {
		return err
	}
	defer s.Close(ctx)
	if w.chance(30) {
		_, _ = w.Get(ctx, s, w.pick("-a", "-b"))
		_ = w.Sleep(ctx, w.upTo(2*w.World.SessionLease))
		_, err = w.Get(ctx, s, w.pick("-a", "-b"))
		return err
	}
	h, err := w.Open(ctx, s, w.pick("-lock"), client.OpenOptions{Access: client.Write, Create: client.MayCreate})
	if err != nil {
		return err
	}
	// Further claims make the session's end take more than one command.
	for range w.Rand().IntN(3) {
		extra, err := w.Open(ctx, s, w.pick("-shared"), client.OpenOptions{Access: client.Write, Create: client.MayCreate, LockDelay: w.upTo(MaxLockDelay)})
		if err == nil {
			err = extra.TryAcquire(ctx, client.Shared)
		}
		if err != nil {
			return err
		}
	}
	belief, err := w.Acquire(ctx, s, h, client.Shared, true)
	if err == nil {
		_ = w.Sleep(s.WhileSafe(), w.upTo(w.pace))
		w.World.Check.LetGo(belief)
	}
	return err
}

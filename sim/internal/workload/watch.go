package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/sim/internal/check"
	"github.com/chubby/chubby/sim/internal/world"
)

// watching makes an application that watches nodes which other workloads change, and reads
// each after its events. When the run settles it waits for whatever it has yet to hear of.
func watching(round func(*watcher, context.Context) error) App {
	return func(running context.Context, env *Env) error {
		w := &watcher{worker: &worker{Env: env, pace: env.World.MasterLease}}
		return w.repeat(running, round)
	}
}

func (w *watcher) repeat(running context.Context, round func(*watcher, context.Context) error) error {
	for running.Err() == nil {
		var err error
		if w.s, err = w.Connect(running); err != nil {
			return err
		}
		began := w.World.Now
		err = round(w, running)
		w.CheckStanding(w.s)
		for _, watch := range w.watches {
			w.letGo(watch)
		}
		if err != nil && !w.excuses(err, began) {
			return err
		}
		if err := w.s.Close(context.Background()); err != nil {
			return err
		}
		_ = w.Sleep(running, w.pace)
	}
	return nil
}

// watcher has a session of its own, so that all its events are for its watches.
type watcher struct {
	*worker
	watches []*watch
	// The session's last event, and a context that ends at its first jeopardy.
	lastNews client.EventKind
	allAlong context.Context
}

type watch struct {
	*client.Handle
	*check.Watcher
	mayHold bool
	belief  *check.Belief // while it holds the lock, which is until someone else wants it
	// A task reads the handle's own events meanwhile, and has an account of its own.
	own    *check.Watcher
	reader *world.Task
}

func (w *watcher) beginAll(running context.Context, names ...string) error {
	w.watches, w.lastNews, w.allAlong = nil, 0, w.s.WhileSafe()
	for _, name := range names {
		began := w.World.Now
		if err := w.begin(running, name); err != nil && !w.IsDue(err, began) {
			return err
		}
	}
	w.shared.Rounds++
	return nil
}

func (w *watcher) watchSome(running context.Context) error {
	if err := w.beginAll(running, oneOf(w.worker, "/ls/local", "/ls/local", tree), w.pick("-a", "-lock", "-lock", "-group", "-tree/a")); err != nil {
		return err
	}
	isSlow := w.chance(30)
	for running.Err() == nil && len(w.watches) > 0 && !slices.ContainsFunc(w.watches, (*watch).IsOver) {
		if err := w.hear(running); err != nil && running.Err() == nil {
			return err
		}
		if isSlow {
			_ = w.Sleep(running, w.upTo(2*w.pace))
		}
		if isSlow && len(w.watches) > 1 && w.chance(10) { // Its unread events must go with it.
			w.watches[0].Close(running)
			w.watches = w.watches[1:]
		}
	}
	// A watch that is over must stay silent, though its name may come back.
	if err := w.hearFor(running, w.upTo(8*w.pace)); err != nil || running.Err() == nil {
		return err
	}
	return w.hearTheRest()
}

func (w *watcher) hearFor(running context.Context, d time.Duration) error {
	lingering, cancel := w.WithTimeout(running, d)
	defer cancel()
	for lingering.Err() == nil {
		if err := w.hear(lingering); err != nil && !errors.Is(err, lingering.Err()) {
			return err
		}
	}
	return nil
}

func (w *watcher) hearTheRest() error {
	if err := w.hearWhatIsOwed(); err != nil {
		return err
	}
	return w.awaitReaders()
}

// readOwnEvents ends with the handle's node, the handle or its session.
func (watch *watch) readOwnEvents() {
	for {
		e, err := watch.NextEvent(context.Background())
		if err != nil {
			return
		}
		watch.own.Heard(e.Kind, e.Child, e.Change)
	}
}

func (w *watcher) awaitReaders() error {
	ctx, cancel := w.WithTimeout(context.Background(), w.eventTimeout())
	defer cancel()
	for _, watch := range w.watches {
		hasHeardAll := func() bool { return watch.reader.Done || watch.own.Owed() == "" || w.World.Check.BadClocks }
		if w.World.Block(ctx, hasHeardAll) != nil {
			return fmt.Errorf("a handle's own events never told of %s", watch.own.Owed())
		}
	}
	return nil
}

func (w *watcher) begin(ctx context.Context, name string) error {
	options := client.OpenOptions{Events: client.AllEvents}
	if w.chance(25) {
		options.Events &= client.EventKind(w.Rand().Uint32()) | client.HandleInvalid | client.LockConflict
	}
	mayHold := (name == Dir+"-lock" || name == quietLock) && w.chance(50)
	if mayHold {
		options.Access = client.Read | client.Write
	}
	options.NoKeep = !mayHold && w.chance(50)
	account := w.World.Check.Watch(w.Machine, world.Within(name), options.Events)
	own := w.World.Check.Watch(w.Machine, world.Within(name), options.Events)
	h, err := w.s.Open(ctx, name, options)
	if err != nil {
		return err
	}
	account.Opened()
	own.Opened()
	added := &watch{Handle: h, Watcher: account, mayHold: mayHold, own: own}
	added.reader = w.Spawn(added.readOwnEvents)
	w.watches = append(w.watches, added)
	if mayHold {
		added.belief, err = w.Acquire(ctx, w.s, h, client.Exclusive, true)
	}
	if added.belief != nil {
		account.Holds()
	}
	return err
}

func (w *watcher) letGo(watch *watch) {
	if watch.belief != nil {
		w.World.Check.LetGo(watch.belief)
		watch.LetsGo()
		watch.belief = nil
	}
}

func (w *watcher) hearWhatIsOwed() error {
	for owed := w.owed(); owed != "" && !w.World.Check.BadClocks; owed = w.owed() {
		ctx, cancel := w.WithTimeout(context.Background(), w.eventTimeout())
		err := w.hear(ctx)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("it never heard of %s", owed)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) owed() string {
	for _, watch := range w.watches {
		if owed := watch.Owed(); owed != "" {
			return owed
		}
	}
	if w.allAlong.Err() != nil && w.lastNews != client.SafeAgain {
		return "the end of its session's jeopardy"
	}
	return ""
}

// hear takes one event, and looks at what it is about.
func (w *watcher) hear(ctx context.Context) error {
	e, err := w.s.NextEvent(ctx)
	if err != nil {
		return err
	}
	if e.Kind == client.InJeopardy || e.Kind == client.SafeAgain {
		w.lastNews = e.Kind
		return nil
	}
	i := slices.IndexFunc(w.watches, func(watch *watch) bool { return watch.Handle == e.Handle })
	if i < 0 || e.Kind == client.LockConflict && !w.watches[i].mayHold {
		return fmt.Errorf("it heard %v, which was for some other handle", e.Kind)
	}
	watch, name := w.watches[i], e.Handle.Name()
	watch.Heard(e.Kind, e.Child, e.Change)
	ctx = context.Background()
	switch {
	case e.Kind == client.LockConflict && watch.belief != nil:
		w.letGo(watch)
		return watch.Release(ctx)
	case e.Child != "":
		_ = w.Stat(ctx, w.s, name+"/"+e.Child)
	case e.Kind == client.ContentsModified && name == Dir+"-a":
		_, _ = w.Get(ctx, w.s, name)
	default:
		_ = w.Stat(ctx, w.s, name)
	}
	return nil
}

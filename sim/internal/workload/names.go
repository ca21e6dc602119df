package workload

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/sim/internal/check"
	"github.com/chubby/chubby/sim/internal/world"
)

// following makes an application that watches by name what other workloads create, change and
// delete. When the run settles, the watch's copy must come to equal the cell's.
func following(names ...string) App {
	return func(running context.Context, env *Env) error {
		w := &worker{Env: env, pace: env.World.MasterLease}
		return w.followEach(running, names)
	}
}

func (w *worker) followEach(running context.Context, names []string) error {
	for running.Err() == nil {
		name := oneOf(w, names...)
		began := w.World.Now
		err := w.followName(running, name, client.WatchOptions{Subtree: w.chance(70), NoContents: w.chance(20)})
		if err != nil && !w.wasShutOut(err, name, began) {
			return err
		}
		_ = w.Sleep(running, w.upTo(w.pace))
	}
	return nil
}

// wasShutOut reports whether an ACL accounts for an error. A watch on an absent name
// depends on that name's ancestors.
func (w *worker) wasShutOut(err error, name string, since time.Duration) bool {
	for at := world.Within(name); errors.Is(err, client.ErrDenied) && at != "/"; at = path.Dir(at) {
		if w.World.Check.IsDue(w.Machine, w.Principal, at, namespace.ErrDenied, since) {
			return true
		}
	}
	return false
}

// follower is one watch by name, and the checkers' account of it.
type follower struct {
	*client.Watch
	account *check.Copy
	kind    namespace.QueryKind
}

func (w *worker) followName(running context.Context, name string, opts client.WatchOptions) (err error) {
	f := follower{account: w.World.Check.Copy(w.Node(name), opts.Subtree), kind: namespace.QueryContents}
	if opts.NoContents {
		f.kind = namespace.QueryStat
	}
	if f.Watch, err = w.API.Watch(running, name, opts); err != nil {
		return err
	}
	defer f.Close()
	if err := f.next(context.Background()); err != nil {
		return err
	}
	w.shared.Rounds++
	isSlow, isQuiet := w.chance(30), strings.HasPrefix(name, quiet)
	if isQuiet {
		defer w.shared.addListener(f.account.Owed)()
	}
	for running.Err() == nil {
		if w.chance(2) && !isQuiet || isQuiet && w.chance(10) && f.account.Owed() == "" {
			return nil
		}
		soon, cancel := w.maybeWithTimeout(running) // A call that is cut short must lose nothing.
		err := f.next(soon)
		cancel()
		if err != nil && !world.IsOneOf(err, context.DeadlineExceeded, context.Canceled) {
			return err
		}
		if isSlow {
			_ = w.Sleep(running, w.upTo(2*w.pace))
		}
	}
	for owed := f.account.Owed(); owed != "" && !w.World.Check.BadClocks; owed = f.account.Owed() {
		ctx, cancel := w.WithTimeout(context.Background(), w.eventTimeout())
		err := f.next(ctx)
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded) && f.account.Owed() == owed:
			return fmt.Errorf("its watch on %s never told of %s", name, owed)
		case err != nil && !errors.Is(err, context.DeadlineExceeded):
			return err
		}
	}
	return nil
}

func (f follower) next(ctx context.Context) error {
	updates, err := f.Next(ctx)
	if err != nil {
		return err
	}
	latest := map[string]client.Update{}
	for _, u := range updates {
		latest[u.Name] = u
		f.account.Updated(world.Within(u.Name), u.Change, check.Seen{Kind: f.kind, Stat: &u.Stat, Contents: u.Contents})
	}
	for _, u := range updates {
		contents, stat, isGot := f.Get(u.Name)
		if last := latest[u.Name]; isGot && (stat != last.Stat || string(contents) != string(last.Contents)) {
			return fmt.Errorf("a watch's copy of %s is not what its last update said", u.Name)
		}
		clear(contents) // They are the caller's to change.
		isListed := slices.ContainsFunc(f.List(path.Dir(u.Name)), func(c client.Child) bool { return c.Name == path.Base(u.Name) })
		if isThere := f.account.Has(world.Within(u.Name)); isGot != isThere || isListed != isThere {
			return fmt.Errorf("a watch's copy of %s is not what its updates said", u.Name)
		}
	}
	return nil
}

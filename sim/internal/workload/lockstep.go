package workload

import (
	"context"
	"errors"
	"slices"

	"github.com/chubby/chubby/client"
)

// Under a busy writer, the next event hides one that was lost. So this file changes a
// directory only when all its listeners have heard of the last change. One lost event then
// stops the changes, and is still owed when the run settles.

const (
	quiet     = Dir + "-quiet"
	quietLock = quiet + "/lock"
)

// listener describes something that it has yet to hear of, or returns "".
type listener struct{ owed func() string }

// addListener has changes wait for a listener, until remove is called.
func (s *Shared) addListener(owed func() string) (remove func()) {
	added := &listener{owed}
	s.listeners = append(s.listeners, added)
	return func() {
		s.listeners = slices.DeleteFunc(s.listeners, func(l *listener) bool { return l == added })
	}
}

// useNudges makes a few changes close together, so that they race with a listener's reads.
func (w *worker) useNudges(ctx context.Context) error {
	isBehind := func(l *listener) bool { return l.owed() != "" }
	if !w.World.Check.BadClocks && slices.ContainsFunc(w.shared.listeners, isBehind) {
		_ = w.Sleep(ctx, w.pace/2)
		return errNothingToDo
	}
	name := w.nodeOfQuiet()
	for range oneOf(w, 1, 1, 2, 3, 4) {
		began := w.World.Now
		if err := w.nudge(ctx, name); err != nil && !w.IsDue(err, began) {
			return err
		}
		name = oneOf(w, name, name, w.nodeOfQuiet())
	}
	return nil
}

func (w *worker) nodeOfQuiet() string {
	return oneOf(w, quiet+"/a", quiet+"/a", quiet+"/d/a", quiet+"/d/b", quietLock)
}

func (w *worker) nudge(ctx context.Context, name string) (err error) {
	switch n := w.Rand().IntN(24); {
	case n < 8:
		_, err = w.s.Put(ctx, name, []byte(w.value()))
	case n < 10:
		_, err = w.s.Txn(ctx, client.Txn{Then: []client.Step{
			oneOf(w, client.Put(name, nil), client.Delete(name)), client.Put(oneOf(w, name, w.nodeOfQuiet()), nil),
		}})
	case n < 12:
		err = w.s.Delete(ctx, name)
	case n < 13:
		err = w.s.RemoveAll(ctx, oneOf(w, quiet, quiet+"/d", quiet+"/d"))
	case n < 15:
		err = w.directory(ctx, quiet+"/d")
	case n < 16:
		err = w.hideQuiet(ctx)
	case n < 17:
		err = w.shutOut(ctx)
	case n < 21:
		err = w.rebuild(ctx)
	default:
		err = w.contend(ctx)
	}
	if errors.Is(err, client.ErrNotFound) {
		_, _ = w.s.MkdirAll(ctx, quiet+"/d") // It may have failed for lack of a directory.
	}
	return err
}

// hideQuiet sometimes forbids reading the directory, whose events must then name no child.
func (w *worker) hideQuiet(ctx context.Context) error {
	h, err := w.s.Open(ctx, quiet, client.OpenOptions{Access: client.ChangeACL, Create: client.MayCreate, Directory: true})
	if err != nil {
		return err
	}
	defer h.Close(ctx)
	_, err = h.SetACL(ctx, client.ACL{Read: oneOf(w, "*", "*", "*", "*", "nobody")})
	return err
}

// shutOut sometimes takes all access to a file away, so that a new master refuses to watch it.
func (w *worker) shutOut(ctx context.Context) error {
	const list = "quiet"
	if err := w.directory(ctx, "/ls/local/acl"); err != nil {
		return err
	}
	h, err := w.s.Open(ctx, quiet+"/a", client.OpenOptions{Access: client.ChangeACL})
	isOpen := err == nil
	if isOpen {
		defer h.Close(ctx)
		_, err = h.SetACL(ctx, client.ACL{Read: list, Write: list, Change: list})
	}
	if errors.Is(err, client.ErrExpired) {
		return err
	}
	_, err = w.s.Put(ctx, "/ls/local/acl/"+list, []byte(map[bool]string{true: "# nobody", false: "*"}[isOpen]))
	return err
}

// rebuild replaces the inner directory and its files at one moment.
func (w *worker) rebuild(ctx context.Context) error {
	const dir, a, b = quiet + "/d", quiet + "/d/a", quiet + "/d/b"
	steps := []client.Step{client.Put(a, nil), client.Put(b, nil), client.Delete(a), client.Delete(b), client.Delete(dir), client.Mkdir(dir), client.Put(oneOf(w, a, b), nil)}
	_, err := w.s.Txn(ctx, client.Txn{Then: steps[:len(steps)-w.Rand().IntN(3)]})
	return err
}

// contend takes the lock for a moment, or gets in its holder's way.
func (w *worker) contend(ctx context.Context) error {
	h, err := w.s.Open(ctx, quietLock, client.OpenOptions{Access: client.Write, Create: client.MayCreate})
	if err != nil {
		return err
	}
	defer h.Close(ctx)
	soon, cancel := w.WithTimeout(ctx, w.pace)
	defer cancel()
	return h.Acquire(soon, client.Exclusive)
}

// listen is the round of a watcher that gives up no handle while an event is owed.
func (w *watcher) listen(running context.Context) error {
	if err := w.beginAll(running, quiet, oneOf(w.worker, quiet+"/a", quiet+"/d", quietLock, quietLock)); err != nil {
		return err
	}
	defer w.shared.addListener(w.owedToAnyReader)()
	until := w.World.Now + w.upTo(8*w.World.SessionLease)
	for running.Err() == nil {
		isDone := w.World.Now > until || len(w.watches) == 0 || slices.ContainsFunc(w.watches, (*watch).IsOver)
		if isDone && w.owedToAnyReader() == "" {
			return nil
		}
		if err := w.hearFor(running, 2*w.pace); err != nil {
			return err
		}
	}
	return w.hearTheRest()
}

func (w *watcher) owedToAnyReader() string {
	for _, watch := range w.watches {
		if owed := watch.own.Owed(); owed != "" {
			return owed
		}
	}
	return w.owed()
}

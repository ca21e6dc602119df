package workload

import (
	"cmp"
	"context"
	"errors"

	"github.com/chubby/chubby/client"
)

// keepEphemeral requires a file to last for just as long as a handle keeps it.
func (t *trial) keepEphemeral() error {
	creator, err := t.open(t.file, client.OpenOptions{Access: client.Write, Create: client.MustCreate, Ephemeral: true, Contents: []byte("here")})
	if err != nil {
		return err
	}
	opts := oneOf(t.worker, client.OpenOptions{NoKeep: true}, client.OpenOptions{}, client.OpenOptions{Access: client.Write})
	second, err := t.open(t.file, opts)
	switch {
	case err != nil:
		return err
	case opts.NoKeep:
		creator.Close(t.ended)
	case opts.Access == client.Write:
		err = unlessCancelled(oneOf(t.worker, creator, second).Delete(t.ended))
	default:
		creator.Close(t.ctx)
		t.pause()
		err = t.holds("here")
		second.Close(t.ended)
	}
	return cmp.Or(err, t.awaitAbsence())
}

// cancelCreation gives up an Open at any point. It must leave no ephemeral file behind.
func (t *trial) cancelCreation() error {
	soon, cancel := t.WithTimeout(t.ctx, t.upTo(8*t.World.LongestLatency()+t.World.Sync))
	defer cancel()
	h, err := t.s.Open(soon, t.file, client.OpenOptions{Create: client.MayCreate, Ephemeral: true, Events: client.AllEvents})
	if err == nil {
		h.Close(soon)
	} else if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	_ = t.Sleep(t.ctx, t.pace)
	return t.awaitAbsence()
}

// endEvents requires a handle's reader to be woken when there can be no more events, and told why.
func (t *trial) endEvents() error {
	kinds := oneOf(t.worker, client.ContentsModified, client.ContentsModified|client.HandleInvalid)
	h, err := t.open(t.file, client.OpenOptions{Create: client.MustCreate, Events: kinds})
	if err != nil {
		return err
	}
	var heard client.EventKind
	read := func() error {
		for {
			e, err := h.NextEvent(t.ctx)
			if err != nil {
				return err
			}
			heard |= e.Kind
		}
	}
	switch t.Rand().IntN(4) {
	case 0:
		await := t.begin(read)
		h.Poison()
		err = cmp.Or(t.gives("a poisoned handle's NextEvent", client.ErrPoisoned, await()),
			t.gives("a poisoned handle's GetStat", client.ErrPoisoned, errorOf(h.GetStat(t.ctx))))
		h.Close(t.ctx)
		return cmp.Or(err, t.gives("a closed handle's GetStat", client.ErrClosed, errorOf(h.GetStat(t.ctx))))
	case 1:
		await := t.begin(read)
		h.Close(t.ctx)
		return t.gives("a closed handle's NextEvent", client.ErrClosed, await())
	case 2:
		read = t.begin(read)
	}
	if err := t.s.Delete(t.ctx, t.file); err != nil {
		return err
	}
	t.pause()
	err = t.gives("NextEvent of a deleted file", client.ErrHandleInvalid, read())
	return cmp.Or(err, t.equal("what a deleted file's reader heard", kinds&client.HandleInvalid, heard))
}

// closeSession requires all that waits on a session to end with it, and all that it had to be freed.
func (t *trial) closeSession() error {
	s, err := t.Connect(t.ctx)
	if err != nil {
		return err
	}
	defer s.Close(t.ctx)
	h, err := s.Open(t.ctx, t.file, client.OpenOptions{Access: client.Read | client.Write, Create: client.MustCreate, Ephemeral: true, Events: client.ContentsModified})
	if err != nil {
		return err
	}
	if err := cmp.Or(h.Acquire(t.ctx, client.Exclusive), errorOf(h.GetStat(t.ctx))); err != nil {
		return err
	}
	safe, cancel := s.SafeContext(t.ctx)
	defer cancel()
	contexts := []context.Context{safe, s.WhileSafe(), s.WhileAlive()}
	awaitEvent := t.begin(func() error { return errorOf(h.NextEvent(t.ctx)) })
	closed := func(call string, got error) error { return t.gives(call+" in a closed session", client.ErrClosed, got) }
	err = cmp.Or(unlessCancelled(s.Close(oneOf(t.worker, t.ctx, t.ended))),
		closed("NextEvent", awaitEvent()), closed("GetStat", errorOf(h.GetStat(t.ctx))), closed("Stat", errorOf(s.Stat(t.ctx, t.file))),
		closed("GetSequencer", errorOf(h.GetSequencer())), closed("WaitSafe", s.WaitSafe(t.ctx)),
		t.equal("a closed session's state", client.Expired, s.State()), t.equal("a closed session's being safe", false, s.SafeFor() > 0))
	late, cancel := s.SafeContext(t.ctx)
	defer cancel()
	for _, ctx := range append(contexts, late, s.WhileSafe(), s.WhileAlive()) {
		err = cmp.Or(err, t.gives("a closed session's context", context.Canceled, ctx.Err()))
	}
	return cmp.Or(err, t.awaitAbsence())
}

// deleteWhileOpening deletes a file between its creation and the request for its events.
// The Open must succeed all the same, and must not make the file again.
func (t *trial) deleteWhileOpening() error {
	var deleteErr error
	deleter := t.Spawn(func() { deleteErr = t.s.Delete(t.ctx, t.file) })
	h, err := t.open(t.file, client.OpenOptions{Create: client.MustCreate, Events: client.ContentsModified})
	_ = t.World.Block(t.ctx, func() bool { return deleter.Done })
	if err != nil || deleteErr != nil { // The deletion may have come first.
		return cmp.Or(err, t.gives("Delete", client.ErrNotFound, deleteErr))
	}
	return cmp.Or(t.gives("NextEvent of a deleted file", client.ErrHandleInvalid, errorOf(h.NextEvent(t.ctx))), t.awaitAbsence())
}

// closeWatch requires a watch to keep no ephemeral file, and its reader to be woken when it is closed.
func (t *trial) closeWatch() error {
	h, err := t.open(t.file, client.OpenOptions{Create: client.MustCreate, Ephemeral: true})
	if err != nil {
		return err
	}
	watch, err := t.API.Watch(t.ctx, oneOf(t.worker, t.file, t.dir), client.WatchOptions{})
	if err != nil {
		return err
	}
	await := t.begin(func() error {
		for {
			if _, err := watch.Next(t.ctx); err != nil {
				return err
			}
		}
	})
	h.Close(t.ctx)
	err = t.awaitAbsence()
	watch.Close()
	return cmp.Or(err, t.gives("a closed watch's Next", client.ErrClosed, await()))
}

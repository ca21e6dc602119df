package workload

import (
	"cmp"
	"context"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/client/recipes"
)

// handOverLock gives a lock up in each way that there is. No way costs a lock-delay.
func (t *trial) handOverLock() error {
	first, second, err := t.openTwice()
	if err != nil {
		return err
	}
	mode := oneOf(t.worker, client.Exclusive, client.Shared)
	if err := first.Acquire(t.ctx, mode); err != nil {
		return err
	}
	q, err := first.GetSequencer()
	lock, lockErr := second.GetLockState(t.ctx)
	stat, statErr := second.GetStat(t.ctx)
	err = cmp.Or(err, lockErr, statErr,
		t.equal("the sequencer", []any{t.file, mode, stat.Instance, lock.Generation, lock.Fence}, []any{q.Name, q.Mode, q.Instance, q.Generation, q.Fence}),
		t.gives("a holder's Acquire", client.ErrInvalid, first.Acquire(t.ctx, mode)),
		t.gives("TryAcquire of a held lock", client.ErrBusy, second.TryAcquire(t.ctx, client.Exclusive)),
		t.gives("GetSequencer after a refusal", client.ErrNotHeld, errorOf(second.GetSequencer())),
		t.s.CheckSequencer(t.ctx, q))
	if err != nil {
		return err
	}
	acquire := second.Acquire
	switch t.Rand().IntN(5) {
	case 0:
		err = unlessCancelled(first.Release(t.ended))
	case 1:
		first.Close(t.ended)
	case 2:
		first.Poison()
		err = cmp.Or(t.gives("a poisoned handle's GetSequencer", client.ErrPoisoned, errorOf(first.GetSequencer())), t.s.CheckSequencer(t.ctx, q))
		first.Close(t.ctx)
		acquire = second.TryAcquire
	default:
		// A handle can take its lock again.
		err = cmp.Or(first.Release(t.ctx), first.TryAcquire(t.ctx, client.Exclusive), first.Release(t.ctx))
		acquire = second.TryAcquire
	}
	return cmp.Or(err, acquire(t.ctx, client.Exclusive),
		t.gives("CheckSequencer after a release", client.ErrStaleSequencer, t.s.CheckSequencer(t.ctx, q)),
		second.Delete(t.ctx),
		t.gives("GetSequencer after Delete", client.ErrNotHeld, errorOf(second.GetSequencer())))
}

// leaveQueue ends a wait for a lock in each way that there is. The waiter must keep no claim.
func (t *trial) leaveQueue() error {
	holder, waiter, err := t.openTwice()
	if err != nil {
		return err
	}
	if err := holder.Acquire(t.ctx, client.Exclusive); err != nil {
		return err
	}
	waiting, cancel := context.WithCancel(t.ctx)
	defer cancel()
	await := t.begin(func() error { return waiter.Acquire(waiting, client.Exclusive) })
	want := context.Canceled
	switch t.Rand().IntN(4) {
	case 0:
		want = client.ErrPoisoned
		waiter.Poison()
	case 1:
		want = client.ErrClosed
		waiter.Close(t.ctx)
	case 2:
		return cmp.Or(holder.Delete(t.ctx), t.gives("Acquire of a deleted file", client.ErrHandleInvalid, await()))
	default:
		cancel()
	}
	return cmp.Or(t.gives("an Acquire that was given up", want, await()), holder.Release(t.ctx), t.awaitFreeLock(holder))
}

// awaitFreeLock returns once the lock has neither holders nor waiters, and had none a moment before.
func (t *trial) awaitFreeLock(h *client.Handle) error {
	for wasFree := false; ; {
		lock, err := h.GetLockState(t.ctx)
		isFree := lock.Holders+lock.Waiters == 0
		if err != nil || wasFree && isFree {
			return err
		}
		wasFree = isFree
		_ = t.Sleep(t.ctx, t.pace/2)
	}
}

// shareHandle makes a call on a handle whose Acquire is waiting. Neither may spoil the other.
func (t *trial) shareHandle() error {
	holder, shared, err := t.openTwice()
	if err != nil {
		return err
	}
	if err := holder.Acquire(t.ctx, client.Exclusive); err != nil {
		return err
	}
	awaitLock := t.begin(func() error { return shared.Acquire(t.ctx, client.Exclusive) })
	if t.chance(40) {
		awaitRelease := t.begin(func() error { return shared.Release(t.ctx) })
		return cmp.Or(holder.Release(t.ctx), awaitLock(), awaitRelease(), holder.TryAcquire(t.ctx, client.Exclusive))
	}
	soon, cancel := t.WithTimeout(t.ctx, t.upTo(t.pace))
	defer cancel()
	err = cmp.Or(
		t.gives("a second Acquire on one handle", context.DeadlineExceeded, shared.Acquire(soon, client.Exclusive)),
		errorOf(shared.GetStat(t.ctx)), holder.Release(t.ctx), awaitLock())
	t.pause()
	return cmp.Or(err, errorOf(shared.GetSequencer()), t.gives("TryAcquire of a held lock", client.ErrBusy, holder.TryAcquire(t.ctx, client.Shared)))
}

// guardCalls makes a handle depend on a sequencer. Once that is stale, it can only give things up.
func (t *trial) guardCalls() error {
	guarded, other, err := t.openTwice()
	if err != nil {
		return err
	}
	lock, err := t.open(t.dir, client.OpenOptions{Access: client.Write})
	if err != nil {
		return err
	}
	err = lock.Acquire(t.ctx, oneOf(t.worker, client.Exclusive, client.Shared))
	q, notHeld := lock.GetSequencer()
	fence, work := &client.Fence{Session: t.s}, func() error { return nil }
	err = cmp.Or(err, notHeld, guarded.SetSequencer(q), fence.Do(t.ctx, q, work), errorOf(guarded.SetContents(t.ctx, []byte("held"))),
		guarded.Acquire(t.ctx, client.Exclusive), errorOf(guarded.GetStat(t.ctx)), lock.Release(t.ctx))
	if err != nil {
		return err
	}
	stale := func(call string, got error) error {
		return t.gives(call+" under a stale sequencer", client.ErrStaleSequencer, got)
	}
	result, err := t.s.Txn(t.ctx, client.Txn{If: []client.Guard{client.Present(t.file), client.Held(q)}, Then: []client.Step{client.Put(t.file, nil)}})
	return cmp.Or(err, t.equal("the success of a transaction under a stale sequencer", false, result.Succeeded),
		stale("Fence.Do", fence.Do(t.ctx, q, work)),
		stale("SetContents", errorOf(guarded.SetContents(t.ctx, nil))),
		stale("SetACL", errorOf(guarded.SetACL(t.ctx, client.ACL{Write: "*"}))),
		stale("Delete", guarded.Delete(t.ctx)),
		stale("GetStat", errorOf(guarded.GetStat(t.ctx))),
		errorOf(guarded.GetSequencer()), guarded.Release(t.ctx),
		stale("Acquire", guarded.Acquire(t.ctx, client.Exclusive)),
		other.TryAcquire(t.ctx, client.Exclusive), t.holds("held"))
}

// holdElection has one term after another. An observer must hear of each value, and of each resignation.
func (t *trial) holdElection() error {
	election := recipes.Election{Name: t.file, Value: []byte("first"), LockDelay: MaxLockDelay}
	var observed string
	observing, stop := context.WithCancel(t.ctx)
	defer stop()
	observer := t.Spawn(func() {
		_ = election.Observe(observing, t.API, func(value []byte) error {
			observed = string(value)
			return nil
		})
	})
	isObserved := func(want string) error {
		hasEnded := func() bool { return observer.Done || t.s.State() == client.Expired || t.World.Check.BadClocks }
		for observed != want && !hasEnded() {
			_ = t.Sleep(t.ctx, t.pace/2)
		}
		return cmp.Or(t.s.WaitSafe(t.ctx), t.equal("what an observer saw", want, observed))
	}
	first, err := election.Campaign(t.ctx, t.s)
	if err != nil {
		return err
	}
	rival := recipes.Election{Name: t.file, Value: []byte("second")}
	err = cmp.Or(t.gives("TryCampaign against a leader", client.ErrBusy, errorOf(rival.TryCampaign(t.ctx, t.s))), isObserved("first"),
		first.Publish(t.ctx, []byte("changed")), isObserved("changed"), first.Resign(t.ctx), isObserved(""))
	if err != nil {
		return err
	}
	second, err := rival.TryCampaign(t.ctx, t.s)
	if err != nil {
		return err
	}
	return cmp.Or(t.gives("Publish after Resign", client.ErrClosed, first.Publish(t.ctx, nil)), isObserved("second"), second.Resign(t.ctx))
}

package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/chubby/chubby/client"
)

// The files contracts*.go hold the client library to its documentation. Each trial works in
// a directory that nobody else changes. So each of its calls has just one right outcome,
// whatever the faults, unless the session expires.
//
// A trial lists its calls as the arguments of cmp.Or, which makes them all, in order, and
// returns the first error. What must happen in the end is waited for with no timeout, and
// the check of liveness reports a trial that never finishes.

const private = Dir + "-private"

// trial is one round of the workload.
type trial struct {
	*worker
	ctx, ended context.Context // The first never ends, and the second has ended already.
	dir, file  string          // The file does not exist at first.
	opened     []*client.Handle
}

var trials = []func(*trial) error{
	(*trial).handOverLock, (*trial).leaveQueue, (*trial).shareHandle, (*trial).guardCalls, (*trial).holdElection,
	(*trial).keepEphemeral, (*trial).cancelCreation, (*trial).endEvents, (*trial).closeSession, (*trial).deleteWhileOpening, (*trial).closeWatch,
	(*trial).writeByName, (*trial).transactAlone, (*trial).limitHandle, (*trial).walkTree,
	(*trial).borrowSession, (*trial).poseAsOperator, (*trial).shareNonce,
}

// errBroken marks an outcome that the documentation rules out.
var errBroken = errors.New("the client library broke its word")

func (w *worker) useContracts(ctx context.Context) error {
	ended, end := context.WithCancel(ctx)
	end()
	t := &trial{worker: w, ctx: ctx, ended: ended, dir: private + "/" + w.value()}
	t.file = t.dir + "/f"
	_, err := w.s.MkdirAll(ctx, t.dir)
	if err == nil {
		err = oneOf(w, trials...)(t)
	}
	for _, h := range t.opened {
		h.Close(ctx)
	}
	err = cmp.Or(t.gives("a call that nothing stood in the way of", nil, err), t.gives("RemoveAll", nil, w.s.RemoveAll(ctx, t.dir)))
	if errors.Is(err, errBroken) && w.World.Check.BadClocks {
		return errNothingToDo // A stale master may have answered.
	}
	return err
}

// gives requires a call's outcome to be some error, or nil.
func (t *trial) gives(call string, want, got error) error {
	switch {
	case errors.Is(got, want):
		return nil
	case errors.Is(got, client.ErrExpired), errors.Is(got, errBroken):
		return got
	}
	return fmt.Errorf("%w: %s gave %q in place of %q", errBroken, call, fmt.Sprint(got), fmt.Sprint(want))
}

func (t *trial) equal(what string, want, got any) error {
	if !reflect.DeepEqual(want, got) {
		return fmt.Errorf("%w: %s was %+v in place of %+v", errBroken, what, got, want)
	}
	return nil
}

func errorOf[T any](_ T, err error) error { return err }

// open returns a handle that is closed when the trial ends.
func (t *trial) open(name string, opts client.OpenOptions) (*client.Handle, error) {
	h, err := t.s.Open(t.ctx, name, opts)
	if err == nil {
		t.opened = append(t.opened, h)
	}
	return h, err
}

// openTwice returns two handles on the file, which may do anything.
func (t *trial) openTwice() (first, second *client.Handle, _ error) {
	opts := client.OpenOptions{Access: client.Read | client.Write | client.ChangeACL, Create: client.MayCreate, LockDelay: MaxLockDelay}
	first, err := t.open(t.file, opts)
	if err != nil {
		return nil, nil, err
	}
	second, err = t.open(t.file, opts)
	return first, second, err
}

// begin starts a call in a task of its own, and gives it a moment. The result waits for its outcome.
func (t *trial) begin(call func() error) (await func() error) {
	var err error
	task := t.Spawn(func() { err = call() })
	t.pause()
	return func() error {
		_ = t.World.Block(t.ctx, func() bool { return task.Done })
		return err
	}
}

// pause lasts no time, part of a call, or many calls.
func (t *trial) pause() {
	_ = t.Sleep(t.ctx, t.upTo(oneOf(t.worker, 0, 6*t.World.LongestLatency(), t.pace)))
}

// holds requires the file's contents.
func (t *trial) holds(want string) error {
	contents, _, err := t.s.Get(t.ctx, t.file)
	return cmp.Or(err, t.equal("the file", want, string(contents)))
}

// awaitAbsence returns once the file has gone.
func (t *trial) awaitAbsence() error {
	for {
		_, err := t.s.Stat(t.ctx, t.file)
		if err != nil {
			return t.gives("Stat", client.ErrNotFound, err)
		}
		_ = t.Sleep(t.ctx, t.pace)
	}
}

// unlessCancelled is for a call that goes on in the background after its context has ended.
func unlessCancelled(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

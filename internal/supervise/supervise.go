// Package supervise runs a command for no longer than a lock is held.
//
// The command leads a process group of its own, and the whole group is killed
// before the cell can give the lock to anyone else. The supervisor cannot promise
// that alone, since it may itself be killed or stopped. So a second process, the
// guard (guard.go), holds the deadline, and all the supervisor can do is put it off.
//
// A process that leaves the group, as a daemon does, is not followed.
package supervise

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// ErrLost means that the command was ended, or never started, because the lock
// could no longer be counted on.
var ErrLost = errors.New("the lock was lost")

// Interrupted means that a signal came before the command had started.
type Interrupted struct{ Signal syscall.Signal }

func (i Interrupted) Error() string { return "signal: " + i.Signal.String() }

// Job is a command and the lock that it runs under.
type Job struct {
	Args []string // the command; it shares this process's standard streams
	Env  []string // added to this process's environment

	// LeaseLeft returns how long the session's lease still runs by the local
	// clock. It is negative once the lease has ended.
	LeaseLeft func() time.Duration
	LockDelay time.Duration   // how long after the lease the cell keeps the lock from others
	Lost      <-chan struct{} // closed when the lock is known to be gone
}

// Exit statuses of a command that could not be started, as in a shell.
const (
	StatusCannotRun = 126
	StatusNotFound  = 127
)

// tick is how often the lease is looked at, and the guard looks at the clock.
const tick = 20 * time.Millisecond

// killMargin is how long before the end of the lock-delay the group is killed.
// It covers a tick, the time that killing takes, and the drift between the
// master's clock and ours during the delay.
func (j Job) killMargin() time.Duration { return 100*time.Millisecond + j.LockDelay/20 }

// notice is how long before being killed the group is sent SIGTERM. The rest of
// the lock-delay is left for the session to recover in.
func (j Job) notice() time.Duration { return min(j.LockDelay/4, 5*time.Second) }

// Supervisor holds on to signals from before the lock is asked for until after it
// is released, so that none can end the process at a moment that would strand it.
type Supervisor struct{ signals chan os.Signal }

// New starts catching signals, for the rest of the process's life.
func New() *Supervisor {
	s := &Supervisor{signals: make(chan os.Signal, 16)}
	for _, sig := range forwarded {
		if !signal.Ignored(sig) { // under nohup, the command must inherit the ignoring
			signal.Notify(s.signals, sig)
		}
	}
	return s
}

// Await calls wait, and cancels its context if a signal comes meanwhile. It
// then returns Interrupted, even if a lock was granted at the same moment.
func (s *Supervisor) Await(ctx context.Context, wait func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = wait(ctx)
	}()
	for {
		select {
		case <-done:
			return err
		case sig := <-s.signals:
			if slices.Contains(forwarded, sig) { // after Run, SIGCHLD and the like come too
				cancel()
				<-done
				return Interrupted{sig.(syscall.Signal)}
			}
		}
	}
}

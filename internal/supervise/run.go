//go:build unix

package supervise

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2}

// leftoverNotice is how long what the command leaves running has to obey SIGTERM.
const leftoverNotice = 2 * time.Second

// run is one command under supervision.
type run struct {
	Job
	guard    *os.Process // nil once it has been reaped
	pipe     *os.File
	group    int
	terminal terminal

	deadline time.Duration // when the guard kills, by now()
	killAt   time.Duration // when we do, once the group has been told to end
	status   *unix.WaitStatus
	failure  error
}

const never = math.MaxInt64

// Run runs the job and returns its exit status as a shell would. By then nothing
// in its process group is running, so the lock may be released. Run reaps every
// child of this process, so the process must have no others.
func (s *Supervisor) Run(job Job) (int, error) {
	runtime.LockOSThread() // Pdeathsig fires when the thread that forked ends
	defer runtime.UnlockOSThread()
	if err := adoptOrphans(); err != nil {
		return 0, fmt.Errorf("becoming a subreaper: %w", err)
	}
	r := &run{Job: job, killAt: never}
	var err error
	if r.guard, r.pipe, err = startGuard(); err != nil {
		return 0, fmt.Errorf("starting the guard: %w", err)
	}
	defer r.dismissGuard()
	r.renew()
	select {
	case sig := <-s.signals:
		return 0, Interrupted{sig.(syscall.Signal)}
	default:
	}
	if r.lost() {
		return 0, ErrLost
	}
	signal.Notify(s.signals, unix.SIGCHLD, unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH)
	if r.group, err = startCommand(job, r.pipe); err != nil {
		return 0, fmt.Errorf("starting the command: %w", err)
	}
	r.terminal = openTerminal(r.group)
	defer r.terminal.close()
	r.watch(s.signals)
	if r.status.Signaled() {
		return 128 + int(r.status.Signal()), r.failure
	}
	return r.status.ExitStatus(), r.failure
}

// watch returns when the command has ended and its group is empty or killed.
func (r *run) watch(signals <-chan os.Signal) {
	ticks := time.Tick(tick)
	for {
		r.renew()
		if r.status == nil && r.lost() {
			r.end(ErrLost, r.notice())
		}
		r.reap()
		if r.status != nil && errors.Is(unix.Kill(-r.group, 0), unix.ESRCH) {
			return
		}
		if now() >= min(r.killAt, r.deadline) {
			r.kill()
			return
		}
		select {
		case sig := <-signals:
			r.pass(sig.(syscall.Signal))
		case <-ticks:
		}
	}
}

// renew puts the guard's deadline off as far as the lease allows.
func (r *run) renew() {
	// The clock is read first, so a pause between the two can only shorten the deadline.
	at := now()
	deadline := at + r.LeaseLeft() + r.LockDelay - r.killMargin()
	passed := r.deadline != 0 && at >= r.deadline // the guard may have acted on it
	if !passed && deadline > r.deadline+tick {
		r.deadline = deadline
		_ = order{Deadline: deadline}.send(r.pipe) // reap notices a dead guard
	}
}

// lost reports whether it is time to end the command.
func (r *run) lost() bool {
	select {
	case <-r.Lost:
		return true
	default:
		return now() >= r.deadline-r.notice()
	}
}

// end asks the group to end, once, and gives it notice to do so.
func (r *run) end(failure error, notice time.Duration) {
	if r.killAt == never {
		r.failure, r.killAt = failure, now()+notice
		r.signal(unix.SIGTERM)
		r.signal(unix.SIGCONT) // a stopped process would not see the first
	}
}

// kill kills the group, and waits for each of its processes that is our child.
func (r *run) kill() {
	if r.status == nil && r.failure == nil {
		r.failure = ErrLost
	}
	r.signal(unix.SIGKILL)
	if r.status == nil {
		_ = unix.Kill(r.group, unix.SIGKILL) // in case it has joined another group
		r.status = new(unix.WaitStatus)
		wait(r.group, r.status, 0)
	}
	for wait(-r.group, nil, 0) > 0 {
		continue
	}
}

// reap deals with every child that has stopped or ended.
func (r *run) reap() {
	for {
		status := new(unix.WaitStatus)
		switch pid := wait(-1, status, unix.WNOHANG|unix.WUNTRACED); {
		case pid <= 0:
			return
		case pid == r.group && status.Stopped():
			r.terminal.commandStopped(status.StopSignal())
		case pid == r.group:
			r.status = status
			if now() >= r.deadline {
				r.end(ErrLost, 0)
			}
			r.end(nil, leftoverNotice)
		case r.guard != nil && pid == r.guard.Pid && !status.Stopped():
			r.guard = nil
			if now() >= r.deadline {
				r.end(ErrLost, 0)
			}
			r.end(errors.New("the command was ended because its guard process was killed"), leftoverNotice)
		}
	}
}

func (r *run) pass(sig syscall.Signal) {
	switch sig {
	case unix.SIGCHLD: // it has done its job by waking us
	case unix.SIGTSTP:
		r.terminal.suspend()
	default:
		r.signal(sig)
	}
}

func (r *run) signal(sig syscall.Signal) {
	_ = unix.Kill(-r.group, sig) // it may be gone already
}

// dismissGuard ends the guard before closing its pipe. Otherwise it would kill a
// group whose number may by then be someone else's.
func (r *run) dismissGuard() {
	if r.guard != nil {
		_ = r.guard.Kill()
		_, _ = r.guard.Wait()
	}
	r.pipe.Close()
}

// wait returns the id of a child that changed state, or at most zero if none did.
func wait(which int, status *unix.WaitStatus, options int) int {
	for {
		if pid, err := unix.Wait4(which, status, options, nil); !errors.Is(err, unix.EINTR) {
			return pid
		}
	}
}

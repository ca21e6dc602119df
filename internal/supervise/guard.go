//go:build unix

package supervise

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The program runs itself under these names to become a helper.
const (
	guardName    = "chubby-lock-guard"
	launcherName = "chubby-lock-launcher"
)

// Main turns the process into one of the supervisor's helpers, never to return, if
// it was started as one. A program that uses this package must call it first.
func Main() {
	switch os.Args[0] {
	case guardName:
		guard()
		os.Exit(0)
	case launcherName:
		err := launch(os.Args[1], os.Args[2:])
		fmt.Fprintf(os.Stderr, "chubby: cannot run %q: %v\n", os.Args[2], err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			os.Exit(StatusNotFound)
		}
		os.Exit(StatusCannotRun)
	}
}

// order is what the guard reads from its pipe: one field or the other. It is far
// below PIPE_BUF, so orders from two writers never interleave.
type order struct {
	Group    int64
	Deadline time.Duration // by now()
}

func (o order) send(pipe *os.File) error { return binary.Write(pipe, binary.BigEndian, o) }

// now reads a clock that all processes share. A deadline sent as a duration would
// grow by however long its sender was stopped.
func now() time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(clockID, &t); err != nil {
		panic("supervise: reading the clock: " + err.Error())
	}
	return time.Duration(t.Nano())
}

// guard kills the group at the latest deadline it was given, or as soon as its
// pipe closes, which the kernel does however the supervisor dies.
func guard() {
	signal.Ignore(forwarded...)
	orders := make(chan order)
	go func() {
		defer close(orders)
		for o := (order{}); binary.Read(os.Stdin, binary.BigEndian, &o) == nil; {
			orders <- o
		}
	}()
	var group int64
	var deadline time.Duration
	ticks := time.Tick(tick) // a timer set for the deadline would sleep through a suspend
	for open := true; open && (group == 0 || now() < deadline); {
		var o order
		select {
		case o, open = <-orders:
			group, deadline = max(group, o.Group), max(deadline, o.Deadline)
		case <-ticks:
		}
	}
	if group != 0 {
		_ = unix.Kill(-int(group), unix.SIGKILL) // it may be gone already
	}
}

// launch tells the guard the group and then becomes the command. Were it the
// supervisor that told, it could be killed between starting the command and telling.
func launch(pipeNumber string, args []string) error {
	fd, err := strconv.Atoi(pipeNumber)
	if err != nil {
		return err
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return errors.Unwrap(err) // the wrapping only repeats the name
	}
	pipe := os.NewFile(uintptr(fd), "guard")
	if err := errors.Join(order{Group: int64(os.Getpid())}.send(pipe), pipe.Close()); err != nil {
		return err
	}
	return syscall.Exec(path, args, os.Environ())
}

// helper describes a run of this program under one of the names above.
func helper(args ...string) (*exec.Cmd, error) {
	self, err := executable()
	return &exec.Cmd{Path: self, Args: args, Stderr: os.Stderr}, err
}

// startGuard returns the guard and the pipe that keeps it from killing.
func startGuard() (*os.Process, *os.File, error) {
	cmd, err := helper(guardName)
	if err != nil {
		return nil, nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	cmd.Stdin = theirs
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of signals to our group or terminal
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, ours.Close())
	}
	return cmd.Process, ours, nil
}

// startCommand returns the command's process id, which is also its group's.
func startCommand(job Job, pipe *os.File) (int, error) {
	// A duplicate is inherited under its own number. ExtraFiles would put the pipe
	// at 3, over a descriptor that our caller may have meant for the command.
	fd, err := unix.Dup(int(pipe.Fd()))
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	cmd, err := helper(append([]string{launcherName, strconv.Itoa(fd)}, job.Args...)...)
	if err != nil {
		return 0, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Env = os.Stdin, os.Stdout, append(os.Environ(), job.Env...)
	cmd.SysProcAttr = commandAttributes()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	pid := cmd.Process.Pid
	return pid, cmd.Process.Release() // run.reap does the waiting
}

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/chubby/chubby/client"
)

// Exit codes. Scripts rely on them; docs/commands.md lists them.
const (
	exitRefused  = 1   // refused, a violation or an unmet expectation; any error with no other code
	exitUsage    = 2   // bad usage or unreadable input
	exitNoMaster = 69  // no master in time; a write's outcome is unknown
	exitBusy     = 75  // the lock is busy
	exitLost     = 76  // the lock was lost
	exitSignal   = 128 // plus the signal's number
)

// exitError gives an error its exit code.
type exitError struct {
	code int
	err  error // nil if the command has already said all there is to say
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// exitWith ends a command with code, printing err unless it is nil.
func exitWith(code int, err error) error { return &exitError{code, err} }

// usageErrorf reports bad usage or unreadable input.
func usageErrorf(format string, args ...any) error {
	return exitWith(exitUsage, fmt.Errorf(format, args...))
}

// withExitCode gives a code to an error that a command returned without one.
func withExitCode(err error) error {
	var exit *exitError
	if err == nil || errors.As(err, &exit) {
		return err
	}
	switch {
	case errors.Is(err, client.ErrNoMaster), errors.Is(err, client.ErrUnreachable), errors.Is(err, client.ErrExpired):
		return exitWith(exitNoMaster, err)
	case errors.Is(err, client.ErrBusy):
		return exitWith(exitBusy, err)
	case errors.Is(err, client.ErrInvalid):
		return exitWith(exitUsage, err)
	case errors.Is(err, context.DeadlineExceeded):
		return exitWith(exitNoMaster, fmt.Errorf("no answer in time: %w", err))
	}
	return exitWith(exitRefused, err)
}

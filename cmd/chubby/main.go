// Chubby runs, uses and simulates a cell of the Chubby lock service.
//
// This package is flags and printing only. Each file adds one command or one
// family of them; root.go lists them all.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/chubby/chubby/internal/supervise"
)

func main() {
	supervise.Main()
	os.Exit(execute(untilSignal(), newRoot()))
}

// execute runs the command line, reports its error and returns the exit code.
func execute(ctx context.Context, root *cobra.Command) int {
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	var exit *exitError
	if !errors.As(err, &exit) {
		// Every error from a command's own code has an exit code by now (see
		// adopt), so this one is cobra's complaint about the command line.
		fmt.Fprintf(root.ErrOrStderr(), "chubby: %s\nRun '%s --help' for usage.\n", safeLines(err.Error()), cmd.CommandPath())
		return exitUsage
	}
	var stop interrupted
	if errors.Is(err, context.Canceled) && errors.As(context.Cause(ctx), &stop) {
		return exitSignal + int(stop.signal)
	}
	if exit.err != nil {
		fmt.Fprintf(root.ErrOrStderr(), "chubby: %s\n", safeLines(err.Error()))
	}
	return exit.code
}

// interrupted is the cause of a context that a signal cancelled.
type interrupted struct{ signal syscall.Signal }

func (i interrupted) Error() string { return "signal: " + i.signal.String() }

func (interrupted) Unwrap() error { return context.Canceled }

// untilSignal returns a context that the first SIGINT or SIGTERM cancels. A
// second has its default effect, so a command stuck in its clean-up can be ended.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		first := <-signals
		signal.Stop(signals)
		cancel(interrupted{first.(syscall.Signal)})
	}()
	return ctx
}

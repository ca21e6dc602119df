package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"
)

// openInput opens a file, or standard input if its name is "-".
func openInput(cmd *cobra.Command, name string) (io.ReadCloser, error) {
	if name != "-" {
		return os.Open(name)
	}
	// A read of standard input cannot be cancelled, so Ctrl-C would seem to do nothing.
	ctx := cmd.Context()
	in, out := io.Pipe()
	context.AfterFunc(ctx, func() { out.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(out, cmd.InOrStdin())
		out.CloseWithError(err)
	}()
	return in, nil
}

// readInput parses what openInput opens. An error has the input's name and exit code 2.
func readInput[T any](cmd *cobra.Command, name string, parse func(io.Reader) (T, error)) (parsed T, err error) {
	in, err := openInput(cmd, name)
	if err != nil {
		return parsed, exitWith(exitUsage, err)
	}
	defer in.Close()
	if name == "-" {
		name = "standard input"
	}
	if parsed, err = parse(in); err != nil {
		return parsed, usageErrorf("%s: %w", name, err)
	}
	return parsed, nil
}

package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/chubby/chubby/cell/server"
	"github.com/chubby/chubby/cell/storage/pebblestore"
	"github.com/chubby/chubby/internal/celldir"
)

func serveCommand() *cobra.Command {
	var (
		dir   string
		level slog.Level
	)
	cmd := &cobra.Command{
		Use:   "serve --dir DIR",
		Short: "Run one replica",
		Long: `Serve runs the replica whose store is in DIR, writes its process id to DIR/pid,
and logs to standard error. It never creates a store.

On SIGINT or SIGTERM a master hands over to another replica before it stops.`,
		Example: "  chubby serve --dir chubby-cell/r2",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			return serveReplica(cmd, dir, server.Options{Logger: logger})
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the replica's `directory`")
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "the least `level` logged: debug, info, warn or error")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return cmd
}

func serveReplica(cmd *cobra.Command, dir string, options server.Options) (err error) {
	if options.TLS, err = celldir.ReplicaTLS(dir); err != nil {
		return err
	}
	s, err := server.Open(dir, options)
	if errors.Is(err, pebblestore.ErrNotFound) {
		return fmt.Errorf("%w; a replica that has lost its store must be replaced, and 'chubby cell up' makes a new cell", err)
	} else if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", s.Label().Addr)
	if err != nil {
		return errors.Join(err, s.Close())
	}
	// Only now, so that a second process cannot overwrite the first one's.
	pid := filepath.Join(dir, "pid")
	if err := os.WriteFile(pid, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
		return errors.Join(err, listener.Close(), s.Close())
	}
	defer os.Remove(pid)
	return s.Serve(cmd.Context(), listener)
}

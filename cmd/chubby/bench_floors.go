package main

import (
	"github.com/spf13/cobra"

	"github.com/chubby/chubby/internal/measure/load"
	"github.com/chubby/chubby/namespace"
)

// The benchmarks run these hidden commands as the floors' processes.

func benchEchoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "echo", Short: "Serve the floor that reads are set against", Hidden: true, Args: cobra.NoArgs}
	size := cmd.Flags().Int("size", 256, "the bytes in each reply")
	cmd.RunE = func(*cobra.Command, []string) error {
		if err := inRange("size", *size, 0, namespace.MaxContents); err != nil {
			return err
		}
		return load.ServeEcho(cmd.InOrStdin(), cmd.OutOrStdout(), *size)
	}
	return cmd
}

func benchDurableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:    "durable DIR [FOLLOWER...]",
		Short:  "Be one process of the floor that writes are set against",
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
	}
	syncDelay := cmd.Flags().Duration("sync-delay", 0, "add this much to every sync")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return load.ServeDurable(cmd.InOrStdin(), cmd.OutOrStdout(), args[0], *syncDelay, args[1:])
	}
	return cmd
}

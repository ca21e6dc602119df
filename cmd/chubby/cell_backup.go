package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/chubby/chubby/internal/admin"
	"github.com/chubby/chubby/internal/backup"
	"github.com/chubby/chubby/internal/celldir"
	"github.com/chubby/chubby/internal/cellfile"
	"github.com/chubby/chubby/internal/localcell"
	"github.com/chubby/chubby/paxos"
)

func cellBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running cell's files, as of one moment",
		Long: `Backup writes a checksummed snapshot while the cell goes on serving. FILE appears
only once it is whole, and replaces nothing but an earlier backup.`,
		Args: cobra.ExactArgs(1),
	}
	connection := adminFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return connection.withAdmin(func(ctx context.Context, a *admin.Admin) error {
			a.Progress = transferBar(cmd, "backing up")
			h, err := a.Backup(ctx, args[0])
			if err == nil {
				cmd.PrintErrf("Saved the cell as of slot %d to %s.\n", h.Slot, safe(args[0]))
			}
			return err
		})
	}
	return cmd
}

func cellRestoreCommand() *cobra.Command {
	var (
		dir      string
		replicas int
		s        celldir.Settings
	)
	cmd := &cobra.Command{
		Use:   "restore FILE --dir DIR [HOST:PORT...]",
		Short: "Make a new cell from a backup",
		Long: `Restore lays out a new cell in an empty directory. It has the backup's permanent
files, ACLs and quotas, and no sessions or locks. With addresses it is laid out as
by 'cell init'; with none, for 'cell up --dir DIR'.`,
		Example: "  chubby cell restore monday.backup --dir restored --port 7300",
		Args:    cobra.MinimumNArgs(1),
	}
	flags := cmd.Flags()
	flags.StringVar(&dir, "dir", "", "the new cell's `directory`")
	flags.IntVar(&s.Port, "port", cellfile.DefaultPort, "with no addresses, the first replica's port")
	flags.IntVar(&replicas, "replicas", 0, "with no addresses, how many replicas (default as many as were backed up)")
	flags.BoolVar(&s.TLS, "tls", false, "use mutual TLS (default true if there are addresses)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		local := len(args) == 1
		switch {
		case dir == "" || s.Port == 0:
			return usageErrorf("--dir must name a directory, and --port cannot be zero")
		case !local && (flags.Changed("port") || flags.Changed("replicas")):
			return usageErrorf("give either addresses, or --port and --replicas")
		case !local:
			s.Addrs, s.Port, s.TLS = args[1:], 0, s.TLS || !flags.Changed("tls")
		}
		h, rows, err := readBackup(args[0])
		if err != nil {
			return err
		}
		if local {
			if s.Addrs, err = localcell.Place(cmp.Or(replicas, h.Voters), s.Port); err != nil {
				return settingsError(err)
			}
		}
		f, err := celldir.Restore(dir, s, h, rows)
		if err != nil {
			return settingsError(err)
		}
		cmd.PrintErrf("Restored the cell as it was at %s.\n", h.Time().Format(time.RFC3339))
		if local {
			cmd.PrintErrf("To run it: chubby cell up --dir %s\n", safe(dir))
		} else {
			printLayout(cmd, dir, f)
		}
		return nil
	}
	return cmd
}

func readBackup(path string) (h backup.Header, rows []paxos.Row, err error) {
	file, err := os.Open(path)
	if err != nil {
		return h, nil, exitWith(exitUsage, err)
	}
	defer file.Close()
	if h, rows, err = backup.Read(file); err != nil {
		return h, nil, exitWith(exitUsage, fmt.Errorf("%s: %w", path, err))
	}
	return h, rows, nil
}

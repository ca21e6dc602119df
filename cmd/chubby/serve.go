package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/cell/server"
	"github.com/chubby/chubby/internal/ops/celldir"
	"github.com/chubby/chubby/internal/ops/metrics"
	"github.com/chubby/chubby/paxos"
)

const replaceAdvice = "this replica must never vote again; to replace it: chubby cell replace "

// serveFlags are the flags of serve. The other servers have some of them.
type serveFlags struct {
	dir, listen, http        string
	via                      map[string]string
	insecure, pprof, logJSON bool
	level                    slog.Level
	syncDelay                time.Duration
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve --dir DIR",
		Short: "Run one replica",
		Long: `Serve runs the replica whose store is in DIR, writes its process id to DIR/pid,
and logs to standard error. It never creates a store. It uses TLS if DIR holds a
certificate.

On SIGINT, SIGTERM or SIGHUP a master hands over to another replica before it stops.`,
		Example: "  chubby serve --dir chubby-cell/r2 --http 127.0.0.1:9100",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.pprof && f.http == "" {
				return usageErrorf("--pprof needs --http")
			}
			err := f.serve(cmd)
			switch {
			case errors.Is(err, cell.ErrRemoved):
				cmd.PrintErrln(err) // It is no failure, and a supervisor should leave it be.
				return nil
			case server.MustBeReplaced(err):
				return fmt.Errorf("%w; if --dir is right, %s%s", err, replaceAdvice, replicaIn(f.dir))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.dir, "dir", "", "the replica's `directory`")
	flags.StringVar(&f.listen, "listen", "", "the `host:port` to listen at (default the replica's address in the cell)")
	flags.StringToStringVar(&f.via, "via", nil, "reach a replica through a tunnel, as `ADDRESS=TUNNEL`; may be repeated")
	flags.BoolVar(&f.insecure, "insecure", false, "allow listening beyond loopback without TLS")
	flags.StringVar(&f.http, "http", "", "serve /metrics and /healthz at this `host:port`")
	flags.BoolVar(&f.pprof, "pprof", false, "serve /debug/pprof/ there too")
	flags.DurationVar(&f.syncDelay, "sync-delay", 0, "add this much to every sync, for a benchmark")
	cobra.CheckErr(flags.MarkHidden("sync-delay"))
	f.logFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return cmd
}

// replicaIn names the replica of a directory whose store cannot be asked.
func replicaIn(dir string) string {
	if id, err := parseReplica(filepath.Base(dir)); err == nil {
		return id.String()
	}
	return "REPLICA"
}

func (f *serveFlags) logFlags(cmd *cobra.Command) {
	cmd.Flags().TextVar(&f.level, "log-level", slog.LevelInfo, "the least `level` logged: debug, info, warn or error")
	cmd.Flags().BoolVar(&f.logJSON, "log-json", false, "log a JSON object a line")
}

// logger returns the log that the flags ask for, and makes it the process's default.
func (f *serveFlags) logger(cmd *cobra.Command) *slog.Logger {
	out, options := safeJSON(cmd.ErrOrStderr()), &slog.HandlerOptions{Level: f.level}
	var handler slog.Handler = slog.NewTextHandler(out, options)
	if f.logJSON {
		handler = slog.NewJSONHandler(out, options)
	}
	slog.SetDefault(slog.New(handler))
	return slog.Default()
}

func (f *serveFlags) serve(cmd *cobra.Command) error {
	ctx, logger := cmd.Context(), f.logger(cmd)
	credentials, err := celldir.ReplicaCredentials(f.dir)
	if err != nil {
		return err
	}
	if credentials != nil {
		watchCertificates(cmd, credentials)
	}
	options, counts := server.Options{TLS: credentials.TLS(), Logger: logger, Via: f.via, SyncDelay: f.syncDelay}, metrics.New()
	if f.http != "" {
		options.Observe = counts.Observe
	}
	s, err := server.Open(f.dir, options)
	if err != nil {
		return err
	}
	counts.Include(processMetrics(cmd, credentials), metrics.Callers(s.Callers))
	stopHTTP, err := f.serveHTTP(ctx, counts.Handler(s.Label().Replica, s.Stats, f.pprof))
	if err != nil {
		return errors.Join(err, s.Close())
	}
	defer stopHTTP()
	listener, err := f.listenAt(ctx, f.replicaEndpoint(s.Label(), s.Stats().Members, credentials != nil))
	if err != nil {
		return errors.Join(err, s.Close())
	}
	// Only now, so that a second process cannot overwrite the first one's.
	pid := filepath.Join(f.dir, "pid")
	if err := os.WriteFile(pid, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
		return errors.Join(err, listener.Close(), s.Close())
	}
	defer os.Remove(pid)
	return s.Serve(ctx, listener)
}

// replicaEndpoint says where a replica listens. Only TLS makes it safe to listen more
// widely than the replica's name says, and only if the operator has arranged nothing else.
func (f *serveFlags) replicaEndpoint(self cell.Label, members []paxos.Member, secure bool) endpoint {
	e := endpoint{flag: "--listen"}
	e.Addr = cmp.Or(f.listen, self.Addr)
	e.MayWiden = secure && f.listen == "" && len(f.via) == 0
	for _, m := range members {
		if m.ID != self.Replica {
			e.Peers = append(e.Peers, m.Addr)
		}
	}
	if !secure {
		e.harm = "act as the administrator, or as a replica"
	}
	return e
}

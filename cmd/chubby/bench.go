package main

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chubby/chubby/internal/measure/load"
	"github.com/chubby/chubby/internal/ops/cellfile"
	"github.com/chubby/chubby/internal/ops/localcell"
	"github.com/chubby/chubby/paxos"
)

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure a cell",
		Long: `Bench measures a cell through the client library, and checks every reply. It
starts a temporary cell of real processes, unless --cell names a running one;
CHUBBY_CELL is ignored. It exits with 1 if any call fails.`,
	}
	cmd.AddCommand(
		benchReadCommand(),
		benchWriteCommand(),
		benchLockCommand(),
		benchFailoverCommand(),
		benchSessionsCommand(),
		benchMixCommand(),
		benchEchoCommand(),
		benchDurableCommand(),
	)
	return cmd
}

// benchmark holds the flags that all benchmarks have.
type benchmark struct {
	*connection
	behindProxy bool
	local       localcell.Options
	*layoutFlags

	repeats          int
	json, benchstat  *bool
	plot, histograms string
}

// temporaryCellFlags have no meaning beside --cell.
var temporaryCellFlags = []string{"replicas", "master-lease", "tls", "peer-delay", "sync-delay", "port", "sites", "at", "master", "write-quorum", "read-leases"}

func benchFlags(cmd *cobra.Command) *benchmark {
	cmd.Args = cobra.NoArgs
	b := &benchmark{connection: connectFlags(cmd), layoutFlags: newLayoutFlags(cmd), json: jsonFlag(cmd)}
	flags := cmd.Flags()
	flags.Lookup("cell").Usage = "a running cell's cell.toml, or host:port,host:port (default a temporary cell)"
	flags.IntVar(&b.local.Replicas, "replicas", cellfile.DefaultReplicas, "the temporary cell's replicas")
	flags.IntVar(&b.local.Port, "port", 0, "the temporary cell's first port (default any that is free)")
	flags.DurationVar(&b.local.MasterLease, "master-lease", paxos.DefaultLease, "the temporary cell's master lease")
	flags.BoolVar(&b.local.TLS, "tls", false, "secure the temporary cell with TLS")
	flags.BoolVar(&b.behindProxy, "behind-proxy", false, "start a proxy for the temporary cell, and put the clients behind it")
	variantFlags(cmd, &b.local.Variants)
	flags.IntVar(&b.repeats, "repeats", 1, "how many runs to take the median of")
	b.benchstat = flags.Bool("benchstat", false, "print each run in the format that benchstat reads")
	flags.StringVar(&b.plot, "plot", "", "also draw the result in an SVG `FILE`")
	flags.StringVar(&b.histograms, "histograms", "", "also write each run's histogram of latency to a CSV `FILE`")
	cmd.MarkFlagsMutuallyExclusive("json", "benchstat")
	return b
}

// inRange refuses a flag's value outside its limits.
func inRange[T int | float64 | time.Duration](flag string, value, low, high T) error {
	if value >= low && value <= high {
		return nil
	}
	return usageErrorf("--%s must be from %v to %v, not %v", flag, low, high, value)
}

// run measures the cases that it is given for the cell, unless some flag is refused.
func (b *benchmark) run(refused error, cases func(context.Context, *load.Cell) ([]load.Case, error)) (err error) {
	if err := errors.Join(refused, b.check()); err != nil {
		return err
	}
	plot, err := newOutput(b.cmd, b.plot)
	if err != nil {
		return err
	}
	histograms, err := newOutput(b.cmd, b.histograms)
	if err != nil {
		return err
	}
	ctx := b.cmd.Context()
	cell, err := b.start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cell.Close()) }()
	if b.behindProxy {
		if err := cell.StartProxies(ctx); err != nil {
			return err
		}
	}
	all, err := cases(ctx, cell)
	if err != nil {
		return err
	}
	progress := io.Discard
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = os.Stderr
	}
	report, err := load.Repeat(ctx, b.repeats, progress, b.atSites(cell, all)...)
	if err != nil {
		return err
	}
	return errors.Join(b.print(report, plot), histograms.write(report.WriteHistograms), report.Err())
}

func (b *benchmark) check() error {
	if b.cell == "" && b.proxy != "" || b.cell != "" && b.behindProxy {
		return usageErrorf("--proxy goes with --cell, and --behind-proxy with a temporary cell")
	}
	if b.cell != "" && slices.ContainsFunc(temporaryCellFlags, b.cmd.Flags().Changed) {
		return usageErrorf("--%s describe a temporary cell, and cannot go with --cell", strings.Join(temporaryCellFlags, ", --"))
	}
	if b.local.Replicas == 0 || b.local.MasterLease <= 0 { // To package localcell, zero would mean the default.
		return usageErrorf("--replicas and --master-lease must be more than zero")
	}
	return errors.Join(inRange("repeats", b.repeats, 1, 1000), b.readLayout(b.local))
}

func (b *benchmark) start(ctx context.Context) (*load.Cell, error) {
	if b.cell == "" {
		cell, err := load.StartCell(ctx, b.local, b.layout)
		if errors.Is(err, localcell.ErrSettings) {
			err = exitWith(exitUsage, err)
		}
		return cell, err
	}
	direct := *b.connection
	direct.proxy = ""
	config, err := direct.config()
	if err != nil {
		return nil, err
	}
	ctx, cancel := b.bounded(ctx)
	defer cancel()
	first := config
	if b.proxy != "" {
		if err := cellfile.CheckMemberAddr(b.proxy); err != nil {
			return nil, exitWith(exitUsage, err)
		}
		first.Addrs = []string{b.proxy}
	}
	probe, err := b.dialWith(ctx, first) // for its advice when no cell is running
	if err != nil {
		return nil, err
	}
	probe.Close()
	cell, err := load.UseCell(ctx, config)
	cell.UseProxy(b.proxy)
	return cell, err
}

func (b *benchmark) print(report load.Report, plot *output) error {
	write := report.WriteTable
	if *b.json {
		write = func(w io.Writer) error { return report.WriteJSON(safeJSON(w)) }
	} else if *b.benchstat {
		write = report.WriteBenchstat
	}
	if err := write(b.cmd.OutOrStdout()); err != nil {
		return err
	}
	return plot.write(func(w io.Writer) error { return report.Plot(w, b.cmd.CommandPath()) })
}

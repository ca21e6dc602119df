package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chubby/chubby/internal/measure/load"
	"github.com/chubby/chubby/namespace"
)

// Limits on a benchmark.
const (
	maxCallers  = 4096
	maxFiles    = 900_000
	maxSessions = 190_000
	maxRate     = 1e7
	maxDuration = time.Hour
)

// plans holds the flags that say how much load to apply: a plan for each number of callers and each rate.
type plans struct {
	load.Plan
	callers []int
	rates   []float64
}

func planFlags(cmd *cobra.Command, defaults load.Plan) *plans {
	p, flags := &plans{Plan: defaults}, cmd.Flags()
	flags.IntSliceVar(&p.callers, "callers", []int{p.Callers}, "how many calls may be in flight; a list measures each")
	if p.Conns > 0 {
		flags.IntVar(&p.Conns, "conns", p.Conns, "how many connections they share")
	} else {
		p.Conns = 1
	}
	flags.Float64SliceVar(&p.rates, "rate", []float64{p.Rate}, "calls a second, timed from when each was due; with 0, callers never pause; a list gives a latency curve")
	flags.Lookup("rate").DefValue = fmt.Sprint(p.Rate)
	flags.BoolVar(&p.Poisson, "poisson", false, "let the calls of a rate arrive at random, and not evenly")
	flags.DurationVar(&p.Duration, "duration", p.Duration, "how long a run is measured")
	flags.DurationVar(&p.WarmUp, "warm-up", 500*time.Millisecond, "how long a run goes on before that")
	return p
}

func (p *plans) check() error {
	err := errors.Join(inRange("conns", p.Conns, 1, maxCallers),
		inRange("duration", p.Duration, time.Millisecond, maxDuration), inRange("warm-up", p.WarmUp, 0, maxDuration))
	for _, callers := range p.callers {
		err = errors.Join(err, inRange("callers", callers, 1, maxCallers))
	}
	for _, rate := range p.rates {
		if err == nil {
			err = p.checkRate(rate)
		}
	}
	return err
}

func (p *plans) checkRate(rate float64) error {
	switch {
	case rate == 0 && len(p.rates) > 1:
		return usageErrorf("a list of rates cannot have 0 in it")
	case rate == 0 && p.Poisson:
		return usageErrorf("--poisson needs a --rate")
	case rate > 0 && rate*p.Duration.Seconds() < 2:
		return usageErrorf("--rate is too low for any call to be measured within --duration")
	}
	return inRange("rate", rate, 0, maxRate)
}

// cases returns the cases for every plan.
func (p *plans) cases(of func(load.Plan) []load.Case) (cases []load.Case) {
	for _, p.Callers = range p.callers {
		for _, p.Rate = range p.rates {
			for _, c := range of(p.Plan) {
				c.Offered, c.OnCurve = p.Rate, len(p.rates) > 1
				cases = append(cases, c)
			}
		}
	}
	return cases
}

// fileBenchmark is a benchmark of reads or writes.
type fileBenchmark struct {
	*benchmark
	plans       *plans
	files, size int
	replicas    int // of the cell, once it runs
}

func fileBenchFlags(cmd *cobra.Command) *fileBenchmark {
	b := &fileBenchmark{benchmark: benchFlags(cmd), plans: planFlags(cmd, load.Plan{Callers: 64, Conns: 4, Duration: 5 * time.Second})}
	cmd.Flags().IntVar(&b.size, "size", 256, "the bytes in each file")
	cmd.Flags().IntVar(&b.files, "files", 0, "how many files to choose among at random; there is at least one for each caller")
	return b
}

func (b *fileBenchmark) run(of func(*load.Files, load.Plan) []load.Case) error {
	refused := errors.Join(b.plans.check(), inRange("size", b.size, 0, namespace.MaxContents), inRange("files", b.files, 0, maxFiles))
	return b.benchmark.run(refused, func(ctx context.Context, cell *load.Cell) ([]load.Case, error) {
		b.allowForDistance()
		b.replicas = cell.Replicas(ctx)
		files, err := load.NewFiles(ctx, cell, max(b.files, slices.Max(b.plans.callers)), b.size)
		return b.plans.cases(func(p load.Plan) []load.Case { return of(files, p) }), err
	})
}

// allowForDistance adds callers, unless the user has chosen them, so that a rate does not wait for them.
func (b *fileBenchmark) allowForDistance() {
	if !b.cmd.Flags().Changed("callers") {
		inFlight := slices.Max(b.plans.rates) * 3 * b.layout.Sites.Longest().Seconds()
		b.plans.callers[0] = min(max(b.plans.callers[0], int(inFlight)), maxCallers)
	}
}

// percentage is a flag's value, held as a fraction.
type percentage float64

func (p *percentage) Type() string   { return "P%" }
func (p *percentage) String() string { return fmt.Sprintf("%g%%", 100*float64(*p)) }

func (p *percentage) Set(text string) error {
	digits, marked := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	if inRange := percent >= 0 && percent < 100; err != nil || !inRange || !marked && percent != 0 {
		return errors.New("give a percentage below 100%, with its % sign")
	}
	*p = percentage(percent / 100)
	return nil
}

func benchReadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "read",
		Short: "Measure reads, beside a bare TCP echo",
		Long: `Read measures each way to read, and the floor: a bare TCP server in another
process, which answers a request of 64 bytes with as many as a file has. Only the
mode "cached" uses the client's cache.

With --json, the first mode's figures are at the top, and all are in "results".`,
		Example: `  chubby bench read
  chubby bench read --mode lease,floor --callers 1,64,256 --repeats 3
  chubby bench read --callers 1 --peer-delay 5ms --plot delay.svg
  chubby bench read --sites world --rate 100 --poisson --writes 1%
  chubby bench read --mode quorum --rate 20000,50000,100000 --plot curve.svg`,
	}
	b := fileBenchFlags(cmd)
	names := cmd.Flags().StringSlice("mode", []string{"lease", "quorum", "log", load.FloorName}, "any of lease, quorum, log, nearest, cached and floor")
	cmd.Flags().Var((*percentage)(&b.plans.Writes), "writes", "the share of calls that are writes, which are timed apart")
	cmd.RunE = func(*cobra.Command, []string) error {
		if b.sites != "" || b.plans.Writes > 0 {
			if cmd.Flags().Changed("mode") && slices.ContainsFunc(*names, isFloor) {
				return usageErrorf("the floor has neither sites nor writes")
			}
			*names = slices.DeleteFunc(*names, isFloor)
		}
		var modes []load.Mode
		known := []load.Mode{load.Lease, load.Quorum, load.Log, load.Nearest, load.Cached, {Name: load.FloorName}}
		for _, name := range *names {
			if i := slices.IndexFunc(known, func(m load.Mode) bool { return strings.EqualFold(m.Name, name) }); i >= 0 {
				modes = append(modes, known[i])
			}
		}
		if len(modes) == 0 || len(modes) < len(*names) {
			return usageErrorf("--mode takes lease, quorum, log, nearest, cached and floor, not %q", strings.Join(*names, ","))
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		return b.run(func(files *load.Files, p load.Plan) (cases []load.Case) {
			for _, mode := range modes {
				if mode.Name == load.FloorName {
					cases = append(cases, load.Echo(p, b.size, self))
				} else {
					cases = append(cases, files.Reads(p, mode))
				}
			}
			return cases
		})
	}
	return cmd
}

func isFloor(mode string) bool { return strings.EqualFold(mode, load.FloorName) }

func benchWriteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "write",
		Short: "Measure writes, beside processes that only copy and sync them",
		Long: `Write measures writes, each synced by a majority, and the durable floor: as many
processes as the cell has replicas, which only copy batches and sync them.

With --json, the first mode's figures are at the top, and all are in "results".`,
		Example: `  chubby bench write --callers 1,64
  chubby bench write --sync-delay 5ms
  chubby bench write --mode write --rate 5000 --files 22000`,
	}
	b := fileBenchFlags(cmd)
	names := cmd.Flags().StringSlice("mode", []string{"write", load.FloorName}, "write, floor, or both")
	cmd.RunE = func(*cobra.Command, []string) error {
		if b.sites != "" {
			if cmd.Flags().Changed("mode") && slices.ContainsFunc(*names, isFloor) {
				return usageErrorf("the floor has no sites")
			}
			*names = slices.DeleteFunc(*names, isFloor)
		}
		unknown := func(name string) bool { return !isFloor(name) && !strings.EqualFold(name, "write") }
		if len(*names) == 0 || slices.ContainsFunc(*names, unknown) {
			return usageErrorf("--mode takes write and floor, not %q", strings.Join(*names, ","))
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		return b.run(func(files *load.Files, p load.Plan) (cases []load.Case) {
			for _, name := range *names {
				if isFloor(name) {
					floor := load.DurableFloor{Program: self, Processes: b.replicas, SyncDelay: b.layout.SyncDelay}
					cases = append(cases, floor.Writes(p, b.size))
				} else {
					cases = append(cases, files.Writes(p))
				}
			}
			return cases
		})
	}
	return cmd
}

func benchLockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Measure contention for one lock",
		Long: `Lock has callers acquire and release one lock, each with a session and a
connection of its own. A hand-off is a change of holder.`,
		Example: "  chubby bench lock --callers 1,8",
	}
	b, plans := benchFlags(cmd), planFlags(cmd, load.Plan{Callers: 8, Duration: 5 * time.Second})
	cmd.RunE = func(*cobra.Command, []string) error {
		return b.run(plans.check(), func(_ context.Context, cell *load.Cell) ([]load.Case, error) {
			return plans.cases(func(p load.Plan) []load.Case { return []load.Case{load.Locks(cell, p)} }), nil
		})
	}
	return cmd
}

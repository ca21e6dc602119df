// Bench runs chubby, etcd, ZooKeeper and two floors through one load
// generator, and sets the results beside chubby's targets. It is a module of its
// own so that chubby does not depend on the others' clients.
//
//	main.go       flags and output
//	testbed.go    starting and stopping the systems
//	sections.go   what is measured
//	results.go    their figures, and those of several runs together
//	targets.go    what the results are held to
//	verdicts.go   the table of targets met and missed
//	members.go    a peer's processes
//	etcd.go       etcd as a load.Cluster
//	zookeeper.go  ZooKeeper as one
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/chubby/chubby/internal/measure/load"
)

type options struct {
	only, peers, median           []string
	out                           string
	chubby, etcd, java, classPath string
	port, repeats, trials         int
	duration, warmUp, jvmWarmUp   time.Duration
	scale                         float64
}

func main() {
	o, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	if len(o.median) > 0 {
		err = summarize(o)
	} else {
		err = run(ctx, o)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (o options, err error) {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
	}
	peers := []string{etcdName, zookeeperName}
	pflag.StringSliceVar(&o.only, "only", names, "the sections to run")
	pflag.StringSliceVar(&o.peers, "peers", peers, `the systems to compare with; "" for none`)
	pflag.StringVar(&o.out, "out", "results", "the `directory` for the report, JSON and plots")
	pflag.StringSliceVar(&o.median, "median", nil, "measure nothing, and report the medians of the runs in these `directories`")
	pflag.StringVar(&o.chubby, "chubby", "", "the chubby `program` (default one built from this checkout)")
	pflag.StringVar(&o.etcd, "etcd", "etcd", "the etcd `program`")
	pflag.StringVar(&o.java, "java", "java", "the java `program`")
	pflag.StringVar(&o.classPath, "zookeeper", "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar", "ZooKeeper's class `path`")
	pflag.IntVar(&o.port, "port", 21000, "the first of about 120 loopback ports to use")
	pflag.IntVar(&o.repeats, "repeats", 3, "how many runs a rate is the median of")
	pflag.IntVar(&o.trials, "trials", 5, "how many fail-overs of each kind")
	pflag.DurationVar(&o.duration, "duration", 2*time.Second, "how long a run is measured")
	pflag.DurationVar(&o.warmUp, "warm-up", 300*time.Millisecond, "how long a run goes on before that")
	pflag.DurationVar(&o.jvmWarmUp, "jvm-warm-up", time.Minute, "how long ZooKeeper is under load before any run")
	pflag.Float64Var(&o.scale, "scale", 1, "shrink the numbers of files and sessions, for a trial run; their targets then go unjudged")
	pflag.Parse()

	unknown := func(given, known []string) bool {
		return slices.ContainsFunc(given, func(name string) bool { return !slices.Contains(known, name) })
	}
	switch {
	case pflag.NArg() > 0:
		err = errors.New("it takes only flags; see --help")
	case len(o.only) == 0 || unknown(o.only, names):
		err = fmt.Errorf("--only takes %s", strings.Join(names, ", "))
	case unknown(o.peers, peers):
		err = fmt.Errorf("--peers takes %s", strings.Join(peers, ", "))
	case o.repeats < 1 || o.trials < 1 || o.duration <= 0 || o.warmUp < 0 || o.jvmWarmUp < 0 || o.port < 1:
		err = errors.New("--repeats, --trials, --duration and --port must be positive, and no warm-up negative")
	case slices.ContainsFunc(o.median, func(dir string) bool { return filepath.Clean(dir) == filepath.Clean(o.out) }):
		err = errors.New("--out must not be one of the runs of --median")
	case !(o.scale >= 0.01 && o.scale <= 1):
		err = errors.New("--scale must be from 0.01 to 1")
	}
	return o, err
}

// run prints each section as it ends. One that fails does not stop the rest.
func run(ctx context.Context, o options) (failed error) {
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	t := &testbed{options: o, progress: io.Discard, versions: map[string]string{}}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		t.progress = os.Stderr
	}
	defer t.close()
	if err := t.prepare(ctx); err != nil {
		return err
	}

	var text bytes.Buffer
	out, all, start := io.MultiWriter(os.Stdout, &text), results{}, time.Now()
	for _, s := range sections {
		if !slices.Contains(o.only, s.name) || ctx.Err() != nil {
			continue
		}
		fmt.Fprintf(out, "== %s: %s ==\n\n", s.name, s.title)
		began := time.Now()
		report, err := t.run(ctx, s)
		if err == nil {
			all[s.name] = report
			err = errors.Join(betterZooKeeper(report).WriteTable(out), s.save(report, o.out), report.Err())
		}
		if err != nil {
			fmt.Fprintln(out, "FAILED:", err)
			failed = errors.Join(failed, fmt.Errorf("%s: %w", s.name, err))
		}
		fmt.Fprintf(out, "(%v)\n\n", time.Since(began).Round(time.Second))
	}
	writeTargets(out, all)
	fmt.Fprintf(out, "\n%d members each, %d-byte values, %s/%s, %d cores, %s; took %v\n",
		members, valueSize, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), time.Since(start).Round(time.Second))
	for _, peer := range o.peers {
		if version, ok := t.versions[peer]; ok {
			fmt.Fprintln(out, peer, version)
		}
	}
	return errors.Join(failed, os.WriteFile(filepath.Join(o.out, "report.txt"), text.Bytes(), 0o644))
}

// summarize reports earlier runs as one. A section's figures are the medians of the runs that have it.
func summarize(o options) error {
	var runs []results
	for _, dir := range o.median {
		r, err := readResults(dir)
		if err != nil {
			return err
		}
		runs = append(runs, r)
	}
	if err := os.MkdirAll(o.out, 0o755); err != nil {
		return err
	}
	var text bytes.Buffer
	out := io.MultiWriter(os.Stdout, &text)
	for _, s := range sections {
		report := merge(runs, s.name)
		if len(report) == 0 {
			continue
		}
		fmt.Fprintf(out, "== %s: %s ==\n\n", s.name, s.title)
		if err := errors.Join(betterZooKeeper(report).WriteTable(out), s.save(report, o.out)); err != nil {
			return err
		}
		fmt.Fprintln(out)
	}
	writeTargets(out, runs...)
	return os.WriteFile(filepath.Join(o.out, "report.txt"), text.Bytes(), 0o644)
}

// save writes a section's JSON, its runs for benchstat, and its plot.
func (s section) save(report load.Report, dir string) error {
	var asJSON, runs, svg bytes.Buffer
	base := filepath.Join(dir, s.name)
	return errors.Join(report.WriteJSON(&asJSON), report.WriteBenchstat(&runs), betterZooKeeper(report).Plot(&svg, s.title, s.plotted...),
		os.WriteFile(base+".json", asJSON.Bytes(), 0o644), os.WriteFile(base+".bench", runs.Bytes(), 0o644),
		os.WriteFile(base+".svg", svg.Bytes(), 0o644))
}

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// benchFigures is one result of bench --json, or the whole output.
type benchFigures struct {
	Name, Site string
	Offered    float64  `json:"offered_per_sec"`
	WriteP50   float64  `json:"write_p50_us"`
	Rate       float64  `json:"ops_per_sec"`
	OfFloor    float64  `json:"of_floor"`
	P50        float64  `json:"p50_us"`
	P99        float64  `json:"p99_us"`
	Errors     *int     `json:"errors"`
	Messages   *float64 `json:"messages_per_op"`
	Lost       *int     `json:"sessions_lost"`
	Results    []benchFigures
}

// bench runs a benchmark, and checks the fields that every one has.
func (sh shell) bench(args ...string) (top benchFigures) {
	sh.t.Helper()
	require.NoError(sh.t, json.Unmarshal([]byte(sh.ok(slices.Concat([]string{"bench"}, args, []string{"--json"})...)), &top))
	for _, r := range append(top.Results, top) {
		assert.Equal(sh.t, new(0), r.Errors, "%q: %s", args, r.Name)
		assert.Positive(sh.t, r.Rate, "%q: %s", args, r.Name)
		assert.Positive(sh.t, r.P50)
		assert.GreaterOrEqual(sh.t, r.P99, r.P50)
	}
	return top
}

func TestBenchOnARunningCell(t *testing.T) {
	t.Parallel()
	sh := smallCell(t)
	bench := func(args ...string) benchFigures {
		return sh.bench(append(args, "--cell", sh.spec, "--duration", "200ms", "--warm-up", "0s")...)
	}
	svg := filepath.Join(t.TempDir(), "read.svg")
	read := bench("read", "--callers", "8", "--plot", svg)
	var names []string
	for _, r := range read.Results {
		names = append(names, r.Name)
	}
	assert.Equal(t, []string{"lease", "quorum", "log", "floor"}, names)
	assert.Equal(t, read.Results[0].Rate, read.Rate)
	assert.FileExists(t, svg)
	if read.Messages != nil { // They are not counted across a fail-over.
		assert.GreaterOrEqual(t, *read.Messages, 2.0, "a lease read must not come from the cache")
	}

	bench("read", "--mode", "cached", "--callers", "1")
	assert.Len(t, bench("write", "--mode", "write", "--rate", "200", "--files", "100", "--size", "5").Results, 1)
	histograms := filepath.Join(t.TempDir(), "histograms.csv")
	curve := bench("read", "--mode", "lease", "--rate", "500,1000", "--poisson", "--writes", "30%", "--plot", svg, "--histograms", histograms)
	require.Len(t, curve.Results, 2)
	assert.Equal(t, 1000.0, curve.Results[1].Offered)
	assert.Positive(t, curve.WriteP50)
	rows, err := os.ReadFile(histograms)
	require.NoError(t, err)
	assert.Regexp(t, `\n"read, 64 callers",lease,,1000,1,writes,\d+,\d+,[1-9]`, string(rows))
	bench("lock")
	assert.Equal(t, new(0), bench("sessions", "--sessions", "50").Lost)
	bench("mix", "--sessions", "50", "--files", "50", "--rate", "0", "--callers", "4")
	assert.NotContains(t, sh.ok("ls"), "bench-", "a benchmark removes its files")
}

func TestBenchOnATemporaryCell(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts processes and waits for leases")
	}
	t.Parallel()
	sh := shell{t: t}
	bench := func(args ...string) benchFigures {
		return sh.bench(append(args, "--replicas", "3", "--master-lease", "500ms")...)
	}
	assert.Len(t, bench("failover", "--fault", "kill,stop", "--trials", "1").Results, 2)
	assert.Equal(t, new(0), bench("sessions", "--sessions", "50", "--duration", "10ms", "--warm-up", "0s", "--failover").Lost)
	delayed := bench("read", "--mode", "quorum", "--tls", "--peer-delay", "10ms", "--callers", "1", "--duration", "100ms", "--warm-up", "0s")
	assert.GreaterOrEqual(t, delayed.P50, 20_000.0, "a quorum read takes a round trip between replicas")

	slow := bench("write", "--sync-delay", "20ms", "--callers", "4", "--size", "200000", "--duration", "100ms", "--warm-up", "0s")
	require.Len(t, slow.Results, 2)
	assert.Equal(t, "write", slow.Name)
	assert.Positive(t, slow.OfFloor)
	for _, r := range slow.Results {
		assert.GreaterOrEqual(t, r.P50, 20_000.0, "%s must wait for a sync", r.Name)
	}
}

// A relay never delivers early, so these bounds hold however slow the machine is.
func TestBenchAcrossSitesDelaysClientsAndReplicas(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts processes and waits for leases")
	}
	t.Parallel()
	got := shell{t: t}.bench("read", "--sites", "world", "--at", "JP", "--mode", "lease,quorum", "--replicas", "3", "--callers", "1", "--duration", "1ms", "--warm-up", "0s")
	require.Len(t, got.Results, 2)
	assert.Equal(t, "jp", got.Site)
	assert.GreaterOrEqual(t, got.Results[0].P50, 91_000.0, "no replica is nearer")
	assert.GreaterOrEqual(t, got.Results[1].P50, 91_000.0+59_000)
}

func TestBenchRefusesBadFlags(t *testing.T) {
	sh := shell{t: t}
	sh.fails(exitUsage, "--callers must be from 1", "bench", "read", "--callers", "0")
	sh.fails(exitUsage, "--mode takes", "bench", "read", "--mode", "stale")
	sh.fails(exitUsage, "--mode takes write and floor", "bench", "write", "--mode", "lease")
	sh.fails(exitUsage, "has no sites", "bench", "write", "--sites", "world", "--mode", "floor")
	sh.fails(exitUsage, "--sync-delay must be from 0s to 100ms", "bench", "write", "--sync-delay", "1s")
	sh.fails(exitUsage, "--rate must be", "bench", "write", "--rate", "NaN")
	sh.fails(exitUsage, "cannot have 0", "bench", "write", "--rate", "0,100")
	sh.fails(exitUsage, "--poisson needs", "bench", "write", "--poisson")
	sh.fails(exitUsage, "with its % sign", "bench", "read", "--writes", "10")
	sh.fails(exitUsage, "--sites takes world", "bench", "read", "--sites", "mars")
	sh.fails(exitUsage, "--at takes eu, va", "bench", "read", "--sites", "world", "--at", "mars")
	sh.fails(exitUsage, "--master takes one of r1 to r5", "bench", "read", "--master", "r6")
	sh.fails(exitUsage, "neither sites nor writes", "bench", "read", "--sites", "world", "--mode", "floor")
	sh.fails(exitUsage, "needs a temporary cell", "bench", "failover", "--cell", "cell.toml")
	sh.fails(exitUsage, "cannot go with --cell", "bench", "lock", "--cell", "cell.toml", "--tls")
}

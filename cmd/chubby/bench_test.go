package main

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// benchFigures is one result of bench --json, or the whole output.
type benchFigures struct {
	Name     string
	Rate     float64  `json:"ops_per_sec"`
	P50      float64  `json:"p50_us"`
	P99      float64  `json:"p99_us"`
	Errors   *int     `json:"errors"`
	Messages *float64 `json:"messages_per_op"`
	Lost     *int     `json:"sessions_lost"`
	Results  []benchFigures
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
	bench("write", "--rate", "200", "--files", "100", "--size", "5")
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
}

func TestBenchRefusesBadFlags(t *testing.T) {
	sh := shell{t: t}
	sh.fails(exitUsage, "--callers must be from 1", "bench", "read", "--callers", "0")
	sh.fails(exitUsage, "--mode takes", "bench", "read", "--mode", "stale")
	sh.fails(exitUsage, "--rate must be", "bench", "write", "--rate", "NaN")
	sh.fails(exitUsage, "needs a temporary cell", "bench", "failover", "--cell", "cell.toml")
	sh.fails(exitUsage, "cannot go with --cell", "bench", "lock", "--cell", "cell.toml", "--tls")
}

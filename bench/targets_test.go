package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/measure/load"
)

type figures = map[*load.Metric]float64

func wrote(callers int, name string, f figures) load.Result {
	return load.Result{Case: new(load.Files).Writes(load.Plan{Callers: callers}).Named(name), Samples: []load.Sample{{Figures: f}}}
}

func wroteAt(callers int, name string, rate, failOvers float64) load.Result {
	return wrote(callers, name, figures{load.Rate: rate, load.FailOvers: failOvers})
}

func TestTargetsAreJudgedOnlyOnWhatWasMeasured(t *testing.T) {
	table := func(report ...load.Result) string {
		var out strings.Builder
		writeTargets(&out, results{"writes": report})
		return out.String()
	}

	got := table(wroteAt(64, chubbyName, 300, 0), wroteAt(64, etcdName, 50, 1), wroteAt(64, zookeeperName, 60, 0), wroteAt(64, followersName, 100, 1),
		wroteAt(1, chubbyName, 30, 0), wroteAt(1, etcdName, 10, 0), wroteAt(1, zookeeperName, 20, 0), wroteAt(1, followersName, 15, 0))
	assert.Regexp(t, `Writes, 64 callers, to the best.* 3.00× +MISSED +zookeeper on followers`, got)
	assert.Regexp(t, `Writes, 1 caller, to the best.* 1.50× +met +zookeeper on the leader`, got)
	assert.Regexp(t, `needless fail-over.* 0 +met`, got)
	assert.Regexp(t, `A cached read.* not run`, got)

	got = table(wroteAt(64, chubbyName, 300, 1), wroteAt(64, etcdName, 50, 0))
	assert.Regexp(t, `Writes, 64 callers, to the best.* not run`, got, "the best peer may be the one left out")
	assert.Regexp(t, `needless fail-over.* 1 +MISSED`, got)
}

func TestATableKeepsZooKeepersBetterFigure(t *testing.T) {
	var names []string
	for _, result := range betterZooKeeper(load.Report{
		wroteAt(1, chubbyName, 1, 0), wroteAt(1, zookeeperName, 3, 0), wroteAt(1, followersName, 2, 0),
		wroteAt(2, zookeeperName, 2, 0), wroteAt(2, followersName, 3, 0),
		wroteAt(3, zookeeperName, 1, 0),
	}) {
		names = append(names, result.Name)
	}
	assert.Equal(t, []string{chubbyName, "zookeeper on the leader", followersName, zookeeperName}, names)
}

func TestSeveralRunsAreJudgedByTheirMedian(t *testing.T) {
	o := options{out: t.TempDir()}
	for _, f := range []figures{
		{load.Rate: 900, load.OfFloor: 0.9, load.P50: 10, load.P99: 20, load.FailOvers: 0},
		{load.Rate: 100, load.OfFloor: 0.1, load.P50: 10, load.P99: 90, load.FailOvers: 1},
		{load.Rate: 600, load.OfFloor: 0.6, load.P50: 10, load.P99: 40, load.FailOvers: 0},
	} {
		dir := t.TempDir()
		require.NoError(t, section{name: "writes"}.save(load.Report{wrote(64, chubbyName, f)}, dir))
		o.median = append(o.median, dir)
	}
	require.NoError(t, summarize(o))
	text, err := os.ReadFile(filepath.Join(o.out, "report.txt"))
	require.NoError(t, err)
	got := string(text)
	assert.Regexp(t, `chubby +600 ±83%`, got)
	assert.Regexp(t, `64 callers, to the durable floor.* 0.60× +met +\(0.90×, 0.10×, 0.60×\)`, got)
	assert.Regexp(t, `p99 to the median.* 4.00× +MISSED`, got)
	assert.Regexp(t, `needless fail-over.* 1 +MISSED`, got)

	o.median = append(o.median, t.TempDir())
	assert.ErrorContains(t, summarize(o), "holds no results")
}

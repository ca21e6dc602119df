package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSimIsTheSameInEveryProcess(t *testing.T) {
	t.Parallel()
	hash := func(threads string, args ...string) string {
		cmd := shell{t: t}.command(append([]string{"sim", "run", "--json"}, args...)...)
		cmd.Env = append(cmd.Env, "GOMAXPROCS="+threads)
		out, err := cmd.Output()
		require.NoError(t, err)
		var result struct {
			TraceHash string `json:"trace_hash"`
		}
		require.NoError(t, json.Unmarshal(out, &result))
		return result.TraceHash
	}
	for _, name := range []string{"failover", "seed-3", "seed-8"} {
		assert.Equal(t, hash("1", name), hash("8", name), name)
	}
	assert.NotEqual(t, hash("1", "failover", "--seed", "1"), hash("1", "failover", "--seed", "2"))
}

func TestSimRunTellsAFailOver(t *testing.T) {
	t.Parallel()
	sh := shell{t: t}
	calls := filepath.Join(t.TempDir(), "calls.jsonl")
	story := sh.ok("sim", "run", "failover", "--history", calls)
	assert.InDelta(t, 13, strings.Count(story, "\n"), 3)
	assert.Contains(t, story, "The cell was out for")
	assert.Contains(t, sh.ok("history", "check", calls), "linearizable")
	assert.Equal(t, story, sh.pipe(sh.ok("sim", "show", "failover"), "sim", "run", "-").stdout)

	sh.fails(exitUsage, "neither a file nor a built-in scenario", "sim", "run", "no-such")
	sh.fails(exitUsage, `there is no rule "gravity"`, "sim", "run", "failover", "--break", "gravity")
	sh.fails(exitUsage, "a rising range", "sim", "fuzz", "--seeds", "9-1")
	unmet := sh.pipe("cell\nexpect no-master", "sim", "run", "-")
	assert.Equal(t, exitRefused, unmet.code)
	assert.Contains(t, unmet.stdout, ":2: expected no master")
}

func TestSimFuzzWritesAFailureThatReplays(t *testing.T) {
	t.Parallel()
	sh := shell{t: t}
	got := sh.pipe("", "sim", "fuzz", "--break", "retry-table", "--out", filepath.Join(t.TempDir(), "new dir"), "--json")
	require.Equal(t, exitRefused, got.code, got.stderr)
	var report fuzzReport
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &report))
	text, err := os.ReadFile(report.File)
	require.NoError(t, err)
	assert.Less(t, strings.Count(string(text), "\n"), 25)

	replay := sh.pipe("", "sim", "run", report.File, "--break", "retry-table")
	assert.Equal(t, exitRefused, replay.code)
	assert.Contains(t, replay.stdout, *report.Violation)
	sh.ok("sim", "run", report.File)
}

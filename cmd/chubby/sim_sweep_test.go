package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSweepPrintsACommandThatReplaysTheWorstRun(t *testing.T) {
	sh, dir := shell{t: t}, filepath.Join(t.TempDir(), "new")
	out := sh.ok("sim", "sweep", "failover", "--vary", "master-lease=1s,2s", "--seeds", "3-7", "--out", dir)
	worst := regexp.MustCompile(`with master-lease=2s and seed (\d). Replay it:\n  chubby sim run (.*)\n`).FindStringSubmatch(out)
	require.NotNil(t, worst, out)

	var replay struct {
		TraceHash string `json:"trace_hash"`
	}
	require.NoError(t, json.Unmarshal([]byte(sh.ok("sim", "run", worst[2], "--json")), &replay))
	table, err := os.ReadFile(filepath.Join(dir, "failover-by-master-lease.csv"))
	require.NoError(t, err)
	assert.Regexp(t, "\n2s,"+worst[1]+",.*,"+replay.TraceHash+",", string(table))
	assert.Contains(t, sh.ok("sim", "run", worst[2]), replay.TraceHash, "narration does not change the run")
	assert.FileExists(t, filepath.Join(dir, "failover-by-master-lease.svg"))
}

func TestSweepExitCodes(t *testing.T) {
	sh, dir := shell{t: t}, t.TempDir()
	got := sh.pipe("cell\nexpect no-master", "sim", "sweep", "-", "--vary", "replicas=3", "--seeds", "1", "--out", dir)
	assert.Equal(t, exitRefused, got.code)
	assert.Contains(t, got.stdout, "FAILED in 1 of the runs (expectation)")
	assert.Equal(t, exitRefused, sh.pipe("", "sim", "run", filepath.Join(dir, "by-replicas-failed.sim")).code)

	sh.fails(exitUsage, "give --vary once", "sim", "sweep", "failover", "--vary", "loss=0", "--vary", "replicas=3", "--out", dir)
	sh.fails(exitUsage, "give --out", "sim", "sweep", "failover", "--vary", "loss=0")
	sh.fails(exitUsage, "there is no rule", "sim", "sweep", "failover", "--vary", "loss=0", "--out", dir, "--break", "nothing")
}

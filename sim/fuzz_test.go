package sim

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fuzz(t *testing.T, opts FuzzOptions) FuzzResult {
	t.Helper()
	found, err := Fuzz(t.Context(), opts)
	require.NoError(t, err)
	return found
}

func TestRandomRunsPass(t *testing.T) {
	seeds := sized(300, 12)
	found := fuzz(t, FuzzOptions{First: 1, Last: uint64(seeds)})
	require.True(t, found.Failure.OK(), "chubby sim run seed-%d: %s", found.Failure.Seed, found.Failure.Violation)
	assert.Equal(t, seeds, found.Runs)

	var missed []string
	for branch, runs := range found.Reached {
		if runs == 0 {
			missed = append(missed, branch)
		}
	}
	if !testing.Short() {
		assert.LessOrEqual(t, len(missed), 2, "the faults have stopped reaching rare branches: %q", missed)
	}
}

func TestRandomSearchCatchesEveryBrokenRule(t *testing.T) {
	if os.Getenv("CHUBBY_MODELS") == "" {
		t.Skip("it plays over a thousand seeds, so 'make models' runs it")
	}
	for _, rule := range Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			found := fuzz(t, FuzzOptions{Break: rule.Name})
			require.NotNil(t, found.Failed, "nothing went wrong in %d runs", found.Runs)
			t.Logf("seed %d: %s", found.Failure.Seed, found.Failure.Violation)

			kept, err := Run(t.Context(), found.Failed, Options{})
			require.NoError(t, err)
			assert.Empty(t, kept.Violation, "the same scenario must pass with the rule on")
		})
	}
}

func TestFailureIsTheSameForAnyNumberOfJobs(t *testing.T) {
	one := fuzz(t, FuzzOptions{Break: "retry-table", Jobs: 1})
	many := fuzz(t, FuzzOptions{Break: "retry-table", Jobs: 8})
	require.NotNil(t, one.Failed)
	assert.Equal(t, one.Failure, many.Failure)
}

func TestShrunkScenarioIsShortAndReplays(t *testing.T) {
	opts := Options{Break: "retry-table"}
	found := fuzz(t, FuzzOptions{Break: opts.Break})
	shrunk, result, err := Shrink(t.Context(), found.Failed, opts)
	require.NoError(t, err)
	assert.Less(t, len(shrunk.parsed.Steps), len(found.Failed.parsed.Steps)/2)
	assert.Equal(t, found.Failure.Check, result.Check)
	assert.Equal(t, result, playText(t, shrunk.String(), opts))

	_, _, err = Shrink(t.Context(), shrunk, Options{})
	assert.ErrorContains(t, err, "does not fail")
}

func TestShrinkingKeepsTheExpectationThatWasUnmet(t *testing.T) {
	long, err := Parse("test.sim", []byte("cell\nclient ann\nwait 1s\nann put /ls/local/x old\nann get /ls/local/x => new\n"))
	require.NoError(t, err)
	shrunk, result, err := Shrink(t.Context(), long, Options{})
	require.NoError(t, err)
	assert.Contains(t, result.Violation, `expected "new", but got "old"`, "without the put, the get would fail for another reason")
	assert.NotContains(t, shrunk.String(), "wait")
}

func TestTracingChangesNothing(t *testing.T) {
	hashes := map[string]bool{}
	for seed := range uint64(sized(20, 4)) {
		text := Generate(seed, nil).String()
		plain, traced := playText(t, text, Options{}), playText(t, text, Options{Trace: true})
		assert.Equal(t, plain.TraceHash, traced.TraceHash, "seed %d", seed)
		assert.False(t, hashes[plain.TraceHash], "seed %d repeats another's run", seed)
		hashes[plain.TraceHash] = true
	}
}

func TestRunThatGetsNoWorkDoneFails(t *testing.T) {
	result := playText(t, "cell replicas=3\nclient alice\nalice run files\nsettle without r1 r2", Options{})
	assert.Equal(t, "liveness", result.Check)

	// The cell is well, but the workload may touch nothing.
	result = playText(t, `
		cell replicas=1
		client alice
		client root principal=admin
		root acl /ls/local write=nobody => ok
		alice run files
		settle`, Options{})
	assert.Contains(t, result.Violation, "the workloads get nothing done")
}

func TestCancelledSearchStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	found, err := Fuzz(ctx, FuzzOptions{First: 1, Last: 1 << 40, Jobs: 1, Progress: cancel})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, found.Runs)
}

// BenchmarkTheRandomSearch plays the first 300 seeds on every core.
func BenchmarkTheRandomSearch(b *testing.B) {
	var played time.Duration
	for b.Loop() {
		found, err := Fuzz(b.Context(), FuzzOptions{First: 1, Last: 300})
		require.NoError(b, err)
		require.Nil(b, found.Failed)
		played += found.VirtualTime
	}
	b.ReportMetric(played.Seconds()/b.Elapsed().Seconds(), "virtual-s/s")
}

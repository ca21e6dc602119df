package sim

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/trace"
)

// playProbed plays steps, parted by semicolons, on a cell with probes.
func playProbed(t *testing.T, options, steps string) Result {
	t.Helper()
	s, err := Parse("probed", []byte("cell probe=1s "+options+"\n"+strings.ReplaceAll(steps, ";", "\n")))
	require.NoError(t, err)
	result, err := Run(t.Context(), s, Options{})
	require.NoError(t, err)
	return result
}

func measuresOf(t *testing.T, options, steps string) *trace.Measures {
	t.Helper()
	result := playProbed(t, options, steps)
	require.Empty(t, result.Violation)
	return result.Measures
}

func TestMeasureLeavesTheProbesOutOfTheCosts(t *testing.T) {
	m := measuresOf(t, "", "wait 80s")
	assert.Zero(t, m.KeepAlives+m.FailOvers+m.LostSessions)
	assert.InDelta(t, 80*5*4, m.Heartbeats, 20, "five rounds a lease, to four followers")
	assert.Less(t, m.WriteOutage, 10*time.Millisecond)
	assert.Less(t, m.ReadOutage, m.WriteOutage)

	// A KeepAlive is answered after two thirds of the lease, and a session begins with two.
	assert.Equal(t, 2+50/8, measuresOf(t, "", "client a; wait 50s").KeepAlives)
}

func TestMeasureProbesLeaveNothingToSee(t *testing.T) {
	measuresOf(t, "", `client a; a watch /ls/local; wait 5s; a ls /ls/local => ""; a put /ls/local/f x; a event => "child-changed added f"`)
}

func TestMeasureAgreesWithTheCellsOwnOutage(t *testing.T) {
	// The probes rest for far longer than the outage, and it begins with the last step.
	s, err := Parse("crash", []byte("cell probe=30s\nwait 20s\ncrash master"))
	require.NoError(t, err)
	result, err := Run(t.Context(), s, Options{Trace: true})
	require.NoError(t, err)
	require.Len(t, result.Trace.Outages, 1)
	outage := result.Trace.Outages[0]
	assert.InDelta(t, outage.Until-outage.From, result.Measures.ReadOutage, float64(20*time.Millisecond))
	assert.False(t, result.Measures.Unfinished)
}

func TestMeasureTellsReadsFromWrites(t *testing.T) {
	// A dead cacher holds up a new master's writes for its lease, but no read.
	m := measuresOf(t, "", "client a; crash a master")
	assert.Less(t, m.ReadOutage, 2*time.Second)
	assert.InDelta(t, 12, (m.WriteOutage - m.ReadOutage).Seconds(), 0.2)

	// A master that has lost its followers serves reads until its lease ends.
	m = measuresOf(t, "replicas=3", "let a = follower; let b = follower; pause a b; wait 3s; resume a b")
	assert.InDelta(t, 0.88, (m.WriteOutage - m.ReadOutage).Seconds(), 0.15)
}

func TestMeasureCountsAnOutageThatNeverEnds(t *testing.T) {
	m := measuresOf(t, "", "crash r1 r2 r3 r4 r5")
	assert.True(t, m.Unfinished)
	assert.Equal(t, m.Span, m.ReadOutage)
	assert.Nil(t, playProbed(t, "loss=100% master-lease=1m", "").Measures, "a cell that never served")
}

func TestMeasureBlamesAFailOverOnItsFault(t *testing.T) {
	for steps, needless := range map[string]int{
		"crash m; restart m; wait 5s":                0,
		"pause m; wait 3s; resume m":                 0,
		"isolate m; wait 3s; heal":                   0,
		"cut all -> m; wait 3s; heal":                0,
		"drop m -> any heartbeat; wait 3s; heal":     0,
		"disk m stuck; wait 10s; disk m ok":          0,
		"disk m failing; wait 5s":                    0,
		"handover":                                   0,
		"remove m":                                   0,
		"network loss=100%; wait 3s; network loss=0": 1,
		"pause m; wait 100ms; resume m; wait 5s; network loss=100%; wait 3s; network loss=0": 1,
		"let f = follower; crash f; network loss=100%; wait 3s; network loss=0":              1,
	} {
		m := measuresOf(t, "", "let m = master;"+steps)
		assert.Equal(t, [2]int{1, needless}, [2]int{m.FailOvers, m.Needless}, steps)
	}
}

func TestMeasureCountsSessionsOfLiveClientsOnly(t *testing.T) {
	m := measuresOf(t, "", "client stalls; client dies; client quits; quits quit; crash dies; pause stalls; wait 25s; resume stalls; wait 1s")
	assert.Equal(t, 1, m.LostSessions)
}

func TestMeasureTimesALockFromWhenItsHolderIsOfNoUse(t *testing.T) {
	const contended = "client a; client b; a acquire /ls/local/l delay=5s; b acquire /ls/local/l &; wait 3s;"
	for steps, seconds := range map[string]float64{
		"":                      0,
		"a release /ls/local/l": 0.005,
		"crash a":               12 - 3 + 5,     // the rest of its lease, and its lock-delay
		"pause a":               8 + 12 - 3 + 5, // the KeepAlive that it left at the master is still answered
		"pause a; wait 2s; resume a; wait 1s; a release /ls/local/l": 0.005,
	} {
		m := measuresOf(t, "", contended+steps)
		assert.InDelta(t, seconds, m.HandOff.Seconds(), seconds/20+0.004, steps)
		assert.False(t, m.Unfinished, steps)
	}
}

func TestMeasureGoesOnAfterAnUnmetExpectation(t *testing.T) {
	result := playProbed(t, "", "expect no-master; crash master")
	assert.Contains(t, result.Violation, "probed:2: expected no master")
	assert.Equal(t, 1, result.Measures.FailOvers)
}

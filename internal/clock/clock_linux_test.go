package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNowNeverRunsBackwardsOrAheadOfBootTime(t *testing.T) {
	last := Now()
	for i := range 10000 {
		if i%100 == 0 {
			calibrate(latest.Load())
		}
		now := Now()
		require.GreaterOrEqual(t, now, last)
		require.LessOrEqual(t, time.Duration(now), bootTime())
		last = now
	}
}

func TestNowCountsASuspend(t *testing.T) {
	Now()
	// An hour's suspend leaves the calibration an hour short, and its wall
	// reading an hour further from now than its monotonic one.
	stale := *latest.Load()
	stale.wall -= time.Hour
	stale.suspended -= time.Hour
	latest.Store(&stale)

	before := bootTime()
	require.Greater(t, time.Duration(Now()), before-time.Minute)
}

func BenchmarkNow(b *testing.B) {
	for b.Loop() {
		Now()
	}
}

func BenchmarkBootTime(b *testing.B) {
	for b.Loop() {
		bootTime()
	}
}

//go:build !linux

package clock

import (
	"sync"
	"time"
)

// Go's monotonic clock stops during a suspend on some systems, and the wall
// clock can be set back. Each step therefore takes whichever advanced more. A
// wall clock set forward makes leases run out early on this machine.
var (
	mu      sync.Mutex
	last    = time.Now()
	elapsed = time.Hour // keeps clear of the zero time
)

// tolerance keeps the jitter between the two clocks from adding up.
const tolerance = 20 * time.Millisecond

func nanoseconds() int64 {
	mu.Lock()
	defer mu.Unlock()
	now := time.Now()
	step := now.Sub(last)
	if wall := time.Duration(now.UnixNano() - last.UnixNano()); wall > step+tolerance {
		step = wall
	}
	last, elapsed = now, elapsed+step
	return int64(elapsed)
}

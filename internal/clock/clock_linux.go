package clock

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// CLOCK_BOOTTIME is Go's monotonic clock plus the time spent suspended. Go
// reaches it only by a system call, which costs more than a whole cached read,
// while time.Now makes none. So the difference between the two is remembered,
// and measured again whenever the wall clock has moved against the monotonic
// one, as it does across every suspend.
type calibration struct {
	wall      time.Duration // the wall clock less the monotonic one
	suspended time.Duration // CLOCK_BOOTTIME less the monotonic clock
}

// tolerance is the longest suspend that can go unnoticed. Below it lies the
// jitter between the two readings that time.Now takes.
const tolerance = 100 * time.Microsecond

var (
	start  = time.Now()
	latest atomic.Pointer[calibration]
)

func nanoseconds() int64 {
	monotonic, wall := read()
	c := latest.Load()
	for c == nil || (wall-c.wall).Abs() > tolerance {
		calibrate(c)
		monotonic, wall = read()
		c = latest.Load()
	}
	return int64(monotonic + c.suspended)
}

// read returns the monotonic clock, and how far the wall clock is ahead of it.
func read() (monotonic, wall time.Duration) {
	now := time.Now()
	monotonic = now.Sub(start)
	return monotonic, time.Duration(now.UnixNano()) - monotonic
}

func calibrate(old *calibration) {
	_, wall := read()
	boot := bootTime()
	// Taken against a later reading, the difference is never overstated; and it
	// is never lowered, so the clock cannot run backwards.
	c := &calibration{wall: wall, suspended: boot - time.Since(start)}
	if old != nil {
		c.suspended = max(c.suspended, old.suspended)
	}
	latest.CompareAndSwap(old, c)
}

func bootTime() time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &t); err != nil {
		panic("clock: CLOCK_BOOTTIME: " + err.Error()) // Every kernel that Go supports has it.
	}
	return time.Duration(t.Nano())
}

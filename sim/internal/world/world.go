// Package world is the simulator's driver: virtual time, machines, the network and
// disks, with the core's own replicas, clients and proxies running on them. It shows the
// checkers what happens, and tells any [Watcher]. It knows nothing of scenarios.
//
//	world.go, machine.go    true time, and each machine's own clock
//	network.go, filters.go  links, and picking out messages
//	sites.go, service.go    distance, and the time that a message costs a replica
//	plans.go                deviations at exact moments
//	conn.go                 a client's connections
//	replica.go, disk.go     driving a replica
//	handshake.go, damage.go incarnations, and spoiling a store
//	client.go, sessions.go  driving a client
//	task.go                 blocking code, as coroutines
//	checked.go, timing.go   the client's calls, shown to the checkers and timed
//	proxy.go                a proxy, on a client's machine
//	replicated.go           Chubby, or a user's state machine and its calls
//	watch.go                what watchers are told
package world

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/chubby/chubby/internal/core/timer"
	"github.com/chubby/chubby/internal/measure/geography"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/trace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/sim/internal/check"
)

// Limits on a run.
const (
	MaxVirtualTime = 48 * time.Hour
	// StepTimeout is how long to wait for something that should happen.
	StepTimeout = 5 * time.Minute
	maxEvents   = 50_000_000
	// maxAtOnce is how many events may share an instant before it counts as spinning.
	maxAtOnce = 1_000_000
	// maxPending stops a storm of messages before it fills the machine's memory.
	maxPending = 1_000_000
)

// World is everything in one run. One goroutine at a time touches it.
type World struct {
	Settings
	Rules    *rule.Lab
	Check    *check.Checker
	watchers []Watcher

	Cancelled func() error

	Now    time.Duration // true time, which no machine can read
	agenda timer.Queue[func()]
	events int
	digest *xxhash.Digest

	Machines []*Machine
	Replicas []*Replica // r1 first
	Clients  []*Client
	Network  network
	Map      geography.Map

	incarnations uint64 // how many there have been
	machineCalls uint64 // likewise, calls on a user's state machine
	timed        []trace.TimedCall

	tasksBegun int
	running    *Task    // the coroutine that has the world, if any
	LastMaster *Replica // the last to be elected
	// OnMoment, if set, is told of moments that a scenario may be waiting for.
	OnMoment func(m *Machine, moment string)

	plans         []*Plan
	plannedPauses []*Alarm
	// OnOccasion, if set, is told of each moment for which a deviation could have been planned.
	OnOccasion func(Occasion)
}

// New returns a world with no machines yet. It stops once cancelled returns an error.
func New(s Settings, broken rule.Rule, cancelled func() error) *World {
	w := &World{Settings: s, Rules: &rule.Lab{Broken: broken, Slice: s.Slice}, Cancelled: cancelled, digest: xxhash.New()}
	w.Network = network{Weather: s.Weather, isolatedSites: map[int]bool{}}
	w.Map = s.Map.Clone()
	w.Check = check.New(func() time.Duration { return w.Now }, check.Cell{
		Founders: w.Founders(), Window: s.Window, Version: s.Version, Slice: s.Slice, Variants: s.Variants, StateMachine: s.StateMachine,
	})
	return w
}

// ShutDown unwinds every task, so that no coroutine outlives the run.
func (w *World) ShutDown() {
	w.watchers, w.Check.Note = nil, nil // What their deferred calls do is no part of the run.
	for _, c := range w.Clients {
		c.Up, c.conns = false, nil
		c.killTasks()
	}
}

// Hash digests every message so far, and its time.
func (w *World) Hash() string { return fmt.Sprintf("%016x", w.digest.Sum64()) }

// Random returns a stream of its own for each name. With one shared stream, taking
// a step out of a scenario would change everything else, and shrinking would fail.
func (w *World) Random(name string) *rand.Rand {
	return rand.New(rand.NewPCG(w.Seed, xxhash.Sum64String(name)))
}

// Between returns a random time from low to high.
func Between(r *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(r.Int64N(int64(high-low)+1))
}

// Alarm is something to be done at a true time.
type Alarm = timer.Timer[func()]

// SetAlarm has ring called at a true time, in place of whatever the alarm was set for.
func (w *World) SetAlarm(a *Alarm, at time.Duration, ring func()) {
	w.agenda.Set(a, ring, paxos.Time(max(at, w.Now)))
}

func (w *World) after(d time.Duration, do func()) *Alarm {
	a := new(Alarm)
	w.SetAlarm(a, w.Now+d, do)
	return a
}

// RunUntil lets time pass until a condition holds, and reports whether it came to.
// It also stops at a violation.
func (w *World) RunUntil(limit time.Duration, done func() bool) bool {
	for end := w.Now + limit; w.Check.Violated() == nil; {
		if done() {
			return true
		}
		next := time.Duration(w.agenda.Next())
		w.Now = min(next, end)
		if w.Now > MaxVirtualTime || w.events > maxEvents || w.agenda.Len() > maxPending {
			w.Check.Fail("limit", "the run passed its limit of %v, %d events, or %d messages and timers at one time",
				MaxVirtualTime, maxEvents, maxPending)
		} else if w.Cancelled() != nil {
			w.Check.Fail("limit", "the run was cancelled")
		} else if next > end {
			break
		}
		before := w.events
		w.agenda.Run(paxos.Time(w.Now), func(do func()) {
			w.events++
			if w.events-before > maxAtOnce {
				panic("something is spinning, and time cannot pass")
			}
			do()
		})
	}
	return false
}

// Never is the condition for letting all of a time pass.
func Never() bool { return false }

// mix adds something that happened to the run's trace hash.
func (w *World) mix(who int, what []byte) {
	var head [16]byte
	binary.BigEndian.PutUint64(head[:], uint64(w.Now))
	binary.BigEndian.PutUint64(head[8:], uint64(who)<<32|uint64(len(what)))
	_, _ = w.digest.Write(head[:]) // it cannot fail
	_, _ = w.digest.Write(what)
}

// Must is for what cannot fail in a simulation unless the code is wrong.
func Must(err error) {
	if err != nil {
		panic(err)
	}
}

// IsOneOf reports whether an error matches any of some others.
func IsOneOf(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

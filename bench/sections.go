package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chubby/chubby/internal/measure/load"
	"github.com/chubby/chubby/internal/ops/localcell"
)

const (
	maxCallers = 256
	contenders = 8

	shortTimeout = 300 * time.Millisecond
	// sustained is long enough for the store's flushes and compactions to count.
	sustained = 10 * time.Second
)

var callerCounts = []int{1, 64, maxCallers}

// section is some cases that are run in turn, and shown together.
type section struct {
	name, title string
	cases       func(*testbed, context.Context) ([]load.Case, error)
	plotted     []*load.Metric
	shared      bool // it uses testbed.shared
	once        bool // it is too slow to repeat, or has trials of its own
}

var rateAndTail = []*load.Metric{load.Rate, load.P99}

var sections = []section{
	{name: "reads", title: "Reads", cases: (*testbed).reads, plotted: rateAndTail, shared: true},
	{name: "writes", title: "Writes, synced by a majority", cases: (*testbed).writes, plotted: rateAndTail, shared: true},
	{name: "locks", title: "Acquiring and releasing one lock", cases: (*testbed).locks, plotted: rateAndTail, shared: true},
	{name: "failover", title: "From losing the master to the next write", cases: (*testbed).failOvers, plotted: []*load.Metric{load.P50}, shared: true, once: true},
	{name: "cached", title: "Reads from the client's cache", cases: (*testbed).cached, plotted: rateAndTail},
	{name: "delay", title: "Reads with a delay, each way, between replicas", cases: (*testbed).delays, plotted: []*load.Metric{load.P50}, once: true},
	{name: "tls", title: "The cost of TLS", cases: (*testbed).tls, plotted: rateAndTail},
	{name: "files", title: "Ten times the files", cases: (*testbed).manyFiles, plotted: rateAndTail},
	{name: "sessions", title: "The paper's record for sessions", cases: (*testbed).sessions, plotted: []*load.Metric{load.MasterMiB}, once: true},
	{name: "connections", title: "A connection for each session", cases: (*testbed).connections, plotted: []*load.Metric{load.MasterMiB}, once: true},
}

func (t *testbed) plan(callers int) load.Plan {
	return load.Plan{Callers: callers, Conns: conns, WarmUp: t.warmUp, Duration: t.duration}
}

func (t *testbed) scaled(n int) int { return int(t.scale * float64(n)) }

// reads measures chubby's log reads and etcd's serializable ones only with 64 callers.
func (t *testbed) reads(context.Context) (cases []load.Case, _ error) {
	modes := map[string][]load.Mode{
		chubbyName:    {load.Lease, load.Quorum, load.Log},
		etcdName:      {etcdLinearizable, etcdSerializable},
		zookeeperName: {zookeeperGet},
		followersName: {{Name: followersName, Guarantee: zookeeperGet.Guarantee}},
	}
	for _, callers := range callerCounts {
		cases = append(cases, load.Echo(t.plan(callers), valueSize, t.chubby))
		for _, s := range t.shared {
			for _, mode := range modes[s.name] {
				if callers == 64 || mode != load.Log && mode != etcdSerializable {
					cases = append(cases, s.files.Reads(t.plan(callers), mode))
				}
			}
		}
	}
	return cases, nil
}

func (t *testbed) writes(context.Context) (cases []load.Case, _ error) {
	floor := load.DurableFloor{Program: t.chubby, Processes: members}
	for _, callers := range callerCounts {
		cases = append(cases, floor.Writes(t.plan(callers), valueSize))
		for _, s := range t.shared {
			cases = append(cases, s.files.Writes(t.plan(callers)).Named(s.name))
		}
	}
	return cases, nil
}

// locks also measures chubby's lone writer, so that it takes turns with the hand-offs.
func (t *testbed) locks(context.Context) (cases []load.Case, _ error) {
	for _, callers := range []int{1, contenders} {
		for _, s := range t.shared {
			cases = append(cases, load.Locks(s, t.plan(callers)).Named(s.name))
		}
	}
	return append(cases, t.shared[0].files.Writes(t.plan(1)).Named(chubbyName)), nil
}

// failOvers measures each system at its defaults, and then with a timeout of 300 ms.
func (t *testbed) failOvers(ctx context.Context) (cases []load.Case, _ error) {
	// In a fail-over, the peers' clients are always on followers.
	systems := slices.DeleteFunc(slices.Clone(t.shared), func(s system) bool { return s.name == followersName })
	for _, name := range t.systems() {
		s, err := t.start(ctx, name, shortTimeout)
		if err == nil && name == zookeeperName {
			err = t.warm(ctx, t.jvmWarmUp/4, s)
		}
		if err != nil {
			return nil, fmt.Errorf("starting %s: %w", quick(name), err)
		}
		s.name = quick(name)
		systems = append(systems, s)
	}
	for _, fault := range []load.Fault{load.Kill, load.Stop} {
		for _, s := range systems {
			trials := t.trials
			if s.name == zookeeperName && fault == load.Stop {
				trials = (trials + 1) / 2 // Each takes ten seconds, and they hardly differ.
			}
			cases = append(cases, load.FailOver(s, fault, trials).Named(s.name))
		}
	}
	return cases, nil
}

// quick names a system that has the short timeout.
func quick(name string) string {
	if name == chubbyName {
		return name + ", 300 ms lease"
	}
	return name + ", 300 ms timeout"
}

func (t *testbed) cached(ctx context.Context) ([]load.Case, error) {
	s, err := t.startCell(ctx, chubbyName, localcell.Options{}, 0, 1)
	return []load.Case{s.files.Reads(t.plan(1), load.Cached)}, err
}

func (t *testbed) delays(ctx context.Context) (cases []load.Case, _ error) {
	for _, delay := range []time.Duration{0, 2 * time.Millisecond, 10 * time.Millisecond} {
		s, err := t.startCell(ctx, chubbyName, localcell.Options{}, delay, 1)
		if err != nil {
			return nil, err
		}
		for _, mode := range []load.Mode{load.Lease, load.Quorum, load.Log} {
			c := s.files.Reads(t.plan(1), mode)
			c.Group += fmt.Sprintf(", delay %v", delay)
			cases = append(cases, c)
		}
	}
	return cases, nil
}

// readsAndWrites sets lease reads and writes in two cells side by side.
func (t *testbed) readsAndWrites(a, b system, writeFor time.Duration) (cases []load.Case) {
	writes := t.plan(64)
	writes.Duration = writeFor
	for _, s := range []system{a, b} {
		read := s.files.Reads(t.plan(64), load.Lease).Named(s.name)
		read.Note = ""
		cases = append(cases, read, s.files.Writes(writes).Named(s.name))
	}
	return cases
}

func (t *testbed) tls(ctx context.Context) ([]load.Case, error) {
	plain, err := t.startCell(ctx, "plain", localcell.Options{}, 0, maxCallers)
	if err != nil {
		return nil, err
	}
	secure, err := t.startCell(ctx, "TLS", localcell.Options{TLS: true}, 0, maxCallers)
	return t.readsAndWrites(plain, secure, t.duration), err
}

func (t *testbed) manyFiles(ctx context.Context) ([]load.Case, error) {
	var cells [2]system
	for i, count := range []int{t.scaled(22_000), t.scaled(220_000)} {
		var err error
		if cells[i], err = t.startCell(ctx, fmt.Sprint(count, " files"), localcell.Options{}, 0, count); err != nil {
			return nil, err
		}
	}
	return t.readsAndWrites(cells[0], cells[1], time.Duration(t.scaled(int(sustained)))), nil
}

// sessions watches for a whole cycle of KeepAlives: 90,000 sessions are given
// leases of a minute, which are renewed every 40 s.
func (t *testbed) sessions(ctx context.Context) ([]load.Case, error) {
	s, err := t.startCell(ctx, chubbyName, localcell.Options{}, 0, 0)
	idle := load.Idle{
		Sessions: t.scaled(90_000), Conns: conns, WarmUp: time.Second, Duration: time.Duration(t.scaled(int(40 * time.Second))), FailOver: true,
	}
	return []load.Case{load.Sessions(s.Cluster, idle).Named(s.name)}, err
}

// connections uses fresh clusters, whose memory owes nothing to earlier loads.
func (t *testbed) connections(ctx context.Context) (cases []load.Case, _ error) {
	idle := load.Idle{Sessions: t.scaled(10_000), Conns: t.scaled(10_000), WarmUp: time.Second, Duration: sessionLease * 2 / 3}
	for _, name := range []string{chubbyName, etcdName} {
		if name == chubbyName || slices.Contains(t.peers, name) {
			s, err := t.start(ctx, name, 0)
			if err != nil {
				return nil, err
			}
			cases = append(cases, load.Sessions(s, idle).Named(name))
		}
	}
	return cases, nil
}

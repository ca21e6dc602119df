package language

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/trace"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/sim/internal/workload"
	"github.com/chubby/chubby/sim/internal/world"
)

// parseSettle ends the faults, but for replicas named after "without", which stay
// down. Everything must then finish in bounded time: this is the check of liveness.
func parseSettle(p *parser) action {
	without := target(nobody)
	flapping := p.take("flapping")
	if !flapping && p.take("without") {
		without = (*runner).spareReplicas
		if p.names["minority"] != "" || !p.take("minority") {
			without = p.targets(false)
		}
	}
	return func(r *runner) error {
		down, err := without(r)
		if err != nil {
			return err
		}
		dead := r.deadSessions()
		r.endFaults(down)
		if flapping {
			r.flap(dead)
		}
		if r.StateMachine != nil {
			r.settleStateMachine()
		} else {
			r.settle()
		}
		return nil
	}
}

func (r *runner) endFaults(down []*world.Machine) {
	r.Fault(nil, trace.FaultSettle, "the faults end")
	r.Heal()
	r.CancelPlans()
	r.Network.Weather = world.Weather{Latency: min(r.Latency, r.MasterLease/20)}
	for _, m := range r.Machines {
		if replica, ok := m.Process.(*world.Replica); ok {
			replica.SetDisk(world.DiskOK, 0)
		}
		m.SetRate(min(max(m.Rate, -r.Drift), r.Drift))
		if !slices.Contains(down, m) {
			r.resume(m)
			r.restart(m)
		} else if m.Up {
			r.Fault(m, trace.FaultCrash, "%s crashes", m.Name())
			m.Crash()
		}
	}
}

// eventually requires that, within a time, there is nothing left to complain of.
func (r *runner) eventually(limit time.Duration, complaint func() string) {
	for end := r.Now + limit; r.Check.Violated() == nil && complaint() != ""; r.RunUntil(r.MasterLease/5, world.Never) {
		if r.Now >= end {
			r.Check.Fail("liveness", "with no faults left and after waiting %v, %s", limit, complaint())
		}
	}
}

// settleTimeout bounds how long anything may take once the faults have ended.
func (r *runner) settleTimeout() time.Duration {
	// A dead session can hold up a write for its lease, and a lock for its delay too.
	lease := r.SessionLease
	if r.Crowd != 0 {
		lease = namespace.MaxLease
	}
	return 20*r.MasterLease + 8*(lease+max(workload.MaxLockDelay, r.LockDelayOr(0)))
}

func (r *runner) awaitMaster() {
	r.eventually(10*r.MasterLease+r.fetchTime(), func() string {
		if r.Master() == nil {
			return "there is no master"
		}
		return ""
	})
}

func (r *runner) settle() {
	loads := r.stopRuns((*appRun).isLoad)
	r.awaitMaster()
	bound, before := r.settleTimeout(), r.shared.Rounds
	r.drain(loads, bound)
	r.eventually(bound, func() string {
		if r.working && r.shared.Rounds == before {
			return "the workloads get nothing done"
		}
		return ""
	})
	r.stopApps(bound)
	r.readEverything(bound)
	r.eventually(bound, func() string {
		return r.Check.Leftover(func(path string) bool { return strings.HasPrefix(path, world.Within(workload.Dir)) })
	})
	r.awaitLaggards(bound)
	r.eventually(bound, r.oldVersion)
	if r.readLeasesFit() {
		r.eventually(bound, r.holderWithoutLease)
	}
}

// drain waits for the loads' backlog. An open loop can leave any amount, so the bound is on each call.
func (r *runner) drain(loads []*appRun, bound time.Duration) {
	for _, load := range loads {
		for !load.task.Done && r.Check.Violated() == nil {
			before := r.shared.Loads.Returns
			r.eventually(bound, func() string {
				if load.task.Done || r.shared.Loads.Returns > before {
					return ""
				}
				return "the load on " + load.env.Name() + " gets no answers"
			})
		}
	}
}

func (r *runner) stopApps(bound time.Duration) {
	runs := r.stopRuns(func(*appRun) bool { return true })
	r.eventually(bound, func() string {
		for _, run := range runs {
			if !run.task.Done {
				return fmt.Sprintf("%s on %s has not finished", run.name, run.env.Name())
			}
		}
		return ""
	})
}

// readEverything has a new client write once, and read every file in the history.
// A write that was answered and then lost shows up as a stale read.
func (r *runner) readEverything(bound time.Duration) {
	names := r.Check.Files()
	options := client.SessionOptions{ReadMode: client.QuorumRead, Grace: bound}
	c := r.NewClient(fmt.Sprint("auditor-", len(r.Clients)), "client", namespace.Administrator, options)
	problem := "a new client has not got its calls through"
	c.Spawn(func() {
		ctx := context.Background()
		s, err := c.Connect(ctx)
		if err == nil {
			err = c.Put(ctx, s, "/ls/local/audited", c.Name())
		}
		for _, name := range names {
			if err == nil || world.IsOneOf(err, client.ErrNotFound, client.ErrInvalid, client.ErrLimit) {
				_, err = c.Get(ctx, s, name)
			}
		}
		problem = ""
		if err != nil && !world.IsOneOf(err, client.ErrNotFound, client.ErrInvalid, client.ErrLimit) {
			problem = "a new client's call failed: " + err.Error()
		}
	})
	eachRead := 6*r.LongestLatency() + 100*r.Service
	r.eventually(bound+time.Duration(len(names))*eachRead, func() string { return problem })
}

// readLeasesFit reports whether a read lease outlasts its own journey on the longest link.
// The master's lease is a round trip and a heartbeat old when it grants what is left, and
// both leases are shortened for drift. The holder must still have a heartbeat's worth.
func (r *runner) readLeasesFit() bool {
	drift := paxos.Drift(r.Drift)
	spent := 2*r.LongestLatency() + r.MasterLease/5
	return drift.Shorten(drift.Shorten(r.MasterLease)-spent) >= spent
}

// holderWithoutLease complains of a member that is up, and should have a read lease by now.
func (r *runner) holderWithoutLease() string {
	for _, member := range r.Members() {
		replica := r.Replicas[member.ID-1]
		if r.ReadLeases.Has(member.ID) && replica.Up && replica != r.Master() && !replica.Locate().HoldsReadLease {
			return replica.Name() + " has no read lease"
		}
	}
	return ""
}

// oldVersion complains of a cell whose members are all up, and could all apply a newer version.
func (r *runner) oldVersion() string {
	oldest, applicable := namespace.NewestVersion, namespace.NewestVersion
	for _, member := range r.Members() {
		replica := r.Replicas[member.ID-1]
		if !replica.Up {
			return ""
		}
		oldest, applicable = min(oldest, replica.Core.Stats().Version), min(applicable, replica.Version)
	}
	if oldest < applicable {
		return fmt.Sprint("the cell is still at version ", oldest)
	}
	return ""
}

func (r *runner) awaitLaggards(bound time.Duration) { r.eventually(bound+r.fetchTime(), r.laggard) }

// fetchTime is how long tiny pages must take to travel. Each holds as little as one slot, and
// a laggard asks for the next only when it has the last. So does a candidate that is behind.
func (r *runner) fetchTime() time.Duration {
	if r.PageBytes == 0 {
		return 0
	}
	var missing paxos.Slot
	for _, member := range r.Members() {
		if replica := r.Replicas[member.ID-1]; replica.Up {
			missing = max(missing, r.Check.Applied()-replica.Core.Stats().Applied)
		}
	}
	return time.Duration(missing) * 2 * r.LongestLatency()
}

// laggard complains of a member that is up and behind, or of a change left unfinished.
func (r *runner) laggard() string {
	for _, member := range r.Members() {
		switch replica := r.Replicas[member.ID-1]; {
		case !replica.Up:
		case !r.Votes(member.ID):
			return replica.Name() + " is still joining or leaving"
		case replica.Core.Stats().Applied < r.Check.Applied():
			return replica.Name() + " has not caught up"
		}
	}
	return ""
}

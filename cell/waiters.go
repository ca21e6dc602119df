package cell

import (
	"slices"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// This file makes a busy lock change hands in one round of Paxos.
//
// An Acquire behind other waiters can only join the queue, so nobody gains by its being
// chosen soon. With a batch of its own, it would keep every disk busy just as the holder's
// Release arrives. So just after a Release, when another is likely, such an Acquire is
// deferred. It goes into the batch of the next command.

const (
	maxDeferred = 16
	// deferFor is how long after a Release an Acquire may be deferred, in master leases.
	deferFor = 0.05
)

// deferred holds Acquires that have not yet been proposed, in the order in which they came.
type deferred struct {
	acquires []*proposal
	until    paxos.Time
}

func (d *deferred) deadline() paxos.Time {
	if len(d.acquires) == 0 {
		return paxos.Never
	}
	return d.until
}

// proposeOrDefer keeps the order of commands, since each takes the deferred ones with it.
func (m *master) proposeOrDefer(p *proposal) {
	d := &m.deferred
	if m.now < d.until && len(d.acquires) < maxDeferred && !m.isUrgent(p) {
		m.cfg.Lab.Reach(rule.AcquireDeferred)
		d.acquires = append(d.acquires, p)
		return
	}
	m.proposeDeferred()
	m.proposeWhenRoom(p)
	if _, isRelease := p.command.Op.(*namespace.Release); isRelease {
		d.until = m.now + paxos.Time(deferFor*float64(m.label.Cell.MasterLease))
	}
}

// isUrgent reports whether a command could do more than join the waiters for a lock.
func (m *master) isUrgent(p *proposal) bool {
	acquire, isAcquire := p.command.Op.(*namespace.Acquire)
	if !isAcquire || acquire.Try {
		return true
	}
	var a namespace.Answer
	m.state.Answer(namespace.Administrator, &namespace.Query{Kind: namespace.QueryLock, Path: acquire.Path}, &a)
	return a.Lock == nil || a.Lock.Waiters == 0
}

// reviewDeferred proposes the deferred Acquires once their time is up, or the waiters
// ahead of one have gone.
func (m *master) reviewDeferred() {
	if m.now >= m.deferred.deadline() || slices.ContainsFunc(m.deferred.acquires, m.isUrgent) {
		m.proposeDeferred()
	}
}

func (m *master) proposeDeferred() {
	for _, p := range m.deferred.acquires {
		m.proposeWhenRoom(p)
	}
	m.deferred.acquires = nil
}

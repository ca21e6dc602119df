package cell

import (
	"time"

	"github.com/chubby/chubby/cache"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

const (
	verifyEvery = time.Minute
	maxRemovals = 1024 // orphans being removed at once
)

// master is everything that only the master knows. None of it is replicated, and
// all of it goes when the epoch ends: the next master works it out again from the
// namespace, and from what clients repeat.
type master struct {
	*Replica
	epoch paxos.Epoch
	began paxos.Time

	leases  *session.Table
	watches *session.Watches
	cachers *cache.Directory

	held         []*proposal // waiting for cachers
	proposed     []*proposal // in the order in which they will be applied
	byRequest    map[requestKey]*proposal
	pendingBytes int

	confirming []heldRead
	awaiting   map[claimKey]caller
	evicting   map[namespace.SessionID]caller
	returning  []namespace.SessionID
	removing   map[string]bool

	// changed is set when there may be chores that no timer stands for.
	changed      bool
	servedLogged time.Duration
	floor        leaseFloor
	verifyAt     paxos.Time
	verified     namespace.Revision
}

func newMaster(r *Replica, epoch paxos.Epoch) *master {
	m := &master{
		Replica: r, epoch: epoch, began: r.now, changed: true, verifyAt: r.now.Add(verifyEvery),
		byRequest: map[requestKey]*proposal{}, awaiting: map[claimKey]caller{},
		evicting: map[namespace.SessionID]caller{}, removing: map[string]bool{},
	}
	m.leases = session.NewTable(m, r.cfg.Lab)
	m.watches = session.NewWatches(m.leases)
	m.cachers = cache.NewDirectory(m.leases, r.cfg.CachedKeys, r.cfg.Lab)
	m.floor = leaseFloor{proposed: r.state.LeaseFloor(), grantedUntil: r.now.Add(r.state.LeaseFloor())}
	for id, record := range r.state.Sessions {
		m.leases.Add(id, record, r.now.Add(r.state.LeaseLeft(record)), true)
		if record.Caching {
			m.cachers.Inherit(id)
		}
	}
	return m
}

// doChores does what the master owes without being asked.
func (m *master) doChores() {
	m.adjustLeaseFloor()
	m.leases.Run(m.now)
	if m.changed {
		m.changed = false
		m.logReturns()
		m.removeOrphans()
		m.releaseWrites()
	}
	if m.now >= m.nextTick() {
		m.submit(&proposal{command: namespace.Command{Op: &namespace.Tick{}}})
	}
	if m.now >= m.verifyAt {
		m.verifyAt = m.now.Add(verifyEvery)
		if m.state.Revision() != m.verified {
			m.submit(&proposal{command: namespace.Command{Op: &namespace.Verify{}}, then: func() { m.verified = m.state.Revision() }})
		}
	}
}

func (m *master) nextChore() paxos.Time {
	if m.changed {
		return m.now
	}
	return min(m.leases.Next(), m.nextTick(), m.verifyAt)
}

// served is how long this master has certainly served, even if its clock is fast.
func (m *master) served() time.Duration { return m.label.Cell.Drift.Shorten(m.now.Sub(m.began)) }

// nextTick says when to log the time served, if no other command does. While
// anything is counting it, that is often, so that little is lost with a master.
func (m *master) nextTick() paxos.Time {
	_, silent := m.leases.Len()
	delayEnd, delayed := m.state.NextLockDelay()
	if silent == 0 && !delayed {
		return paxos.Never
	}
	due := m.servedLogged + m.label.Cell.MasterLease/2
	if delayed && delayEnd > m.servedLogged {
		due = min(due, delayEnd)
	}
	if wait := due - m.served(); wait > 0 {
		return m.now.Add(max(wait, time.Millisecond))
	}
	return m.now
}

// removeOrphans deletes ephemeral nodes that nobody keeps, as a client would.
func (m *master) removeOrphans() {
	for path := range m.state.Orphans {
		if len(m.removing) >= maxRemovals {
			return
		}
		if !m.removing[path] {
			m.removing[path] = true
			m.submit(&proposal{command: namespace.Command{Op: &namespace.RemoveOrphan{Path: path}}, then: func() { delete(m.removing, path) }})
		}
	}
}

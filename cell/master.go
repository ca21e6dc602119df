package cell

import (
	"time"

	"github.com/chubby/chubby/cache"
	"github.com/chubby/chubby/internal/frontend"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

const (
	verifyEvery = time.Minute
	maxRemovals = 256 // orphans being removed at once

	stepsPerContinue = 512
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
	deferred     deferred    // waiting to share a batch
	ready        readyQueue  // waiting for room among those in flight
	proposed     []*proposal // in the order in which they will be applied
	costInFlight int
	byRequest    map[requestKey]*proposal
	scratch      []byte

	confirming []heldRead
	confirmed  []heldRead // those that wait only for their turn
	closings   []closing
	backups    map[*frontend.Conn]*backup
	offers     map[paxos.ReplicaID]offer
	awaiting   map[claimKey]caller
	evicting   map[namespace.SessionID]caller
	returning  []namespace.SessionID
	removing   map[string]bool

	// changed is set when there may be chores that no timer stands for.
	changed bool
	// cachersChanged is set when a held write may have become free to go.
	cachersChanged bool
	// Each of these is set while a command of its kind is on its way.
	ticking, continuing, raising bool

	servedLogged time.Duration
	floor        leaseFloor
	verifyAt     paxos.Time
	verified     namespace.Revision
}

func newMaster(r *Replica, epoch paxos.Epoch) *master {
	m := &master{
		Replica: r, epoch: epoch, began: r.now, changed: true, verifyAt: r.now.Add(verifyEvery), deferred: deferred{until: r.now},
		byRequest: map[requestKey]*proposal{}, awaiting: map[claimKey]caller{},
		evicting: map[namespace.SessionID]caller{}, removing: map[string]bool{},
		backups: map[*frontend.Conn]*backup{}, offers: map[paxos.ReplicaID]offer{},
	}
	m.leases = session.NewTable(m, r.cfg.Lab)
	m.leases.Drift = r.label.Cell.Drift
	m.watches = session.NewWatches(m.leases)
	m.cachers = cache.NewDirectory(m.leases, r.cfg.CachedKeys, r.cfg.Lab)
	m.leases.Turn, m.cachers.Turn = &r.front.Turn, &r.front.Turn
	m.floor = leaseFloor{proposed: r.state.LeaseFloor(), grantedUntil: r.now.Add(r.state.LeaseFloor())}
	for id, record := range r.state.Sessions {
		m.leases.Add(id, record, r.now.Add(r.state.LeaseLeft(record)), true)
		if record.Caching {
			m.cachers.Inherit(id)
		}
	}
	return m
}

// doChores does what the master owes without being asked. Each kind of chore that
// can be long has a budget of its own, so that none can keep another from being done.
func (m *master) doChores() {
	turn := &m.front.Turn
	m.adjustLeaseFloor()
	if turn.Behind() {
		turn.Renew()
		turn.Resume()
		m.cachersChanged = true
	}
	turn.Renew()
	m.leases.Run(m.now)
	m.raiseVersion()
	if m.changed {
		m.changed = false
		m.answerClosings()
		m.logReturns()
		m.removeOrphans()
		if m.state.Unfinished() && !m.continuing {
			m.logOnce(&m.continuing, &namespace.Continue{Steps: m.cfg.Lab.Budget(stepsPerContinue)})
		}
	}
	if m.cachersChanged {
		m.cachersChanged = false
		m.releaseWrites()
	}
	if m.now >= m.nextTick() {
		m.logOnce(&m.ticking, &namespace.Tick{})
	}
	if m.now >= m.verifyAt {
		m.verifyAt = m.now.Add(verifyEvery)
		if m.state.Revision() != m.verified {
			m.log(&namespace.Verify{}, func() { m.verified = m.state.Revision() })
		}
	}
	m.reviewDeferred()
	m.proposeReady()
}

// log submits a command of the master's own. If then is set, it runs once that is applied.
func (m *master) log(op namespace.Op, then func()) {
	m.submit(&proposal{command: namespace.Command{Op: op}, footprint: namespace.FootprintOf(op), then: then})
}

// logOnce is log, and keeps a flag set until the command has been applied.
func (m *master) logOnce(pending *bool, op namespace.Op) {
	*pending = true
	m.log(op, func() { *pending = false })
}

func (m *master) nextChore() paxos.Time {
	if m.changed || m.front.Turn.Behind() || m.hasConfirmedRead() {
		return m.now
	}
	return min(m.leases.Next(), m.nextTick(), m.verifyAt, m.deferred.deadline())
}

// served is how long this master has certainly served, even if its clock is fast.
func (m *master) served() time.Duration { return m.label.Cell.Drift.Shorten(m.now.Sub(m.began)) }

// nextTick says when to log the time served, if no other command does. While
// anything is counting it, that is often, so that little is lost with a master.
func (m *master) nextTick() paxos.Time {
	_, silent := m.leases.Len()
	delayEnd, delayed := m.state.NextLockDelay()
	if m.ticking || silent == 0 && !delayed {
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
			m.log(&namespace.RemoveOrphan{Path: path}, func() { delete(m.removing, path) })
		}
	}
}

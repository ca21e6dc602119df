package session

import (
	"time"

	"github.com/chubby/chubby/internal/core/timer"
	"github.com/chubby/chubby/internal/core/turn"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// maxEvents keeps a reply within a frame. Only a proxy can be owed more.
const maxEvents = 1 << 16

// maxQueuedEvents is how many events may be queued or unacknowledged, for all sessions
// together, before changed children go unnamed. Unnamed events are bounded by watches.
const maxQueuedEvents = 1 << 18

// Notices are what a KeepAlive reply carries besides the lease.
type Notices struct {
	Flush      bool     // empty the cache
	Invalidate []string // drop these keys from it
	Events     []Event
	Evict      []namespace.SessionID // for a proxy: stop renewing these
}

// Reply answers a KeepAlive.
type Reply struct {
	// Serial counts the replies of one epoch, from 1.
	Serial uint64
	// Lease is how long the session lasts from when the KeepAlive arrived, which
	// is no earlier than when the client sent it.
	Lease time.Duration
	Notices
}

// Caller is a KeepAlive that awaits its reply.
type Caller interface {
	Answer(Reply)
	// Gone reports that no reply could arrive, so that none need renew the lease.
	Gone() bool
}

// Host is the master, or a proxy, as its [Table] sees it.
type Host interface {
	// Heard reports a silent session's first KeepAlive. The host must log its
	// return, and then call [Table.Returned].
	Heard(namespace.SessionID)
	// Acknowledged reports that a client has acted on some notices.
	Acknowledged(namespace.SessionID, Notices)
	// RanOut reports that a client no longer trusts its session. The host must
	// log the session's end, and then call [Table.Remove].
	RanOut(namespace.SessionID)
}

// Table is the master's end of every session. It lasts for one epoch.
type Table struct {
	// Floor stretches shorter leases. It may not exceed the floor in the log.
	Floor time.Duration
	// Drift is the cell's bound on clocks. A wide one has KeepAlives answered sooner.
	Drift paxos.Drift
	// Turn is for this module's replica and proxy. If it is set, the table and its
	// watches leave work for later turns once it is spent.
	Turn *turn.Budget

	host   Host
	rules  *rule.Lab
	leases map[namespace.SessionID]*Lease
	timers timer.Queue[*Lease]
	silent int
	events int // queued or unacknowledged

	proxied int        // sessions whose leases a proxy keeps
	ceiling paxos.Time // no lease is promised beyond this
	stalled []*Lease   // those promised as much as that
}

// Lease is the master's end of one session.
type Lease struct {
	// Calls is for the host, which may count the session's requests here.
	Calls uint64

	id        namespace.SessionID
	principal string
	caching   bool
	isProxy   bool
	length    time.Duration
	deadline  paxos.Time
	promised  paxos.Time // what its client was last told: the deadline, or the ceiling
	timer     timer.Timer[*Lease]
	via       *Lease // its proxy's; if set, it has no deadline or notices of its own

	silent, heard bool // its return is not yet logged; but it is on its way
	evicted       bool
	ranOut        bool
	removed       bool
	stalled       bool
	postponed     bool // since it was last renewed

	held    Caller
	arrived paxos.Time

	serial  uint64
	unacked Notices // those of reply number serial, kept in case it was lost
	pending Notices // for the next reply; its events are still in the queue
	events  *Queue
}

// NewTable returns an empty table. The rules are for this module's simulator; pass nil.
func NewTable(host Host, rules *rule.Lab) *Table {
	return &Table{host: host, rules: rules, leases: map[namespace.SessionID]*Lease{}, ceiling: paxos.Never}
}

// Add takes on a session: a new one, or a silent one from an earlier epoch.
func (t *Table) Add(id namespace.SessionID, record namespace.Session, deadline paxos.Time, silent bool) {
	// The client has not seen reply 1, so its first KeepAlive is answered at once.
	l := &Lease{id: id, principal: record.Principal, caching: record.Caching, isProxy: record.Proxy, length: record.Lease, deadline: deadline, serial: 1}
	t.leases[id] = l
	if record.Via != 0 {
		l.via = t.leases[record.Via]
		t.proxied++
		return
	}
	l.silent = silent
	if silent {
		t.silent++
	}
	t.promise(l)
	t.schedule(l)
}

// Remove forgets a session that has ended, and returns any KeepAlive it had waiting.
func (t *Table) Remove(id namespace.SessionID) Caller {
	l := t.leases[id]
	if l == nil {
		return nil
	}
	t.Returned(id)
	t.timers.Stop(&l.timer)
	delete(t.leases, id)
	t.dropNotices(l)
	l.stalled, l.ranOut, l.removed = false, true, true
	if l.via != nil {
		t.proxied--
	}
	return l.held
}

func (t *Table) dropNotices(l *Lease) {
	t.events -= len(l.unacked.Events) + l.events.Len()
	rule.Assert(t.events >= 0, "the table counts each event that it holds")
	l.unacked, l.pending, l.events = Notices{}, Notices{}, nil
}

// Returned reports that a silent session's return is logged, so it may be renewed.
func (t *Table) Returned(id namespace.SessionID) {
	if l := t.leases[id]; l != nil && l.silent {
		l.silent = false
		t.silent--
		rule.Assert(t.silent >= 0, "the table counts each silent session")
		t.schedule(l)
	}
}

// Find returns a session's lease, or nil. A session ends when its proxy's does.
func (t *Table) Find(id namespace.SessionID) *Lease {
	if l := t.leases[id]; l != nil && !l.Holder().removed {
		return l
	}
	return nil
}

// Len returns how many sessions have leases here, and how many of them are silent.
func (t *Table) Len() (all, silent int) { return len(t.leases) - t.proxied, t.silent }

// Principal returns whose session it is.
func (l *Lease) Principal() string { return l.principal }

// ID returns the session's id.
func (l *Lease) ID() namespace.SessionID { return l.id }

// Holder returns the lease of whoever speaks for the session: its proxy's, if it
// has one, and otherwise its own.
func (l *Lease) Holder() *Lease {
	if l.via != nil {
		return l.via
	}
	return l
}

// Deadline returns when the lease runs out, at the latest.
func (l *Lease) Deadline() paxos.Time { return l.Holder().deadline }

// MayCache reports whether the session would hear of an invalidation.
func (l *Lease) MayCache() bool { return l.caching && !l.ranOut && !l.evicted }

// Evicted reports whether the session is being left to run out.
func (l *Lease) Evicted() bool { return l.evicted }

// KeepAlive takes a KeepAlive that names the last reply its client saw.
func (t *Table) KeepAlive(now paxos.Time, l *Lease, seen uint64, caller Caller) {
	t.checkDeadline(now, l)
	if l.ranOut {
		l.held = caller // it is answered when the session's end is logged
		return
	}
	if l.silent && !l.heard {
		l.heard = true
		t.host.Heard(l.id)
	}
	if seen != l.serial {
		// Renewing here would let a client that never takes in an invalidation
		// hold up a write for ever.
		if seen != 0 {
			t.rules.Reach(rule.KeepAliveRepeated)
		}
		t.Turn.Spend(len(l.unacked.Events) + len(l.unacked.Invalidate))
		caller.Answer(Reply{l.serial, t.promise(l).Sub(now), l.unacked})
		return
	}
	acknowledged := l.unacked
	t.events -= len(acknowledged.Events)
	l.unacked, l.held, l.arrived = Notices{}, caller, now
	t.schedule(l)
	t.host.Acknowledged(l.id, acknowledged)
}

// Invalidate tells a session to drop a key from its cache.
func (t *Table) Invalidate(id namespace.SessionID, key string) {
	l := t.leases[id]
	l.pending.Invalidate = append(l.pending.Invalidate, key)
	t.schedule(l)
}

// Flush tells a session to empty its cache.
func (t *Table) Flush(id namespace.SessionID) {
	l := t.leases[id]
	l.pending.Flush, l.pending.Invalidate = true, nil
	t.schedule(l)
}

// Notify queues an event for a session.
func (t *Table) Notify(l *Lease, e Event) {
	if l.via != nil {
		l, e.Session = l.via, l.id
	}
	if l.removed {
		return
	}
	if l.events == nil {
		l.events = &Queue{}
	}
	if t.events >= maxQueuedEvents {
		e.Child, e.Change = "", Several
	}
	t.events -= l.events.Len()
	l.events.Push(e, t.rules)
	t.events += l.events.Len()
	t.schedule(l)
}

// Forget drops the queued events of a handle that no longer wants them.
func (l *Lease) Forget(handle namespace.HandleID) {
	if l.events != nil {
		l.events.Forget(handle)
	}
}

// forget is [Lease.Forget], with the table's accounts kept.
func (t *Table) forget(l *Lease, handle namespace.HandleID) {
	queued := l.events.Len()
	t.Turn.Spend(queued / 16)
	l.Forget(handle)
	t.events -= queued - l.events.Len()
}

// Evict stops renewing a session, and returns any KeepAlive it had waiting. It
// cannot be ended sooner: its client may be out of reach, and trusts the lease.
func (t *Table) Evict(l *Lease) Caller {
	if l.via != nil {
		l.via.pending.Evict = append(l.via.pending.Evict, l.id)
		t.schedule(l.via)
		return nil
	}
	held := l.held
	l.evicted, l.held = true, nil
	t.schedule(l)
	return held
}

// Next returns when [Table.Run] next has something to do.
func (t *Table) Next() paxos.Time { return t.timers.Next() }

// Run answers the KeepAlives that are due, and gives up on leases that have run out.
func (t *Table) Run(now paxos.Time) {
	for t.timers.Next() <= now && !t.Turn.Spent() {
		l := t.timers.Pop()
		t.Turn.Spend(2)
		t.checkDeadline(now, l)
		if l.ranOut {
			continue
		}
		if !l.held.Gone() {
			t.renew(now, l)
		}
		l.held = nil
		t.schedule(l)
	}
}

func (t *Table) schedule(l *Lease) {
	at := l.deadline
	switch {
	case l.ranOut:
		return
	case l.held == nil || l.silent || l.evicted:
	case l.pending.Flush || len(l.pending.Invalidate) > 0 || len(l.pending.Evict) > 0 || l.events != nil:
		at = l.arrived
	case l.promised >= t.ceiling:
		t.stall(l)
	default:
		at = l.promised.Add(-t.margin(l))
	}
	t.timers.Set(&l.timer, l, at)
}

// margin returns how much of a lease is left when a held KeepAlive is answered. It is a
// third, unless the client would by then have stopped trusting the lease.
//
// Say that each KeepAlive is held for h leases. The reply covers 1+h leases from when it
// was sent, and the next reply comes at 2h. The client shortens that for drift, and its
// clock may be fast too, so it trusts only a part q. A quarter of q is kept for the
// network: q(1+h) = 2h + q/4, and so h = (3q/4) / (2-q).
//
// A proxy passes on the lease that it has shortened, and its clients shorten that again.
// Their leases are renewed only when the proxy's is, so it is their q that counts.
func (t *Table) margin(l *Lease) time.Duration {
	const whole = 1000
	trusted := t.Drift.Shorten(t.Drift.Shorten(whole * whole))
	if l.isProxy {
		trusted = t.Drift.Shorten(trusted)
	}
	lease, q := max(l.length, t.Floor), trusted/whole
	hold := lease * (3 * q) / (4 * (2*whole - q))
	return max(lease/3, lease-hold)
}

func (t *Table) renew(now paxos.Time, l *Lease) {
	rule.Assert(!l.ranOut, "a lease that has run out is never renewed")
	rule.Assert(!l.silent, "a session's return is logged before it is renewed")
	rule.Assert(!l.evicted, "an evicted session is left to run out")
	rule.Assert(l.via == nil, "only its proxy renews a proxy's client")
	l.deadline = max(l.deadline, now.Add(max(l.length, t.Floor)))
	l.serial++
	l.unacked, l.pending, l.postponed = l.pending, Notices{}, false
	l.unacked.Events = l.takeEvents()
	t.Turn.Spend(len(l.unacked.Events) + len(l.unacked.Invalidate))
	l.held.Answer(Reply{l.serial, t.promise(l).Sub(l.arrived), l.unacked})
}

// promise returns the latest moment until which a client may trust its session.
func (t *Table) promise(l *Lease) paxos.Time {
	l.promised = min(l.deadline, t.ceiling)
	return l.promised
}

func (l *Lease) takeEvents() (events []Event) {
	for l.events != nil && len(events) < maxEvents {
		if e, ok := l.events.Pop(); ok {
			events = append(events, e)
		} else {
			l.events = nil
		}
	}
	if l.events != nil {
		// A client takes a revision to mean that it has heard everything so far.
		for i := range events {
			events[i].Revision = 0
		}
	}
	return events
}

// checkDeadline makes running out final. From that moment writes stop waiting for
// the session, so to renew it would revive a cache that has gone stale.
func (t *Table) checkDeadline(now paxos.Time, l *Lease) {
	if now >= l.deadline && !l.ranOut {
		t.rules.Reach(rule.SessionExpired)
		l.ranOut = true
		t.timers.Stop(&l.timer)
		t.host.RanOut(l.id)
	}
}

package check

import (
	"maps"
	"slices"
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/sim/internal/model"
)

// tenure is the account of one master of Chubby, for one epoch, on its own clock. A nil one checks nothing.
type tenure struct {
	*Conduct
	epoch paxos.Epoch
	began paxos.Time

	floor   time.Duration
	tenants map[namespace.SessionID]*tenant // the sessions that are behind no proxy
	soonest paxos.Time                      // no tenant's latest is before this

	caching cacheAccount
	owed    owedAccount
}

// tenant is a session whose lease the master keeps.
type tenant struct {
	lease            time.Duration
	earliest, latest paxos.Time // when it may run out
	serial           uint64     // of the last reply
	silent, heard    bool       // its return is not logged; but it has sent a KeepAlive
	ranOut           bool
	waitingSince     rest // the first rest at which the master held its KeepAlive
}

// arrival is when a request reached a master.
type arrival struct {
	at      paxos.Time
	applied paxos.Slot
}

// beginTenure needs the model to be where the master is. On bad clocks it may be ahead.
func (k *Conduct) beginTenure(epoch paxos.Epoch) {
	if k.machine != nil || !k.isLevelWithModel() {
		return
	}
	now := k.Clock()
	t := &tenure{
		Conduct: k, epoch: epoch, began: now, floor: k.reference.LeaseFloor(), soonest: now,
		tenants: map[namespace.SessionID]*tenant{}, caching: newCacheAccount(), owed: newOwedAccount(),
	}
	for _, s := range k.reference.Inherited() {
		t.tenants[s.ID] = &tenant{lease: s.Lease, earliest: now.Add(s.Least), latest: now.Add(s.Most), serial: 1, silent: true}
		if s.Caching {
			t.caching.inherited[s.ID] = true
		}
	}
	k.tenure = t
}

func (k *Conduct) isLevelWithModel() bool { return k.applied == k.log.applied && !k.reference.lost }

func (c *Checker) tenureOf(server Machine) *tenure {
	if k := c.conduct.of[server]; k != nil {
		return k.tenure
	}
	return nil
}

func (t *tenure) onCommand(a *cell.Applied) {
	if t == nil {
		return
	}
	now := t.Clock()
	if a.Command.Served > t.surely(now.Sub(t.began)) {
		t.warn("session", "%s logged %s as time served, which is more than it could be sure of", t.Name(), Seconds(a.Command.Served))
	}
	t.owed.served = a.Command.Served
	if op, is := a.Command.Op.(*namespace.SetLeaseFloor); is {
		t.floor = op.Floor
		for _, id := range slices.Sorted(maps.Keys(t.tenants)) {
			t.checkPromise(id, t.tenants[id])
		}
	}
	for _, e := range a.Effects {
		switch create, creates := a.Command.Op.(*namespace.CreateSession); {
		case model.ChangesNode(e):
			t.checkUncached(e)
		case e.Kind == namespace.SessionBegan && creates:
			t.tenants[e.Session] = &tenant{lease: create.Lease, earliest: now.Add(create.Lease), latest: now.Add(create.Lease), serial: 1}
			t.soonest = min(t.soonest, now.Add(create.Lease))
		case e.Kind == namespace.SessionReturned && t.tenants[e.Session] != nil:
			t.onReturn(t.tenants[e.Session])
		case e.Kind == namespace.SessionEnded:
			delete(t.tenants, e.Session)
			t.caching.forget(e.Session)
		}
	}
}

func (t *tenure) onReturn(s *tenant) {
	s.silent = false
	if t.owed.isHolding(s) {
		t.owed.hold(s)
	}
}

// checkPromise requires that a successor would wait out whatever a session has been promised.
func (t *tenure) checkPromise(id namespace.SessionID, s *tenant) {
	if s.earliest.Sub(t.Clock()) > max(s.lease, t.floor) {
		t.warn("session", "%s had promised %s a longer lease than the log allows", t.Name(), t.Owner(id))
	}
}

func (t *tenure) onRanOut(id namespace.SessionID) {
	if t == nil || t.tenants[id] == nil {
		return
	}
	s := t.tenants[id]
	if early := s.earliest.Sub(t.Clock()); early > 0 {
		t.warn("session", "%s ended %s's lease %s early", t.Name(), t.Owner(id), Seconds(early))
	}
	s.ranOut = true
	t.caching.forget(id)
}

// onRequest takes a request as it arrives. The first of its copies stands for all.
func (t *tenure) onRequest(r *Request) {
	if t == nil || r.call.Head().Epoch != t.epoch {
		return
	}
	if r.copies == 1 {
		r.arrival = arrival{t.Clock(), t.applied}
	}
	t.owed.onRequest(r.call)
	request, isKeepAlive := r.call.(*wire.KeepAlive)
	if !isKeepAlive || t.tenants[request.Session] == nil {
		return
	}
	s := t.tenants[request.Session]
	s.heard = true
	t.caching.acknowledge(request.Session, request.Seen)
	if request.Seen == s.serial {
		t.owed.hold(s)
	}
}

func (t *tenure) onReply(r *Request, reply wire.Message) {
	if t == nil || r.call.Head().Epoch != t.epoch {
		return
	}
	t.owed.onReply(r.call)
	id := r.call.Head().Session
	switch reply := reply.(type) {
	case *wire.KeepAliveReply:
		t.onKeepAliveReply(id, r.arrival, reply)
	case *wire.ReadReply:
		read := r.call.(*wire.Read)
		t.checkConfirmed(read.Mode, r.arrival)
		if reply.Cachable {
			t.caching.record(t.reference.Holder(id), &read.Query)
		}
	}
}

func (t *tenure) onKeepAliveReply(id namespace.SessionID, asked arrival, m *wire.KeepAliveReply) {
	s := t.tenants[id]
	if s == nil {
		return
	}
	if m.Reply.Serial > s.serial {
		t.onRenewal(id, s, m)
	}
	// The lease is counted from some moment between the request's arrival and now.
	least, most := asked.at.Add(m.Reply.Lease), t.Clock().Add(m.Reply.Lease)
	if most < s.earliest || least > s.latest {
		t.warn("session", "%s told %s that its lease was %s, which is not what was left of it", t.Name(), t.Owner(id), Seconds(m.Reply.Lease))
	}
	s.earliest = max(s.earliest, least)
	t.checkPromise(id, s)
}

func (t *tenure) onRenewal(id namespace.SessionID, s *tenant, m *wire.KeepAliveReply) {
	if s.silent || s.ranOut {
		t.warn("session", "%s renewed %s's lease, which had run out or whose return was not in the log", t.Name(), t.Owner(id))
	}
	t.checkEventsPrompt(id, s, m.Reply.Events)
	s.serial, s.waitingSince = m.Reply.Serial, 0
	s.earliest, s.latest = max(s.earliest, t.Clock().Add(s.lease)), max(s.latest, t.Clock().Add(max(s.lease, t.floor)))
	t.caching.notices[id] = notices{m.Reply.Serial, m.Reply.Flush, slices.Clone(m.Reply.Invalidate)}
}

// checkConfirmed requires the proof that a read asked for to be newer than the read.
func (t *tenure) checkConfirmed(mode wire.ReadMode, asked arrival) {
	hasConfirmed := func(m paxos.Membership) bool { return t.hasGrantsSince(asked.at, m) }
	if mode == wire.ReadQuorum && !slices.ContainsFunc(t.votes.memberships, hasConfirmed) || mode == wire.ReadLog && t.applied <= asked.applied {
		t.warn("linearizability", "%s answered a read that trusts no clock, with no word from a quorum since it arrived", t.Name())
	}
}

func (t *tenure) onRest(deadline paxos.Time, core Core) {
	if t == nil || deadline <= t.Clock() {
		return
	}
	if deadline > t.soonest {
		t.checkWakesForLeases(deadline)
	}
	t.noteRest()
	t.checkNothingOwed(core)
}

func (t *tenure) checkWakesForLeases(deadline paxos.Time) {
	var first namespace.SessionID
	t.soonest = paxos.Never
	for id, s := range t.tenants {
		if !s.ranOut && (s.latest < t.soonest || s.latest == t.soonest && id < first) {
			t.soonest, first = s.latest, id
		}
	}
	if deadline > t.soonest {
		t.warn("liveness", "%s meant to let %s's session live %s past its lease", t.Name(), t.Owner(first), Seconds(deadline.Sub(t.soonest)))
	}
}

package check

import (
	"slices"
	"time"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

// owedAccount is what a master has yet to do. A client's retry, or the next write, covers up most
// of what a master forgets. So it must owe nothing whenever it has no command under way.
type owedAccount struct {
	writes   map[requestKey]bool
	waits    map[claimKey]bool
	served   time.Duration // as its last command had it
	lookedAt paxos.Time

	held      int                // writes that wait for cachers
	lastRest  rest               // the latest so far
	lostAt    rest               // the first rest after a connection last closed
	published namespace.Revision // Every event through this revision was ready at the last rest.
}

// A rest is a moment at which a master has nothing to do at once. Its rests are numbered from 1, and 0 means none.
type rest int

// looksPerLease bounds how often a master is looked at, since that takes time.
const looksPerLease = 5

func newOwedAccount() owedAccount {
	return owedAccount{writes: map[requestKey]bool{}, waits: map[claimKey]bool{}}
}

func (a *owedAccount) onRequest(request wire.Call) {
	switch request := request.(type) {
	case *wire.Mutate:
		a.writes[requestKey{request.Session, request.Command.Number}] = true
	case *wire.Watch:
		a.published = 0 // It may be owed events of earlier revisions.
	case *wire.AwaitLock:
		a.waits[claimKey{request.Session, request.Handle}] = true
	}
}

func (a *owedAccount) onReply(request wire.Call) {
	switch request := request.(type) {
	case *wire.Mutate:
		delete(a.writes, requestKey{request.Session, request.Command.Number})
	case *wire.AwaitLock:
		delete(a.waits, claimKey{request.Session, request.Handle})
	}
}

// LostClient reports that a connection has closed. Any request so far may have been on it.
func (k *Conduct) LostClient() {
	if k != nil && k.tenure != nil {
		clear(k.tenure.owed.writes)
		clear(k.tenure.owed.waits)
		k.tenure.owed.lostAt = k.tenure.owed.lastRest + 1
	}
}

// hold notes that the master has a session's KeepAlive, and has not answered it.
func (a *owedAccount) hold(s *tenant) { s.waitingSince = a.lastRest + 1 }

// isHolding reports whether the master surely has a KeepAlive with which it can reach a session.
func (a *owedAccount) isHolding(s *tenant) bool { return s.waitingSince > a.lostAt }

func (t *tenure) countHeld(added int) {
	if t != nil {
		t.owed.held += added
	}
}

func (t *tenure) noteRest() {
	t.owed.lastRest++
	if t.isLevelWithModel() {
		t.owed.published = t.reference.Revision()
	}
}

// checkEventsPrompt requires that the master never rested while it had both an event and a way to send it.
func (t *tenure) checkEventsPrompt(id namespace.SessionID, s *tenant, events []session.Event) {
	isOld := func(e session.Event) bool { return e.Revision != 0 && e.Revision <= t.owed.published }
	if t.owed.isHolding(s) && s.waitingSince <= t.owed.lastRest && slices.ContainsFunc(events, isOld) {
		t.warn("liveness", "%s kept an event from %s while it held a KeepAlive", t.Name(), t.Owner(id))
	}
}

// awaitsClient reports whether there is a session that the master cannot reach at once, or is waiting to hear from.
func (t *tenure) awaitsClient() bool {
	for id, s := range t.tenants {
		if !s.ranOut && (s.silent || !t.owed.isHolding(s) || t.session(id).evicted) {
			return true
		}
	}
	return false
}

func (t *tenure) checkNothingOwed(core Core) {
	if t.Clock().Sub(t.owed.lookedAt) < t.Lease/looksPerLease || !t.isLevelWithModel() {
		return
	}
	t.owed.lookedAt = t.Clock()
	s := core.Stats()
	if quota, used := t.reference.Usage(); s.Quota != quota || s.Used != used {
		t.warn("model", "%s had used %+v of the quotas %+v, and the model %+v of %+v", t.Name(), s.Used, s.Quota, used, quota)
	}
	if t.owed.held > 0 && !t.awaitsClient() {
		t.warn("liveness", "%s held a write back, though it was waiting for no client", t.Name())
	}
	if s.Pending > 0 {
		return
	}
	if chore := t.chore(); chore != "" {
		t.warn("liveness", "%s had no command under way, though it had yet to %s", t.Name(), chore)
	}
}

// chore describes something that the master should be doing, or returns "".
func (t *tenure) chore() string {
	var ranOut, returned, silent, unanswered bool
	for id, s := range t.tenants {
		ranOut, silent = ranOut || s.ranOut, silent || s.silent
		returned = returned || s.silent && s.heard && !t.session(id).evicted
	}
	for key := range t.owed.waits {
		unanswered = unanswered || !t.reference.IsWaiting(key.session, key.handle)
	}
	served := t.surely(t.Clock().Sub(t.began)) - 2*rounding // Here it is rounding down that spares the master.
	delayEnd, isDelayed := t.reference.NextLockDelay()
	switch {
	case len(t.owed.writes) > 0:
		return "answer a write"
	case unanswered:
		return "answer a wait for a lock"
	case ranOut:
		return "end a session that had run out"
	case returned:
		return "log a session's return"
	case isDelayed && served >= delayEnd:
		return "end a lock-delay"
	case (silent || isDelayed) && served > t.owed.served+t.Lease/2:
		return "log its time served"
	}
	return t.reference.Chore()
}

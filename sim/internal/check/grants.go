package check

import (
	"slices"
	"time"

	"github.com/chubby/chubby/paxos"
)

// grantAccount is both of a replica's sides of the master lease, on its own clock.
type grantAccount struct {
	heard      paxos.Ballot // of the last heartbeat to arrive
	boundTo    paxos.Ballot // zero after a start, when it may be bound to anyone
	boundUntil paxos.Time

	askedAt        map[paxos.ReplicaID]paxos.Time // when it asked for the newest grant that it has from each
	holdsUntil     paxos.Time                     // zero unless it holds the lease
	membersChanged bool
}

// rounding allows for a replica's arithmetic on times, which the checker does not copy.
const rounding = time.Microsecond

// surely returns how much of a time must have passed on any clock, when it has on one.
// It rounds up, so that a replica whose own arithmetic differs a little is not blamed.
func (k *Conduct) surely(d time.Duration) time.Duration {
	drift := float64(k.Drift) / 1e6
	return time.Duration(float64(d)*(1-drift)/(1+drift)) + rounding
}

// checkFreeToBack binds a grantor for a whole lease, unless the ballot that it backs has resigned.
func (k *Conduct) checkFreeToBack(b paxos.Ballot) {
	g := &k.grants
	hasResigned := g.boundTo.Replica != 0 && !k.conduct.resigned[g.boundTo.Replica].Less(g.boundTo)
	if left := g.boundUntil.Sub(k.Clock()); left > 0 && b.Replica != g.boundTo.Replica && !hasResigned {
		k.warn("one-master", "%s backed ballot %v while an earlier grant could bind it for %s more", k.Name(), b, Seconds(left))
	}
}

func (k *Conduct) onGrantMade(e paxos.LeaseGranted) {
	g, now := &k.grants, k.Clock()
	if e.Until <= now {
		return // It is a release.
	}
	b := g.heard
	if e.To == k.ID {
		b = k.ballot
		g.askedAt[k.ID] = now
	}
	k.checkFreeToBack(b)
	if g.boundTo.Replica != b.Replica || g.boundTo.Less(b) {
		g.boundTo = b
	}
	g.boundUntil = now.Add(k.Lease)
}

func (k *Conduct) checkResigned(b paxos.Ballot) {
	if k.conduct.resigned[k.ID].Less(b) {
		k.warn("one-master", "%s freed the grantors of ballot %v before it had stepped down", k.Name(), b)
	}
}

func (k *Conduct) onGrantReceived(from paxos.ReplicaID, m *paxos.Grant) {
	if m.Ballot == k.ballot {
		k.grants.askedAt[from] = max(k.grants.askedAt[from], m.Sent)
	}
}

// hasGrantsSince reports whether a quorum has made grants that were asked for at some time or later.
func (k *Conduct) hasGrantsSince(since paxos.Time, among paxos.Membership) bool {
	grants, voters := 0, 0
	for _, member := range among.Members {
		if member.Role != paxos.Voter {
			continue
		}
		voters++
		if at, granted := k.grants.askedAt[member.ID]; granted && at >= since {
			grants++
		}
	}
	return k.CanChoose(grants, voters)
}

// checkLeaseIsBacked requires grants from each membership that the replica knows to govern a slot to come.
func (k *Conduct) checkLeaseIsBacked() {
	since := k.grants.holdsUntil.Add(-k.surely(k.Lease))
	for _, m := range slices.Backward(k.votes.memberships) {
		if m.From <= k.applied+k.votes.window && !k.hasGrantsSince(since, m) {
			k.warn("one-master", "%s counted on its lease for longer than a quorum's grants allow", k.Name())
		}
		if m.From <= k.applied+1 {
			return
		}
	}
}

// checkHoldersHave follows a slot taking effect. A replica that may answer reads must know
// of it. A change of members must wait until there is no such replica.
func (k *Conduct) checkHoldersHave(e paxos.Entry) {
	for _, l := range k.readLeases {
		if l.From != k.ID || k.BadClocks || !l.holder.Before(l.Until) {
			continue
		}
		if k.votes.acceptor(l.holder).accepted[e.Slot] == (paxos.Ballot{}) || e.Value.Kind == paxos.NewMembers {
			k.warn("read-lease", "%s applied slot %d without waiting for %s, which believed in its read lease", k.Name(), e.Slot, l.holder.Name())
		}
	}
}

package paxos

import "github.com/chubby/chubby/internal/rule"

// A grantor backs one replica at a time, for one lease from when it is asked.
// The master counts a shorter time from when it asked. So while the master
// believes in its lease, a majority is bound to it; any other majority includes
// one of them; and nobody else can be elected, or serve.

// grant is the grantor's side of the lease. It is never written to disk.
type grant struct {
	ballot Ballot // the highest granted to the replica now backed; zero after a restart
	until  Time

	heard      ReplicaID // who last asked, whether or not it was granted
	heardUntil Time
}

// waitOutForgottenGrant covers whatever the node granted before it restarted.
func (n *Node) waitOutForgottenGrant() {
	n.grant = grant{until: n.now, heardUntil: n.now}
	if n.lab.Keeps(rule.RestartWait) {
		n.grant.until = n.now.Add(n.cfg.Lease)
	}
	n.cfg.Observe(LeaseGranted{Until: n.grant.until})
	n.probeAfter(n.grant.until)
}

// mayBack reports whether the node is free to promise or grant to a replica.
func (n *Node) mayBack(id ReplicaID) bool {
	return n.now >= n.grant.until || n.grant.ballot.Replica == id
}

// onHeartbeat grants a lease if the node is free to, and refuses a ballot below its
// promise. Any other ballot, granted or not, brings news of what is chosen.
func (n *Node) onHeartbeat(from ReplicaID, m *Heartbeat) {
	if m.Ballot.Less(n.promise) {
		n.refuse(from, m.Ballot)
		return
	}
	g, until := &n.grant, n.now.Add(n.cfg.Lease)
	g.heard, g.heardUntil = from, until
	if n.mayBack(from) {
		// A late heartbeat must not lower the ballot, or a late Release of that
		// old ballot would end a grant that a newer one is counting on.
		if g.ballot.Replica != from || g.ballot.Less(m.Ballot) {
			g.ballot = m.Ballot
		}
		g.until = until
		if from != n.cfg.Self {
			n.deferTo(m.Ballot, until)
		}
		n.cfg.Observe(LeaseGranted{To: from, Until: until})
		n.send(from, &Grant{Ballot: m.Ballot, Round: m.Round, Sent: m.Sent, Stored: n.disk.stored})
	}
	n.learnChosen(m.Ballot, m.Chosen)
}

// release ends the grant to a ballot whose owner has stopped serving. It never
// ends the restart wait, which stands for a grant to nobody knows whom.
func (n *Node) release(b Ballot) bool {
	g := &n.grant
	if b.Replica == 0 || b.Replica != g.ballot.Replica || b.Less(g.ballot) || n.now >= g.until {
		return false
	}
	g.until, g.heardUntil = n.now, n.now
	n.election.released = b
	n.cfg.Observe(LeaseGranted{To: b.Replica, Until: n.now})
	return true
}

// mayAskForLease holds a candidate back until it has won phase 1, so that
// rivals do not split the grants between them. Its own promise shows that the
// ballot is on disk, so no grant can be mistaken for one to a later life.
func (n *Node) mayAskForLease() bool {
	l := n.leader
	return l.hasPromised(n.cfg.Self) && (l.leased || n.prepared())
}

func (n *Node) sendHeartbeat() {
	if l := n.leader; n.mayAskForLease() {
		l.round++
		n.broadcast(&Heartbeat{Ballot: l.ballot, Round: l.round, Sent: n.now, Chosen: n.applied})
	}
}

// onGrant counts a grant to the present ballot towards the lease. Grants can
// arrive in any order, so none may take back what a later one gave.
func (n *Node) onGrant(from ReplicaID, m *Grant) {
	l := n.leader
	if l == nil || m.Ballot != l.ballot {
		return
	}
	// The lease runs from when the round was sent. A grant can sit in a queue for
	// any length of time, and its grantor's clock has been running all the while.
	start := m.Sent
	if !n.lab.Keeps(rule.LeaseFromSend) {
		start = n.now
	}
	p := l.peer(from)
	p.grantFrom, p.round = max(p.grantFrom, start), max(p.round, m.Round)
	p.stored = max(p.stored, m.Stored)
	p.caughtUp = p.stored > 0 && p.stored+Slot(4*n.cfg.Window) >= n.applied
	n.countGrants()
	n.beginServing()
}

// countGrants works out the lease from the grants in hand. A new membership can
// shorten it, as each one in the window must be bound.
func (n *Node) countGrants() {
	l := n.leader
	length := n.cfg.Lease
	if n.lab.Keeps(rule.DriftMargin) {
		length = n.cfg.Drift.Shorten(length)
	}
	start := reachedByMajorities(n.memberships, func(id ReplicaID) Time { return l.peer(id).grantFrom })
	if end := start.Add(length); end != l.leaseEnd {
		l.leaseEnd = end
		if n.now < end {
			l.leased = true
			n.cfg.Observe(LeaseExtended{end})
		}
	}
	l.confirmed = reachedByMajorities(n.memberships, func(id ReplicaID) Round { return l.peer(id).round })
	n.checkLease()
}

// checkLease ends a mastership whose lease has lapsed, however briefly: in the
// gap another master may have come and gone, and nothing here would show it.
func (n *Node) checkLease() {
	if l := n.leader; l != nil && n.now >= l.expiry() {
		n.lab.Reach(rule.LeaseLapsed)
		n.stepDown("its lease ran out")
	}
}

func (l *leader) expiry() Time {
	if !l.leased {
		return Never
	}
	return l.leaseEnd
}

// Epoch returns the node's epoch if it is master at this moment, and otherwise
// zero. If it is, its state machine is up to date, and may be read without a
// word to any other replica. Read the clock after the request has arrived.
func (n *Node) Epoch(now Time) Epoch {
	if n.lab.Keeps(rule.CheckLeaseAtRead) {
		n.advanceClock(now)
	}
	if n.leader == nil {
		return 0
	}
	return n.leader.epoch
}

// Confirm serves reads that must be right whatever the clocks do. It returns a
// round that has not begun yet. Once [Node.Confirmed] reaches that round, in the
// same epoch, the state machine is at least as new as it was anywhere when
// Confirm was called. Only the master may call it.
func (n *Node) Confirm() Round {
	l := n.leader
	l.wanted = l.round + 1
	return l.wanted
}

// Confirmed returns the last round in which a majority had promised no higher.
func (n *Node) Confirmed() Round {
	// With bad clocks another master may have come and gone before a boost. Its
	// epoch entry is then among the recovered slots, and applying it ends this one.
	l := n.leader
	if l == nil || !n.prepared() || n.applied < l.recoveredThrough {
		return 0
	}
	return l.confirmed
}

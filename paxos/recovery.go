package paxos

import "github.com/chubby/chubby/internal/rule"

// campaign begins phase 1 at a ballot above any that the node has seen. A
// master does so too, to get past a higher promise; it keeps its lease and epoch.
func (n *Node) campaign(seen Ballot) {
	b := Ballot{Round: max(n.promise.Round, seen.Round) + 1, Replica: n.cfg.Self}
	if !n.lab.Keeps(rule.FreshBallot) && n.promise.Replica == n.cfg.Self && !n.promise.Less(seen) {
		b = n.promise
	}
	n.cfg.Observe(Campaigned{Ballot: b, Boost: n.leader != nil})
	if n.leader == nil {
		n.leader = &leader{peers: map[ReplicaID]*peer{}, known: map[Slot]Entry{}, progressAt: n.now}
	}
	l := n.leader
	l.ballot = b
	l.next, l.proposals = n.applied+1, map[Slot]*proposal{}
	l.tickAt = n.now.Add(n.leases(tickEvery))
	for _, p := range l.peers {
		p.promised, p.pageFrom, p.round = false, 0, 0
	}
	// The node's own promise is its record of the ballot. No Prepare leaves until
	// that is on disk, so after a crash the node starts from a higher one.
	n.raisePromise(b)
	n.sendPrepares()
}

// sendPrepares asks each member that has yet to promise. It goes on after a
// majority has, because a later membership may need the others.
func (n *Node) sendPrepares() {
	l := n.leader
	for id := range n.memberships.everyone() {
		if p := l.peer(id); !p.promised {
			n.sendAfterSync(id, &Prepare{Ballot: l.ballot, From: n.nextPage(p)})
		}
	}
}

func (n *Node) nextPage(p *peer) Slot { return max(p.pageFrom, n.applied+1) }

// onPromise takes one page of a promise to the present ballot, and asks for the
// next. A promise counts only once its last page has been read.
func (n *Node) onPromise(from ReplicaID, m *Promise) {
	l := n.leader
	if l == nil || m.Ballot != l.ballot {
		return
	}
	p := l.peer(from)
	if p.promised || m.From > n.nextPage(p) || m.Next != 0 && m.Next <= p.pageFrom {
		return // a repeat, or a page out of turn
	}
	for _, e := range m.Entries {
		if n.recover(e); n.leader == nil {
			return
		}
	}
	if m.Next != 0 {
		n.lab.Reach(rule.PromisePaged)
		p.pageFrom, l.progressAt = m.Next, n.now
		n.send(from, &Prepare{Ballot: l.ballot, From: n.nextPage(p)})
		return
	}
	couldAsk := n.mayAskForLease()
	p.promised = true
	if !couldAsk {
		n.sendHeartbeat()
	}
}

// recover is the rule at the heart of Paxos: of the values that a majority
// reports for a slot, only the one with the highest ballot can have been chosen,
// so that is the one to propose.
func (n *Node) recover(e Entry) {
	l := n.leader
	best, seen := l.known[e.Slot]
	outranks := best.Ballot.Less(e.Ballot) && n.lab.Keeps(rule.HighestAccepted)
	if e.Slot <= n.applied || seen && !outranks {
		return
	}
	if e.Slot <= l.proposedThrough {
		// Another replica has proposed here since this leader did. Carrying on
		// would drop a command from the middle of an epoch.
		n.lab.Reach(rule.ProposalDisplaced)
		n.stepDown("another replica has proposed in its slots")
		return
	}
	l.known[e.Slot] = e
	l.recoveredThrough = max(l.recoveredThrough, e.Slot)
}

// prepared reports whether phase 1 is done for every slot in the window.
func (n *Node) prepared() bool {
	return n.memberships.majorities(n.leader.hasPromised)
}

func (l *leader) hasPromised(id ReplicaID) bool { return l.peer(id).promised }

func (n *Node) onRefusal(from ReplicaID, m *Refusal) {
	l := n.leader
	switch {
	case l == nil || m.Ballot != l.ballot:
	case m.Trimmed > n.applied:
		n.lab.Reach(rule.CandidateBehind)
		n.stepDown("it is too far behind")
		n.fetch(from)
	case !l.ballot.Less(m.Promise):
	case l.leased:
		// Some candidate got a promise and then failed, as it must have while the
		// lease held. That is no reason for a fail-over.
		n.lab.Reach(rule.BallotBoosted)
		n.campaign(m.Promise)
	default:
		n.stepDown("it met a higher ballot")
	}
}

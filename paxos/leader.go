package paxos

import "github.com/chubby/chubby/internal/rule"

// Timeouts of a leader, in leases.
const (
	tickEvery  = 0.2 // heartbeats, and repeats of whatever went unanswered
	stallLimit = 3   // how long work may wait with nothing applied
)

// leader is the state of a node with a ballot in play. It is the master once it
// holds the lease and has applied its own epoch entry. Stepping down drops it all.
type leader struct {
	ballot     Ballot
	peers      map[ReplicaID]*peer
	tickAt     Time
	progressAt Time

	// Phase 1.
	known            map[Slot]Entry // the highest-ballot proposal seen for each unapplied slot
	recoveredThrough Slot           // the last slot that a promise told of

	// Phase 2.
	next            Slot // the slot to fill next at this ballot
	proposedThrough Slot // the last slot filled, at this ballot or before a boost
	proposals       map[Slot]*proposal
	queue           [][]byte // commands waiting for a batch
	change          []Member // a membership waiting for a slot
	changing        []Member // the same, until it has been applied

	epochSlot Slot  // where the epoch entry was proposed
	epoch     Epoch // set once serving

	leased    bool // a majority has granted, and there has been no lapse since
	leaseEnd  Time
	round     Round // the last round sent
	confirmed Round // the last round that a majority granted
	wanted    Round // the last round that a read waits for
}

// peer is what a leader knows of one replica.
type peer struct {
	promised bool // every page of its promise to the present ballot has arrived
	pageFrom Slot

	grantFrom Time  // when the newest round that it granted was sent
	round     Round // the newest round that it granted at the present ballot
	stored    Slot
	caughtUp  bool
}

func (l *leader) peer(id ReplicaID) *peer {
	p := l.peers[id]
	if p == nil {
		p = &peer{grantFrom: longAgo}
		l.peers[id] = p
	}
	return p
}

// lead does whatever the leader can do now.
func (n *Node) lead() {
	l := n.leader
	if n.now >= l.tickAt {
		if n.tick(); n.leader == nil {
			return
		}
	}
	// Reads share rounds: those that arrive while one is out wait for the next.
	if l.wanted > l.round && l.confirmed == l.round {
		n.sendHeartbeat()
	}
	n.fillSlots()
}

func (n *Node) tick() {
	l := n.leader
	l.tickAt = n.now.Add(n.leases(tickEvery))
	if l.epoch != 0 && len(l.proposals) == 0 && len(l.queue) == 0 && n.prepared() {
		l.progressAt = n.now
	}
	// Heartbeats touch no disk, so a master that can get nothing chosen could keep
	// its lease for ever, and keep out a replica that would do better.
	switch {
	case n.diskStuck():
		n.lab.Reach(rule.MasterStalled)
		n.stepDown("its disk is stuck")
	case n.now.Sub(l.progressAt) > n.leases(stallLimit):
		n.lab.Reach(rule.MasterStalled)
		n.stepDown("it could get nothing chosen")
	default:
		n.sendPrepares()
		n.sendHeartbeat()
		n.repeatAccepts()
		n.reconfigure()
	}
}

// beginServing makes the leader master, if it has become entitled to.
func (n *Node) beginServing() {
	l := n.leader
	if l == nil || l.epoch != 0 || !l.leased || l.epochSlot == 0 {
		return
	}
	// Whatever an earlier master answered is in a slot before the epoch entry.
	if n.applied < l.epochSlot && n.lab.Keeps(rule.RecoverBeforeServing) {
		return
	}
	l.epoch = Epoch(l.epochSlot)
	n.cfg.Observe(Elected{l.epoch})
}

package check

import (
	"slices"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
)

// voteAccount holds each replica to the invariants from which Paxos is proved safe.
// One broken invariant seldom does harm by itself, as that takes a second stroke of
// bad luck. So these checks find in one run what agreement would in thousands.
type voteAccount struct {
	variants    wire.Variants
	window      paxos.Slot
	memberships []paxos.Membership

	acceptors map[Machine]*acceptor
	ballots   map[paxos.Ballot]*ballot
}

// acceptor is what a replica has told others, over restarts too.
type acceptor struct {
	promised paxos.Ballot
	accepted map[paxos.Slot]paxos.Ballot
	last     paxos.Slot
}

type ballot struct {
	promisedBy []string
	proposals  map[paxos.Slot]*proposal
	vouched    paxos.Slot // its leader has called every slot through this one chosen
}

type proposal struct {
	value      paxos.Value
	acceptedBy []string
}

func (v *voteAccount) acceptor(replica Machine) *acceptor {
	if v.acceptors[replica] == nil {
		v.acceptors[replica] = &acceptor{accepted: map[paxos.Slot]paxos.Ballot{}}
	}
	return v.acceptors[replica]
}

func (v *voteAccount) ballot(b paxos.Ballot) *ballot {
	if v.ballots[b] == nil {
		v.ballots[b] = &ballot{proposals: map[paxos.Slot]*proposal{}}
	}
	return v.ballots[b]
}

// CanChoose reports whether so many of the voters are enough to choose a value.
func (c *Checker) CanChoose(votes, voters int) bool {
	if q := c.votes.variants.WriteQuorum; q > 0 {
		return votes >= q || votes == voters
	}
	return 2*votes > voters
}

// CanElect reports whether so many of the voters are enough for phase 1. With a write
// quorum, the others must be too few to choose a value.
func (c *Checker) CanElect(votes, voters int) bool {
	if c.votes.variants.WriteQuorum > 0 {
		return !c.CanChoose(voters-votes, voters)
	}
	return 2*votes > voters
}

// count returns how many of a slot's voters are among some replicas, and how many it has. A
// leader's own vote never crosses the network, and is taken as given.
func (v *voteAccount) count(at paxos.Slot, leader paxos.ReplicaID, others []string) (votes, voters int) {
	governing := v.memberships[0]
	for _, m := range v.memberships {
		if m.From <= at {
			governing = m
		}
	}
	for _, member := range governing.Members {
		if member.Role != paxos.Voter {
			continue
		}
		voters++
		if member.ID == leader || slices.Contains(others, member.Addr) {
			votes++
		}
	}
	return votes, voters
}

// Members returns the newest membership in the log.
func (c *Checker) Members() []paxos.Member {
	return c.votes.memberships[len(c.votes.memberships)-1].Members
}

// Membership takes a replica's view of the members, which must follow from the slots that it has applied.
func (c *Checker) Membership(replica Machine, s paxos.Status) {
	var due []paxos.Member
	var highest paxos.ReplicaID
	for _, m := range c.votes.memberships {
		if m.From > s.Applied+c.votes.window {
			break
		}
		due = m.Members
		for _, member := range due {
			highest = max(highest, member.ID)
		}
	}
	if s.Applied > 0 && (!slices.Equal(s.Members, due) || s.NextID != highest+1) {
		c.warn("state-hash", "%s's members after slot %d are not those that the log names", replica.Name(), s.Applied)
	}
}

// checkWord holds an acceptor to the highest ballot that it has backed.
func (c *Checker) checkWord(replica Machine, did string, b paxos.Ballot) {
	if highest := c.votes.acceptor(replica).promised; b.Less(highest) {
		c.warn("promise", "%s %s ballot %v, though it had already backed the higher %v", replica.Name(), did, b, highest)
	}
}

func (c *Checker) onPromise(replica Machine, m *paxos.Promise) {
	c.checkWord(replica, "promised", m.Ballot)
	a := c.votes.acceptor(replica)
	if a.promised.Less(m.Ballot) {
		a.promised = m.Ballot
	}
	for at := m.From; at <= a.last && at != m.Next; at++ {
		b, accepted := a.accepted[at]
		if accepted && !slices.ContainsFunc(m.Entries, func(e paxos.Entry) bool { return e.Slot == at && (!e.Ballot.Less(b) || c.isChosen(e)) }) {
			c.warn("promise", "%s promised ballot %v without telling of the value that it had accepted for slot %d at ballot %v", replica.Name(), m.Ballot, at, b)
		}
	}
	if b := c.votes.ballot(m.Ballot); m.Next == 0 && !slices.Contains(b.promisedBy, replica.Name()) {
		b.promisedBy = append(b.promisedBy, replica.Name())
	}
}

func (c *Checker) isChosen(e paxos.Entry) bool {
	value, chosen := c.Chosen(e.Slot)
	return chosen && SameValue(value, e.Value)
}

func (c *Checker) onAccept(replica Machine, m *paxos.Accept) {
	e, b := m.Entry, c.votes.ballot(m.Entry.Ballot)
	c.checkVouching(replica, e.Ballot, m.Chosen)
	if first := b.proposals[e.Slot]; first != nil {
		if !SameValue(first.value, e.Value) {
			c.warn("ballot", "%s proposed a second value for slot %d at ballot %v", replica.Name(), e.Slot, e.Ballot)
		}
		return
	}
	b.proposals[e.Slot] = &proposal{value: e.Value}
	if e.Slot > max(c.log.applied, 1)+c.votes.window {
		c.warn("quorum", "%s proposed a value for slot %d before anyone could know who votes there", replica.Name(), e.Slot)
	} else if !c.CanElect(c.votes.count(e.Slot, e.Ballot.Replica, b.promisedBy)) {
		c.warn("quorum", "%s proposed a value for slot %d before a quorum of its voters had promised ballot %v", replica.Name(), e.Slot, e.Ballot)
	}
}

func (c *Checker) onAccepted(replica Machine, m *paxos.Accepted) {
	c.checkWord(replica, "accepted", m.Ballot)
	if a := c.votes.acceptor(replica); !m.Ballot.Less(a.promised) {
		a.promised, a.accepted[m.Slot], a.last = m.Ballot, m.Ballot, max(a.last, m.Slot)
	}
	if p := c.votes.ballot(m.Ballot).proposals[m.Slot]; p != nil && !slices.Contains(p.acceptedBy, replica.Name()) {
		p.acceptedBy = append(p.acceptedBy, replica.Name())
	}
}

func (c *Checker) checkChosenByQuorum(replica Machine, e paxos.Entry) {
	var acceptedBy []string
	if p := c.votes.ballot(e.Ballot).proposals[e.Slot]; p != nil {
		acceptedBy = p.acceptedBy
	}
	if !c.CanChoose(c.votes.count(e.Slot, e.Ballot.Replica, acceptedBy)) {
		c.warn("quorum", "%s took slot %d to be chosen before a quorum of its voters had accepted it at ballot %v", replica.Name(), e.Slot, e.Ballot)
	}
}

// checkAskingForGrants holds a variant's master to winning phase 1 first, among any of the memberships.
func (c *Checker) checkAskingForGrants(replica Machine, at paxos.Ballot) {
	v := &c.votes
	hasWon := func(m paxos.Membership) bool { return c.CanElect(v.count(m.From, at.Replica, v.ballot(at).promisedBy)) }
	if v.variants != (wire.Variants{}) && !slices.ContainsFunc(v.memberships, hasWon) {
		c.warn("quorum", "%s asked for grants at ballot %v before a quorum had promised it", replica.Name(), at)
	}
}

// checkVouching tests a leader's word that slots are chosen. Whoever hears it will
// apply what that ballot proposed there.
func (c *Checker) checkVouching(replica Machine, at paxos.Ballot, through paxos.Slot) {
	b := c.votes.ballot(at)
	if len(b.proposals) == 0 {
		b.vouched = through
	}
	for ; b.vouched < through; b.vouched++ {
		if p := b.proposals[b.vouched+1]; p != nil && !c.isChosen(paxos.Entry{Slot: b.vouched + 1, Value: p.value}) {
			c.warn("ballot", "%s called slot %d chosen at ballot %v, though what it proposed there had lost", replica.Name(), b.vouched+1, at)
		}
	}
}

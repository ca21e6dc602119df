package paxos

import (
	"slices"

	"github.com/chubby/chubby/internal/rule"
)

// maxBytesInFlight stops new batches before the window does, if they are large. A
// heartbeat queues behind the Accepts on its link, and a window of full batches can
// take longer to send than the lease lasts.
const maxBytesInFlight = 1 << 20

// proposal is a slot in flight. Its value is in leader.known.
type proposal struct {
	acceptedBy []ReplicaID
	chosen     bool
	sentAt     Time
	size       int
}

// Propose queues a command, which the caller must not change afterwards. Either
// the epoch ends, or its commands are applied in the order they were proposed.
// None is ever applied in a later epoch. The caller bounds how many are pending.
//
// Propose may be called from [StateMachine.Apply].
func (n *Node) Propose(command []byte) error {
	switch {
	case len(command) > MaxCommand:
		return ErrTooLarge
	case n.leader == nil || n.leader.epoch == 0:
		return ErrNotMaster
	}
	n.leader.queue = append(n.leader.queue, command)
	return nil
}

// fillSlots proposes as far as the window allows. The window is what makes the
// voters of each slot known: they were settled at least α slots before it.
func (n *Node) fillSlots() {
	l := n.leader
	for l.next <= n.applied+Slot(n.cfg.Window) && n.prepared() {
		value, ok := n.nextValue()
		if !ok {
			return
		}
		e := Entry{Slot: l.next, Ballot: l.ballot, Value: value}
		l.known[e.Slot] = e
		l.proposals[e.Slot] = &proposal{sentAt: n.now, size: e.size()}
		l.proposedThrough = max(l.proposedThrough, e.Slot)
		l.next++
		n.broadcast(&Accept{Entry: e, Chosen: n.applied})
	}
}

// nextValue decides what goes in the next slot, if anything should yet.
func (n *Node) nextValue() (Value, bool) {
	l := n.leader
	if e, ok := l.known[l.next]; ok {
		n.lab.Reach(rule.ValueRecovered)
		return e.Value, true
	}
	switch {
	case l.next < l.recoveredThrough:
		n.lab.Reach(rule.HoleFilled)
		return Value{Kind: NoOp}, true
	case l.epochSlot == 0:
		l.epochSlot, l.progressAt = l.next, n.now // phase 1 was progress too
		return Value{Kind: NewEpoch}, true
	case l.change != nil:
		members := l.change
		l.change = nil
		return Value{Kind: NewMembers, Epoch: l.epoch, Members: members}, true
	case len(l.queue) > 0 && !n.disk.busy && n.bytesInFlight() < maxBytesInFlight:
		// Waiting for the disk is all the batching there is. A lone command goes
		// at once, and under load a batch is what arrived during one sync.
		return Value{Kind: Batch, Epoch: l.epoch, Commands: n.takeBatch()}, true
	case l.next < n.memberships.newest().From:
		return Value{Kind: NoOp}, true // hurry the new membership in
	}
	return Value{}, false
}

func (n *Node) bytesInFlight() (size int) {
	for slot := n.applied + 1; slot < n.leader.next; slot++ {
		size += n.leader.proposals[slot].size
	}
	return size
}

func (n *Node) takeBatch() [][]byte {
	l := n.leader
	count, size := 1, commandSize(l.queue[0])
	for ; count < len(l.queue); count++ {
		if size += commandSize(l.queue[count]); size > n.cfg.PageBytes {
			break
		}
	}
	batch := l.queue[:count:count]
	l.queue = l.queue[count:]
	return batch
}

// onAccepted counts a vote. A value is chosen once a majority of its slot's
// voters has accepted it at one ballot.
func (n *Node) onAccepted(from ReplicaID, m *Accepted) {
	l := n.leader
	if l == nil || m.Ballot != l.ballot {
		return
	}
	p := l.proposals[m.Slot]
	if p == nil || p.chosen || p.hasAccepted(from) {
		return
	}
	p.acceptedBy = append(p.acceptedBy, from)
	if p.chosen = n.memberships.at(m.Slot).majority(p.hasAccepted); p.chosen {
		n.cfg.Observe(ValueChosen{l.known[m.Slot]})
		n.applyChosenProposals()
	}
}

func (p *proposal) hasAccepted(id ReplicaID) bool { return slices.Contains(p.acceptedBy, id) }

// applyChosenProposals applies slots in order, whatever order they were chosen in.
func (n *Node) applyChosenProposals() {
	for l := n.leader; n.leader == l; {
		slot := n.applied + 1
		if p := l.proposals[slot]; p == nil || !p.chosen {
			return
		}
		e := l.known[slot]
		delete(l.proposals, slot)
		delete(l.known, slot)
		l.progressAt = n.now
		n.apply(e)
	}
}

// repeatAccepts asks again wherever a vote is a whole tick overdue.
func (n *Node) repeatAccepts() {
	l := n.leader
	for slot := n.applied + 1; slot < l.next; slot++ {
		p := l.proposals[slot]
		if p.chosen || n.now.Sub(p.sentAt) < n.leases(tickEvery) {
			continue
		}
		p.sentAt = n.now
		for id := range n.memberships.everyone() {
			if !p.hasAccepted(id) {
				n.send(id, &Accept{Entry: l.known[slot], Chosen: n.applied})
			}
		}
	}
}

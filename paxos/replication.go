package paxos

import (
	"slices"
	"time"

	"github.com/chubby/chubby/internal/rule"
)

// This file drives the proposer through phase 2: what to propose, and when.

// maxBytesInFlight stops new batches before the window does, if they are large. A
// heartbeat queues behind the Accepts on its link, and a window of full batches can
// take longer to send than the lease lasts.
const maxBytesInFlight = 1 << 20

// gatherFor is the longest that a batch waits for the one before it to be chosen, in leases.
const gatherFor = 0.002

// confirmEvery is the least time between heartbeats for reads, while any is unanswered.
const confirmEvery = 500 * time.Microsecond

// flight is a proposal that is not yet applied.
type flight struct {
	sentAt Time
	size   int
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
	for l.next <= n.applied+Slot(n.cfg.Window) && l.prepared(n.quorums()) && !n.nextWriteIsFull() {
		wish, ok := n.nextWish()
		if !ok {
			return
		}
		e := l.propose(n.quorums(), wish)
		l.flights[e.Slot] = flight{n.now, e.size()}
		n.broadcast(&Accept{Entry: e, Chosen: n.applied})
	}
}

// nextWish decides whether to fill the next slot yet, and with what if it is free.
func (n *Node) nextWish() (Value, bool) {
	l := n.leader
	switch {
	case !l.isFree():
		n.rules.Reach(rule.ValueRecovered)
		return Value{}, true
	case l.next < l.recoveredThrough:
		n.rules.Reach(rule.HoleFilled)
		return Value{Kind: NoOp}, true
	case l.epochSlot == 0:
		l.epochSlot, l.progressAt = l.next, n.now // Phase 1 was progress too.
		return Value{Kind: NewEpoch}, true
	case l.change != nil:
		members := l.change
		l.change = nil
		return Value{Kind: NewMembers, Epoch: l.epoch, Members: members}, true
	case len(l.queue) > 0 && !n.disk.busy && l.bytesInFlight() < maxBytesInFlight && n.now >= n.nextBatchAt():
		return Value{Kind: Batch, Epoch: l.epoch, Commands: l.takeBatch(n.cfg.PageBytes)}, true
	}
	return Value{Kind: NoOp}, l.next < n.memberships.newest().From // This hurries a new membership in.
}

// nextBatchAt says when the commands that have gathered may leave. Under a light load they go
// at once. Under a heavy one they wait for the batch in flight, since every batch costs each
// replica a sync. They do not wait long, so on a long link many batches are in flight.
func (n *Node) nextBatchAt() Time {
	l := n.leader
	if len(l.flights) == 0 {
		return n.now
	}
	oldest, newest := l.flights[n.applied+1].sentAt, l.flights[l.next-1].sentAt
	var gap time.Duration
	if len(l.highest[l.next-1].Value.Commands) > 1 {
		gap = n.leases(gatherFor)
	}
	if len(l.flights) > n.cfg.Window/2 {
		// The rest of the window is spread over the round trip. Otherwise its slots would
		// leave together, and later commands would wait for them to return.
		gap = max(gap, newest.Sub(oldest)/time.Duration(max(n.cfg.Window-1, 1)))
	}
	return newest.Add(gap)
}

// leaderDeadline says when the leader next has something to do, if no input comes.
func (n *Node) leaderDeadline() Time {
	l := n.leader
	deadline := min(l.tickAt, l.lease.lapsesAt())
	if at := n.nextBatchAt(); len(l.queue) > 0 && at > n.now {
		deadline = min(deadline, at)
	}
	return deadline
}

func (l *leader) bytesInFlight() (size int) {
	for _, f := range l.flights {
		size += f.size
	}
	return size
}

func (l *leader) takeBatch(pageBytes int) [][]byte {
	count, size := 1, commandSize(l.queue[0])
	for count < len(l.queue) && size+commandSize(l.queue[count]) <= pageBytes {
		size += commandSize(l.queue[count])
		count++
	}
	batch := l.queue[:count:count]
	l.queue = l.queue[count:]
	return batch
}

func (n *Node) onAccepted(from ReplicaID, m *Accepted) {
	l := n.leader
	if l == nil || !l.onAccepted(from, m, n.quorums()) {
		return
	}
	n.cfg.Observe(ValueChosen{l.highest[m.Slot]})
	n.applyChosen()
}

// applyChosen applies slots in order, whatever order they were chosen in.
func (n *Node) applyChosen() {
	for l := n.leader; n.leader == l && len(l.flights) > 0 && n.mayApply(n.applied+1); {
		delete(l.flights, n.applied+1)
		l.progressAt = n.now
		n.apply(l.takeChosen(n.applied + 1))
	}
}

// repeatAccepts asks again wherever a vote is a whole tick overdue.
func (n *Node) repeatAccepts() {
	l := n.leader
	for slot := n.applied + 1; slot < l.next; slot++ {
		f := l.flights[slot]
		if n.mayApply(slot) || n.now.Sub(f.sentAt) < n.leases(tickEvery) {
			continue
		}
		l.flights[slot] = flight{n.now, f.size}
		for id := range n.memberships.everyone {
			if !slices.Contains(l.votes[slot], id) {
				n.send(id, &Accept{Entry: l.highest[slot], Chosen: n.applied})
			}
		}
	}
}

package paxos

import (
	"slices"

	"github.com/chubby/chubby/internal/rule"
)

// This file drives the learner, and hands chosen values to the state machine.

// learnChosen acts on a leader's word that every slot through some point is
// chosen. Sending that number with each message saves sending each value twice.
func (n *Node) learnChosen(b Ballot, through Slot) {
	for n.leader == nil && n.applied < through {
		if n.mustPauseLearning() {
			n.turn.news = func() { n.learnChosen(b, through) }
			return
		}
		e, known := n.vouchedFor(&n.acceptor, b)
		if !known {
			n.fetch(b.Replica)
			return
		}
		n.apply(e)
	}
}

// apply carries out the chosen value of the next slot.
func (n *Node) apply(e Entry) {
	if s := n.learn(&n.acceptor, e); s.Entry.Slot != 0 {
		n.storeEntry(s.Entry)
	}
	n.checkpoints.bytesSince += e.size()
	n.turn.commands += len(e.Value.Commands)

	v, stale := e.Value, n.isStale(e.Value)
	n.cfg.Observe(ValueApplied{Entry: e, Stale: stale})
	switch {
	case stale:
		n.rules.Reach(rule.StaleEpochSkipped)
	case v.Kind == NewEpoch:
		n.applyEpoch(e.Slot)
	case v.Kind == NewMembers:
		n.applyMembers(e.Slot, v.Members)
	case v.Kind == Batch:
		for _, command := range v.Commands {
			n.machine.Apply(e.Slot, command)
		}
	}
	n.retireMembership()
	n.beginServing()
}

func (n *Node) applyEpoch(slot Slot) {
	// An old epoch entry can come back just as a command can. From here on the
	// leader's own batches would be skipped, so it has to begin again.
	if l := n.leader; l != nil && l.epochSlot != 0 && l.epochSlot < slot {
		n.rules.Reach(rule.EpochOvertaken)
		n.stepDown("another epoch followed its own")
	}
	n.machine.BeginEpoch(n.epoch)
}

// applyMembers schedules a membership α slots ahead. No leader proposes further
// than that, so none can have counted votes there under the old one.
func (n *Node) applyMembers(slot Slot, members []Member) {
	next := Membership{From: slot + Slot(n.cfg.Window), Members: members}
	n.memberships = append(slices.Clip(n.memberships), next)
	n.highestID = max(n.highestID, next.highestID())
	n.cfg.Observe(MembersChanged{next})
	if l := n.leader; l != nil {
		if l.epoch != 0 {
			n.cfg.Serve(l.epoch)
		}
		l.changing = nil
		n.countGrants()
	}
}

// retireMembership drops a membership whose last slot has been applied.
func (n *Node) retireMembership() {
	if len(n.memberships) > 1 && n.memberships[1].From <= n.applied+1 {
		n.memberships = n.memberships[1:]
		n.checkpoints.forced = true // leaving members wait for this to be stored
	}
}

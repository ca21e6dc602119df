package paxos

import (
	"cmp"
	"iter"
	"slices"
)

// Role is a member's standing. Every member gets every message, but only voters
// count towards a majority.
type Role uint8

const (
	// Voter is a full member.
	Voter Role = iota
	// Joining is a newcomer that is still catching up.
	Joining
	// Leaving is a former voter, kept until the new voters have the log.
	Leaving
)

// Member is one replica's place in a membership.
type Member struct {
	ID ReplicaID
	// Addr is for the driver. The log only carries it.
	Addr string
	Role Role
	// Replaces names the voter whose place a Joining member will take, if any.
	Replaces ReplicaID
}

// Membership is the members that govern from some slot on.
type Membership struct {
	From    Slot
	Members []Member
}

func (m Membership) find(id ReplicaID) (Member, bool) {
	for _, member := range m.Members {
		if member.ID == id {
			return member, true
		}
	}
	return Member{}, false
}

func (m Membership) votes(id ReplicaID) bool {
	member, ok := m.find(id)
	return ok && member.Role == Voter
}

func (m Membership) highestID() (id ReplicaID) {
	for _, member := range m.Members {
		id = max(id, member.ID)
	}
	return id
}

// majority reports whether something is true of more than half the voters.
func (m Membership) majority(is func(ReplicaID) bool) bool {
	margin := 0
	for _, member := range m.Members {
		switch {
		case member.Role != Voter:
		case is(member.ID):
			margin++
		default:
			margin--
		}
	}
	return margin > 0
}

// memberships holds the membership that governs the next slot to apply, then any
// that governs a later slot of the window. A newcomer has none at first. The
// slice is never changed in place, so a checkpoint can share it.
type memberships []Membership

func (ms memberships) at(slot Slot) Membership {
	for _, m := range slices.Backward(ms) {
		if m.From <= slot {
			return m
		}
	}
	return Membership{}
}

func (ms memberships) current() Membership {
	if len(ms) == 0 {
		return Membership{}
	}
	return ms[0]
}

func (ms memberships) newest() Membership { return ms.at(^Slot(0)) }

// majorities reports whether something is true of a majority of each membership.
func (ms memberships) majorities(is func(ReplicaID) bool) bool {
	for _, m := range ms {
		if !m.majority(is) {
			return false
		}
	}
	return len(ms) > 0
}

// everyone yields each replica once, in a fixed order.
func (ms memberships) everyone() iter.Seq[ReplicaID] {
	return func(yield func(ReplicaID) bool) {
		for i, m := range ms {
			for _, member := range m.Members {
				if i > 0 {
					if _, seen := ms[i-1].find(member.ID); seen {
						continue
					}
				}
				if !yield(member.ID) {
					return
				}
			}
		}
	}
}

// reachedByMajorities returns the highest value that a majority of each
// membership has reached.
func reachedByMajorities[T cmp.Ordered](ms memberships, value func(ReplicaID) T) (reached T) {
	for i, m := range ms {
		values := make([]T, 0, maxMembers)
		for _, member := range m.Members {
			if member.Role == Voter {
				values = append(values, value(member.ID))
			}
		}
		slices.Sort(values)
		if median := values[(len(values)-1)/2]; i == 0 || median < reached {
			reached = median
		}
	}
	return reached
}

// applyMembers schedules a membership α slots ahead. No leader proposes further
// than that, so none can have counted votes there under the old one.
func (n *Node) applyMembers(slot Slot, members []Member) {
	next := Membership{From: slot + Slot(n.cfg.Window), Members: members}
	n.memberships = append(slices.Clip(n.memberships), next)
	n.highestID = max(n.highestID, next.highestID())
	n.cfg.Observe(MembersChanged{next})
	if n.leader != nil {
		n.leader.changing = nil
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

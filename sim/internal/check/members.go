package check

import (
	"slices"

	"github.com/chubby/chubby/paxos"
)

// checkChange requires the newest membership to be one allowed step from the one before.
func (c *Checker) checkChange(at paxos.Slot) {
	all := c.votes.memberships
	old, next := all[len(all)-2], all[len(all)-1]
	if old.From > at {
		c.warn("members", "slot %d changed the members before the last change had taken effect", at)
	}
	isNext := func(members []paxos.Member) bool { return slices.Equal(members, next.Members) }
	if !slices.ContainsFunc(c.allowedAfter(old, next), isNext) {
		c.warn("members", "slot %d changed the members from %+v to %+v, which is not a step that was due", at, old.Members, next.Members)
	}
}

// allowedAfter returns each membership that could follow another. It takes a newcomer from the one that did.
func (c *Checker) allowedAfter(old, next paxos.Membership) (allowed [][]paxos.Member) {
	for i, member := range old.Members {
		without := slices.Delete(slices.Clone(old.Members), i, i+1)
		switch member.Role {
		case paxos.Voter:
			allowed = append(allowed, withRole(old.Members, member.ID, paxos.Leaving))
		case paxos.Joining:
			if c.conduct.stored[member.ID] == 0 {
				return [][]paxos.Member{without} // It has no log, and can only be called off.
			}
			return [][]paxos.Member{without, withRole(withRole(old.Members, member.ID, paxos.Voter), member.Replaces, paxos.Leaving)}
		case paxos.Leaving:
			if !c.votersHaveLog(old) {
				return nil
			}
			return [][]paxos.Member{without}
		}
	}
	if n := len(old.Members); len(next.Members) > n && next.Members[n].Role == paxos.Joining && c.isNew(next.Members[n].ID) {
		allowed = append(allowed, append(slices.Clone(old.Members), next.Members[n]))
	}
	return allowed
}

// isNew reports whether an id is above all those in the memberships before the newest.
func (c *Checker) isNew(id paxos.ReplicaID) bool {
	return !slices.ContainsFunc(c.votes.memberships[:len(c.votes.memberships)-1], func(m paxos.Membership) bool {
		return slices.ContainsFunc(m.Members, func(member paxos.Member) bool { return member.ID >= id })
	})
}

// votersHaveLog reports whether most of a membership's voters have stored every slot that others governed.
func (c *Checker) votersHaveLog(m paxos.Membership) bool {
	lead := 0
	for _, member := range m.Members {
		switch {
		case member.Role != paxos.Voter:
		case c.conduct.stored[member.ID] >= m.From-1:
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

func withRole(members []paxos.Member, id paxos.ReplicaID, role paxos.Role) (changed []paxos.Member) {
	for _, member := range members {
		if member.ID == id {
			member.Role, member.Replaces = role, 0
		}
		changed = append(changed, member)
	}
	return changed
}

package paxos_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/paxos"
)

// roster describes a replica's newest membership: "+" is joining, and "-" leaving.
func (c *cluster) roster(r id) string {
	var names []string
	for _, m := range c.r[r].Status().Members {
		names = append(names, map[paxos.Role]string{paxos.Joining: "+", paxos.Leaving: "-"}[m.Role]+m.ID.String())
	}
	return strings.Join(names, " ")
}

func (c *cluster) awaitRoster(r id, want string) {
	c.t.Helper()
	c.runUntil(6*lease, func() bool { return c.roster(r) == want })
	require.Equal(c.t, want, c.roster(r))
}

func replacing(newcomer, old id) paxos.Member {
	m := member(newcomer)
	m.Replaces = old
	return m
}

func TestNewcomerVotesOnlyOnceItHasCaughtUp(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.propose(1, "before")
	require.NoError(t, c.r[1].Add(c.now, member(4)))
	c.crash(3)
	c.run(3 * lease)
	assert.Equal(t, "r1 r2 r3 +r4", c.roster(1))
	c.propose(1, "two of three is still a majority")

	c.create(nil)
	c.awaitRoster(1, "r1 r2 r3 r4")
	c.converge("before", "two of three is still a majority")
	assert.Equal(t, paxos.Epoch(2), c.epoch(1))

	c.crash(4)
	c.propose(1, "two of four is not")
	assert.Len(t, c.r[1].commands, 2)
}

func TestMembershipGovernsAWindowAfterItsSlot(t *testing.T) {
	c := led(t, 3, paxos.Config{Window: 4})
	require.NoError(t, c.r[1].Add(c.now, member(4)))
	c.settle()
	changes := events[paxos.MembersChanged](c.r[1])
	assert.Equal(t, paxos.NewMembers, c.chosen[3].Kind)
	assert.Equal(t, paxos.Slot(7), changes[len(changes)-1].Membership.From)
	assert.Equal(t, paxos.Slot(6), c.r[1].Status().Applied, "no-ops fill the window")
}

func TestDeadReplicaIsReplaced(t *testing.T) {
	c := led(t, 3, small)
	c.crash(3)
	c.propose(1, numbered(30)...)
	c.create(nil)
	require.NoError(t, c.r[1].Add(c.now, replacing(4, 3)))
	c.awaitRoster(1, "r1 r2 r4")

	// It comes back, learns that it is out, and never campaigns.
	c.restart(3)
	c.await(3*lease, func() bool { return c.r[3].Status().Removed })
	c.crash(1)
	c.await(3*lease, func() bool { return c.master() != 0 })
	assert.Equal(t, numbered(30), c.r[c.master()].commands)
	assert.Empty(t, events[paxos.Campaigned](c.r[3]))
}

func TestMasterRemovesItself(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.run(lease)
	require.NoError(t, c.r[1].Remove(c.now, 1))
	c.awaitRoster(2, "r2 r3")
	c.run(lease)
	assert.True(t, c.r[1].Status().Removed)
	c.crash(1)
	c.propose(c.master(), "a")
	c.converge("a")
}

func TestWholeCellIsReplacedOneByOne(t *testing.T) {
	c := led(t, 1, small)
	var commands []string
	for old := id(1); old <= 3; old++ {
		commands = append(commands, old.String())
		c.propose(old, old.String())
		c.create(nil)
		require.NoError(t, c.r[old].Add(c.now, replacing(old+1, old)))
		c.awaitRoster(old+1, (old + 1).String())
		c.crash(old)
		c.converge(commands...)
	}
}

func TestAnyLaterMasterFinishesAChange(t *testing.T) {
	for _, stage := range []string{"r1 r2 r3 +r4", "r1 r2 -r3 r4", "r1 r2 r4"} {
		c := led(t, 3, paxos.Config{})
		c.create(nil)
		require.NoError(t, c.r[1].Add(c.now, replacing(4, 3)))
		// r1 is cut off from the moment when it has applied that stage.
		c.drop = func(p packet) bool { return touching(1)(p) && c.roster(1) == stage }
		c.awaitRoster(1, stage)
		c.crash(1)
		c.drop = nil
		c.awaitRoster(4, "r1 r2 r4")
		c.crash(3)
		c.await(3*lease, func() bool { return c.master() != 0 })
		c.propose(c.master(), "a")
		c.converge("a")
	}
}

func TestOldMemberStaysUntilTheNewMajorityHasTheLog(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.run(lease)
	// r1 and r3 choose the last slots of the old membership. r2 cannot store them.
	c.r[2].stalls = always
	require.NoError(t, c.r[1].Remove(c.now, 3))
	c.run(lease)
	assert.Equal(t, "r1 r2 -r3", c.roster(1))
	assert.False(t, slices.ContainsFunc(events[paxos.ValueAccepted](c.r[1]), func(e paxos.ValueAccepted) bool {
		return len(e.Entry.Value.Members) == 2
	}), "r3's departure is not even proposed")

	c.r[2].stalls = nil
	c.awaitRoster(1, "r1 r2")
}

func TestAskingAgainForAChangeIsNoError(t *testing.T) {
	for want, change := range map[string]func(*cluster) error{
		"r1 r2 r3 r4": func(c *cluster) error { return c.r[1].Add(c.now, member(4)) },
		"r1 r2":       func(c *cluster) error { return c.r[1].Remove(c.now, 3) },
	} {
		c := led(t, 3, paxos.Config{})
		c.create(nil)
		c.run(lease)
		require.NoError(t, change(c))
		require.NoError(t, change(c), "while it waits for a slot")
		c.drop = is[*paxos.Accepted]
		c.settle()
		require.NoError(t, change(c), "while it is in flight")
		c.drop = nil
		c.awaitRoster(1, want)
		require.NoError(t, change(c), "once it is done")
	}
}

func TestChangesThatAreRefused(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.crash(3)
	c.run(lease)
	master := c.r[1]
	refused := func(err error, why string) {
		t.Helper()
		assert.ErrorIs(t, err, paxos.ErrChange)
		assert.ErrorContains(t, err, why)
	}
	assert.ErrorIs(t, c.r[2].Add(c.now, member(4)), paxos.ErrNotMaster)
	assert.ErrorIs(t, c.r[2].Remove(c.now, 3), paxos.ErrNotMaster)
	refused(master.Add(c.now, paxos.Member{ID: 3, Addr: "elsewhere"}), "has been used")
	refused(master.Add(c.now, paxos.Member{ID: 4, Addr: "r2"}), "has the address")
	refused(master.Add(c.now, paxos.Member{ID: 4, Addr: strings.Repeat("x", 257)}), "limits")
	refused(master.Add(c.now, replacing(4, 9)), "not a voter")
	refused(master.Remove(c.now, 9), "never been a member")
	refused(master.Remove(c.now, 2), "quorum")

	require.NoError(t, master.Add(c.now, member(4)))
	refused(master.Add(c.now, member(5)), "under way")
	c.run(lease)
	refused(master.Remove(c.now, 3), "still joining")

	// Removing the newcomer calls its addition off, but its id is spent.
	require.NoError(t, master.Remove(c.now, 4))
	c.awaitRoster(1, "r1 r2 r3")
	refused(master.Add(c.now, member(4)), "the next is r5")

	alone := led(t, 1, paxos.Config{})
	refused(alone.r[1].Remove(alone.now, 1), "quorum")
}

package paxos_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/paxos"
)

// A short command can change a large row, so a little log can make gigabytes of checkpoints.
// In these tests, Slice makes the next write full at so many KiB.

// acceptAll has a replica accept each command from r1, and tells it of none that is chosen.
func (c *cluster) acceptAll(r id, commands []string) (last paxos.Slot) {
	last = 1
	for _, command := range commands {
		last++
		c.tell(r, 1, &paxos.Accept{Entry: entry(last, ballot(1, 1), command)})
	}
	return last
}

// requireFewApplied gives a replica many turns.
func (c *cluster) requireFewApplied(r id) {
	c.t.Helper()
	c.run(lease / 2)
	for range 1000 {
		c.settle()
	}
	require.NotEmpty(c.t, c.r[r].commands)
	require.Less(c.t, len(c.r[r].commands), 300)
}

func TestFollowerStopsApplyingAFetchedPageWhileItsNextWriteIsFull(t *testing.T) {
	c, commands := led(t, 3, paxos.Config{Lab: &rule.Lab{Slice: 4}}), numbered(1000)
	c.drop = touching(3)
	c.propose(1, commands...)

	c.drop, c.r[3].stalls = nil, always
	c.requireFewApplied(3)

	c.r[3].stalls = nil
	c.converge(commands...)
}

func TestFollowerStopsApplyingAcceptedValuesWhileItsNextWriteIsFull(t *testing.T) {
	c, commands := newCluster(t, 3, paxos.Config{Lab: &rule.Lab{Slice: 4}, CheckpointBytes: 1}), numbered(1000)
	c.crash(1)
	c.crash(2)
	last := c.acceptAll(3, commands)

	c.r[3].stalls = always
	for range 1000 {
		c.tell(3, 1, &paxos.Heartbeat{Ballot: ballot(1, 1), Chosen: last})
	}
	c.requireFewApplied(3)

	c.r[3].stalls = nil
	c.await(lease, func() bool { return len(c.r[3].commands) == len(commands) })
	assert.Equal(t, commands, c.r[3].commands)
}

func TestNewMasterStopsRecoveringWhileItsNextWriteIsFull(t *testing.T) {
	c, commands := newCluster(t, 5, paxos.Config{Lab: &rule.Lab{Slice: 4}, CheckpointBytes: 1}), numbered(1000)
	c.crash(1)
	for _, r := range c.r[2:] {
		c.acceptAll(r.id, commands)
	}

	c.r[2].stalls = func(paxos.Write) bool { return len(c.r[2].commands) > 0 }
	c.favourite = 2
	c.await(2*lease, func() bool { return len(c.r[2].commands) > 0 })
	c.requireFewApplied(2)

	c.r[2].stalls = nil
	c.converge(commands...)
}

func TestFollowerGoesOnVotingWhileItsNextWriteIsFull(t *testing.T) {
	c, commands := led(t, 3, paxos.Config{Lab: &rule.Lab{Slice: 1}}), numbered(20)
	c.crash(3)
	for i := range commands {
		commands[i] += strings.Repeat(".", 1<<10)
	}
	c.r[2].stalls = always
	c.propose(1, commands[0])
	for _, command := range commands[1:] {
		c.run(lease / 200)
		c.propose(1, command)
	}

	c.r[2].stalls = nil
	c.settle()
	assert.Equal(t, commands, c.r[1].commands, "no Accept has to be sent again")
}

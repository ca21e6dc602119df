package paxos_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/paxos"
)

// A short command can change a large row, so a little log can make gigabytes of checkpoints.
// In these tests a turn applies one command, and the next write is full at 4 KiB.

func TestFollowerStopsApplyingAFetchedPageWhileItsNextWriteIsFull(t *testing.T) {
	c, commands := led(t, 3, paxos.Config{Lab: &rule.Lab{Slice: 4}}), numbered(1000)
	c.drop = touching(3)
	c.propose(1, commands...)

	c.drop, c.r[3].stalls = nil, always
	c.run(lease)
	assert.NotEmpty(t, c.r[3].commands)
	assert.Less(t, len(c.r[3].commands), 300)

	c.r[3].stalls = nil
	c.converge(commands...)
}

func TestFollowerStopsApplyingAcceptedValuesWhileItsNextWriteIsFull(t *testing.T) {
	c, commands := newCluster(t, 3, paxos.Config{Lab: &rule.Lab{Slice: 4}, CheckpointBytes: 1}), numbered(1000)
	c.crash(1)
	c.crash(2)
	b, last := ballot(1, 1), paxos.Slot(1)
	for _, command := range commands {
		last++
		c.tell(3, 1, &paxos.Accept{Entry: entry(last, b, command)})
	}

	c.r[3].stalls = always
	c.tell(3, 1, &paxos.Heartbeat{Ballot: b, Chosen: last})
	c.run(lease / 2)
	assert.NotEmpty(t, c.r[3].commands)
	assert.Less(t, len(c.r[3].commands), 300)

	c.r[3].stalls = nil
	c.await(lease, func() bool { return len(c.r[3].commands) == len(commands) })
	assert.Equal(t, commands, c.r[3].commands)
}

package paxos_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/paxos"
)

func TestFailOverTakesJustOverALease(t *testing.T) {
	for seed := range uint64(20) {
		c := led(t, 5, paxos.Config{Seed: seed})
		c.propose(1, "a")
		c.crash(1)
		assert.False(t, c.runUntil(lease-1, func() bool { return c.master() != 0 }))
		c.await(lease/4, func() bool { return c.master() != 0 })
		assert.Equal(t, []string{"a"}, c.r[c.master()].commands, "before it serves")
	}
}

func TestReplicaThatWasCutOffUpsetsNobody(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.drop = touching(3)
	c.propose(1, "a")
	c.run(20 * lease)
	c.converge("a")
	assert.Empty(t, events[paxos.Campaigned](c.r[3]))
	assert.Len(t, events[paxos.Campaigned](c.r[1]), 1)
}

// onlyLinks drops whatever is not between one of the pairs.
func onlyLinks(links ...[2]id) match {
	return func(p packet) bool { return !slices.Contains(links, [2]id{min(p.from, p.to), max(p.from, p.to)}) }
}

// The three cases of the Omni-Paxos paper.
func TestPartialConnectivity(t *testing.T) {
	hub := onlyLinks([2]id{1, 5}, [2]id{2, 5}, [2]id{3, 5}, [2]id{4, 5})
	t.Run("only one replica reaches a majority, and it is not the master", func(t *testing.T) {
		c := led(t, 5, paxos.Config{})
		c.drop = hub
		c.await(3*lease, func() bool { return c.master() == 5 })
		c.propose(5, "a")
		assert.Equal(t, []string{"a"}, c.r[5].commands)
	})
	t.Run("that replica has the oldest log", func(t *testing.T) {
		c := led(t, 5, paxos.Config{CheckpointBytes: 1000})
		c.drop = touching(5)
		c.propose(1, numbered(40)...)
		c.crash(1)
		c.drop = hub
		c.await(3*lease, func() bool { return c.master() == 5 })
		assert.Equal(t, numbered(40), c.r[5].commands)
	})
	t.Run("three replicas in a chain", func(t *testing.T) {
		c := led(t, 3, paxos.Config{})
		c.drop = onlyLinks([2]id{1, 2}, [2]id{2, 3})
		c.run(20 * lease)
		c.propose(1, "a")
		assert.Equal(t, paxos.Epoch(2), c.epoch(1))
		assert.Equal(t, []string{"a"}, c.r[1].commands)
	})
}

func TestMasterThatCanDoNoWorkMakesWay(t *testing.T) {
	for reason, fault := range map[string]func(*cluster){
		"its disk is stuck":           func(c *cluster) { c.r[1].stalls = always },
		"it could get nothing chosen": func(c *cluster) { c.drop = all(from(1), is[*paxos.Accept]) },
		"its lease ran out":           func(c *cluster) { c.drop = to(1) },
	} {
		c := led(t, 3, paxos.Config{})
		fault(c)
		c.propose(1, "a")
		c.await(5*lease, func() bool { return c.master() > 1 })
		assert.Equal(t, reason, events[paxos.SteppedDown](c.r[1])[0].Reason)
	}
}

func TestHandOverWaitsForNoLease(t *testing.T) {
	c := led(t, 5, paxos.Config{})
	c.run(lease / 2)
	c.propose(1, "a")
	successor, err := c.r[1].HandOver(c.now, 4)
	require.NoError(t, err)
	assert.Equal(t, id(4), successor)
	assert.Zero(t, c.epoch(1), "it stops serving before anything is sent")

	// Only the successor gets the Release. Its probes carry the news to the others.
	c.drop = all(is[*paxos.Release], to(2, 3, 5))
	c.settle()
	assert.Equal(t, id(4), c.master())
	assert.Equal(t, []string{"a"}, c.r[4].commands)
}

func TestHandOverIsRefusedWithoutAFitSuccessor(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.crash(2)
	c.run(lease)
	_, err := c.r[3].HandOver(c.now, 0)
	assert.ErrorIs(t, err, paxos.ErrNotMaster)
	for _, unfit := range []id{1, 2, 9} {
		_, err = c.r[1].HandOver(c.now, unfit)
		assert.ErrorIs(t, err, paxos.ErrChange)
	}
	assert.Equal(t, id(1), c.master())

	successor, err := c.r[1].HandOver(c.now, 0)
	require.NoError(t, err)
	assert.Equal(t, id(3), successor)
}

package paxos_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/paxos"
)

// backs reports whether a replica is free to back another.
func (c *cluster) backs(r, candidate id) bool {
	return c.tell(r, candidate, &paxos.Probe{})[0].(*paxos.ProbeReply).Willing
}

func TestSlowHolderFinishesBeforeFastGrantor(t *testing.T) {
	for _, drift := range []paxos.Drift{1, paxos.DefaultDrift, 250_000} {
		for _, d := range []time.Duration{time.Millisecond, 100 * time.Millisecond, lease, time.Minute, 100_000 * time.Hour} {
			rho := float64(drift) / 1e6
			exact := float64(d) * (1 - rho) / (1 + rho)
			assert.LessOrEqual(t, float64(drift.Shorten(d)), exact*(1+1e-15))
			assert.InDelta(t, exact, float64(drift.Shorten(d)), float64(time.Millisecond))
		}
	}
}

func TestLeaseRunsFromWhenItsRoundWasSent(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.hold = is[*paxos.Grant]
	c.await(lease, func() bool { return len(c.held) > 0 })
	end := c.now.Add(paxos.DefaultDrift.Shorten(lease))

	// The grants take half a lease to arrive, and no later ones do.
	c.hold, c.drop = nil, is[*paxos.Grant]
	c.run(lease / 2)
	c.deliverHeld(to(1))
	assert.NotZero(t, c.r[1].Epoch(end-1))
	assert.Zero(t, c.r[1].Epoch(end), "with no Flush to run a timer")
}

func TestGrantThatArrivesAfterALapseRevivesNothing(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	end := c.now.Add(paxos.DefaultDrift.Shorten(lease))
	c.hold = is[*paxos.Grant]
	c.run(lease / 2)

	c.now = end // r1 is paused. It wakes to grants that would reach well past now.
	c.deliverHeld(to(1))
	assert.Equal(t, []paxos.SteppedDown{{Epoch: 2, Reason: "its lease ran out"}}, events[paxos.SteppedDown](c.r[1]))
	assert.Zero(t, c.epoch(1))
}

func TestGrantorBacksNobodyElseForALease(t *testing.T) {
	c := newCluster(t, 3, paxos.Config{})
	require.Len(t, c.tell(1, 2, &paxos.Heartbeat{Ballot: ballot(1, 2), Round: 1}), 1)
	rival := ballot(9, 3)

	c.now = c.now.Add(lease - 1)
	assert.False(t, c.backs(1, 3))
	assert.Empty(t, c.tell(1, 3, &paxos.Prepare{Ballot: rival, From: 2}))
	assert.Empty(t, c.tell(1, 3, &paxos.Accept{Entry: entry(2, rival, "v")}))
	assert.Empty(t, c.tell(1, 3, &paxos.Heartbeat{Ballot: rival, Round: 1}))
	c.now++
	assert.IsType(t, &paxos.Promise{}, c.tell(1, 3, &paxos.Prepare{Ballot: rival, From: 2})[0])
	assert.IsType(t, &paxos.Refusal{}, c.tell(1, 2, &paxos.Heartbeat{Ballot: ballot(1, 2), Round: 2})[0])
}

func TestRenewalTouchesNoDisk(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	for _, r := range c.r[1:] {
		r.stalls = always
	}
	c.run(10 * lease)
	assert.Equal(t, paxos.Epoch(2), c.epoch(1))
	for _, r := range c.r[1:] {
		assert.Empty(t, r.write)
	}
}

func TestReleaseClearsOnlyAGrantAtOrBelowItsBallot(t *testing.T) {
	for released, clears := range map[paxos.Ballot]bool{
		ballot(4, 2): false, ballot(5, 2): true, ballot(6, 2): true, ballot(6, 3): false, {}: false,
	} {
		for _, m := range []paxos.Message{&paxos.Release{Ballot: released}, &paxos.Probe{Released: released}} {
			c := newCluster(t, 3, paxos.Config{})
			c.tell(1, 2, &paxos.Heartbeat{Ballot: ballot(5, 2), Round: 1})
			c.tell(1, 2, &paxos.Heartbeat{Ballot: ballot(4, 2), Round: 9}) // late, and must not lower the grant
			c.tell(1, 2, m)
			assert.Equal(t, clears, c.backs(1, 3), "%T of %v", m, released)
		}
	}
}

func TestRestartedReplicaBacksNobodyForALease(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.restart(2)
	c.tell(2, 1, &paxos.Release{Ballot: ballot(1, 1)})
	c.now = c.now.Add(lease - 1)
	assert.False(t, c.backs(2, 1))
	assert.False(t, c.backs(2, 3))
	c.now++
	assert.True(t, c.backs(2, 3))

	c = led(t, 3, breaking(rule.RestartWait))
	c.restart(2)
	assert.True(t, c.backs(2, 3), "though r1 is counting on it")
}

func TestMasterGetsPastAHigherPromiseAndKeepsItsEpoch(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	// r3 is cut off until its grant ends, and then promises a ballot that goes nowhere.
	c.drop = touching(3)
	c.run(2 * lease)
	require.Len(t, c.tell(3, 2, &paxos.Prepare{Ballot: ballot(7, 2), From: 3}), 1)

	// Its refusal reaches r1 while a command is in flight.
	c.drop = all(is[*paxos.Accepted], from(2))
	c.propose(1, "during")
	c.propose(1, "after")
	c.converge("during", "after")
	assert.Equal(t, paxos.Campaigned{Ballot: ballot(8, 1), Boost: true}, events[paxos.Campaigned](c.r[1])[1])
	assert.Equal(t, paxos.Epoch(2), c.epoch(1))
}

func TestQuorumReadNeedsARoundBegunAfterIt(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.hold = is[*paxos.Grant]
	first := c.r[1].Confirm()
	c.settle()
	second, third := c.r[1].Confirm(), c.r[1].Confirm()
	assert.Equal(t, second, third, "reads share a round")
	assert.Less(t, c.r[1].Confirmed(), first)

	c.deliverHeld(to(1))
	assert.Equal(t, first, c.r[1].Confirmed())
	c.deliverHeld(to(1))
	assert.Equal(t, second, c.r[1].Confirmed())
}

func TestQuorumReadIsSafeWhenTheMastersClockStops(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	old, stopped := c.r[1].Node, c.now
	c.r[1].Node = nil
	c.elect(2)
	c.propose(2, "unseen")
	c.crash(2)
	c.run(2 * lease)

	// By its own clock r1 is still master. It is refused, raises its ballot, and
	// is granted; but it must find r2's epoch before it confirms anything.
	round := old.Confirm()
	require.NotZero(t, old.Epoch(stopped))
	for step := 0; old.Epoch(stopped) != 0; step++ {
		require.Less(t, step, 100)
		require.Less(t, old.Confirmed(), round)
		out := old.Flush(stopped)
		for _, e := range append([]paxos.Envelope{}, out.Messages...) {
			if e.To == 3 {
				for _, answer := range c.tell(3, 1, e.Message) {
					old.Receive(stopped, 3, answer)
					require.Less(t, old.Confirmed(), round)
				}
			}
		}
		if len(out.Write) > 0 {
			old.Written(stopped)
		}
	}
	assert.True(t, events[paxos.Campaigned](c.r[1])[1].Boost)
}

package paxos_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/paxos"
)

// Where a script is about one rule, it is also run with that rule broken, to show
// that the rule is what makes it come out right.

// Paxos Made Simple §3.
func TestNewMasterRecoversSlots135To140(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	for slot := 3; slot <= 134; slot++ {
		c.propose(1, fmt.Sprint(slot))
	}
	// r1 dies with six slots in flight. 138 and 139 reached everyone, 135 and 140
	// reached r3, and 136 and 137 nobody.
	c.drop = to(2)
	c.propose(1, "135")
	c.drop = to(2, 3)
	c.propose(1, "136", "137")
	c.drop = nil
	c.hold = is[*paxos.Fetch]
	c.propose(1, "138", "139")
	c.drop = to(2)
	c.propose(1, "140")
	c.crash(1)

	c.drop, c.hold = nil, nil
	c.elect(2)
	c.propose(2, "new")
	assert.Equal(t, []string{"134", "135", "138", "139", "140", "new"}, c.r[2].commands[131:])
	assert.Equal(t, paxos.NoOp, c.chosen[136].Kind)
	assert.Equal(t, paxos.NoOp, c.chosen[137].Kind)
	assert.Equal(t, paxos.Epoch(141), c.epoch(2), "the first free slot holds the epoch entry")

	// r1 comes back with 136 and 137 in its log, and must not apply them.
	c.restart(1)
	c.converge(c.r[2].commands...)
}

func TestMinorityMayAcceptALowerBallotAfterAValueIsChosen(t *testing.T) {
	script := func(cfg paxos.Config) *cluster {
		c := led(t, 5, cfg)
		// r1's Accepts for slot 3 are delayed, and it crashes before its own write.
		c.hold, c.r[1].stalls = is[*paxos.Accept], always
		c.propose(1, "lost")
		c.restart(1)
		// r1, r2 and r3 choose r2's epoch entry for slot 3.
		c.hold, c.drop = nil, to(4, 5)
		c.elect(2)
		require.Equal(t, paxos.Epoch(3), c.epoch(2))
		// Only now do r4 and r5 accept the old value. Then they hear "3 is chosen".
		c.deliverHeld(to(4, 5))
		require.Len(t, events[paxos.ValueAccepted](c.r[4]), 2, "slot 2, and now slot 3")
		c.drop = is[*paxos.Probe]
		c.run(lease)
		return c
	}
	script(paxos.Config{}).converge()
	assert.Equal(t, []paxos.Slot{3, 3}, script(breaking(rule.CompareBallots)).conflicts)
}

func TestBallotIsNotUsedAgainAfterARestart(t *testing.T) {
	ballots := func(cfg paxos.Config) (before, after paxos.Ballot) {
		c := led(t, 3, cfg)
		before = events[paxos.Campaigned](c.r[1])[0].Ballot
		c.restart(1)
		c.elect(1)
		return before, events[paxos.Campaigned](c.r[1])[0].Ballot
	}
	assert.True(t, paxos.Ballot.Less(ballots(paxos.Config{})))
	assert.False(t, paxos.Ballot.Less(ballots(breaking(rule.FreshBallot))))
}

func TestBallotIsOnDiskBeforeItsPrepareLeaves(t *testing.T) {
	c := newCluster(t, 3, paxos.Config{})
	c.favourite, c.r[1].stalls = 1, always
	c.run(lease)
	require.Len(t, events[paxos.Campaigned](c.r[1]), 1)
	assert.Zero(t, c.count(is[*paxos.Prepare]))

	c.r[1].stalls = nil
	c.settle()
	assert.Equal(t, id(1), c.master())
}

func TestAcceptingRaisesThePromise(t *testing.T) {
	v, w := entry(2, ballot(2, 2), "v"), entry(2, ballot(1, 3), "w")
	reported := func(cfg paxos.Config) []paxos.Entry {
		c := newCluster(t, 3, cfg)
		// r1 missed ballot 2's Prepare, but accepts v. Then a late Accept of w comes.
		c.tell(1, 2, &paxos.Accept{Entry: v})
		c.tell(1, 3, &paxos.Accept{Entry: w})
		return c.tell(1, 3, &paxos.Prepare{Ballot: ballot(3, 3), From: 2})[0].(*paxos.Promise).Entries
	}
	assert.Equal(t, []paxos.Entry{v}, reported(paxos.Config{}))
	assert.Equal(t, []paxos.Entry{w}, reported(breaking(rule.AcceptRaisesPromise)))
}

func TestAcceptorAnswersOnlyOnceItWillRemember(t *testing.T) {
	c := newCluster(t, 3, paxos.Config{})
	b, v := ballot(5, 2), entry(2, ballot(5, 2), "v")
	c.r[1].stalls = always
	for range 2 { // a repeat changes nothing, but has just as long to wait
		assert.Empty(t, c.tell(1, 2, &paxos.Prepare{Ballot: b, From: 2}))
		assert.Empty(t, c.tell(1, 2, &paxos.Accept{Entry: v}))
	}
	c.r[1].stalls = nil
	assert.Contains(t, c.tell(1, 2, &paxos.Accept{Entry: v}), &paxos.Accepted{Ballot: b, Slot: 2})

	c.restart(1)
	c.now = c.now.Add(lease)
	assert.Equal(t,
		[]paxos.Message{&paxos.Refusal{Ballot: ballot(4, 3), Promise: b, Trimmed: 1}},
		c.tell(1, 3, &paxos.Prepare{Ballot: ballot(4, 3), From: 2}))
	assert.Equal(t,
		[]paxos.Message{&paxos.Promise{Ballot: ballot(6, 3), From: 2, Entries: []paxos.Entry{v}}},
		c.tell(1, 3, &paxos.Prepare{Ballot: ballot(6, 3), From: 2}))
}

func TestMasterCountsItsOwnVoteOnlyAfterItsSync(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.drop, c.r[1].stalls = to(3), always
	c.propose(1, "a")
	assert.Len(t, events[paxos.ValueAccepted](c.r[2]), 2, "the Accept did not wait for the master's disk")
	assert.Empty(t, c.r[1].commands)

	c.r[1].stalls = nil
	c.settle()
	assert.Equal(t, []string{"a"}, c.r[1].commands)
}

func TestHighestBallotValueIsTheOneRecovered(t *testing.T) {
	script := func(cfg paxos.Config) *cluster {
		c := led(t, 3, cfg)
		// r1 accepts its own proposal for slot 3, which goes no further.
		c.drop = touching(1)
		c.propose(1, "lost")
		// r2 and r3 choose an epoch entry there. r2 dies before r3 hears that it is chosen.
		c.elect(2)
		c.crash(2)
		// r1 sees its own value first, and then r3's.
		c.drop = nil
		c.elect(1)
		return c
	}
	script(paxos.Config{}).converge()
	assert.Contains(t, script(breaking(rule.HighestAccepted)).conflicts, paxos.Slot(3))
}

func TestPromiseComesInPages(t *testing.T) {
	c := led(t, 3, paxos.Config{PageBytes: 400})
	// Only r3 accepts ten values, and r1 never hears that it has.
	c.drop = to(1, 2)
	c.propose(1, numbered(10)...)
	c.crash(1)

	// One page in the middle is lost, and has to be asked for again.
	pages := 0
	c.drop = func(p packet) bool {
		if is[*paxos.Promise](p) {
			pages++
		}
		return is[*paxos.Promise](p) && pages == 3
	}
	c.elect(2)
	assert.Equal(t, 6, pages, "five pages of two values, and one repeat")
	c.converge(numbered(10)...)
}

func TestCommandFromAnOldEpochIsSkipped(t *testing.T) {
	script := func(cfg paxos.Config) *cluster {
		c := led(t, 3, cfg)
		// r1 proposes in slots 3 and 4, to itself alone.
		c.drop = touching(1)
		c.propose(1, "overwritten", "stale")
		// r2 begins its epoch in slot 3.
		c.elect(2)
		c.crash(2)
		// r3 hears of slot 4 from r1, and must get it chosen.
		c.drop = nil
		c.elect(3)
		require.Equal(t, [][]byte{[]byte("stale")}, c.chosen[4].Commands)
		return c
	}
	script(paxos.Config{}).converge()
	script(breaking(rule.SkipStaleEpoch)).converge("stale")
}

func TestOldEpochEntryThatResurfacesEndsAMastership(t *testing.T) {
	c := newCluster(t, 3, paxos.Config{})
	// An earlier attempt by r3 left its epoch entry in slot 4, at r3 alone.
	c.tell(3, 2, &paxos.Accept{Entry: paxos.Entry{Slot: 4, Ballot: ballot(0, 2), Value: paxos.Value{Kind: paxos.NewEpoch}}})
	c.hold = all(is[*paxos.Promise], from(3))
	c.elect(1)
	require.Equal(t, paxos.Epoch(2), c.epoch(1))

	c.hold = nil
	c.deliverHeld(from(3))
	assert.Zero(t, c.epoch(1))
	assert.ErrorIs(t, c.r[1].Propose(nil), paxos.ErrNotMaster)
	c.await(lease, func() bool { return c.master() != 0 })
	assert.Equal(t, paxos.Epoch(5), c.epoch(c.master()))
}

func TestBatchIsWhatArrivedDuringOneSync(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	c.r[1].stalls = always
	c.propose(1, "a", "b", "c", "d")
	c.r[1].stalls = nil
	c.converge("a", "b", "c", "d")
	assert.Len(t, c.chosen[3].Commands, 1)
	assert.Len(t, c.chosen[4].Commands, 3)
}

func TestUnderLoadABatchWaitsForTheOneInFlightButNotForLong(t *testing.T) {
	for _, isAnswered := range []bool{true, false} {
		c := led(t, 3, paxos.Config{})
		c.hold = is[*paxos.Accepted]
		require.NoError(t, c.r[1].Propose([]byte("a")))
		c.propose(1, "b", "c", "d")
		assert.Len(t, c.held, 2, "only the first batch has left")

		if isAnswered {
			c.deliverHeld(is[*paxos.Accepted])
			assert.Len(t, c.held, 2, "the second leaves when the first is chosen")
		} else {
			c.run(lease / 400)
			assert.Len(t, c.held, 4, "the second leaves though the first is in flight")
		}
		c.hold = nil
		c.converge("a", "b", "c", "d")
		assert.Len(t, c.chosen[4].Commands, 2)
	}
}

func TestSlotsApplyInOrderWithinAWindow(t *testing.T) {
	c := led(t, 3, paxos.Config{Window: 4})
	c.hold = is[*paxos.Accepted]
	c.propose(1, numbered(6)...)
	assert.Len(t, c.held, 2*4)

	c.hold = nil
	c.deliverHeld(func(p packet) bool { return p.message.(*paxos.Accepted).Slot > 3 })
	assert.Empty(t, c.r[1].commands, "slots 4 to 6 are chosen, but 3 is not")
	c.converge(numbered(6)...) // the master asks again for slot 3
}

func TestProposalsThatAreRefused(t *testing.T) {
	c := led(t, 1, paxos.Config{})
	assert.ErrorIs(t, c.r[1].Propose(make([]byte, paxos.MaxCommand+1)), paxos.ErrTooLarge)
	c.propose(1, "alone")
	c.restart(1)
	assert.ErrorIs(t, c.r[1].Propose(nil), paxos.ErrNotMaster)
	c.converge("alone")
}

func TestLargeBatchesDoNotFillTheWindow(t *testing.T) {
	c := led(t, 3, paxos.Config{})
	commands := numbered(8)
	for i := range commands {
		commands[i] += strings.Repeat(".", 600<<10)
	}
	c.hold = is[*paxos.Accept]
	c.propose(1, commands...)
	assert.Len(t, c.held, 2*2, "two slots, to each of two replicas")
	c.converge(commands...)
}

// overtaken has r1 propose in slot 3 to nobody, and returns what a master that r1
// never heard of put there. Only a bad clock lets r1 think that it still has its lease.
func overtaken(t *testing.T) (*cluster, paxos.Entry) {
	c := led(t, 3, paxos.Config{})
	c.drop = touching(1)
	c.propose(1, "mine")
	require.NotZero(t, c.epoch(1))
	return c, paxos.Entry{Slot: 3, Ballot: ballot(2, 2), Value: paxos.Value{Kind: paxos.NoOp}}
}

// Its next heartbeat would say that slot 3 is chosen, and any replica that had
// accepted "mine" would apply that.
func TestMasterThatFetchesAValueGivesUpItsBallot(t *testing.T) {
	c, theirs := overtaken(t)
	c.tell(1, 2, &paxos.Learn{Entries: []paxos.Entry{theirs}, Chosen: 3})
	assert.Zero(t, c.epoch(1))
}

// Its later commands would take effect without "mine", which came before them.
func TestMasterThatFindsItsProposalDisplacedStepsDown(t *testing.T) {
	c, theirs := overtaken(t)
	c.tell(1, 2, &paxos.Refusal{Ballot: ballot(1, 1), Promise: theirs.Ballot})
	require.NotZero(t, c.epoch(1), "it boosts its ballot")
	c.tell(1, 2, &paxos.Promise{Ballot: ballot(3, 1), From: 3, Entries: []paxos.Entry{theirs}})
	assert.Zero(t, c.epoch(1))
}

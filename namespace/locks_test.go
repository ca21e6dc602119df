package namespace

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// contenders returns some users, and makes /l for them to lock.
func contenders(t *testing.T, n int) (c *cell, users []*user) {
	c = newCell(t)
	for range n {
		users = append(users, c.user("ann"))
	}
	users[0].do(put("/l", ""))
	return c, users
}

func holders(users []*user) (indexes []int) {
	for i, u := range users {
		if u.holds() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func TestLockIsFirstComeFirstServed(t *testing.T) {
	c, u := contenders(t, 7)
	for i, mode := range []Mode{Shared, Shared, Exclusive, Shared, Shared, Exclusive} {
		u[i].do(acquire("/l", mode))
	}
	assert.Equal(t, []int{0, 1}, holders(u), "later readers wait behind the writer")
	u[6].refused(ErrBusy, &Acquire{Path: "/l", Handle: 1, Mode: Shared, Try: true})
	assert.Equal(t, []Effect{{Kind: LockContended, Path: "/l"}}, c.effects)
	assert.Equal(t, &LockState{Mode: Shared, Generation: 1, Fence: 1, Holders: 2, Waiters: 4}, u[0].ask(Query{Kind: QueryLock, Path: "/l"}).Lock)
	assert.Equal(t, []ClaimInfo{{Path: "/l", Mode: Exclusive, Waiting: true}}, c.Claims(u[2].id, 5))

	for i, next := range [][]int{{1}, {2}, {3, 4}, {4}, {5}, nil} {
		u[i].do(&Release{Handle: 1})
		assert.Equal(t, next, holders(u))
	}
	assert.Equal(t, &LockState{Generation: 4, Fence: 4}, u[0].ask(Query{Kind: QueryLock, Path: "/l"}).Lock)
	u[0].refused(ErrNotHeld, &Release{Handle: 1})
}

func TestWriterThatGivesUpLetsTheReadersBehindItIn(t *testing.T) {
	_, u := contenders(t, 3)
	for i, mode := range []Mode{Shared, Exclusive, Shared} {
		u[i].do(acquire("/l", mode))
	}
	u[1].refused(ErrInvalid, acquire("/l", Exclusive))
	u[1].do(&Close{Handle: 1})
	assert.Equal(t, []int{0, 2}, holders(u))
	assert.Equal(t, u[0].sequencer(), u[2].sequencer(), "the lock was never free")
}

func TestEndingSessionIsNotGrantedItsOwnLock(t *testing.T) {
	c, u := contenders(t, 2)
	u[0].do(acquire("/l", Exclusive))
	u[0].do(&Acquire{Path: "/l", Handle: 2, Mode: Exclusive, Delay: time.Minute})
	u[1].do(acquire("/l", Exclusive))
	c.log(&Expire{Session: u[0].id})
	require.True(t, u[1].holds(), "a waiter's lock-delay does not count")
	assert.Equal(t, uint64(2), u[1].sequencer().Generation)
}

func TestLockDelayFollowsOnlyAFailure(t *testing.T) {
	for _, end := range []Op{&Release{Handle: 1}, &Close{Handle: 1}, &EndSession{}, nil} {
		c, u := contenders(t, 2)
		u[0].do(&Acquire{Path: "/l", Handle: 1, Mode: Exclusive, Delay: 5 * time.Second})
		u[1].do(acquire("/l", Shared))
		c.serve(time.Minute)
		if end != nil {
			u[0].do(end)
		} else {
			c.log(&Expire{Session: u[0].id})
			c.serve(5*time.Second - 1)
			assert.False(t, u[1].holds())
			c.serve(1)
		}
		assert.True(t, u[1].holds(), "after %T", end)
	}
}

func TestLockDelayOutlivesItsNodeAndItsMaster(t *testing.T) {
	c, u := contenders(t, 2)
	u[0].do(&Acquire{Path: "/l", Handle: 1, Mode: Exclusive, Delay: 5 * time.Second})
	c.log(&Expire{Session: u[0].id})
	u[1].do(&Delete{Path: "/l"})
	u[1].do(put("/l", ""))
	u[1].refused(ErrBusy, &Acquire{Path: "/l", Handle: 1, Mode: Shared, Try: true})
	u[1].do(acquire("/l", Exclusive))

	// Each master serves a second of it, however long the gaps between them.
	for left := 5 * time.Second; left > 0; left -= time.Second {
		c.failOver()
		end, _ := c.NextLockDelay()
		assert.Equal(t, left, end)
		assert.False(t, u[1].holds())
		c.serve(time.Second)
	}
	assert.True(t, u[1].holds())
}

func TestLongestLockDelayOfSharedHoldersCounts(t *testing.T) {
	c, u := contenders(t, 4)
	for i, delay := range []time.Duration{2, 9, 4} {
		u[i].do(&Acquire{Path: "/l", Handle: 1, Mode: Shared, Delay: delay})
	}
	u[3].do(acquire("/l", Exclusive))
	for i := range 3 {
		c.log(&Expire{Session: u[i].id})
	}
	c.serve(8)
	assert.False(t, u[3].holds())
	c.serve(1)
	assert.True(t, u[3].holds())
}

func TestOnlyItsSoleHolderMayDeleteALockedNode(t *testing.T) {
	c, u := contenders(t, 2)
	u[0].do(acquire("/l", Exclusive))
	u[1].do(acquire("/l", Exclusive))
	u[1].refused(ErrBusy, &Delete{Path: "/l", Handle: 1})
	u[0].refused(ErrBusy, &Delete{Path: "/l", Handle: 2})
	u[0].refused(ErrBusy, &Txn{Then: []Step{{Kind: StepDelete, Path: "/l"}}})
	u[0].do(&Delete{Path: "/l", Handle: 1})
	assert.Contains(t, c.effects, Effect{Kind: ClaimDropped, Path: "/l", Session: u[1].id, Handle: 1})
	assert.Empty(t, holders(u))
}

func TestSequencerIsValidForOneGeneration(t *testing.T) {
	_, u := contenders(t, 2)
	check := func(q Sequencer) Error { return u[1].ask(Query{Kind: QuerySequencer, Sequencer: &q}).Reason }
	first := *u[0].do(acquire("/l", Exclusive)).Granted
	assert.Zero(t, check(first))
	for _, alter := range []func(*Sequencer){
		func(q *Sequencer) { q.Path = "/" }, func(q *Sequencer) { q.Mode = Shared }, func(q *Sequencer) { q.Instance++ },
		func(q *Sequencer) { q.Generation++ }, func(q *Sequencer) { q.Fence++ },
	} {
		altered := first
		alter(&altered)
		assert.Equal(t, ErrStaleSequencer, check(altered), "%+v", altered)
	}
	u[1].guard = &first
	u[1].do(put("/data", "in time"))

	u[0].do(&Release{Handle: 1})
	assert.Equal(t, ErrStaleSequencer, check(first))
	second := *u[0].do(acquire("/l", Exclusive)).Granted
	u[1].refused(ErrStaleSequencer, put("/data", "too late"))
	assert.Equal(t, ErrStaleSequencer, u[1].ask(Query{Path: "/data", Sequencer: &first}).Reason)

	// A new node starts its generations again, but the fence goes on rising.
	u[0].do(&Delete{Path: "/l", Handle: 1})
	u[0].do(put("/l", ""))
	third := *u[0].do(acquire("/l", Exclusive)).Granted
	assert.Equal(t, first.Generation, third.Generation)
	assert.IsIncreasing(t, []uint64{first.Fence, second.Fence, third.Fence})
	assert.Equal(t, ErrStaleSequencer, check(first))
}

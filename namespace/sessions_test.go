package namespace

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (u *user) send(number, unanswered uint64, op Op) Result {
	return u.apply(Command{Session: u.id, Number: number, Unanswered: unanswered, Op: op})
}

func TestRetryGetsTheFirstResultAndHasNoEffect(t *testing.T) {
	c := newCell(t)
	ann, bob := c.user("ann"), c.user("bob")
	written, refused := ann.send(1, 1, put("/f", "ann's")), ann.send(2, 1, &Delete{Path: "/g"})
	bob.do(put("/f", "bob's"))
	bob.do(put("/g", ""))

	// The retries reach a new master that has restarted from a checkpoint.
	c.State = loadCell(t, rowsOf(c.Snapshot())).State
	c.failOver()
	assert.Equal(t, written, ann.send(1, 1, put("/f", "ann's")))
	assert.Empty(t, c.effects)
	assert.Equal(t, refused, ann.send(2, 1, &Delete{Path: "/g"}))
	assert.Equal(t, "bob's", bob.read("/f"))
	assert.True(t, bob.exists("/g"))
}

func TestRetryTableKeepsOnlyWhatIsUnanswered(t *testing.T) {
	u := newCell(t).user("ann")
	for number := uint64(1); number <= 100; number++ {
		u.send(number, max(number, 3)-2, put("/f", "new"))
	}
	assert.Equal(t, 3, len(u.results.rows))
	assert.Equal(t, ErrInvalid, u.send(97, 1, put("/f", "a copy that was long delayed")).Reason)
	assert.Equal(t, "new", u.read("/f"))

	// One that runs too far ahead is not remembered, so it may be tried again.
	assert.Equal(t, ErrOverloaded, u.send(98+MaxUnanswered, 98, put("/f", "")).Reason)
	assert.NoError(t, u.send(98+MaxUnanswered, 99, put("/f", "")).Err())
}

func TestEndedSessionLeavesNothingBehind(t *testing.T) {
	u := newCell(t).user("ann")
	u.do(put("/f", "read"))
	u.do(acquire("/f", Shared))
	u.send(math.MaxUint64, math.MaxUint64, &Txn{Then: []Step{{Path: "/f"}}})
	u.log(&Expire{Session: u.id})
	assert.Len(t, rowsOf(u.Snapshot()), 4, "the totals, two nodes, and a lock's generation")
	checkInvariants(t, u.State)
	u.refused(ErrExpired, put("/f", ""))
}

func TestRetriedCreationFindsItsSession(t *testing.T) {
	c := newCell(t)
	create := func(principal string) SessionID { return c.log(&CreateSession{Principal: principal, Nonce: 7}).Session }
	first := create("ann")
	assert.Equal(t, first, create("ann"))
	assert.NotEqual(t, first, create("bob"))
	c.log(&Expire{Session: first})
	assert.Greater(t, create("ann"), first)
}

func TestFailOversDoNotKeepASilentSessionAlive(t *testing.T) {
	c := newCell(t)
	dead, alive := c.user("ann"), c.user("bob")
	left := func(u *user) time.Duration {
		record, ok := c.Session(u.id)
		require.True(t, ok)
		return c.LeaseLeft(record)
	}
	c.serve(time.Hour)
	for spent := time.Duration(0); spent <= testLease; spent += 2 * time.Second {
		c.failOver()
		assert.Equal(t, testLease-spent, left(dead))
		assert.Equal(t, testLease, left(alive))
		c.log(&Return{Sessions: []SessionID{alive.id, 99}})
		c.serve(2 * time.Second)
	}

	c.log(&SetLeaseFloor{Floor: time.Minute})
	c.failOver()
	assert.Equal(t, time.Minute, left(alive), "its lease may have been stretched")
	assert.Negative(t, left(dead))
}

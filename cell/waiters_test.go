package cell

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
)

// passedOn returns a cell in which the first of some users has just passed a lock to the
// second. The others wait for it.
func passedOn(t *testing.T, count int) (c *testCell, users []*testConn) {
	c = newCell(t, 3, Config{})
	c.user("owner").do(&namespace.Create{Path: "/l"})
	for range count {
		users = append(users, c.user("ann"))
		users[len(users)-1].do(acquire("/l", 0, namespace.Exclusive))
	}
	users[0].do(&namespace.Release{})
	return c, users
}

func (conn *testConn) askAgain() uint64 {
	return conn.send(conn.next(acquire("/l", 0, namespace.Exclusive)))
}

func TestABusyLockChangesHandsInOneSlot(t *testing.T) {
	c, users := passedOn(t, 4)
	before := c.master().Stats().Applied
	for turn := range 8 {
		asked := users[turn%4].askAgain()
		users[(turn+1)%4].do(&namespace.Release{})
		require.NoError(t, outcome(t, users[turn%4].replies[asked]))
	}
	assert.EqualValues(t, 8, c.master().Stats().Applied-before)
	assert.EqualValues(t, 10, users[0].lockState("/l").Generation)
}

func TestADeferredAcquireJoinsTheQueueSoonThoughNothingFollows(t *testing.T) {
	c, users := passedOn(t, 3)
	asked := users[0].askAgain()
	assert.Nil(t, users[0].replies[asked])
	c.run(60 * time.Millisecond)
	assert.NotNil(t, users[0].replies[asked])
	assert.Equal(t, 2, users[0].lockState("/l").Waiters)
}

func TestAnAcquireThatMayBeNextIsNeverDeferred(t *testing.T) {
	_, users := passedOn(t, 2)
	assert.NotNil(t, users[0].replies[users[0].askAgain()], "the holder must hear of its first waiter")

	_, users = passedOn(t, 3)
	users[1].post(users[1].next(&namespace.Release{}))
	assert.NotNil(t, users[0].replies[users[0].askAgain()], "the waiter ahead of it has since been granted the lock")

	_, users = passedOn(t, 3)
	try := &namespace.Acquire{Path: "/l", Mode: namespace.Exclusive, Try: true}
	assert.ErrorIs(t, users[0].call(users[0].next(try)).(*wire.MutateReply).Result.Err(), namespace.ErrBusy)
}

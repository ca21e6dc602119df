package cell

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/session"
)

// These tests count the work of a turn. Each asks for several times what one may do.
const (
	mostWork  = 2 * maxCostInFlight
	mostSaved = 80_000
	mostSent  = 4000
)

func (c *testCell) requireBoundedTurns() {
	c.t.Helper()
	assert.Less(c.t, c.mostWork, mostWork, "rows touched in a turn")
	assert.Less(c.t, c.mostSaved, mostSaved, "rows saved in a turn")
	assert.Less(c.t, c.mostSent, mostSent, "things sent in a turn")
	assert.Empty(c.t, c.stopped)
}

func times(n int, op func(i int) namespace.Op) (ops []namespace.Op) {
	for i := range n {
		ops = append(ops, op(i))
	}
	return ops
}

func create(dir string) func(int) namespace.Op {
	return func(i int) namespace.Op { return &namespace.Create{Path: fmt.Sprint(dir, i)} }
}

func acquire(path string, handle int, mode namespace.Mode) *namespace.Acquire {
	return &namespace.Acquire{Path: path, Handle: namespace.HandleID(handle), Mode: mode, Delay: time.Second}
}

func (conn *testConn) lockState(path string) namespace.LockState {
	return *conn.call(&wire.Read{Query: namespace.Query{Kind: namespace.QueryLock, Path: path}}).(*wire.ReadReply).Answer.Lock
}

// watch returns a new session that watches a node, and has a KeepAlive waiting.
func (c *testCell) watch(path string, kinds session.EventKind, handles int) *testConn {
	conn := c.user("ann")
	for h := range namespace.HandleID(handles) {
		conn.post(&wire.Watch{Watch: session.Watch{Handle: h, Path: path, Kinds: kinds}})
	}
	conn.send(&wire.KeepAlive{Seen: 1})
	return conn
}

// events takes KeepAlive replies until no more come, and returns their events.
func (conn *testConn) events() (events []session.Event) {
	for {
		reply, answered := conn.replies[conn.lastID].(*wire.KeepAliveReply)
		if !answered {
			return events
		}
		events = append(events, reply.Reply.Events...)
		conn.send(&wire.KeepAlive{Seen: reply.Reply.Serial})
	}
}

func TestSessionWithManyLocksEndsOverManyTurns(t *testing.T) {
	const locks = 10_000
	for _, how := range []string{"closes", "expires"} {
		t.Run(how, func(t *testing.T) {
			c := newCell(t, 1, Config{})
			ann := c.user("ann")
			ann.do(times(locks, create("/f"))...)
			ann.do(times(locks, func(i int) namespace.Op { return acquire(fmt.Sprint("/f", i), i, namespace.Exclusive) })...)
			if how == "closes" {
				ann.Send = func(wire.Message) {
					assert.False(t, c.master().state.Unfinished(), "it is answered once its locks are free")
				}
				ann.send(ann.next(&namespace.EndSession{}))
			} else {
				c.run(15 * time.Second) // and all its lock-delays end at once
			}
			assert.Equal(t, namespace.LockState{Generation: 1, Fence: locks}, c.user("bob").lockState(fmt.Sprint("/f", locks-1)))
			assert.False(t, c.master().state.Unfinished())
			c.requireBoundedTurns()
		})
	}
}

func TestManySharedWaitersCostWhatTheyAreTold(t *testing.T) {
	const waiters = 2000
	c := newCell(t, 1, Config{})
	holder := c.user("holder")
	holder.do(&namespace.Create{Path: "/l"}, acquire("/l", 0, namespace.Exclusive))
	var users []*testConn
	for range waiters {
		user := c.user("ann")
		user.do(acquire("/l", 0, namespace.Shared))
		user.send(&wire.Watch{Watch: session.Watch{Path: "/l", Kinds: session.LockAcquired}})
		user.send(&wire.KeepAlive{Seen: 1})
		users = append(users, user)
	}
	before := c.master().state.Revision()
	holder.do(&namespace.Release{})
	assert.Equal(t, waiters, holder.lockState("/l").Holders)
	assert.Less(t, c.master().state.Revision()-before, namespace.Revision(10), "each command tells each watcher once")
	for _, user := range users {
		require.NotEmpty(t, user.events())
	}
	c.requireBoundedTurns()
}

func TestDeletedLockDropsItsWaitersOverManyTurns(t *testing.T) {
	c := newCell(t, 1, Config{})
	ann := c.user("ann")
	ann.do(&namespace.Create{Path: "/l"})
	ann.do(times(10_000, func(i int) namespace.Op { return acquire("/l", i, namespace.Exclusive) })...)
	waiting := ann.send(&wire.AwaitLock{Handle: 9999})
	// The new node is locked while the old one's claims are still there.
	ann.do(&namespace.Delete{Path: "/l"}, &namespace.Create{Path: "/l"}, acquire("/l", 10_000, namespace.Exclusive))
	assert.ErrorIs(t, outcome(t, ann.replies[waiting]), namespace.ErrHandleInvalid)
	assert.Equal(t, namespace.LockState{Mode: namespace.Exclusive, Generation: 1, Fence: 2, Holders: 1}, ann.lockState("/l"))
	c.requireBoundedTurns()
}

func puts(prefix string) *namespace.Txn {
	txn := &namespace.Txn{}
	for i := range namespace.MaxTxnItems {
		txn.Then = append(txn.Then, namespace.Step{Kind: namespace.StepPut, Path: fmt.Sprint(prefix, "-", i)})
	}
	return txn
}

func TestFloodOfTransactionsIsAppliedOverManyTurns(t *testing.T) {
	c := newCell(t, 3, Config{})
	ann, bob := c.user("ann"), c.user("bob")
	c.cut = c.follower()
	for i := range 150 {
		request := ann.next(puts(fmt.Sprint("/f", i)))
		request.Command.Unanswered = 1
		ann.post(request)
	}
	bob.Send = func(wire.Message) {
		assert.Nil(t, ann.replies[ann.lastID-50], "one write does not wait for the whole flood")
	}
	bob.send(put(1, "/b", nil))
	assert.NoError(t, outcome(t, ann.replies[ann.lastID]))

	laggard := c.cut
	c.cut = nil
	c.run(time.Second)
	assert.Equal(t, c.master().Stats().Hash, laggard.Stats().Hash)
	c.requireBoundedTurns()
}

func TestSmallCommandsOnLargeFilesAreChargedForTheFiles(t *testing.T) {
	c := newCell(t, 1, Config{})
	ann := c.user("ann")
	ann.do(&namespace.Create{Path: "/f", Contents: make([]byte, namespace.MaxContents)})
	ann.do(times(300, func(int) namespace.Op { return &namespace.SetACL{Path: "/f"} })...)
	c.requireBoundedTurns()
}

func TestEventsToManyWatchersGoOutOverManyTurnsInOrder(t *testing.T) {
	c := newCell(t, 1, Config{})
	writer := c.user("writer")
	writer.do(&namespace.Create{Path: "/f"})
	var users []*testConn
	for range 200 {
		users = append(users, c.watch("/f", session.ContentsModified|session.HandleInvalid, 100))
	}
	writer.do(&namespace.SetContents{Path: "/f"}, &namespace.Delete{Path: "/f"})
	for _, user := range users {
		heard := map[namespace.HandleID][]session.EventKind{}
		for _, e := range user.events() {
			heard[e.Handle] = append(heard[e.Handle], e.Kind)
		}
		require.Len(t, heard, 100)
		for _, kinds := range heard {
			require.Equal(t, []session.EventKind{session.ContentsModified, session.HandleInvalid}, kinds)
		}
	}
	c.requireBoundedTurns()
}

func TestWriteWaitsForInvalidationsThatTakeManyTurns(t *testing.T) {
	c := newCell(t, 1, Config{SessionsPerLeaseSecond: 1 << 20})
	var users []*testConn
	for range 3000 {
		user := c.user("ann")
		require.True(t, user.call(get("/f")).(*wire.ReadReply).Cachable)
		user.send(&wire.KeepAlive{Seen: 1})
		users = append(users, user)
	}
	writer := c.user("writer")
	write := writer.send(put(1, "/f", nil))
	for _, user := range users {
		require.Nil(t, writer.replies[write])
		require.Equal(t, []string{"/f"}, user.replies[user.lastID].(*wire.KeepAliveReply).Reply.Invalidate)
		user.send(&wire.KeepAlive{Seen: 2})
	}
	assert.NoError(t, outcome(t, writer.replies[write]))
	c.requireBoundedTurns()
}

func TestBurstOfListingsIsAnsweredOverManyTurns(t *testing.T) {
	c := newCell(t, 3, Config{})
	ann := c.user("ann")
	ann.do(times(namespace.MaxPage, create("/f"))...)
	for _, mode := range []wire.ReadMode{wire.ReadLease, wire.ReadQuorum, wire.ReadLog} {
		for range 20 {
			ann.post(&wire.Read{Mode: mode, Query: namespace.Query{Kind: namespace.QueryChildren, Path: "/"}})
		}
		c.run(0)
		assert.Len(t, ann.replies[ann.lastID].(*wire.ReadReply).Answer.Children, namespace.MaxPage)
	}
	c.requireBoundedTurns()
}

func TestManySessionsGoSilentOverManyTurns(t *testing.T) {
	c := newCell(t, 3, Config{})
	ann := c.connect("ann")
	for nonce := range uint64(20_000) {
		ann.post(&wire.Mutate{Command: namespace.Command{Op: &namespace.CreateSession{Nonce: nonce, Lease: time.Minute}}})
		if nonce%1000 == 0 {
			c.run(0)
		}
	}
	c.run(time.Second)
	require.True(t, c.master().HandOver(c.now))
	c.run(20 * time.Second)
	state := c.master().state
	for id, record := range state.Sessions {
		require.Less(t, state.LeaseLeft(record), 50*time.Second, "the time of session %d is running", id)
	}
	c.requireBoundedTurns()
}

func TestMemoryOfASessionsCacheIsBoundedInBytes(t *testing.T) {
	c := newCell(t, 1, Config{})
	ann := c.user("ann")
	dir, cached := strings.Repeat("/"+strings.Repeat("d", 249), 16), 0
	ann.Send = func(m wire.Message) {
		if m.(*wire.ReadReply).Cachable {
			cached += len(dir)
		}
	}
	for i := range 20_000 {
		ann.post(get(fmt.Sprint(dir, "/", i)))
	}
	assert.InDelta(t, 60<<20, cached, 4<<20)
	assert.True(t, c.user("bob").call(get("/")).(*wire.ReadReply).Cachable)
}

func TestFloodLeavesRoomForAnotherClientsSmallWrite(t *testing.T) {
	c := newCell(t, 1, Config{})
	ann, bob := stalledWriter(c), c.user("bob")
	number := uint64(1)
	for _, size := range []int{namespace.MaxContents, 0} {
		for ann.call(put(number, "/f", make([]byte, size))) == nil {
			number++
		}
	}
	assert.NoError(t, outcome(t, bob.call(put(1, "/g", make([]byte, 1000)))))
}

func TestOperatorSeesWhoCallsMost(t *testing.T) {
	c := newCell(t, 1, Config{})
	c.user("quiet")
	poller, gone := c.user("poller"), c.user("gone")
	for range 100 {
		poller.post(get("/f"))
		gone.post(get("/f"))
	}
	poller.post(get("/f"))
	gone.do(&namespace.EndSession{})
	gone.replica.Disconnect(&gone.Conn)
	for i := range 3000 { // Principals that come and go do not fill the table, or push the busy ones out.
		conn := c.connect(fmt.Sprint("visitor", i))
		conn.replica.Disconnect(&conn.Conn)
	}
	assert.Less(t, len(c.master().front.Busiest(3000)), 1100)

	list := c.connect(namespace.Administrator).call(&wire.ListSessions{}).(*wire.SessionList)
	assert.Equal(t, []Caller{{Principal: "gone", Calls: 102}, {Principal: "poller", Calls: 102}}, list.Callers[:2])
	assert.Equal(t, []uint64{0, 101}, []uint64{list.Sessions[0].Calls, list.Sessions[1].Calls})
}

func TestHeldReadsAreNotPiledOnACongestedConnection(t *testing.T) {
	c := newCell(t, 3, Config{})
	ann, congested := c.user("ann"), true
	ann.Congested = func() bool { return congested }
	read := get("/")
	read.Mode = wire.ReadQuorum
	assert.ErrorIs(t, ann.call(read).(*wire.Done).Err(), namespace.ErrOverloaded)
	congested = false
	assert.IsType(t, &wire.ReadReply{}, ann.call(read))
}

func TestACloseIsAnsweredWhenTheEndOfItsProxyFinishesIt(t *testing.T) {
	c := newCell(t, 1, Config{})
	proxy, ann := c.connect("admin"), c.connect("admin")
	begin := func(conn *testConn, request wire.Call) namespace.SessionID {
		return conn.call(request).(*wire.MutateReply).Result.Session
	}
	proxy.session = begin(proxy, &wire.Mutate{Command: namespace.Command{Op: &namespace.CreateSession{Lease: time.Minute, Proxy: true}}})
	ann.session = begin(proxy, proxy.next(&namespace.CreateProxied{Principal: "ann"}))
	ann.do(times(10, create("/f"))...)
	ann.do(times(10, func(i int) namespace.Op { return acquire(fmt.Sprint("/f", i), i, namespace.Exclusive) })...)

	closing := ann.post(ann.next(&namespace.EndSession{})) // It takes more than one command.
	proxy.send(proxy.next(&namespace.EndSession{}))
	assert.NotNil(t, ann.replies[closing])
}

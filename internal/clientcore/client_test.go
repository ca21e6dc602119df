package clientcore

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

// These tests play the cell by hand. They are for what a simulated cell never does,
// such as to talk nonsense, and for orders of events that it would seldom hit upon.

var testCell = wire.Identity{
	CellID: "one", MasterLease: time.Second, Drift: paxos.DefaultDrift, SessionLease: 12 * time.Second, Grace: 45 * time.Second,
}

// script is a client, and the network as it sees it.
type script struct {
	*Client
	t        *testing.T
	conns    map[string]ConnID // by address: the latest
	hungUp   []ConnID
	requests []wire.Call // sent, and not yet taken; but for pings
}

func (s *script) Dial(id ConnID, addr string) { s.conns[addr] = id }
func (s *script) Close(id ConnID)             { s.hungUp = append(s.hungUp, id) }

func encode(m wire.Message) []byte { return wire.Append(new(codec.Coder), nil, m) }

func (s *script) Send(_ ConnID, m wire.Message) {
	if _, ping := m.(*wire.Locate); !ping {
		sent, err := wire.Decode(new(codec.Coder), encode(m))
		require.NoError(s.t, err)
		s.requests = append(s.requests, sent.(wire.Call))
	}
}

func newScript(t *testing.T) *script {
	s := &script{t: t, conns: map[string]ConnID{}}
	s.Client = New(Config{Addrs: []string{"r1", "r2"}}, s, 0)
	return s
}

// elect has r1 say that it is master.
func (s *script) elect(epoch paxos.Epoch) {
	s.Connected(s.now, s.conns["r1"], testCell)
	s.Receive(s.now, s.conns["r1"], encode(&wire.Located{Header: wire.Header{Epoch: epoch}}))
}

// take returns the oldest request of a type.
func take[R wire.Call](s *script) R {
	s.t.Helper()
	i := slices.IndexFunc(s.requests, func(r wire.Call) bool { _, ok := r.(R); return ok })
	require.GreaterOrEqual(s.t, i, 0, "no %T was sent", *new(R))
	request := s.requests[i].(R)
	s.requests = slices.Delete(s.requests, i, i+1)
	return request
}

func (s *script) answer(request, reply wire.Call) {
	*reply.Head() = *request.Head()
	s.Receive(s.now, s.conns["r1"], encode(reply))
}

func (s *script) renew(keepAlive *wire.KeepAlive, lease time.Duration) {
	s.answer(keepAlive, &wire.KeepAliveReply{Reply: session.Reply{Serial: keepAlive.Seen + 1, Lease: lease}})
}

// withSession returns a script whose client has a safe, caching session.
func withSession(t *testing.T) (*script, *Session) {
	s := newScript(t)
	s.elect(1)
	ann := s.NewSession(SessionOptions{CacheBytes: 1 << 20})
	s.answer(take[*wire.Mutate](s), &wire.MutateReply{Result: namespace.Result{Session: 7}})
	s.renew(take[*wire.KeepAlive](s), testCell.SessionLease)
	require.True(t, ann.safe())
	return s, ann
}

func TestNoReplicaReachableNamesEachCause(t *testing.T) {
	s := newScript(t)
	s.Disconnected(0, s.conns["r1"], errors.New("refused"))
	over, _ := s.reached()
	assert.False(t, over, "r2 may yet answer")

	s.Disconnected(0, s.conns["r2"], errors.New("bad certificate"))
	_, err := s.reached()
	assert.ErrorIs(t, err, ErrUnreachable)
	assert.ErrorContains(t, err, "r1: refused\nr2: bad certificate")
}

func TestAddressThatNowLeadsToAnotherCellIsNotUsed(t *testing.T) {
	s, ann := withSession(t)
	s.Disconnected(0, s.conns["r1"], errors.New("reset"))
	ann.Mutate(&namespace.Delete{Path: "/f"})
	s.requests = nil

	// The cell was restored from a backup, and its session 7 is somebody else's.
	restored := testCell
	restored.CellID = "two"
	s.Connected(0, s.conns["r1"], restored)
	s.Receive(0, s.conns["r1"], encode(&wire.Located{Header: wire.Header{Epoch: 2}}))
	assert.Contains(t, s.hungUp, s.conns["r1"])
	assert.Empty(t, s.requests)
}

func TestNonsenseEndsTheConnectionButNotTheCall(t *testing.T) {
	for _, frame := range [][]byte{nil, {0xff}, encode(&paxos.Heartbeat{})} {
		s, ann := withSession(t)
		call, conn := ann.Mutate(&namespace.Delete{Path: "/f"}), s.conns["r1"]
		first := take[*wire.Mutate](s)
		s.Receive(0, conn, frame)
		assert.Contains(t, s.hungUp, conn)

		s.elect(1)
		assert.Equal(t, first.Command, take[*wire.Mutate](s).Command, "under the same number")
		assert.False(t, call.done)
	}
}

func TestOldNewsOfTheMasterSendsNothingAgain(t *testing.T) {
	s, ann := withSession(t)
	ann.Mutate(&namespace.Delete{Path: "/f"})
	old := take[*wire.Mutate](s)
	s.elect(2)
	s.requests = nil

	for _, epoch := range []paxos.Epoch{0, 2} {
		s.Receive(0, s.conns["r1"], encode(&wire.Located{Header: wire.Header{ID: old.ID, Epoch: epoch}}))
	}
	assert.Empty(t, s.requests)
}

func TestInvalidationForASessionWithNoCacheIsHarmless(t *testing.T) {
	s, ann := withSession(t)
	ann.cache = nil
	notices := session.Notices{Flush: true, Invalidate: []string{"/f"}}
	s.answer(take[*wire.KeepAlive](s), &wire.KeepAliveReply{Reply: session.Reply{Serial: 2, Lease: time.Minute, Notices: notices}})
	assert.Greater(t, ann.SafeFor(), 50*time.Second)
}

func TestReplyFromBeforeAFailOverIsNotCached(t *testing.T) {
	s, ann := withSession(t)
	query := namespace.Query{Path: "/f"}
	call := ann.Read(new(Reading), nil, query)
	old := take[*wire.Read](s)

	// The same replica is elected again, and the old answer turns up afterwards.
	s.elect(2)
	s.answer(old, &wire.ReadReply{Cachable: true, Answer: namespace.Answer{Contents: []byte("old")}})
	assert.False(t, call.done)
	assert.Nil(t, ann.Cached(&query))

	s.answer(take[*wire.Read](s), &wire.ReadReply{Cachable: true, Answer: namespace.Answer{Contents: []byte("new")}})
	assert.Equal(t, "new", string(ann.Cached(&query).Contents))
}

func TestLeaseRunsFromWhenTheKeepAliveLeft(t *testing.T) {
	s, ann := withSession(t)
	keepAlive := take[*wire.KeepAlive](s)
	s.Tick(paxos.Time(2 * time.Second))
	s.renew(keepAlive, 20*time.Second)
	assert.Equal(t, testCell.Drift.Shorten(20*time.Second)-2*time.Second, ann.SafeFor())
}

func TestOverloadedCallBacksOffAndKeepsItsNumber(t *testing.T) {
	s, ann := withSession(t)
	call := ann.Mutate(&namespace.Delete{Path: "/f"})
	var waits []time.Duration
	for range 5 {
		request, refusedAt := take[*wire.Mutate](s), s.now
		require.EqualValues(t, 1, request.Command.Number)
		s.answer(request, &wire.Done{Failure: namespace.Failure{Reason: namespace.ErrOverloaded}})
		s.requests = nil
		for len(s.requests) == 0 {
			s.Tick(s.Deadline())
		}
		waits = append(waits, s.now.Sub(refusedAt))
	}
	assert.IsIncreasing(t, waits)
	s.answer(take[*wire.Mutate](s), &wire.MutateReply{})
	assert.True(t, call.done)
	assert.NoError(t, call.Err)
}

func TestCellMayForgetOnlyResultsBelowTheOldestUnanswered(t *testing.T) {
	s, ann := withSession(t)
	send := func() *wire.Mutate {
		ann.Mutate(&namespace.Delete{Path: "/f"})
		return take[*wire.Mutate](s)
	}
	first, second := send(), send()
	s.answer(second, &wire.MutateReply{})
	assert.EqualValues(t, 1, send().Command.Unanswered)
	s.answer(first, &wire.MutateReply{})
	assert.EqualValues(t, 3, send().Command.Unanswered)
}

func TestReleaseCannotOvertakeTheAcquireThatItCancels(t *testing.T) {
	s, ann := withSession(t)
	h := ann.NewHandle("/f")
	call := h.Acquire(namespace.Exclusive, 0, false)
	first := take[*wire.Mutate](s)
	s.abandon(call, context.Canceled)
	assert.ErrorIs(t, call.Err, context.Canceled, "the caller is free at once")

	// The client goes on asking, to learn that the Acquire has been applied.
	again := take[*wire.Mutate](s)
	assert.Equal(t, first.Command, again.Command)
	s.requests = nil
	s.answer(again, &wire.MutateReply{Result: namespace.Result{Granted: &namespace.Sequencer{Path: "/f"}}})
	assert.Equal(t, &namespace.Release{Handle: h.id}, take[*wire.Mutate](s).Command.Op)
	assert.Nil(t, h.Granted())
}

func TestExpiryIsFinalWhateverComesLater(t *testing.T) {
	s, ann := withSession(t)
	call := ann.Mutate(&namespace.Delete{Path: "/f"})
	keepAlive := take[*wire.KeepAlive](s)

	// The process sleeps past its grace period. What wakes it is a renewal.
	reply := &wire.KeepAliveReply{Header: keepAlive.Header, Reply: session.Reply{Serial: 2, Lease: time.Hour}}
	s.Receive(paxos.Time(time.Minute), s.conns["r1"], encode(reply))
	assert.Equal(t, session.Expired, ann.State())
	assert.ErrorIs(t, call.Err, namespace.ErrExpired)
	assert.ErrorIs(t, ann.Read(new(Reading), nil, namespace.Query{Path: "/"}).Err, namespace.ErrExpired)
}

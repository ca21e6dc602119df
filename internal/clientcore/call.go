package clientcore

import (
	"github.com/chubby/chubby/cache"
	"github.com/chubby/chubby/internal/core/timer"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// Timeouts, in master leases.
const (
	resendAfter     = 2 // doubled at each try, up to maxDoublings times
	queuedTimeout   = 0.25
	overloadBackOff = 0.02
	maxDoublings    = 3
)

// Call is a request that is sent until it is answered, to one master after
// another. That is safe for every request: reads change nothing, and the cell
// applies each numbered mutation once.
type Call struct {
	// Reply and Err are the outcome, once the call is done. A refusal by the cell is an Err.
	Reply wire.Call
	Err   error

	request wire.Call
	room    *Reading // where to put the reply, if the caller has said
	session *Session
	handle  *Handle
	// then, if set, sees the outcome first, and reports whether the call is over.
	// If not, it has put another request in the call.
	then   func(*Call) bool
	waiter Waiter // nil if nobody waits, or does any longer
	done   bool
	// cleanUp is set if the call gives something up; see cleanup.go.
	cleanUp bool
	// relayedFor is the principal of a proxy's client, if the request is that client's.
	relayedFor string

	prev, next *Call // among the session's started calls
	started    bool
	number     uint64 // of a mutation

	id      uint64 // of the latest transmission; zero if none is out
	sentAt  paxos.Time
	version cache.Version
	tries   int
	prompt  bool
	holder  *replica // where it went, if not to the master
	timer   timer.Timer[alarm]
}

// Start begins a call that needs no session: one of an administrator's.
func (c *Client) Start(request wire.Call) *Call { return c.bare.start(&Call{request: request}) }

// start numbers a call, if it is a mutation, and sends it if it can.
func (s *Session) start(call *Call) *Call {
	c := s.client
	call.session = s
	if s.err != nil {
		c.complete(call, nil, s.err)
		return call
	}
	if mutate, ok := call.request.(*wire.Mutate); ok && call.ofSession() && call.number == 0 {
		if f := mutate.Command.Check(); f.Failed() {
			c.complete(call, nil, f.Err())
			return call
		}
		if _, creates := mutate.Command.Op.(*namespace.CreateSession); !creates {
			call.number = s.numbers.take()
			mutate.Command.Number = call.number
		}
	}
	call.started, call.prev = true, s.lastCall
	if s.lastCall != nil {
		s.lastCall.next = call
	} else {
		s.firstCall = call
	}
	s.lastCall = call
	s.wake()
	c.transmit(call)
	return call
}

// ofSession reports whether the call is made in its session's name.
func (call *Call) ofSession() bool {
	return call.session != call.session.client.bare && !call.relayed()
}

// eachCall yields the session's started calls, oldest first.
func (s *Session) eachCall(yield func(*Call) bool) {
	var calls []*Call // finishing one call can start or finish others
	for call := s.firstCall; call != nil; call = call.next {
		calls = append(calls, call)
	}
	for _, call := range calls {
		if !call.done && !yield(call) {
			return
		}
	}
}

// transmit sends a call, unless it is out already, or must wait for a master or
// for its session to be safe. Each transmission has an id of its own, so that a
// reply can be matched to the moment when its request left.
func (c *Client) transmit(call *Call) {
	s := call.session
	if call.id != 0 || !s.maySend(call) {
		return
	}
	isSent := c.sendToHolder(call)
	if isSent || c.master == nil {
		return
	}
	c.number(call)

	resendAt := c.now.Add(c.leases(resendAfter) << min(call.tries, maxDoublings))
	switch request := call.request.(type) {
	case *wire.Read:
		if request.Cache {
			call.version = s.cache.Version()
		}
	case *wire.Mutate:
		if call.number != 0 {
			request.Command.Unanswered = s.numbers.lowest()
		}
	case *wire.KeepAlive:
		request.Seen, call.prompt, resendAt = s.lease.Seen, !s.safe() || call.tries > 0, s.keepAliveOverdue()
	case *wire.AwaitLock:
		call.prompt = false
		if call.relayed() {
			// Its client's repeat will most likely replace it before then.
			resendAt = c.now.Add(2 * c.leases(resendAfter) << maxDoublings)
		}
	}
	c.network.Send(c.master.conn, call.request)
	c.timers.Set(&call.timer, call, resendAt)
	if call.prompt {
		c.waiting++
		if c.waiting == 1 {
			c.waitingSince = c.now
			c.watchMaster()
		}
	}
}

// number begins a transmission.
func (c *Client) number(call *Call) {
	rule.Assert(!call.done, "a call that is done is never sent again")
	c.lastID++
	call.id, call.sentAt, call.prompt = c.lastID, c.now, true
	c.sent[call.id] = call
	h := call.request.Head()
	h.ID, h.Epoch = call.id, c.epoch
	if call.ofSession() {
		h.Session = call.session.id
	}
}

// recall forgets a call's transmission. A reply to it will be dropped.
func (c *Client) recall(call *Call) {
	c.timers.Stop(&call.timer)
	delete(call.session.backingOff, call.number)
	if call.id != 0 {
		delete(c.sent, call.id)
		call.id, call.holder = 0, nil
		if call.prompt {
			c.waiting--
		}
		rule.Assert(c.waiting >= 0, "the client counts each call that expects a prompt answer")
	}
}

func (call *Call) ring() {
	c := call.session.client
	holder, sentAt := call.holder, call.sentAt
	if holder == nil && c.isQueued(call) {
		c.timers.Set(&call.timer, call, c.now.Add(c.leases(queuedTimeout)))
		return
	}
	call.tries++
	c.recall(call)
	c.transmit(call)
	if holder != nil && holder.conn != 0 && holder.heardAt < sentAt {
		c.loseNearby(holder)
	}
}

// isQueued reports whether the master is still answering calls that were sent before this one.
// To send it again would put it at the back of that queue, and it might never be answered in time.
func (c *Client) isQueued(call *Call) bool {
	return c.answeredID != 0 && c.answeredID < call.id && c.now.Sub(c.answeredAt) < c.now.Sub(call.sentAt)/2
}

// noteProgress counts an answer even if its call has since been sent again.
func (c *Client) noteProgress(from *replica, reply wire.Call) {
	switch reply.(type) {
	case *wire.ReadReply, *wire.MutateReply, *wire.QueryReply, *wire.SubmitReply:
		if from == c.master {
			c.answeredID, c.answeredAt = reply.Head().ID, c.now
		}
	}
}

func (c *Client) onReply(call *Call, reply wire.Call) {
	var f namespace.Failure
	switch reply := reply.(type) {
	case *wire.Done:
		f = call.explain(reply.Failure)
	case *wire.MutateReply:
		f = reply.Result.Failure
		if call.number != 0 && f.Reason != namespace.ErrOverloaded {
			call.session.noteResult(&call.request.(*wire.Mutate).Command, &reply.Result)
		}
	case *wire.ReadReply:
		f = reply.Answer.Failure
		call.cacheReply(reply)
	}
	c.recall(call)
	switch {
	case call.relayed():
		c.complete(call, reply, f.Err())
	case f.Reason == namespace.ErrOverloaded:
		call.session.backOff(call)
	case f.Reason == namespace.ErrExpired && call.session != c.bare:
		call.session.onExpired()
	default:
		c.complete(call, reply, f.Err())
	}
}

// explain names the cause when a master or a proxy is too old to know an operation. Such
// a server can only call it malformed, though it passed the same check in [Session.start].
func (call *Call) explain(f namespace.Failure) namespace.Failure {
	if f.Reason != namespace.ErrInvalid || call.number == 0 {
		return f
	}
	if needed := namespace.VersionFor(opOf(call)); needed > 1 {
		return namespace.ErrRefused.Because("a guard on the instance needs cell version %d; upgrade every replica and proxy", needed)
	}
	return f
}

// complete ends a call with its outcome, unless its then carries it on.
func (c *Client) complete(call *Call, reply wire.Call, err error) {
	s := call.session
	c.recall(call)
	s.numbers.giveBack(call.number)
	s.hurryOldest()
	call.Reply, call.Err, call.number, call.tries = reply, err, 0, 0
	if call.then != nil && !call.then(call) {
		c.transmit(call)
		return
	}
	if call.started {
		s.unlink(call)
	}
	call.done = true
	if call.waiter != nil {
		call.waiter.Wake()
	}
	if call.handle != nil {
		call.handle.advanceLane(call)
	}
	if call.cleanUp {
		c.onCleanedUp()
	}
}

func (s *Session) unlink(call *Call) {
	if call.prev != nil {
		call.prev.next = call.next
	} else {
		s.firstCall = call.next
	}
	if call.next != nil {
		call.next.prev = call.prev
	} else {
		s.lastCall = call.prev
	}
	call.prev, call.next, call.started = nil, nil, false
}

// abandon is for a call that its caller will no longer wait for. Whether an
// abandoned write takes effect is unknown, but nothing is left locked or open.
func (c *Client) abandon(call *Call, why error) {
	if call.handle != nil && call.handle.inLane(call) {
		call.handle.abandon(call, why)
	} else {
		c.complete(call, nil, why)
	}
}

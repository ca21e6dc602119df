package proxy

import (
	"errors"

	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/frontend"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/session"
)

const (
	// maxHeldBytes bounds the requests being relayed for all clients.
	maxHeldBytes = 32 << 20
	// maxAwaiting bounds the waits for locks being relayed. The others have to ask again.
	maxAwaiting = 200_000
)

type caller = frontend.Caller

// FromClient takes a frame's body from a client, and keeps no reference to it.
// After an error the driver should close the connection.
func (p *Proxy) FromClient(conn *Conn, frame []byte) error {
	from, request, err := p.front.Decode(conn, frame)
	if err != nil {
		return err
	}
	switch t, id := p.term, request.Head().Session; {
	case frontend.MustLocate(request, p.serving):
		conn.Send(p.located(from.ID))
	case id == 0:
		t.serveWithoutSession(from, request, len(frame))
	default:
		// The master takes the proxy's word for whose session it is, so this is the only check.
		if lease := from.Lease(t.leases, id); lease != nil {
			return t.serve(from, lease, request, frame)
		}
	}
	return nil
}

func (t *term) serveWithoutSession(from caller, request wire.Call, size int) {
	if mutate, ok := request.(*wire.Mutate); ok {
		if f := mutate.Command.Check(); f.Failed() {
			from.Done(f)
			return
		}
		if create, ok := mutate.Command.Op.(*namespace.CreateSession); ok {
			t.createSession(from, create, size)
			return
		}
	}
	from.Done(namespace.ErrRefused.Because("this is a proxy; to operate the cell, name its replicas"))
}

func (t *term) serve(from caller, lease *session.Lease, request wire.Call, frame []byte) error {
	switch request := request.(type) {
	case *wire.KeepAlive:
		t.onKeepAlive(from, lease, request.Seen)
	case *wire.Read:
		return t.onRead(from, request, frame)
	case *wire.AwaitLock:
		t.onAwaitLock(from, request)
	case *wire.Mutate:
		t.onMutate(from, request, len(frame))
	case *wire.Watch:
		t.relayLatest(from, request, repeatable{watch: request.Watch.Handle}, len(frame), nil)
	default:
		return wire.NotARequest(request)
	}
	return nil
}

// onRead needs no check of the lease: the cache is emptied when that runs out.
func (t *term) onRead(from caller, read *wire.Read, frame []byte) error {
	if read.Mode == wire.ReadLease {
		if cached := t.session.CachedFor(from.Conn.Principal, &read.Query); cached != nil {
			t.cfg.Lab.Reach(rule.ProxyCacheHit)
			t.answer.Answer = *cached
			if read.Query.Kind == namespace.QueryStat {
				t.answer.Answer.Contents = nil
			}
			t.front.Answer(from, &t.answer)
			return nil
		}
	}
	kept, err := t.front.KeepRead(frame)
	if err != nil {
		return err
	}
	if charge, admitted := t.front.Admit(from, len(frame), nil, namespace.Footprint{}); admitted {
		t.session.Relay(from.Conn.Principal, kept, func(call *clientcore.Call) {
			t.front.Discharge(charge)
			t.onRelayed(from, kept, call)
		})
	}
	return nil
}

func (t *term) onMutate(from caller, request *wire.Mutate, size int) {
	// A command that is past a limit would take more memory than it is charged.
	if f := request.Command.Check(); f.Failed() {
		from.Done(f)
		return
	}
	t.relayLatest(from, request, repeatable{number: request.Command.Number}, size, request.Command.Op)
}

// relayLatest relays a request in place of any earlier one with the same key.
func (t *term) relayLatest(from caller, request wire.Call, key repeatable, size int, op namespace.Op) {
	c := t.clients[request.Head().Session]
	c.dropEarlierCopy(key)
	charge, admitted := t.front.Admit(from, size, op, namespace.FootprintOf(op))
	if !admitted {
		return
	}
	c.latest[key] = t.session.Relay(from.Conn.Principal, request, func(call *clientcore.Call) {
		t.front.Discharge(charge)
		delete(c.latest, key)
		t.onRelayed(from, request, call)
	})
}

// onAwaitLock is charged to no connection, or waiters could crowd out the Release that
// they are waiting for. Instead, a handle has only one out at a time.
func (t *term) onAwaitLock(from caller, request *wire.AwaitLock) {
	c, key := t.clients[request.Session], repeatable{lock: request.Handle}
	c.dropEarlierCopy(key)
	if t.awaiting >= maxAwaiting {
		t.front.Refuse(from, "the proxy is relaying %d waits for locks", maxAwaiting)
		return
	}
	t.awaiting++
	c.latest[key] = t.session.Relay(from.Conn.Principal, request, func(call *clientcore.Call) {
		t.awaiting--
		delete(c.latest, key)
		t.onRelayed(from, request, call)
	})
}

// dropEarlierCopy frees the room of a copy whose answer the client no longer waits for.
// If that copy were sent again, it would take the place of the latest at the master.
func (c *client) dropEarlierCopy(key repeatable) {
	if earlier := c.latest[key]; earlier != nil {
		earlier.Drop()
	}
}

func (t *term) onRelayed(from caller, request wire.Call, call *clientcore.Call) {
	if call.Reply == nil {
		return // the client will ask again
	}
	if read, ok := call.Reply.(*wire.ReadReply); ok {
		read.Cachable = false // nothing would invalidate it
	}
	id := request.Head().Session
	from.Reply(call.Reply)

	ended := errors.Is(call.Err, namespace.ErrExpired)
	if mutate, ok := request.(*wire.Mutate); ok && call.Err == nil {
		_, ended = mutate.Command.Op.(*namespace.EndSession)
	}
	if ended {
		t.onEnded(id)
	}
}

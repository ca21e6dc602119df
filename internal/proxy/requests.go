package proxy

import (
	"errors"

	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/session"
)

const (
	// maxPendingBytes bounds the requests being relayed for all clients.
	maxPendingBytes = 32 << 20
	callOverhead    = 512 // bytes that relaying a request takes, beyond its frame
)

var expired = namespace.Failure{Reason: namespace.ErrExpired}

// caller is where the reply to a request goes.
type caller struct {
	conn   *Conn
	header wire.Header
}

func (c caller) reply(m wire.Call) {
	if !c.conn.closed {
		*m.Head() = wire.Header{ID: c.header.ID, Epoch: c.header.Epoch}
		c.conn.Send(m)
	}
}

func (c caller) done(f namespace.Failure) { c.reply(&wire.Done{Failure: f}) }

// Answer implements [session.Caller].
func (c caller) Answer(reply session.Reply) { c.reply(&wire.KeepAliveReply{Reply: reply}) }

// Gone implements [session.Caller].
func (c caller) Gone() bool { return c.conn.closed }

// FromClient takes a frame's body from a client, and keeps no reference to it.
// After an error the driver should close the connection.
func (p *Proxy) FromClient(conn *Conn, frame []byte) error {
	request, err := wire.DecodeRequest(&p.coder, frame, &p.read)
	if err != nil {
		return err
	}
	from, t := caller{conn, *request.Head()}, p.term
	if _, locate := request.(*wire.Locate); locate || p.serving == 0 || from.header.Epoch != p.serving {
		p.locate(conn, from.header.ID)
		return nil
	}
	switch lease := t.leases.Find(from.header.Session); {
	case from.header.Session == 0:
		t.serveWithoutSession(from, request, len(frame))
	case lease == nil:
		from.done(expired)
	case lease.Principal() != conn.Principal:
		// The master takes the proxy's word for it, so this is the only check.
		from.done(namespace.ErrDenied.Because("the session is another principal's"))
	default:
		return t.serve(from, lease, request, frame)
	}
	return nil
}

func (t *term) serveWithoutSession(from caller, request wire.Call, size int) {
	if mutate, ok := request.(*wire.Mutate); ok {
		if f := mutate.Command.Check(); f.Failed() {
			from.done(f)
			return
		}
		if create, ok := mutate.Command.Op.(*namespace.CreateSession); ok {
			t.createSession(from, create, size)
			return
		}
	}
	from.done(namespace.ErrRefused.Because("this is a proxy; to operate the cell, name its replicas"))
}

func (t *term) serve(from caller, lease *session.Lease, request wire.Call, frame []byte) error {
	switch request := request.(type) {
	case *wire.KeepAlive:
		t.onKeepAlive(from, lease, request.Seen)
	case *wire.Read:
		return t.onRead(from, request, frame)
	case *wire.AwaitLock:
		t.onAwaitLock(from, request)
	case *wire.Mutate, *wire.Watch:
		t.relay(from, request, len(frame))
	default:
		return wire.NotARequest(request)
	}
	return nil
}

// onRead needs no check of the lease: the cache is emptied when that runs out.
func (t *term) onRead(from caller, read *wire.Read, frame []byte) error {
	if read.Mode == wire.ReadLease {
		if cached := t.session.CachedFor(from.conn.Principal, &read.Query); cached != nil {
			t.cfg.Lab.Reach(rule.ProxyCacheHit)
			if t.answer.Answer = *cached; read.Query.Kind == namespace.QueryStat {
				t.answer.Answer.Contents = nil
			}
			from.reply(&t.answer)
			return nil
		}
	}
	kept := new(wire.Read)
	if err := t.coder.Decode(frame[1:], kept); err != nil {
		return err
	}
	t.relay(from, kept, len(frame))
	return nil
}

// onAwaitLock is charged to nobody, or waiters could crowd out the Release that
// they are waiting for. Instead, a handle has only one out at a time.
func (t *term) onAwaitLock(from caller, request *wire.AwaitLock) {
	c := t.clients[request.Session]
	if earlier := c.awaiting[request.Handle]; earlier != nil {
		earlier.Drop()
	} else if c.awaiting == nil {
		c.awaiting = map[namespace.HandleID]*clientcore.Call{}
	}
	c.awaiting[request.Handle] = t.session.Relay(from.conn.Principal, request, func(call *clientcore.Call) {
		delete(c.awaiting, request.Handle)
		t.onRelayed(from, request, call)
	})
}

func (t *term) relay(from caller, request wire.Call, size int) {
	if t.admit(from, size) {
		t.session.Relay(from.conn.Principal, request, func(call *clientcore.Call) {
			t.discharge(from, size)
			t.onRelayed(from, request, call)
		})
	}
}

func (t *term) onRelayed(from caller, request wire.Call, call *clientcore.Call) {
	if call.Reply == nil {
		return // the client will ask again
	}
	if read, ok := call.Reply.(*wire.ReadReply); ok {
		read.Cachable = false // nothing would invalidate it
	}
	from.reply(call.Reply)

	ended := errors.Is(call.Err, namespace.ErrExpired)
	if mutate, ok := request.(*wire.Mutate); ok && call.Err == nil {
		_, ended = mutate.Command.Op.(*namespace.EndSession)
	}
	if ended {
		t.onEnded(from.header.Session)
	}
}

// admit charges a request to its connection, or turns it away. KeepAlives and
// reads from the cache never come this way, so they go on under any load.
func (p *Proxy) admit(from caller, size int) bool {
	if from.conn.inFlight >= p.cfg.CallsInFlight || p.pendingBytes+size > maxPendingBytes {
		p.cfg.Lab.Reach(rule.Overloaded)
		from.done(namespace.ErrOverloaded.Because("the proxy is relaying too many calls"))
		return false
	}
	from.conn.inFlight++
	p.pendingBytes += size + callOverhead
	return true
}

func (p *Proxy) discharge(from caller, size int) {
	from.conn.inFlight--
	p.pendingBytes -= size + callOverhead
}

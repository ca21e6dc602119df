package cell

import (
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

// caller is where the reply to a request goes. The zero value is nowhere.
type caller struct {
	conn  *Conn
	id    uint64
	epoch paxos.Epoch
}

func (c caller) reply(m wire.Call) {
	if c.conn != nil && !c.conn.closed {
		*m.Head() = wire.Header{ID: c.id, Epoch: c.epoch}
		c.conn.Send(m)
	}
}

func (c caller) done(f namespace.Failure) { c.reply(&wire.Done{Failure: f}) }

var expired = namespace.Failure{Reason: namespace.ErrExpired}

// FromClient takes a frame's body from a client, and keeps no reference to it.
// After an error the driver should close the connection.
func (r *Replica) FromClient(now paxos.Time, conn *Conn, frame []byte) error {
	r.advanceClock(now)
	r.counts.FromClients++
	request, err := wire.DecodeRequest(&r.coder, frame, &r.read)
	if err != nil {
		return err
	}
	// A client learns of a new epoch, and so empties its cache, before any request
	// of its is served in that epoch.
	h := request.Head()
	if _, locate := request.(*wire.Locate); locate || r.master == nil || h.Epoch != r.master.epoch {
		conn.Send(r.located(h.ID))
		return nil
	}
	return r.master.serve(caller{conn, h.ID, h.Epoch}, request, frame)
}

func (m *master) serve(from caller, request wire.Call, frame []byte) error {
	id := request.Head().Session
	if id == 0 {
		return m.serveWithoutSession(from, request, len(frame))
	}
	lease := m.leases.Find(id)
	if lease == nil {
		from.done(expired)
		return nil
	}
	// Session ids are easy to guess, and are no secret.
	if lease.Holder().Principal() != from.conn.Principal {
		from.done(namespace.ErrDenied.Because("the session is another principal's"))
		return nil
	}
	switch request := request.(type) {
	case *wire.Read:
		return m.onRead(from, lease, request, frame)
	case *wire.Mutate:
		m.onMutate(from, request, len(frame))
	case *wire.KeepAlive:
		m.onKeepAlive(from, lease, request)
	case *wire.AwaitLock:
		m.onAwaitLock(from, claimKey{id, request.Handle})
	case *wire.Watch:
		m.onWatch(from, lease, request.Watch)
	default:
		return wire.NotARequest(request)
	}
	return nil
}

func (m *master) serveWithoutSession(from caller, request wire.Call, size int) error {
	if mutate, ok := request.(*wire.Mutate); ok {
		m.onMutate(from, mutate, size)
		return nil
	}
	if from.conn.Principal != namespace.Administrator {
		from.done(namespace.ErrDenied.Because("only the principal %q may do that", namespace.Administrator))
		return nil
	}
	return m.administer(from, request)
}

func (m *master) onWatch(from caller, lease *session.Lease, w session.Watch) {
	if f := m.watches.Set(m.state, lease, w); f.Failed() {
		from.done(f)
		return
	}
	from.reply(&wire.Watching{Revision: m.state.Revision()})
}

type claimKey struct {
	session namespace.SessionID
	handle  namespace.HandleID
}

// onAwaitLock is a read that waits for its answer to change. The place in the
// queue is replicated, so the client can ask again, here or of another master.
func (m *master) onAwaitLock(from caller, key claimKey) {
	switch granted, waiting := m.state.Claim(key.session, key.handle); {
	case waiting:
		m.awaiting[key] = from
	case granted != nil:
		from.reply(&wire.MutateReply{Result: namespace.Result{Granted: granted}})
	case m.sessionEnded(key.session):
		from.done(expired)
	default:
		from.done(namespace.Failure{Reason: namespace.ErrHandleInvalid})
	}
}

func (m *master) sessionEnded(id namespace.SessionID) bool {
	_, exists := m.state.Session(id)
	return !exists
}

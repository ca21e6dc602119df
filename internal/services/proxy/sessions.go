package proxy

import (
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/frontend"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

// term is one session of the proxy's, and everything that ends with it.
type term struct {
	*Proxy
	session *clientcore.Session
	epoch   paxos.Epoch // that of the leases' replies and events
	leases  *session.Table
	clients map[namespace.SessionID]*client
	nonces  map[nonce]*client

	awaiting int // waits for locks being relayed
}

// client is a session behind the proxy.
type client struct {
	id      namespace.SessionID // zero until the cell has created it
	nonce   nonce
	creator caller
	latest  map[repeatable]*clientcore.Call
}

// repeatable names a request of which the master keeps only the latest copy. One field is set.
type repeatable struct {
	number uint64             // of a mutation
	lock   namespace.HandleID // of a wait for a lock
	watch  namespace.HandleID // of a watch, or of its end
}

// nonce lets a repeated request for a session find the first.
type nonce struct {
	principal string
	number    uint64
}

func newTerm(p *Proxy) *term {
	t := &term{Proxy: p, clients: map[namespace.SessionID]*client{}, nonces: map[nonce]*client{}}
	t.leases = session.NewTable(t, p.cfg.Lab)
	t.leases.Drift = p.cell.Cell().Drift
	t.session = p.cell.NewSession(clientcore.SessionOptions{
		Lease: p.cfg.Lease, CacheBytes: p.cfg.CacheBytes, Proxy: t.onNotices, Changed: func(session.State) { p.wake() },
	})
	return t
}

// onNotices hands on what the master has for the proxy's clients.
func (t *term) onNotices(notices session.Notices) {
	if epoch := t.cell.Epoch(); epoch != t.epoch {
		t.epoch = epoch
		t.leases.Restart()
	}
	for _, e := range notices.Events {
		if lease := t.leases.Find(e.Session); lease != nil {
			e.Session = 0
			t.leases.Notify(lease, e)
		}
	}
	for _, id := range notices.Evict {
		if lease := t.leases.Find(id); lease != nil {
			frontend.TellExpired(t.leases.Evict(lease))
		}
	}
	t.wake()
}

// createSession makes the request the proxy's own, and so sees it through. Were it
// left to a client that then died, the cell could hold a session that nobody ends.
func (t *term) createSession(from caller, op *namespace.CreateSession, size int) {
	key := nonce{from.Conn.Principal, op.Nonce}
	switch c := t.nonces[key]; {
	case op.Proxy:
		from.Done(namespace.ErrRefused.Because("a proxy cannot stand behind another"))
	case c != nil && c.id != 0:
		from.Reply(&wire.MutateReply{Result: namespace.Result{Session: c.id}})
	case c != nil:
		c.creator = from
	default:
		charge, admitted := t.front.Admit(from, size, op, namespace.Footprint{})
		if !admitted {
			return
		}
		c = &client{nonce: key, creator: from, latest: map[repeatable]*clientcore.Call{}}
		t.nonces[key] = c
		t.session.MutateThen(&namespace.CreateProxied{Principal: key.principal}, func(call *clientcore.Call) {
			t.front.Discharge(charge)
			t.onCreated(c, op, call)
		})
	}
}

func (t *term) onCreated(c *client, op *namespace.CreateSession, call *clientcore.Call) {
	if reply, ok := call.Reply.(*wire.MutateReply); ok && call.Err == nil {
		c.id = reply.Result.Session
		t.clients[c.id] = c
		length := min(op.Lease, t.cfg.Lease)
		t.leases.Add(c.id, namespace.Session{Principal: c.nonce.principal, Lease: length}, t.cell.Now().Add(length), false)
		t.wake()
	} else {
		delete(t.nonces, c.nonce)
	}
	if call.Reply != nil {
		c.creator.Reply(call.Reply)
	}
	c.creator = caller{}
}

func (t *term) onKeepAlive(from caller, lease *session.Lease, seen uint64) {
	if lease.Evicted() {
		from.Done(frontend.Expired)
		return
	}
	t.leases.KeepAlive(t.cell.Now(), lease, seen, from)
	t.wakeAt(min(t.dueAt, t.leases.Next()))
}

// Heard implements [session.Host]. No session here is ever silent.
func (*term) Heard(namespace.SessionID) {}

// Acknowledged implements [session.Host]. No client here has a cache to wait for.
func (*term) Acknowledged(namespace.SessionID, session.Notices) {}

// RanOut implements [session.Host].
func (t *term) RanOut(id namespace.SessionID) {
	t.cfg.Lab.Reach(rule.ProxiedExpired)
	t.cfg.Observe(ClientRanOut{id})
	t.session.MutateThen(&namespace.ExpireProxied{Session: id}, func(call *clientcore.Call) {
		if call.Err == nil {
			t.onEnded(id)
		}
	})
}

// onEnded forgets a session that the cell no longer has.
func (t *term) onEnded(id namespace.SessionID) {
	if c := t.clients[id]; c != nil {
		delete(t.clients, id)
		delete(t.nonces, c.nonce)
		frontend.TellExpired(t.leases.Remove(id))
	}
}

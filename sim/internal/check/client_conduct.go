package check

import (
	"time"

	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

// ClientConduct is the account of what one client sends, and of what it says about its sessions.
// It lasts until the client crashes.
type ClientConduct struct {
	checker   *Checker
	client    Machine
	principal string
	epoch     paxos.Epoch // that of the last master that it found
	states    map[namespace.SessionID]session.State
	expiredAt time.Duration // when it last lost a session that it had not given up

	permits   map[string][]permit          // by the cache's key
	revoked   map[*sessionAccount][]string // the key of each permit whose revocation is unacknowledged
	readsSent int
}

// sessionInEpoch is what the replies to KeepAlives are numbered within.
type sessionInEpoch struct {
	id    namespace.SessionID
	epoch paxos.Epoch
}

// ClientConduct begins the account of a client that is starting.
func (c *Checker) ClientConduct(client Machine, principal string) *ClientConduct {
	conduct := &ClientConduct{
		checker: c, client: client, principal: principal, states: map[namespace.SessionID]session.State{},
		permits: map[string][]permit{}, revoked: map[*sessionAccount][]string{},
	}
	c.answers.clients[client] = conduct
	c.answers.conducts = append(c.answers.conducts, conduct)
	return conduct
}

// Observe takes an event of the client's core.
func (c *ClientConduct) Observe(event any) {
	switch e := event.(type) {
	case clientcore.MasterFound:
		if e.Epoch != c.epoch {
			clear(c.permits)
			clear(c.revoked)
		}
		c.epoch = e.Epoch
	case clientcore.SessionChanged:
		if e.ID == 0 {
			return
		}
		c.states[e.ID] = e.State
		if e.State == session.Expired && !e.Ended {
			c.expiredAt = c.checker.now()
		}
	}
}

// Sent checks a request as it leaves the client.
func (c *ClientConduct) Sent(request wire.Call) {
	h := request.Head()
	switch request := request.(type) {
	case *wire.KeepAlive:
		// To acknowledge a reply is to say that its invalidations and events have been acted on.
		if request.Seen > c.checker.answers.serials[sessionInEpoch{h.Session, h.Epoch}] {
			c.checker.warn("session", "%s acknowledged a reply that had not been sent in epoch %d", c.client.Name(), h.Epoch)
		}
		c.acknowledge(c.checker.session(h.Session), request.Seen)
		return
	case *wire.Read:
		c.readsSent++
	case *wire.Mutate:
		if _, ends := request.Command.Op.(*namespace.EndSession); ends {
			return
		}
	}
	if state := c.states[h.Session]; state != session.Safe {
		c.checker.warn("session", "%s sent a %T, though its session's state was %v", c.client.Name(), request, state)
	}
}

// HasLostSession reports whether one of the client's sessions has expired since some time.
func (c *ClientConduct) HasLostSession(since time.Duration) bool { return c.expiredAt >= since }

// Standing is what the client library says of a session at one moment.
type Standing struct {
	ID             namespace.SessionID
	State          session.State
	SafeFor, Grace time.Duration
	Now            paxos.Time // on the client's clock
}

// Stands requires a session's state to follow from its lease and its grace period. Only
// the word of a server can end it sooner.
func (c *ClientConduct) Stands(s Standing) {
	if _, hasBeenSafe := c.states[s.ID]; !hasBeenSafe {
		return
	}
	account := c.checker.session(s.ID)
	var isRight bool
	switch s.State {
	case session.Safe:
		isRight = s.SafeFor > 0 && s.Now.Add(s.SafeFor) == account.until
	case session.Jeopardy:
		isRight = s.SafeFor <= 0 && s.SafeFor > -s.Grace
	default:
		isRight = s.SafeFor <= -s.Grace || s.SafeFor <= 0 && (account.isLost() || c.checker.BadClocks)
	}
	if !isRight {
		c.checker.Fail("session", "%s gave its session's state as %v, with %v of its lease left and a grace period of %v", c.client.Name(), s.State, s.SafeFor, s.Grace)
	}
}

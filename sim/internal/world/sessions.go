package world

import (
	"cmp"
	"context"
	"fmt"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/trace"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/check"
)

// Connect waits for a session with the client's options.
func (c *Client) Connect(ctx context.Context) (*client.Session, error) {
	return c.API.NewSession(ctx, c.Options)
}

func SessionID(s *client.Session) namespace.SessionID { return namespace.SessionID(s.ID()) }

// LiveSession returns the client's session, and begins another if that has expired.
func (c *Client) LiveSession(ctx context.Context) (*client.Session, error) {
	for c.Session == nil || c.Session.State() == client.Expired {
		old := c.Session
		s, err := c.Connect(ctx)
		if err != nil {
			return nil, err
		}
		if c.Session == old {
			c.Session = s
		} else if err := s.Close(ctx); err != nil { // another application got there first
			return nil, err
		}
	}
	return c.Session, nil
}

// State returns how a client's session stands, or would if it were resumed now.
func (c *Client) State() session.State {
	switch {
	case !c.Up || c.Session == nil:
		return session.Expired
	case !c.Paused:
		defer c.Poke()
		return c.Session.State()
	case c.Belief.Ended:
		return session.Safe // it was idle, and has nothing to lose
	case c.Belief.State == session.Expired:
		return session.Expired
	}
	return (&session.Local{End: c.Belief.Until, Grace: c.World.Grace}).State(c.clock())
}

// CheckStanding shows the checkers how a session with the client's options says that it stands.
func (c *Client) CheckStanding(s *client.Session) {
	c.Conduct.Stands(check.Standing{ID: SessionID(s), State: s.State(), SafeFor: s.SafeFor(), Grace: cmp.Or(c.Options.Grace, c.World.Grace), Now: c.clock()})
}

// checkIfCached follows a read of a node, before which the client had sent so many reads.
func (c *Client) checkIfCached(s *client.Session, name string, sent int, err error) {
	if c.Conduct.ReadsSent() == sent && (err == nil || IsOneOf(err, client.ErrNotFound, client.ErrDenied)) {
		c.Conduct.UsedCache(SessionID(s), namespace.Query{Path: Within(name)})
	}
}

// Do makes a call that needs no session: one of an administrator's.
func (c *Client) Do(ctx context.Context, request wire.Call) (wire.Call, error) {
	return clientcore.Do(ctx, driver{c}, request)
}

// Logf adds a line to the run's story, in the client's name.
func (c *Client) Logf(format string, args ...any) {
	if c.World.watchers != nil {
		c.World.Note(trace.Event{Kind: trace.Say, Node: c.name, Text: c.name + ": " + fmt.Sprintf(format, args...), Story: true})
	}
}

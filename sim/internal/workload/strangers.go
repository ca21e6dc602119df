package workload

import (
	"context"
	"errors"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/world"
)

// This file sends requests that the client library never would. The checkers judge the answers.

// borrowSession makes a request in the name of another principal's session.
func (t *trial) borrowSession() error {
	owner := oneOf(t.worker, t.World.Clients...)
	if owner.Principal == t.Principal || owner.Belief.ID == 0 {
		return nil
	}
	const unused = 1 << 40
	request := oneOf[wire.Call](t.worker,
		&wire.Read{Query: namespace.Query{Path: "/"}}, &wire.AwaitLock{Handle: 1}, &wire.Watch{Watch: session.Watch{Handle: 1}},
		&wire.Mutate{Command: namespace.Command{Number: unused, Unanswered: unused, Op: &namespace.EndSession{}}})
	request.Head().Session = owner.Belief.ID
	return t.refused(request)
}

// poseAsOperator asks for what only the administrator may have.
func (t *trial) poseAsOperator() error {
	if t.Principal == namespace.Administrator {
		return nil
	}
	return t.refused(&wire.ListSessions{})
}

func (t *trial) refused(request wire.Call) error {
	_, err := t.Do(context.Background(), request)
	if !world.IsOneOf(err, client.ErrDenied, client.ErrExpired, namespace.ErrRefused) {
		return errors.New("a request that its principal had no right to make was not refused")
	}
	return nil
}

// shareNonce asks for a session with a nonce that other principals use too, and leaves it to expire.
func (t *trial) shareNonce() error {
	create := &namespace.CreateSession{Nonce: 1, Lease: t.World.SessionLease}
	_, err := t.Do(context.Background(), &wire.Mutate{Command: namespace.Command{Op: create}})
	return err
}

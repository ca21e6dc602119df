package clientcore

import (
	"github.com/chubby/chubby/internal/core/timer"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// A proxy is a state machine on top of a [Client]. It never blocks, so it is told
// of outcomes by callbacks, and it keeps its timers in the client's queue.

// Relay passes on a request from a proxy's client, under that client's session and
// request number. Like any call, it is sent until it is answered, but a refusal is
// left to the client. It ends with no reply if the epoch that it was meant for is over.
func (s *Session) Relay(principal string, request wire.Call, done func(*Call)) *Call {
	if read, ok := request.(*wire.Read); ok {
		_, cachable := read.Query.CacheKey()
		read.Cache = cachable && read.Mode == wire.ReadLease && s.cache != nil
	}
	return s.start(&Call{request: request, relayedFor: principal, then: once(done)})
}

// Drop ends a relayed call whose reply is no longer wanted.
func (call *Call) Drop() {
	if !call.done {
		call.session.client.complete(call, nil, ErrClosed)
	}
}

func (call *Call) relayed() bool { return call.relayedFor != "" }

func (s *Session) dropRelayed() {
	for call := range s.eachCall {
		if call.relayed() {
			call.Drop()
		}
	}
}

// MutateThen is [Session.Mutate] with a callback for its outcome.
func (s *Session) MutateThen(op namespace.Op, done func(*Call)) {
	s.start(&Call{request: &wire.Mutate{Command: namespace.Command{Op: op}}, then: once(done)})
}

func once(done func(*Call)) func(*Call) bool {
	return func(call *Call) bool {
		done(call)
		return true
	}
}

// CachedFor is [Session.Cached] for a proxy's client.
func (s *Session) CachedFor(principal string, q *namespace.Query) *namespace.Answer {
	if s.cache == nil {
		return nil
	}
	return s.cached(principal, q)
}

// Now returns the time of the present input.
func (c *Client) Now() paxos.Time { return c.now }

// Epoch returns the highest epoch seen.
func (c *Client) Epoch() paxos.Epoch { return c.epoch }

// Alarm is a timer that [Client.Tick] runs.
type Alarm struct {
	Ring  func()
	timer timer.Timer[alarm]
}

func (a *Alarm) ring() { a.Ring() }

// SetAlarm starts an alarm, or moves it. One set for the present rings before the
// next input is taken in.
func (c *Client) SetAlarm(a *Alarm, at paxos.Time) { c.timers.Set(&a.timer, a, at) }

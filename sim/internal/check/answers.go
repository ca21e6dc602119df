package check

import (
	"bytes"
	"reflect"
	"slices"
	"time"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/sim/internal/model"
)

// answerAccount holds every answer of a master or a proxy to the reference model.
type answerAccount struct {
	asked    map[requestKey]namespace.Command // as each client sent it, until it is applied
	refusals map[refusal]time.Duration        // when each was last sent
	shutOut  map[watched]time.Duration        // when each watch was last denied
	serials  map[sessionInEpoch]uint64        // of the latest reply to a KeepAlive
	clients  map[Machine]*ClientConduct       // since each last started
	conducts []*ClientConduct                 // all that there have been
	coder    codec.Coder
	scratch  []byte
}

func newAnswerAccount() answerAccount {
	return answerAccount{
		asked: map[requestKey]namespace.Command{}, refusals: map[refusal]time.Duration{}, shutOut: map[watched]time.Duration{},
		serials: map[sessionInEpoch]uint64{}, clients: map[Machine]*ClientConduct{},
	}
}

type refusal struct {
	client Machine
	path   string // empty if the request names none, or several
	reason namespace.Error
}

type watched struct {
	client Machine
	path   string
}

// Request is a call as its client sent it.
type Request struct {
	call         wire.Call
	at           time.Duration
	version      int // the cell's, at that time
	copies       int // those that have arrived, and have no answer yet
	readsRelayed int // by the proxy that it went to, if any, before it arrived
	arrival      arrival
}

// Asked copies a request, since the client may use the message again.
func (c *Checker) Asked(m wire.Message) *Request {
	r := &Request{at: c.now(), version: c.reference.Version()}
	switch m := m.(type) {
	case *wire.Read:
		r.call = new(*m)
	case *wire.Mutate:
		r.call = new(*m)
		key := requestKey{m.Session, m.Command.Number}
		if _, isRelayed := c.answers.asked[key]; key.session != 0 && !isRelayed {
			c.answers.asked[key] = m.Command
		}
	case *wire.AwaitLock:
		r.call = new(*m)
	case *wire.Watch:
		r.call = new(*m)
	case *wire.KeepAlive:
		r.call = new(*m)
	case *wire.Evict:
		c.session(m.Target).evicted = true
	}
	return r
}

// checkAsAsked requires the log to hold just what the client asked for.
func (c *Checker) checkAsAsked(logged *namespace.Command) {
	a, key := &c.answers, requestKey{logged.Session, logged.Number}
	sent, known := a.asked[key]
	delete(a.asked, key)
	if !known {
		return
	}
	a.scratch = a.coder.Append(a.scratch[:0], &namespace.Command{Op: sent.Op, Sequencer: sent.Sequencer})
	length := len(a.scratch)
	a.scratch = a.coder.Append(a.scratch, &namespace.Command{Op: logged.Op, Sequencer: logged.Sequencer})
	if !bytes.Equal(a.scratch[:length], a.scratch[length:]) {
		c.warn("model", "the log holds %s, which is not the request that was sent", c.describeCommand(logged))
	}
}

// Dialogue is the account of one connection, at its server's end.
type Dialogue struct {
	checker        *Checker
	client, server Machine
	principal      string
	open           map[uint64]*Request
	proxy          *ClientConduct // the server's, unless that is a replica
}

// Dialogue begins the account of a connection.
func (c *Checker) Dialogue(client, server Machine, principal string) *Dialogue {
	return &Dialogue{c, client, server, principal, map[uint64]*Request{}, c.answers.clients[server]}
}

// Arrived takes a request as the server gets it. Of several with one id, the first stands for all.
func (d *Dialogue) Arrived(r *Request) {
	if r.call == nil {
		return
	}
	id := r.call.Head().ID
	if d.open[id] == nil {
		d.open[id] = r
		if d.proxy != nil {
			r.readsRelayed = d.proxy.readsSent
		}
	}
	d.open[id].copies++
	d.checker.tenureOf(d.server).onRequest(d.open[id])
}

// Answered judges a reply as it leaves the server.
func (d *Dialogue) Answered(m wire.Message) {
	c, id := d.checker, m.(wire.Call).Head().ID
	r := d.open[id]
	if r == nil {
		return
	}
	c.tenureOf(d.server).onReply(r, m)
	r.copies--
	if r.copies == 0 {
		delete(d.open, id)
	}
	if reply, is := m.(*wire.KeepAliveReply); is {
		key := sessionInEpoch{r.call.Head().Session, reply.Epoch}
		c.answers.serials[key] = max(c.answers.serials[key], reply.Reply.Serial)
	}
	d.trackPermits(r.call, m)
	d.checkProxysCache(r, m)
	reason := reasonOf(m)
	if reason != 0 {
		c.answers.refusals[refusal{d.client, pathOf(r.call), reason}] = c.now()
	}
	if watch, is := r.call.(*wire.Watch); is && reason == namespace.ErrDenied {
		c.answers.shutOut[watched{d.client, watch.Watch.Path}] = c.now()
	}
	if _, redirects := m.(*wire.Located); redirects || c.reference.lost || d.isDue(r, m, reason) {
		return
	}
	answer := "an answer"
	if reason != 0 {
		answer = "the refusal " + Quote(reason.Error())
	}
	c.warn("model", "%s gave %s's %T %s that the model does not", d.server.Name(), d.client.Name(), r.call, answer)
}

func pathOf(request wire.Call) string {
	switch request := request.(type) {
	case *wire.Read:
		return request.Query.Path
	case *wire.Watch:
		return request.Watch.Path
	case *wire.Mutate:
		if path := reflect.ValueOf(request.Command.Op).Elem().FieldByName("Path"); path.IsValid() {
			return path.String()
		}
	}
	return ""
}

func reasonOf(reply wire.Message) namespace.Error {
	switch reply := reply.(type) {
	case *wire.Done:
		return reply.Reason
	case *wire.ReadReply:
		return reply.Answer.Reason
	case *wire.MutateReply:
		return reply.Result.Reason
	}
	return 0
}

func (d *Dialogue) isDue(r *Request, reply wire.Message, reason namespace.Error) bool {
	c, id := d.checker, r.call.Head().Session
	switch _, outright := reply.(*wire.Done); {
	case id != 0 && !d.speaksFor(c.session(id)):
		return outright && (reason == namespace.ErrDenied || reason == namespace.ErrExpired)
	case outright && reason == namespace.ErrOverloaded:
		return true // It only asks the client to try again.
	case outright && reason == namespace.ErrExpired:
		return c.BadClocks || c.session(id).isLost()
	}
	switch request := r.call.(type) {
	case *wire.Read:
		answer, is := reply.(*wire.ReadReply)
		return is && c.reference.wasEver(c.freshSince(r.at, request.Mode), func(m model.Moment) bool {
			return model.SameAnswer(answer.Answer, m.Answer(c.session(id).principal, request.Query))
		})
	case *wire.Mutate:
		return d.isDueForCommand(r, request, reply, reason)
	case *wire.AwaitLock:
		key := claimKey{id, request.Handle}
		if answer, is := reply.(*wire.MutateReply); is {
			return answer.Result.Granted != nil && slices.Contains(c.reference.grants[key], *answer.Result.Granted)
		}
		return reason == namespace.ErrHandleInvalid && (c.BadClocks || c.reference.dropped[key] || c.reference.IsVoid(id, request.Handle))
	case *wire.Watch:
		w := request.Watch
		return w.Kinds == 0 && reason == 0 || c.reference.wasEver(c.freshSince(r.at, wire.ReadLease), func(m model.Moment) bool {
			return m.Watch(c.session(id).principal, w.Path, w.Instance) == reason
		})
	}
	return reason == 0
}

// speaksFor reports whether the connection's principal may use a session.
func (d *Dialogue) speaksFor(s *sessionAccount) bool {
	return s.principal == d.principal || s.proxy != nil && s.proxy.principal == d.principal
}

func (d *Dialogue) isDueForCommand(r *Request, request *wire.Mutate, reply wire.Message, reason namespace.Error) bool {
	c, op := d.checker, request.Command.Op
	answer, wasLogged := reply.(*wire.MutateReply)
	switch {
	case request.Session == 0:
		// A refusal to make a session has been judged in the log.
		return !wasLogged || reason != 0 || c.session(answer.Result.Session).principal == d.principal
	case wasLogged:
		return c.reference.gave(requestKey{request.Session, request.Command.Number}, answer.Result)
	case reason == namespace.ErrRefused:
		return model.NeedsVersion2(op) && (r.version == 1 || c.BadClocks)
	}
	return slices.Contains(model.Faults(op), reason)
}

// freshSince returns the time of the oldest state that a read may show. On bad clocks a
// lease read may be stale, but it must still be of some state that there has been.
func (c *Checker) freshSince(asked time.Duration, mode wire.ReadMode) time.Duration {
	if c.BadClocks && mode.TrustsClocks() {
		return 0
	}
	return asked
}

// IsDue reports whether the model accounts for an error about a path, from a call made at
// some time. Either a server has sent that refusal, and has been judged for it, or the client
// has worked it out from a stat.
func (c *Checker) IsDue(client Machine, principal, path string, reason namespace.Error, asked time.Duration) bool {
	if reason == namespace.ErrOverloaded {
		return false // It is for the client library to try again.
	}
	for _, about := range []string{path, ""} {
		if at, wasSent := c.answers.refusals[refusal{client, about, reason}]; wasSent && at >= asked {
			return true
		}
	}
	var latest uint64
	return c.reference.wasEver(c.freshSince(asked, wire.ReadLease), func(m model.Moment) bool {
		a := m.Answer(principal, namespace.Query{Kind: namespace.QueryStat, Path: path})
		isAbsent, isReplaced := a.Reason == namespace.ErrNotFound, latest != 0 && latest != a.Stat.Instance
		latest = a.Stat.Instance
		switch reason {
		case namespace.ErrNotFound:
			return isAbsent
		case namespace.ErrHandleInvalid:
			return isAbsent || isReplaced
		case namespace.ErrDenied:
			return !isAbsent && a.Access != namespace.Read|namespace.Write|namespace.ChangeACL
		case namespace.ErrNotDirectory:
			return !isAbsent && !a.Stat.Directory
		}
		return false
	})
}

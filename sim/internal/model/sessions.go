package model

import (
	"maps"
	"slices"
	"time"

	"github.com/chubby/chubby/namespace"
)

// session is a session, from its creation until all that it had is gone.
type session struct {
	id        namespace.SessionID
	principal string
	nonce     uint64
	lease     time.Duration
	caching   bool
	silence   *silence // It is nil if this epoch's master has heard from the session.
	isProxy   bool
	via       *session   // The session of the proxy that it is behind, if it is behind one.
	clients   []*session // The sessions behind it, oldest first.

	ended  bool
	failed bool // It ended without its client's word, so its locks serve their lock-delay.

	handles map[namespace.HandleID]*handle

	results    map[uint64]namespace.Result // by request number
	unanswered uint64                      // The client no longer wants the results below this number.
	dropBelow  uint64                      // A chore is to drop the results below this number.
}

type sessionRequest struct {
	principal string
	nonce     uint64
}

// isLive reports whether a session can be used. One behind a proxy ends with the proxy's.
func (e *session) isLive() bool { return e != nil && !e.ended && (e.via == nil || !e.via.ended) }

func (s *State) createSession(op *namespace.CreateSession) namespace.Result {
	if first := s.requested[sessionRequest{op.Principal, op.Nonce}]; first != nil {
		return namespace.Result{Session: first.id} // The request is a retry.
	}
	if op.Proxy && op.Principal != namespace.ProxyPrincipal && op.Principal != namespace.Administrator {
		return refusal(namespace.ErrDenied)
	}
	return s.beginSession(&session{principal: op.Principal, nonce: op.Nonce, lease: op.Lease, caching: op.Caching, isProxy: op.Proxy})
}

func (s *State) createProxied(by *session, op *namespace.CreateProxied) namespace.Result {
	if !by.isProxy {
		return refusal(namespace.ErrDenied)
	}
	return s.beginSession(&session{principal: op.Principal, via: by})
}

func (s *State) beginSession(e *session) namespace.Result {
	if s.owned[e.principal] >= s.quota.Sessions {
		return refusal(namespace.ErrQuota)
	}
	s.lastSession++
	e.id = s.lastSession
	e.handles = map[namespace.HandleID]*handle{}
	e.results = map[uint64]namespace.Result{}
	s.sessions[e.id] = e
	s.owned[e.principal]++
	if e.via == nil {
		s.requested[sessionRequest{e.principal, e.nonce}] = e
	} else {
		e.via.clients = append(e.via.clients, e)
	}
	s.noteSession(namespace.SessionBegan, e.id)
	return namespace.Result{Session: e.id}
}

// Principal returns whose a session is, so long as anything is left of it.
func (s *State) Principal(id namespace.SessionID) string {
	if e := s.sessions[id]; e != nil {
		return e.principal
	}
	return ""
}

func (s *State) noteReturns(ids []namespace.SessionID) {
	for _, id := range ids {
		if s.sessions[id] != nil {
			s.sessions[id].silence = nil
			s.noteSession(namespace.SessionReturned, id)
		}
	}
}

func (s *State) expireProxied(by *session, op *namespace.ExpireProxied) namespace.Error {
	e := s.sessions[op.Session]
	if e.isLive() && e.via != by {
		return namespace.ErrDenied
	}
	s.endSession(e, true)
	return ok
}

func (s *State) endSession(e *session, failed bool) {
	if !e.isLive() {
		return
	}
	s.markEnded(e, failed)
	if s.version == 1 {
		s.dropClaimsAtOnce(e)
	}
	s.dismantle(e)
}

func (s *State) markEnded(e *session, failed bool) {
	e.ended = true
	e.failed = failed
	s.chores[chore{kind: dismantleSession, session: e.id}] = true
	s.noteSession(namespace.SessionEnded, e.id)
}

// dropClaimsAtOnce is how version 1 begins to end a session. It drops the claims of a
// proxy's clients and of the session itself, and only then passes any lock on.
func (s *State) dropClaimsAtOnce(e *session) {
	clients := slices.Clone(e.clients)
	for _, client := range clients {
		s.markEnded(client, true)
	}
	var freed []string
	for _, each := range append(clients, e) {
		for _, id := range slices.Sorted(maps.Keys(each.handles)) {
			if c := each.handles[id].claim; c != nil {
				s.drop(c)
				freed = append(freed, c.path)
			}
		}
	}
	for _, name := range freed {
		s.passOn(name)
	}
}

// dismantle takes an ended session apart for as long as there are steps. A proxy's clients
// go first, then its handles, its results and the session itself. Each takes a step.
func (s *State) dismantle(e *session) {
	for _, client := range slices.Clone(e.clients) {
		if s.steps > 0 && !client.ended {
			s.steps--
			s.markEnded(client, true)
		}
		s.dismantle(client)
	}
	for _, id := range slices.Sorted(maps.Keys(e.handles)) {
		// Passing one lock on may have dropped another of the session's claims.
		if s.steps > 0 && e.handles[id] != nil {
			s.steps--
			s.close(e, id)
		}
	}
	s.steps -= e.dropResults(everyResult, s.steps)
	if s.steps > 0 {
		s.steps--
		s.forget(e)
	}
}

func (s *State) forget(e *session) {
	delete(s.sessions, e.id)
	delete(s.chores, chore{kind: dismantleSession, session: e.id})
	s.owned[e.principal]--
	if e.via == nil {
		delete(s.requested, sessionRequest{e.principal, e.nonce})
	} else {
		e.via.clients = slices.DeleteFunc(e.via.clients, func(other *session) bool { return other == e })
	}
}

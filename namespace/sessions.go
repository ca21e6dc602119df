package namespace

import (
	"math"
	"time"

	"github.com/chubby/chubby/internal/rule"
)

// Session is what the replicas know of a session. Its deadline is not here:
// only the master has that, so that a KeepAlive costs no write.
//
// A new master must therefore assume that the lease was renewed at the last
// moment. If it did so every time, a dead client's session would live for as long
// as masters kept changing. So a new epoch marks every session silent, and fixes
// how much time served it has left. Only its logged return makes it renewable.
type Session struct {
	Principal string
	Lease     time.Duration
	Caching   bool
	Handles   int // how many lock or keep a node
	Proxy     bool
	// Via, if set, is the session of the proxy that keeps this one's lease.
	Via SessionID

	nonce       uint64
	unanswered  uint64
	silent      bool
	silentUntil time.Duration // in time served
}

func (op *CreateSession) apply(s *State, _ caller) Result {
	nonceKey := idKey(op.Nonce) + op.Principal
	if first := s.nonces.get(nonceKey); first != nil {
		return Result{Session: SessionID(first.N)}
	}
	if op.Proxy && op.Principal != ProxyPrincipal && op.Principal != Administrator {
		return failed(ErrDenied.Because("only the principals %q and %q may be a proxy", ProxyPrincipal, Administrator))
	}
	result := s.beginSession(Session{Principal: op.Principal, Lease: op.Lease, Caching: op.Caching, Proxy: op.Proxy, nonce: op.Nonce})
	if !result.Failed() {
		s.nonces.put(nonceKey, number{uint64(result.Session)})
	}
	return result
}

func (s *State) beginSession(record Session) Result {
	if quota := s.totals.Quota.Sessions; s.sessionsOf(record.Principal) >= quota {
		return failed(ErrQuota.Because("a principal may have %d sessions", quota))
	}
	s.totals.LastSession++
	id := s.totals.LastSession
	s.sessions.put(idKey(uint64(id)), record)
	s.countSessions(record.Principal, +1)
	s.emit(Effect{Kind: SessionBegan, Session: id})
	return Result{Session: id}
}

func (s *State) sessionsOf(principal string) int {
	if count := s.principals.get(principal); count != nil {
		return int(count.N)
	}
	return 0
}

func (s *State) countSessions(principal string, added int) {
	if count := s.sessionsOf(principal) + added; count > 0 {
		s.principals.put(principal, number{uint64(count)})
	} else {
		s.principals.delete(principal)
	}
}

// updateSession reports whether there was such a session.
func (s *State) updateSession(id SessionID, update func(*Session)) bool {
	record, ok := s.Session(id)
	if ok {
		update(&record)
		s.sessions.put(idKey(uint64(id)), record)
	}
	return ok
}

func (*EndSession) apply(s *State, by caller) Result {
	s.endSession(by.session, false)
	return Result{}
}

func (op *Expire) apply(s *State, _ caller) Result {
	s.endSession(op.Session, true)
	return Result{}
}

// endSession ends a session, and if it is a proxy's, those of its clients.
func (s *State) endSession(id SessionID, holderFailed bool) {
	if _, exists := s.Session(id); !exists {
		return
	}
	// Every claim goes before any lock is passed on, so that none is granted to
	// another handle that is about to go.
	ending := append(s.proxiedBy(id), id)
	var freed []string
	for _, each := range ending {
		freed = append(freed, s.dropClaims(each, holderFailed || each != id)...)
	}
	for _, path := range freed {
		s.grantAndPut(path, s.lockOf(path))
	}
	for _, each := range ending {
		s.forgetSession(each)
	}
}

// dropClaims takes a session out of every lock's queue, and returns their paths.
func (s *State) dropClaims(id SessionID, holderFailed bool) (paths []string) {
	for key, h := range s.handles.scan(idKey(uint64(id))) {
		if h.Ticket == 0 {
			continue
		}
		if holderFailed && h.Ticket <= s.lockOf(h.Path).Granted {
			s.beginLockDelay(h)
		}
		s.locks.put(h.Path, s.dropClaim(claim{id, HandleID(lastID(key))}, s.lockOf(h.Path)))
		paths = append(paths, h.Path)
	}
	return paths
}

func (s *State) forgetSession(id SessionID) {
	prefix := idKey(uint64(id))
	record := s.sessions.get(prefix)
	s.dropResults(id, math.MaxUint64)
	s.sessions.delete(prefix)
	for key := range s.handles.scan(prefix) {
		s.closeHandle(id, HandleID(lastID(key)))
	}
	if record.Via != 0 {
		s.proxied.delete(idKey(uint64(record.Via), uint64(id)))
	} else {
		s.nonces.delete(idKey(record.nonce) + record.Principal)
	}
	s.countSessions(record.Principal, -1)
	s.emit(Effect{Kind: SessionEnded, Session: id})
}

// BeginEpoch marks every session silent. One that already is keeps its time left.
func (s *State) BeginEpoch() {
	s.totals.ServedAtEpoch = s.totals.Served
	for key, record := range s.sessions.scan("") {
		if !record.silent && record.Via == 0 {
			marked := *record
			marked.silent, marked.silentUntil = true, s.totals.Served+max(record.Lease, s.totals.LeaseFloor)
			s.sessions.put(key, marked)
		}
	}
}

func (op *Return) apply(s *State, _ caller) Result {
	for _, id := range op.Sessions {
		if s.updateSession(id, func(record *Session) { record.silent, record.silentUntil = false, 0 }) {
			s.emit(Effect{Kind: SessionReturned, Session: id})
		}
	}
	return Result{}
}

func (op *SetLeaseFloor) apply(s *State, _ caller) Result {
	s.totals.LeaseFloor = op.Floor
	return Result{}
}

// LeaseFloor returns the length to which the master may stretch any lease.
func (s *State) LeaseFloor() time.Duration { return s.totals.LeaseFloor }

// Session returns a session's record.
func (s *State) Session(id SessionID) (Session, bool) {
	if record := s.sessions.get(idKey(uint64(id))); record != nil {
		return *record, true
	}
	return Session{}, false
}

// Sessions yields the sessions, in order of id. The state must not change meanwhile.
func (s *State) Sessions(yield func(SessionID, Session) bool) {
	s.sessions.keys.Scan(func(key string) bool { return yield(SessionID(lastID(key)), *s.sessions.get(key)) })
}

// LeaseLeft returns how long a new master must let a session live unheard: the
// longest lease that any predecessor could have granted, less time served since.
func (s *State) LeaseLeft(record Session) time.Duration {
	if !s.lab.Keeps(rule.FailOverLease) {
		return record.Lease / 4
	}
	longest := max(record.Lease, s.totals.LeaseFloor)
	if !record.silent {
		return longest
	}
	return min(longest, record.silentUntil-s.totals.Served)
}

// ClaimInfo says that a session holds a lock, or waits for it.
type ClaimInfo struct {
	Path    string
	Mode    Mode
	Waiting bool
}

// Claims returns the first of a session's claims on locks, up to a limit.
func (s *State) Claims(id SessionID, limit int) (claims []ClaimInfo) {
	for _, h := range s.handles.scan(idKey(uint64(id))) {
		if len(claims) == limit {
			break
		}
		if h.Ticket != 0 {
			claims = append(claims, ClaimInfo{h.Path, h.Mode, h.Ticket > s.lockOf(h.Path).Granted})
		}
	}
	return claims
}

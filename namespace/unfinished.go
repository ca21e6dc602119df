package namespace

import (
	"math"

	"github.com/chubby/chubby/internal/rule"
)

// Some commands have consequences without bound: a session may end with 200,000
// locks, and a release may admit as many waiters. A replica does nothing else while it
// applies a command. So a command takes only a few steps, such as closing a handle
// or granting a lock, and notes what is left. The master then proposes [Continue]
// until nothing is.

// stepsPerCommand is how many steps any command but Continue may take.
const stepsPerCommand = 8

// The kinds of unfinished work. Each begins the keys of its rows. Continue takes
// them in the order of these keys.
const (
	lockToPass    = "1" // then a path: it may admit more of its waiters
	voidClaims    = "2" // then a path: the claims through ticket N are on a deleted node
	oldResults    = "3" // then a session: its results through number N are acknowledged
	endingSession = "4" // then a session: it has ended; N is 1 if its client failed
	silencing     = "5" // then a revision: the sessions after N have to be marked silent
)

func (s *State) stepsFor(op Op) int {
	if op, ok := op.(*Continue); ok {
		return op.Steps
	}
	return s.limit(stepsPerCommand)
}

// takeStep uses up one of the command's steps, and reports whether it had one.
func (s *State) takeStep() bool {
	if s.steps <= 0 {
		return false
	}
	s.steps--
	return true
}

// Unfinished reports whether the master should propose [Continue].
func (s *State) Unfinished() bool { return len(s.unfinished.rows) > 0 || s.lockDelayIsOver() }

func (*Continue) apply(s *State, _ caller) Result {
	s.rules.Reach(rule.CommandContinued)
	for s.steps > 0 && len(s.unfinished.rows) > 0 {
		before := s.steps
		key, progress := s.unfinished.first("", "")
		s.continueWith(key, progress.N)
		s.steps = min(s.steps, before-1) // it is a step to find that nothing was left
	}
	return Result{}
}

// continueWith goes on with one piece of work, and drops its row once it is done.
func (s *State) continueWith(key string, n uint64) {
	switch kind, subject := key[:1], key[1:]; kind {
	case lockToPass:
		s.unfinished.delete(key)
		if l := s.lockOf(subject); l.Waiters > 0 {
			s.grantAndPut(subject, l)
		}
	case voidClaims:
		s.dropVoidClaims(subject)
	case oldResults:
		s.steps -= s.dropResults(SessionID(lastID(key)), n, s.steps)
		if s.steps > 0 {
			s.unfinished.delete(key)
		}
	case endingSession:
		s.finishEnding(SessionID(lastID(key)))
	case silencing:
		s.markSilent(Revision(lastID(key)), SessionID(n))
	}
}

// Ending reports whether a session has ended, but still has handles or results to drop.
func (s *State) Ending(id SessionID) bool {
	return len(s.unfinished.rows) > 0 && s.unfinished.get(endingKey(id)) != nil
}

func endingKey(id SessionID) string { return endingSession + idKey(uint64(id)) }

// endSession ends a session, and if it is a proxy's, those of its clients. None of
// them can be used or renewed from now on. A lock stays held until its handle is
// reached, which only keeps others out for longer.
func (s *State) endSession(id SessionID, holderFailed bool) {
	switch _, live := s.Session(id); {
	case !live:
	case s.Version() == 1:
		s.endSessionAtOnce(id, holderFailed)
	default:
		s.markEnding(id, holderFailed)
		s.finishEnding(id)
	}
}

func (s *State) markEnding(id SessionID, holderFailed bool) {
	var failed number
	if holderFailed {
		failed.N = 1
	}
	s.unfinished.put(endingKey(id), failed)
	s.emit(Effect{Kind: SessionEnded, Session: id})
}

// finishEnding takes an ended session apart, and reports whether it had steps enough.
func (s *State) finishEnding(id SessionID) bool {
	for key := range s.proxied.scan(idKey(uint64(id))) {
		client := SessionID(lastID(key))
		if !s.Ending(client) {
			if !s.takeStep() {
				return false
			}
			s.markEnding(client, true)
		}
		if !s.finishEnding(client) {
			return false
		}
	}
	return s.dismantle(id, s.unfinished.get(endingKey(id)).N == 1)
}

// dismantle drops a session's handles, its results and then its record. It reports
// whether it had steps enough.
func (s *State) dismantle(id SessionID, holderFailed bool) bool {
	prefix := idKey(uint64(id))
	for key, h := range s.handles.scan(prefix) {
		if !s.takeStep() {
			return false
		}
		if holderFailed {
			s.beginLockDelay(h)
		}
		s.closeHandle(id, HandleID(lastID(key)))
	}
	s.steps -= s.dropResults(id, math.MaxUint64, s.steps)
	if !s.takeStep() {
		return false
	}
	record := s.sessions.get(prefix)
	if record.Via != 0 {
		s.proxied.delete(idKey(uint64(record.Via), uint64(id)))
	} else {
		s.nonces.delete(idKey(record.nonce) + record.Principal)
	}
	s.sessions.delete(prefix)
	s.countSessions(record.Principal, -1)
	s.unfinished.delete(endingKey(id))
	delete(s.kept, id)
	return true
}

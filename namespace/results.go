package namespace

import (
	"slices"

	"github.com/chubby/chubby/internal/rule"
)

// The retry table keeps a request's result until the client says that it has it. A
// session's oldest unanswered request is always carried out, so that every client
// can go on. How far a session may run ahead of that depends on how full the table is.
const (
	maxSessionResults   = 32 << 20  // bytes for one session
	crowdedResults      = 128 << 20 // bytes in all, past which a session gets only a small share
	smallSessionResults = 256 << 10
	maxResults          = 256 << 20 // bytes in all, past which a session gets one small result
	smallResult         = 1 << 10

	// resultsPerCommand is how many results one command drops. It adds only one.
	resultsPerCommand = 8
)

// kept is one session's share of the retry table. It is worked out from the rows, and not stored.
type kept struct {
	numbers []uint64 // of its requests, in order
	weight  int
}

// applyOnce gives every copy of a request the result of the first. A client that
// hears nothing cannot tell whether its write happened, so it must send it again.
func (s *State) applyOnce(c *Command) Result {
	session, live := s.Session(c.Session)
	if !live {
		return failed(ErrExpired.failure())
	}
	if c.Unanswered > session.unanswered {
		session.unanswered = c.Unanswered
		s.sessions.put(idKey(uint64(c.Session)), session)
	}
	s.forgetResults(c.Session, session.unanswered)

	key := idKey(uint64(c.Session), c.Number)
	if first := s.results.get(key); first != nil && s.rules.Keeps(rule.RetryTable) {
		s.rules.Reach(rule.RetryAnswered)
		return *first
	}
	switch {
	case c.Number < session.unanswered:
		return failed(ErrInvalid.Because("the client has given this request up"))
	case c.Number-session.unanswered >= MaxUnanswered:
		return failed(ErrOverloaded.Because("a session may run %d requests ahead", MaxUnanswered))
	case c.Number > session.unanswered && !s.mayRunAhead(c.Session):
		return failed(ErrOverloaded.Because("the session has %d bytes of results that it has not acknowledged", s.kept[c.Session].weight))
	}

	result := failed(ErrStaleSequencer.failure())
	if c.Sequencer == nil || s.valid(c.Sequencer) {
		result = c.Op.apply(s, caller{c.Session, session.Principal})
	}
	if _, ended := c.Op.(*EndSession); !ended {
		s.keepResult(c.Session, c.Number, key, result)
	}
	return result
}

func (s *State) mayRunAhead(id SessionID) bool {
	share := maxSessionResults
	switch {
	case s.Version() == 1:
		return true
	case s.results.weight >= maxResults:
		share = 0
	case s.results.weight >= crowdedResults:
		share = smallSessionResults
	}
	return s.kept[id].weight < share
}

// roomForResult refuses a transaction whose result the retry table cannot keep.
func (s *State) roomForResult(r *Result) Failure {
	switch {
	case s.Version() == 1:
		return s.roomFor(r.size())
	case s.results.weight >= maxResults && r.weight() > smallResult:
		return ErrQuota.Because("the cell may keep %d bytes of results that clients have not acknowledged", maxResults)
	}
	return Failure{}
}

// size counts the contents that a result returns.
func (r *Result) size() (size int) {
	for _, step := range r.Steps {
		size += len(step.Contents)
	}
	return size
}

// weight is about how much memory a result takes.
func (r *Result) weight() int {
	weight := 384 + len(r.Detail) + 160*len(r.Steps) + r.size()
	if r.Granted != nil {
		weight += len(r.Granted.Path)
	}
	return weight
}

// chargeResult charges a result to its session, or with a sign of -1 refunds it.
func (s *State) chargeResult(k *kept, r *Result, sign int) {
	k.weight += sign * r.weight()
	if s.Version() == 1 {
		s.totals.Bytes += sign * r.size()
	}
}

func (s *State) keepResult(id SessionID, number uint64, key string, r Result) {
	k := s.kept[id]
	place, isRepeat := slices.BinarySearch(k.numbers, number)
	if isRepeat { // only if the rule is broken
		s.dropResult(&k, key)
	} else {
		k.numbers = slices.Insert(k.numbers, place, number)
	}
	s.results.put(key, r)
	s.chargeResult(&k, &r, +1)
	s.kept[id] = k
}

func (s *State) dropResult(k *kept, key string) {
	s.chargeResult(k, s.results.get(key), -1)
	s.results.delete(key)
}

// dropResults drops up to limit of a session's results, through some request number.
// It returns how many it dropped.
func (s *State) dropResults(id SessionID, through uint64, limit int) (dropped int) {
	k := s.kept[id]
	for _, number := range k.numbers {
		if number > through || dropped == limit {
			break
		}
		s.dropResult(&k, idKey(uint64(id), number))
		dropped++
	}
	if dropped == 0 {
		return 0
	}
	k.numbers = slices.Delete(k.numbers, 0, dropped)
	if len(k.numbers) < cap(k.numbers)/8 {
		k.numbers = append([]uint64(nil), k.numbers...) // The session is no longer charged for that room.
	}
	s.kept[id] = k
	return dropped
}

// findKept works out each session's share of a retry table that has just been loaded.
func (s *State) findKept() {
	for key, r := range s.results.scan("") {
		id := SessionID(lastID(key[:8]))
		k := s.kept[id]
		s.kept[id] = kept{append(k.numbers, lastID(key)), k.weight + r.weight()}
	}
}

// forgetResults drops results that a client has acknowledged. The session's next
// commands will drop any that are left, unless they weigh too much to wait for that.
func (s *State) forgetResults(id SessionID, unanswered uint64) {
	if unanswered == 0 {
		return
	}
	limit := s.limit(resultsPerCommand)
	dropped := s.dropResults(id, unanswered-1, limit)
	if dropped == limit && s.kept[id].weight > s.rules.Budget(smallSessionResults) {
		s.unfinished.put(oldResults+idKey(uint64(id)), number{unanswered - 1})
	}
}

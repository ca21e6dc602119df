package session

import (
	"time"

	"github.com/chubby/chubby/paxos"
)

// State is how a session stands, as its client sees it.
type State uint8

const (
	// Safe means that the master cannot have ended the session.
	Safe State = iota
	// Jeopardy means that it may have. The client trusts neither locks nor cache.
	Jeopardy
	// Expired means that it has, or that the client has given up. This is final.
	Expired
)

func (s State) String() string { return [...]string{"safe", "jeopardy", "expired"}[s] }

// Local is the client's end of a lease. It always ends before the master's.
type Local struct {
	// End is when the session stops being safe.
	End paxos.Time
	// Grace is how long after that to go on looking for a master.
	Grace time.Duration
	// Seen is the last reply taken in during this epoch.
	Seen uint64
}

// State follows from the clock alone. A flag set by a timer would be wrong for a
// client that has just woken from a pause.
func (l *Local) State(now paxos.Time) State {
	switch {
	case now < l.End:
		return Safe
	case now < l.End.Add(l.Grace):
		return Jeopardy
	}
	return Expired
}

// Renew takes in the reply to a KeepAlive that was sent at the given time, and
// reports whether its notices are new.
func (l *Local) Renew(sent paxos.Time, reply Reply, drift paxos.Drift) bool {
	l.End = max(l.End, sent.Add(drift.Shorten(reply.Lease)))
	fresh := reply.Serial > l.Seen
	l.Seen = max(l.Seen, reply.Serial)
	return fresh
}

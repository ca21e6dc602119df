package trace

import "time"

// Measures is what a run with probes found, from when they had their sessions.
type Measures struct {
	Span time.Duration

	// ReadOutage and WriteOutage are the longest that a probe waited for an answer.
	ReadOutage, WriteOutage time.Duration
	// HandOff is the longest that a client waited for a lock which its last holder
	// could no longer use. It is zero if no lock changed hands.
	HandOff time.Duration
	// Unfinished is set if the run ended during one of those waits, which is then
	// counted as far as it got.
	Unfinished bool

	// Heartbeats and KeepAlives count the requests for renewal, but for the probes'.
	Heartbeats, KeepAlives int
	// FailOvers counts the masterships that ended; Needless, those of them that had
	// no fault on the master behind them.
	FailOvers, Needless int
	// LostSessions counts the sessions that a client lived to find expired.
	LostSessions int
}

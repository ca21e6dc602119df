package namespace

import (
	"time"

	"github.com/chubby/chubby/internal/rule"
)

// State is one replica's copy of the cell's data. It is not safe for concurrent use.
type State struct {
	totals totals

	nodes      table[node, *node]       // by path
	orphans    table[nothing, *nothing] // by path: ephemeral nodes due for removal
	sessions   table[Session, *Session] // by id
	nonces     table[number, *number]   // by nonce and principal: a session id
	principals table[number, *number]   // by principal: how many sessions it has
	results    table[Result, *Result]   // by session and request number: the retry table
	handles    table[handle, *handle]   // by session and handle id
	locks      table[lock, *lock]       // by path
	claims     table[claim, *claim]     // by path and ticket
	delays     table[nothing, *nothing] // by end and path: lock-delays that are running
	proxied    table[nothing, *nothing] // by a proxy's session, and one of its clients'
	unfinished table[number, *number]   // by kind and subject: what [Continue] has to do

	kept  map[SessionID]kept
	steps int // how many more steps the command being applied may take

	journal journal
	effects []Effect
	rules   *rule.Lab
}

type totals struct {
	Revision     Revision
	LastSession  SessionID
	LastInstance uint64
	LastFence    uint64
	Bytes        int
	Quota        Quota

	// Served is the time for which the cell is known to have had a master. It
	// stands still during a fail-over, and never goes back.
	Served        time.Duration
	ServedAtEpoch time.Duration
	LeaseFloor    time.Duration

	Version int // zero in a cell of version 1
}

type (
	nothing struct{}
	number  struct{ N uint64 }
)

// caller is who an operation is for. It is zero for the master.
type caller struct {
	session   SessionID
	principal string
}

// Apply carries out a command. The effects are valid until the next call.
func (s *State) Apply(c *Command) (Result, []Effect) {
	s.effects = s.effects[:0]
	s.journal.work++
	s.totals.Revision++
	s.totals.Served = max(s.totals.Served, s.totals.ServedAtEpoch+c.Served)
	s.steps = s.stepsFor(c.Op)
	s.endLockDelays()
	s.steps = s.stepsFor(c.Op)

	var result Result
	if c.Session == 0 {
		result = c.Op.apply(s, caller{})
	} else {
		result = s.applyOnce(c)
	}
	if s.rules.Audits() {
		s.audit(c.Op, result)
	}
	return result, s.effects
}

// audit checks the effects of the command that has just been applied.
func (s *State) audit(op Op, result Result) {
	footprint := op.footprint()
	for _, e := range s.effects {
		rule.Assert(footprint.Covers(e), "a command changes only the nodes in its footprint")
		rule.Assert(!result.Failed() || e.Kind > NodeDeleted, "a command that fails changes no node")
		if e.Kind == LockGranted || e.Kind == ClaimDropped {
			s.auditLock(e.Path)
		}
	}
}

func failed(f Failure) Result { return Result{Failure: f} }

func (s *State) emit(e Effect) { s.effects = append(s.effects, e) }

// Revision returns the number of commands applied.
func (s *State) Revision() Revision { return s.totals.Revision }

// Usage returns the cell's quotas, and its bytes, nodes and sessions in all.
func (s *State) Usage() (quota, used Quota) {
	return s.totals.Quota, Quota{Bytes: s.totals.Bytes, Nodes: len(s.nodes.rows), Sessions: len(s.sessions.rows)}
}

func (op *SetQuota) apply(s *State, _ caller) Result {
	set := func(quota *int, to int) {
		if to > 0 {
			*quota = to
		}
	}
	q := &s.totals.Quota
	set(&q.Bytes, op.Quota.Bytes)
	set(&q.Nodes, op.Quota.Nodes)
	set(&q.Sessions, op.Quota.Sessions)
	set(&q.Handles, op.Quota.Handles)
	return Result{}
}

func (*Tick) apply(*State, caller) Result   { return Result{} }
func (*Verify) apply(*State, caller) Result { return Result{} }

// Package check watches a simulated run from outside, on true time.
//
// It sees what crosses the network, what each replica does with each slot, and
// what clients are told. It keeps its own account of what must then be so, and
// never asks the code under test whether it is right. The files replicated*.go check
// a user's state machine. These check Paxos and Chubby:
//
//	reference.go each command does what the reference model does
//	answers.go   each answer is one that the model gives
//	log.go       agreement, durability, state hashes, epochs, exactly-once
//	store.go     no damaged store opened; no version that a member cannot apply
//	votes.go     promises kept; quorums gathered; one value a ballot
//	lease.go     one lease holder; no session ended while it is trusted
//	conduct.go   one replica, held to its own clock and disk; it has the next four files
//	disks.go     nothing is claimed before it is synced; the log is trimmed neither late nor early
//	grants.go    a grantor is bound for a lease; a master's lease has a quorum's grants
//	members.go   the members change by one allowed step at a time
//	tenure.go    one master's leases to sessions, and its reads; it has the next two files
//	cachers.go   nothing changes while a session may be caching it
//	owed.go      a master with no command under way owes nothing
//	holders.go   no read lease outlives its master; a holder has accepted every write
//	locks.go     exclusion, order, fencing numbers, lock-delay, sequencers
//	files.go     linearizable contents
//	seen.go      whatever an application is told is fresh, and of the right node
//	caches.go    nothing changes while it may be cached; nothing else is cached
//	events.go    events are real, in order, and never missed
//	copies.go    a watch by name says only what has been so, and comes to equal the cell
//	truth.go     what the trace asks of the checkers
//
// client_conduct.go checks what a client sends, and what it says of its sessions.
package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/core/readlease"
	"github.com/chubby/chubby/internal/core/rsm"
	"github.com/chubby/chubby/internal/history"
	"github.com/chubby/chubby/internal/services/proxy"
	"github.com/chubby/chubby/internal/trace"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// Violation is a broken guarantee.
type Violation struct {
	Check string // which checker found it
	At    time.Duration
	Text  string // one sentence
}

// Machine is a replica or a client, as a checker needs it.
type Machine interface {
	Name() string
	// Before reports whether the machine is up, and its clock short of a reading.
	Before(paxos.Time) bool
}

// Checker holds every checker's account of one run.
type Checker struct {
	// BadClocks is set once a clock has left its bound. From then on, what rests on
	// leases is excused.
	BadClocks bool
	// GoOnIfUnmet keeps an unmet expectation from ending the run. It still fails.
	GoOnIfUnmet bool
	// Note, if set, is told what the checker knows to be true, for the trace.
	Note func(trace.Event)

	now      func() time.Duration
	violated *Violation
	// warning is a broken invariant that has done no harm yet. The run goes on, as
	// the harm makes the better story, and fails at its end if there is none.
	warning *Violation
	unmet   *Violation

	reference      referenceAccount
	answers        answerAccount
	machine        *machineAccount // nil if the replicas are Chubby's
	log            logAccount
	votes          voteAccount
	conduct        conductAccount
	leases         []*masterLease
	readLeases     []readLease
	grantedUntil   map[string]paxos.Time // by holder, on its own clock: the most that any grant could mean
	appliedAtGrant map[request]paxos.Slot
	askers         map[uint64]string // by the number that a holder drew when it started
	sessions       map[namespace.SessionID]*sessionAccount
	locks          map[string]*lockAccount
	fences         fenceAccount
	files          fileAccount
	changes        map[string][]change
	electedAt      time.Duration           // the latest master
	programs       map[paxos.ReplicaID]int // the highest cell version that each has been able to apply
}

// Cell is how a cell begins. The numbers are the cell step's options of those names.
type Cell struct {
	Founders               []paxos.Member
	Window, Version, Slice int
	Variants               wire.Variants
	StateMachine           func() paxos.StateMachine // nil for Chubby
}

// New returns a checker, which reads true time from now.
func New(now func() time.Duration, cell Cell) *Checker {
	return &Checker{
		reference: newReferenceAccount(cell.Version, cell.Slice),
		conduct:   newConductAccount(),
		machine:   newMachineAccount(cell.StateMachine),
		answers:   newAnswerAccount(),
		votes: voteAccount{
			variants: cell.Variants, window: paxos.Slot(cell.Window), memberships: []paxos.Membership{{Members: cell.Founders}},
			acceptors: map[Machine]*acceptor{}, ballots: map[paxos.Ballot]*ballot{},
		},
		now: now, log: newLogAccount(), sessions: map[namespace.SessionID]*sessionAccount{},
		locks: map[string]*lockAccount{}, fences: fenceAccount{generations: map[uint64]*generation{}},
		grantedUntil: map[string]paxos.Time{}, askers: map[uint64]string{}, appliedAtGrant: map[request]paxos.Slot{},
		files: newFileAccount(), changes: map[string][]change{}, programs: map[paxos.ReplicaID]int{},
	}
}

// Violated returns the first violation so far, if any.
func (c *Checker) Violated() *Violation { return c.violated }

// Finish runs the checks that need the whole run, and returns its verdict.
func (c *Checker) Finish() *Violation {
	if c.violated == nil {
		c.checkHistory()
	}
	if c.violated == nil {
		c.violated = cmp.Or(c.warning, c.unmet)
	}
	return c.violated
}

// History returns the recorded calls that must be linearizable.
func (c *Checker) History() []history.Call {
	return slices.AppendSeq(slices.Grow([]history.Call(nil), len(c.files.calls)), c.files.judged(c.BadClocks))
}

// Files returns the name of each file in the history, in order.
func (c *Checker) Files() []string {
	names := map[string]bool{}
	for call := range c.files.judged(c.BadClocks) {
		names[call.Path] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// Seconds writes a true time as the narration does.
func Seconds(t time.Duration) string { return fmt.Sprintf("%.3f s", t.Seconds()) }

func (c *Checker) sentence(check, format string, args []any) *Violation {
	return &Violation{check, c.now(), "At " + Seconds(c.now()) + ", " + fmt.Sprintf(format, args...) + "."}
}

// Fail records a violation, unless there is an earlier one.
func (c *Checker) Fail(check, format string, args ...any) {
	first := &c.violated
	if c.GoOnIfUnmet && check == "expectation" {
		first = &c.unmet
	}
	if *first == nil {
		*first = c.sentence(check, format, args)
	}
}

func (c *Checker) warn(check, format string, args ...any) {
	if c.warning == nil {
		c.warning = c.sentence(check, format, args)
	}
}

// failOnGoodClocks is Fail for a guarantee that assumes bounded drift.
func (c *Checker) failOnGoodClocks(check, format string, args ...any) {
	if !c.BadClocks {
		c.Fail(check, format, args...)
	} else if c.Note != nil {
		text := "as a clock is beyond its bound, " + fmt.Sprintf(format, args...)
		c.Note(trace.Event{Kind: trace.Excused, What: check, Text: text, Story: true})
	}
}

func (c *Checker) note(e trace.Event) {
	if c.Note != nil {
		c.Note(e)
	}
}

// Observe takes an event from a replica or a proxy.
func (c *Checker) Observe(replica Machine, event any) {
	switch e := event.(type) {
	case paxos.ValueChosen:
		c.checkAgreement(replica, e.Entry)
		c.checkChosenByQuorum(replica, e.Entry)
	case paxos.ValueApplied:
		c.onValueApplied(replica, e)
	case paxos.LeaseExtended:
		c.onLeaseExtended(replica, e.Until)
	case readlease.Held:
		c.onReadLease(replica, e)
	case paxos.Elected:
		c.electedAt, c.log.servingIn[replica] = c.now(), e.Epoch
		c.onElected(replica)
		c.checkNoHolders(replica, "began to serve")
	case paxos.SteppedDown:
		c.LeaseEnded(replica)
	case cell.SessionRanOut:
		c.onRanOut(replica, e.Session)
	case proxy.ClientRanOut:
		c.onRanOut(replica, e.Session)
	case rsm.Executed:
		if c.log.firstToApply == replica {
			c.onExecuted(e)
		}
	case *cell.Applied:
		if c.log.firstToApply == replica {
			c.onCommand(e)
		}
	}
}

// onCommand sees each command once, when the first replica applies it. That is
// the moment at which it takes effect.
func (c *Checker) onCommand(a *cell.Applied) {
	c.log.commands++
	c.checkExactlyOnce(a)
	c.checkAsAsked(&a.Command)
	c.checkAgainstModel(a)
	switch op := a.Command.Op.(type) {
	case *namespace.Expire:
		c.onExpire(op.Session)
	case *namespace.SetVersion:
		c.checkVersion(op.Version)
	}
	c.trackProxied(a)
	c.trackLocks(a)
	for _, effect := range a.Effects {
		c.trackFile(a, effect)
		c.trackChange(effect)
		if effect.Kind == namespace.SessionEnded {
			c.session(effect.Session).ended = true
		}
	}
}

// Full turns a path within the cell into a name.
func Full(path string) string {
	if path == "/" {
		return "/ls/local"
	}
	return "/ls/local" + path
}

// Package model says what the namespace must do, as plainly as it can be said.
//
// It is the simulator's reference. It takes the commands that the cell takes, and
// predicts every result and every answer. It shares only data types and constants with
// package namespace. It works most things out from its maps each time, and keeps a
// tally only where a scenario with many nodes would otherwise take too long.
//
//	model.go     the state, and applying a command
//	nodes.go     files, directories and ephemeral nodes
//	acl.go       who may do what
//	txn.go       transactions
//	handles.go   the handles that keep a node or claim a lock
//	locks.go     queues, modes, lock-delay and sequencers
//	sessions.go  sessions, direct or behind a proxy
//	retry.go     the retry table
//	steps.go     work that takes several commands
//	master.go    what the state asks of a master
//	query.go     reads
//	history.go   reads of earlier states
//	form.go      requests that are wrong in any state
//	compare.go   what it takes to agree with the model
//
// It leaves out the wording of errors, and the cell's limits on memory, which begin at 128 MiB.
package model

import (
	"cmp"
	"fmt"
	"time"

	"github.com/chubby/chubby/namespace"
)

// State is a cell's data.
type State struct {
	nodes    map[string]*node // by path
	locks    map[string]*lock // by path
	sessions map[namespace.SessionID]*session
	void     map[string][]*claim // by path: claims on deleted nodes, which are yet to be dropped
	chores   map[chore]bool

	bytes     int                         // in all paths and contents, but the root's
	children  map[string]int              // by directory
	keepers   map[uint64]int              // by instance: the handles that keep an ephemeral node
	owned     map[string]int              // by principal: sessions
	requested map[sessionRequest]*session // the sessions that are behind no proxy
	delayed   map[string]bool             // the locks that are serving a lock-delay

	version    int
	quota      namespace.Quota
	leaseFloor time.Duration

	lastInstance, lastFence uint64
	lastSession             namespace.SessionID

	// served is the time for which the cell has had a master. It is the only clock.
	served, servedAtEpoch time.Duration

	slice    int      // If set, it replaces every budget.
	steps    int      // The number of steps that the present command may still take.
	changes  []Change // What the present command has changed so far.
	replaced []named  // The nodes that it has replaced, in order.
	touched  []string // The locks that it may have changed.
}

// Change is one thing that a command did.
type Change struct {
	namespace.Effect
	// Sequencer describes the lock that was granted.
	Sequencer namespace.Sequencer
}

// New returns a new cell of some version. The slice is the cell step's option of that name.
func New(version, slice int) *State {
	open := namespace.ACL{Read: namespace.Everyone, Write: namespace.Everyone, Change: namespace.Everyone}
	root := &node{instance: 1, contentGeneration: 1, aclGeneration: 1, directory: true, acl: open}
	return &State{
		nodes: map[string]*node{"/": root}, locks: map[string]*lock{}, sessions: map[namespace.SessionID]*session{},
		void: map[string][]*claim{}, chores: map[chore]bool{},
		children: map[string]int{}, keepers: map[uint64]int{}, delayed: map[string]bool{},
		owned: map[string]int{}, requested: map[sessionRequest]*session{},
		version: version, slice: slice, lastInstance: root.instance,
		quota: namespace.Quota{Bytes: 1 << 30, Nodes: 1_000_000, Sessions: 200_000, Handles: 200_000},
	}
}

// Version returns the cell's version.
func (s *State) Version() int { return s.version }

// BeginEpoch notes that a new master counts its time served from now, and has heard from no session.
func (s *State) BeginEpoch() {
	s.servedAtEpoch = s.served
	s.markSilent()
}

// Apply carries out a command. It returns the result that is due, and what changed.
func (s *State) Apply(c *namespace.Command) (namespace.Result, []Change) {
	s.changes, s.replaced, s.touched = nil, nil, nil
	s.served = max(s.served, s.servedAtEpoch+c.Served)
	s.steps = s.stepsFor(c.Op)
	s.endLockDelays()

	s.steps = s.stepsFor(c.Op)
	var result namespace.Result
	if c.Session == 0 {
		result = s.applyForMaster(c.Op)
	} else {
		result = s.applyOnce(c)
	}
	// A lock goes with its node. That comes last, because a transaction may fail until then.
	for _, change := range s.changes {
		if change.Kind == namespace.NodeDeleted {
			s.voidLock(change.Path)
		}
	}
	return result, s.changes
}

func (s *State) applyForClient(by *session, op namespace.Op) namespace.Result {
	switch op := op.(type) {
	case *namespace.Create:
		return s.create(by, op)
	case *namespace.SetContents:
		return s.setContents(by, op)
	case *namespace.SetACL:
		return s.setACL(by, op)
	case *namespace.Delete:
		return refusal(s.delete(by, op))
	case *namespace.Txn:
		return s.transact(by, op)
	case *namespace.Open:
		return refusal(s.open(by, op))
	case *namespace.Close:
		s.close(by, op.Handle)
	case *namespace.Acquire:
		return s.acquire(by, op)
	case *namespace.Release:
		return refusal(s.release(by, op.Handle))
	case *namespace.CreateProxied:
		return s.createProxied(by, op)
	case *namespace.ExpireProxied:
		return refusal(s.expireProxied(by, op))
	case *namespace.EndSession:
		s.endSession(by, false)
	default:
		panic(fmt.Sprintf("the model has no %T for a client", op))
	}
	return namespace.Result{}
}

func (s *State) applyForMaster(op namespace.Op) namespace.Result {
	switch op := op.(type) {
	case *namespace.CreateSession:
		return s.createSession(op)
	case *namespace.Expire:
		s.endSession(s.sessions[op.Session], true)
	case *namespace.Return:
		s.noteReturns(op.Sessions)
	case *namespace.RemoveOrphan:
		s.removeIfOrphan(op.Path)
	case *namespace.Continue:
		s.doChores()
	case *namespace.SetVersion:
		s.version = max(s.version, op.Version)
	case *namespace.SetQuota:
		s.setQuota(op.Quota)
	case *namespace.SetLeaseFloor:
		s.leaseFloor = op.Floor
	case *namespace.Tick, *namespace.Verify:
	default:
		panic(fmt.Sprintf("the model has no %T for the master", op))
	}
	return namespace.Result{}
}

// setQuota changes the quotas that are given, and leaves the others.
func (s *State) setQuota(to namespace.Quota) {
	s.quota.Bytes = cmp.Or(max(to.Bytes, 0), s.quota.Bytes)
	s.quota.Nodes = cmp.Or(max(to.Nodes, 0), s.quota.Nodes)
	s.quota.Sessions = cmp.Or(max(to.Sessions, 0), s.quota.Sessions)
	s.quota.Handles = cmp.Or(max(to.Handles, 0), s.quota.Handles)
}

// ok is the reason that stands for success.
const ok namespace.Error = 0

func refusal(reason namespace.Error) namespace.Result {
	return namespace.Result{Failure: namespace.Failure{Reason: reason}}
}

func (s *State) notePath(kind namespace.EffectKind, name string) {
	s.changes = append(s.changes, Change{Effect: namespace.Effect{Kind: kind, Path: name}})
}

func (s *State) noteSession(kind namespace.EffectKind, id namespace.SessionID) {
	s.changes = append(s.changes, Change{Effect: namespace.Effect{Kind: kind, Session: id}})
}

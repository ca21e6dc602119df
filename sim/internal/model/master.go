package model

import (
	"time"

	"github.com/chubby/chubby/namespace"
)

// This file is what the state asks of a master: how long to let sessions live, and what to do unasked.

const sessionsPerEpochEntry = 4096 // The cell marks any others silent later.

// silence is the time served at which a session ends, unless its return is logged first.
type silence struct {
	until time.Duration
	// mayBeLate is set if the cell had too many sessions to mark at once. Then until is only the earliest.
	mayBeLate bool
}

func (s *State) markSilent() {
	mayBeLate := len(s.sessions) > s.budget(sessionsPerEpochEntry)
	for _, e := range s.sessions {
		switch {
		case e.silence != nil:
		case mayBeLate:
			e.silence = &silence{s.served + e.lease, true} // The floor may have fallen by then.
		default:
			e.silence = &silence{s.served + max(e.lease, s.leaseFloor), false}
		}
	}
}

// Inheritance is a session as a new master must take it on.
type Inheritance struct {
	ID      namespace.SessionID
	Lease   time.Duration
	Caching bool
	// Least and Most bound how long it lives if nothing is heard from it.
	Least, Most time.Duration
}

// Inherited returns the live sessions that are behind no proxy, in no order. Call it when an epoch has just begun.
func (s *State) Inherited() (all []Inheritance) {
	for _, e := range s.sessions {
		if !e.isLive() || e.via != nil {
			continue
		}
		longest := max(e.lease, s.leaseFloor)
		left := min(longest, e.silence.until-s.served)
		next := Inheritance{ID: e.id, Lease: e.lease, Caching: e.caching, Least: left, Most: left}
		if e.silence.mayBeLate {
			next.Most = longest
		}
		all = append(all, next)
	}
	return all
}

// LeaseFloor returns the length to which a master may stretch any lease.
func (s *State) LeaseFloor() time.Duration { return s.leaseFloor }

// Holder returns the session whose lease stands for another's: its proxy's, or its own.
func (s *State) Holder(id namespace.SessionID) namespace.SessionID {
	if e := s.sessions[id]; e != nil && e.via != nil {
		return e.via.id
	}
	return id
}

// IsWaiting reports whether a handle is in the queue for a lock.
func (s *State) IsWaiting(id namespace.SessionID, handle namespace.HandleID) bool {
	e := s.sessions[id]
	return e != nil && e.handles[handle] != nil && e.handles[handle].claim != nil && !e.handles[handle].claim.held
}

// NextLockDelay returns how long the present master must have served for a lock-delay to end.
func (s *State) NextLockDelay() (served time.Duration, isRunning bool) {
	for name := range s.delayed {
		if end := s.locks[name].delayUntil - s.servedAtEpoch; !isRunning || end < served {
			served, isRunning = end, true
		}
	}
	return served, isRunning
}

// Chore describes work for which the master must propose a command at once, or returns "".
func (s *State) Chore() string {
	if len(s.chores) > 0 {
		return "finish what a command had left undone"
	}
	for name, n := range s.nodes {
		if n.ephemeral && s.isOrphan(name) {
			return "remove an ephemeral node"
		}
	}
	return ""
}

// Usage returns the quotas, and the bytes, nodes and sessions that the whole cell has.
func (s *State) Usage() (quota, used namespace.Quota) {
	return s.quota, namespace.Quota{Bytes: s.bytesInQuota(), Nodes: len(s.nodes), Sessions: len(s.sessions)}
}

package check

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/core/readlease"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/sim/internal/model"
)

type logAccount struct {
	slots        map[paxos.Slot]*slot
	applied      paxos.Slot // the highest, by anyone
	firstToApply Machine    // set while that slot is being applied for the first time
	epoch        paxos.Epoch
	commands     int

	appliedBy map[Machine]paxos.Slot
	servingIn map[Machine]paxos.Epoch // each replica's last epoch as master
	answered  paxos.Slot              // the last slot whose result has gone to a client
	effective map[requestKey]bool
}

type slot struct {
	value    paxos.Value
	by       Machine
	answered bool
	hash     uint64
	hashedBy Machine
}

type requestKey struct {
	session namespace.SessionID
	number  uint64
}

func newLogAccount() logAccount {
	return logAccount{slots: map[paxos.Slot]*slot{}, appliedBy: map[Machine]paxos.Slot{}, servingIn: map[Machine]paxos.Epoch{}, effective: map[requestKey]bool{}}
}

// Applied returns the highest slot that any replica has applied.
func (c *Checker) Applied() paxos.Slot { return c.log.applied }

// Chosen returns a slot's value, if any replica has found it to be chosen.
func (c *Checker) Chosen(at paxos.Slot) (paxos.Value, bool) {
	if s := c.log.slots[at]; s != nil {
		return s.value, true
	}
	return paxos.Value{}, false
}

// SameValue reports whether two values are equal.
func SameValue(a, b paxos.Value) bool {
	return a.Kind == b.Kind && a.Epoch == b.Epoch && slices.Equal(a.Members, b.Members) && slices.EqualFunc(a.Commands, b.Commands, bytes.Equal)
}

// Describe names a value in a few words.
func Describe(v paxos.Value) string {
	switch {
	case v.Kind == paxos.NoOp:
		return "a no-op"
	case v.Kind == paxos.NewEpoch:
		return "an epoch entry"
	case v.Kind == paxos.NewMembers:
		return "a change of members"
	case len(v.Commands) == 1:
		return fmt.Sprintf("a command of epoch %d", v.Epoch)
	}
	return fmt.Sprintf("%d commands of epoch %d", len(v.Commands), v.Epoch)
}

func (c *Checker) checkAgreement(replica Machine, e paxos.Entry) {
	switch first := c.log.slots[e.Slot]; {
	case first == nil:
		c.log.slots[e.Slot] = &slot{value: e.Value, by: replica}
	case SameValue(first.value, e.Value):
	case first.answered:
		c.Fail("durability", "a write that %s had answered was lost: %s took slot %d to hold %s instead",
			first.by.Name(), replica.Name(), e.Slot, Describe(e.Value))
	default:
		c.Fail("agreement", "%s took slot %d to hold %s, though %s had taken it to hold a different value, %s",
			replica.Name(), e.Slot, Describe(e.Value), first.by.Name(), Describe(first.value))
	}
}

func (c *Checker) onValueApplied(replica Machine, e paxos.ValueApplied) {
	l, v := &c.log, e.Entry.Value
	c.checkAgreement(replica, e.Entry)
	l.appliedBy[replica], l.firstToApply = e.Entry.Slot, nil
	if e.Entry.Slot <= l.applied {
		return
	}
	l.applied, l.firstToApply = e.Entry.Slot, replica
	switch {
	case v.Kind == paxos.NewEpoch:
		l.epoch = paxos.Epoch(e.Entry.Slot)
		c.reference.BeginEpoch()
		c.onMachineEpoch(l.epoch)
	case v.Kind == paxos.NoOp:
	case e.Stale != (v.Epoch != l.epoch):
		c.warn("epoch", "%s wrongly %s %s in slot %d, during epoch %d", replica.Name(),
			map[bool]string{false: "carried out", true: "skipped"}[e.Stale], Describe(v), e.Entry.Slot, l.epoch)
	case v.Kind == paxos.NewMembers && !e.Stale:
		c.votes.memberships = append(c.votes.memberships, paxos.Membership{From: e.Entry.Slot + c.votes.window, Members: v.Members})
	}
}

// State takes the hash of a replica's state, which stands at the end of a slot.
func (c *Checker) State(replica Machine, at paxos.Slot, hash uint64) {
	c.log.appliedBy[replica] = at
	switch s := c.log.slots[at]; {
	case s == nil:
	case s.hashedBy == nil:
		s.hash, s.hashedBy = hash, replica
	case s.hash != hash:
		c.Fail("state-hash", "%s's state after slot %d differs from what %s had there", replica.Name(), at, s.hashedBy.Name())
	}
}

func (c *Checker) onElected(replica Machine) {
	if at := c.log.appliedBy[replica]; at < c.log.answered && !c.BadClocks {
		c.warn("durability", "%s began to serve having applied only slot %d, without the write answered in slot %d",
			replica.Name(), at, c.log.answered)
	}
}

func (c *Checker) checkExactlyOnce(a *cell.Applied) {
	key := requestKey{a.Command.Session, a.Command.Number}
	if key.session == 0 || !slices.ContainsFunc(a.Effects, model.ChangesNode) {
		return
	}
	if c.log.effective[key] {
		c.warn("exactly-once", "a write by %s took effect for the second time, in slot %d", c.Owner(key.session), a.Slot)
	}
	c.log.effective[key] = true
}

// Sent takes a message as it leaves a replica.
func (c *Checker) Sent(replica Machine, m wire.Message) {
	switch m := m.(type) {
	case *paxos.Promise:
		c.onPromise(replica, m)
	case *paxos.Accept:
		c.onAccept(replica, m)
	case *paxos.Accepted:
		c.onAccepted(replica, m)
	case *paxos.Heartbeat:
		c.checkVouching(replica, m.Ballot, m.Chosen)
		c.checkAskingForGrants(replica, m.Ballot)
	case *paxos.Grant:
		c.checkWord(replica, "granted a lease to", m.Ballot)
	case *paxos.Release:
		c.checkRelease(replica)
	case *readlease.LeaseRequest:
		c.askers[m.Start] = replica.Name()
	case *readlease.LeaseGrant:
		c.onLeaseGrant(replica, m)
	case *wire.MutateReply, *wire.SubmitReply:
		if at := c.log.appliedBy[replica]; c.log.slots[at] != nil && c.log.slots[at].value.Kind == paxos.Batch {
			c.log.slots[at].answered, c.log.answered = true, max(c.log.answered, at)
		}
	case *wire.ReadReply:
		c.checkServing(replica)
	case *wire.KeepAliveReply:
		if serving := c.log.servingIn[replica]; m.Epoch != serving {
			c.warn("epoch", "%s renewed a session in epoch %d, though its client had heard only of epoch %d", replica.Name(), serving, m.Epoch)
		}
	}
}

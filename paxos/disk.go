package paxos

import (
	"errors"
	"fmt"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/core/logstore"
	"github.com/chubby/chubby/internal/rule"
)

const (
	stuckAfter = 2 // leases
	// When the next write is full, a node applies no more. When it is overfull, the node also stops voting.
	fullKiB     = 8 << 10
	overfullKiB = 64 << 10
)

// Row is a key and its value in a replica's store.
type Row struct {
	Key, Value []byte
}

// Change is one step of a [Write]. With an End it deletes every key from Key up
// to but not including End. Otherwise it sets Key, or deletes it if Value is nil.
type Change struct {
	Key, Value, End []byte
}

// Write is a list of changes that must reach the disk in order, and all or none.
type Write []Change

// disk is group commit. One write is in flight at a time, and whatever changes
// meanwhile goes in the next, so a slower disk just makes for larger writes.
type disk struct {
	logstore.Store[Row, Change]
	busy                    bool
	busySince               Time
	afterBusy, afterPending []Envelope // what waits for the write in flight, and for the next

	storing, stored     Slot   // how much is chosen, by the write in flight and by the disk
	promising, promised Ballot // likewise, the promise
}

// sendAfterSync holds a message until every change made so far is durable.
func (n *Node) sendAfterSync(to ReplicaID, m Message) {
	switch d := &n.disk; {
	case d.PendingBytes() > 0:
		d.afterPending = append(d.afterPending, Envelope{to, m})
	case d.busy:
		d.afterBusy = append(d.afterBusy, Envelope{to, m})
	default:
		n.send(to, m)
	}
}

func (n *Node) startWrite() Write {
	d := &n.disk
	if d.busy || d.PendingBytes() == 0 {
		return nil
	}
	d.afterBusy, d.afterPending = d.afterPending, d.afterBusy
	d.busy, d.busySince, d.storing, d.promising = true, n.now, n.applied, n.acceptor.promise
	return d.Take(uint64(n.applied))
}

// Written reports that the last [Output]'s Write is durable.
func (n *Node) Written(now Time) {
	n.advanceClock(now)
	d := &n.disk
	rule.Assert(d.busy, "Written follows a write")
	d.busy, d.stored, d.promised = false, d.storing, d.promising
	for _, held := range d.afterBusy {
		n.send(held.To, held.Message)
	}
	clear(d.afterBusy)
	d.afterBusy = d.afterBusy[:0]
	n.deliverToSelf()
}

func (n *Node) diskStuck() bool {
	return n.disk.busy && n.now.Sub(n.disk.busySince) > n.leases(stuckAfter)
}

// nextWriteIsFull reports whether to wait for the disk before applying more. A short command can
// change a large row, so a node that applied faster than its disk wrote would fill its memory.
func (n *Node) nextWriteIsFull() bool { return n.disk.PendingBytes() > n.rules.Budget(fullKiB)<<10 }

// diskBehind reports whether to turn away work that would add to the next write.
func (n *Node) diskBehind() bool { return n.diskStuck() || n.disk.PendingBytes() > overfullKiB<<10 }

// NewStore returns the write that makes an empty store a replica's.
//
// The founders of a log all pass the same members and the same first state. A
// replica that is to be added later passes neither, and will fetch a checkpoint.
//
// Never do this for an id that has had a store before. A replica that forgets
// what it promised or accepted can cause two values to be chosen.
func NewStore(founders []Member, state []Row) Write {
	first := Checkpoint{Sum: logstore.Sum(state...)}
	if len(founders) > 0 {
		// Slot 1 stands for the founding and is born trimmed, so that a newcomer
		// cannot mistake its own empty state for the one the log starts from.
		first.Applied, first.Memberships = 1, []Membership{{From: 2, Members: founders}}
		first.HighestID = first.Memberships[0].highestID()
	}
	return new(disk).Found(&Ballot{}, &first, state, uint64(first.Applied))
}

// load rebuilds the node from its store, and applies what that knows to be chosen.
func (n *Node) load(stored []Row) error {
	var last Checkpoint
	a := &n.acceptor
	loaded, err := n.disk.Load(stored, &a.promise, &last, func(encoded []byte) error {
		var e Entry
		err := codec.Decode(encoded, &e)
		a.accepted[e.Slot] = e
		return err
	})
	if err != nil {
		return err
	}
	if (!loaded.Intact || !last.matches(loaded.State)) && n.rules.Keeps(rule.CheckStore) {
		return errors.New("its promise, log, checkpoint or state is not what was written")
	}
	a.trimmed, n.disk.stored, n.disk.promised = Slot(loaded.Trimmed), Slot(loaded.Chosen), a.promise
	if err := n.restore(last, loaded.State); err != nil {
		return err
	}
	for slot := a.trimmed + 1; slot <= n.disk.stored; slot++ {
		e, ok := a.accepted[slot]
		if !ok {
			return fmt.Errorf("chosen slot %d is missing", slot)
		}
		if slot > n.applied {
			n.apply(e)
		}
	}
	return nil
}

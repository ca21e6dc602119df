package check

import (
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
)

// Conduct is the account of one replica, from its start until it stops. It holds what the
// replica says and does against its own clock and its own disk. So a slip shows the first time
// that it is made, without the crash or the unlucky clock that would turn it into harm.
//
// A nil Conduct checks nothing.
type Conduct struct {
	*Checker
	Replica

	applied   paxos.Slot
	ballot    paxos.Ballot // of its last campaign
	isLeading bool
	mustBoost bool // It is acting on a refusal that does not show it to be behind.
	disk      onDisk
	trims     trimAccount
	grants    grantAccount
	tenure    *tenure // nil unless it is Chubby's master
}

// Replica is what a [Conduct] needs to know of its replica.
type Replica struct {
	Machine
	ID    paxos.ReplicaID
	Clock func() paxos.Time
	// Synced returns the value that a key would have after a crash.
	Synced func(key string) []byte

	Lease           time.Duration
	Drift           paxos.Drift
	CheckpointBytes int // zero for the default
}

// Core says how many commands a replica has under way, and how much of the quotas it counts as used.
type Core interface{ Stats() cell.Stats }

// conductAccount is what is known of the replicas' conduct over their restarts.
type conductAccount struct {
	of       map[Machine]*Conduct
	prepared map[paxos.ReplicaID]paxos.Ballot // the last ballot that each has asked others to promise
	resigned map[paxos.ReplicaID]paxos.Ballot // the last that each has given up
	stored   map[paxos.ReplicaID]paxos.Slot   // the most that each has had on disk as chosen
}

func newConductAccount() conductAccount {
	return conductAccount{
		of: map[Machine]*Conduct{}, stored: map[paxos.ReplicaID]paxos.Slot{},
		prepared: map[paxos.ReplicaID]paxos.Ballot{}, resigned: map[paxos.ReplicaID]paxos.Ballot{},
	}
}

// Conduct begins the account of a replica that has loaded its store, and applied it through a slot.
func (c *Checker) Conduct(r Replica, applied paxos.Slot) *Conduct {
	k := &Conduct{Checker: c, Replica: r, applied: applied}
	k.grants.boundUntil = r.Clock().Add(r.Lease)
	c.conduct.of[r.Machine] = k
	k.Wrote()
	if applied < k.disk.chosen {
		c.warn("store", "%s started without slot %d, which its disk holds as chosen", r.Name(), k.disk.chosen)
	}
	return k
}

// Did takes an event, after [Checker.Observe] has.
func (k *Conduct) Did(event any) {
	if k == nil {
		return
	}
	switch e := event.(type) {
	case paxos.Campaigned:
		k.onCampaign(e)
	case paxos.PromiseRaised:
		k.checkFreeToBack(e.Ballot)
	case paxos.LeaseGranted:
		k.onGrantMade(e)
	case paxos.LeaseExtended:
		k.grants.holdsUntil = e.Until
		k.checkLeaseIsBacked()
	case paxos.ValueChosen:
		k.checkOwnVote(e.Entry)
	case paxos.ValueApplied:
		k.onApplied(e)
	case paxos.CheckpointTaken:
		k.onCheckpoint(e)
	case paxos.CheckpointReceived:
		if e.Rows >= e.Total {
			k.applied, k.trims = e.Slot, trimAccount{trimmed: e.Slot, fetchedAt: k.trims.fetchedAt, chunks: k.trims.chunks}
		}
	case paxos.Elected:
		k.beginTenure(e.Epoch)
	case paxos.SteppedDown:
		k.onSteppedDown()
	case *cell.Applied:
		k.tenure.onCommand(e)
	case cell.WriteHeld:
		k.tenure.countHeld(+1)
	case cell.WriteReleased:
		k.tenure.countHeld(-1)
	case cell.SessionRanOut:
		k.tenure.onRanOut(e.Session)
	}
}

func (k *Conduct) onCampaign(e paxos.Campaigned) {
	if last := k.conduct.prepared[k.ID]; !last.Less(e.Ballot) {
		k.warn("ballot", "%s campaigned at ballot %v, though it had already used %v", k.Name(), e.Ballot, last)
	}
	k.ballot, k.isLeading = e.Ballot, true
	if !e.Boost {
		k.grants.askedAt = map[paxos.ReplicaID]paxos.Time{}
	}
}

func (k *Conduct) onSteppedDown() {
	if k.mustBoost && k.Clock() < k.grants.holdsUntil {
		k.warn("liveness", "%s gave up its lease over a refusal, when it had only to raise its ballot", k.Name())
	}
	k.conduct.resigned[k.ID] = k.ballot
	k.isLeading, k.grants.holdsUntil, k.tenure = false, 0, nil
}

func (k *Conduct) onApplied(e paxos.ValueApplied) {
	k.applied = e.Entry.Slot
	k.trims.count(e.Entry.Value)
	if k.isLeading && e.Entry.Ballot != k.ballot {
		k.warn("ballot", "%s took slot %d from another replica, and went on with ballot %v", k.Name(), e.Entry.Slot, k.ballot)
	}
	if k.log.firstToApply != k.Machine {
		return
	}
	k.checkHoldersHave(e.Entry)
	if e.Entry.Value.Kind == paxos.NewMembers && !e.Stale {
		k.checkChange(e.Entry.Slot)
		k.grants.membersChanged = true
	}
}

// Receives takes a message from another replica, before the replica does.
func (k *Conduct) Receives(from paxos.ReplicaID, m wire.Message) {
	if k == nil {
		return
	}
	switch m := m.(type) {
	case *paxos.Heartbeat:
		k.grants.heard = m.Ballot
	case *paxos.Grant:
		k.onGrantReceived(from, m)
	case *paxos.Refusal:
		k.mustBoost = m.Trimmed <= k.applied
	case *paxos.Fetch:
		k.trims.onFetch(from, k.Clock())
	}
}

// Received reports that the replica has taken that message in.
func (k *Conduct) Received() {
	if k != nil {
		k.mustBoost = false
	}
}

// Sends takes a message to another replica.
func (k *Conduct) Sends(to paxos.ReplicaID, m wire.Message) {
	if k == nil {
		return
	}
	switch m := m.(type) {
	case *paxos.ProbeReply:
		k.checkKnowsChosen(m.Chosen)
	case *paxos.Prepare:
		k.checkPromiseStored(m.Ballot)
		k.conduct.prepared[k.ID] = m.Ballot
	case *paxos.Promise:
		k.checkPromiseStored(m.Ballot)
	case *paxos.Accept:
		k.checkKnowsChosen(m.Chosen)
	case *paxos.Accepted:
		k.checkPromiseStored(m.Ballot)
		k.checkVoteStored(m.Slot, m.Ballot)
	case *paxos.Heartbeat:
		k.checkPromiseStored(m.Ballot)
		k.checkKnowsChosen(m.Chosen)
	case *paxos.Grant:
		k.checkLogStored(m.Stored)
	case *paxos.Release:
		k.checkKnowsChosen(m.Chosen)
		k.checkResigned(m.Ballot)
	case *paxos.Learn:
		k.checkKnowsChosen(m.Chosen)
		k.checkAllChosen(m.Entries)
		delete(k.trims.sending, to)
	case *paxos.Chunk:
		k.checkKnowsChosen(m.Checkpoint.Applied)
		k.trims.onChunk(to, m.Checkpoint.Applied)
	}
}

func (k *Conduct) checkKnowsChosen(through paxos.Slot) {
	if through > k.applied {
		k.warn("agreement", "%s said that slot %d was chosen, having applied only slot %d", k.Name(), through, k.applied)
	}
}

func (k *Conduct) checkAllChosen(entries []paxos.Entry) {
	for _, e := range entries {
		if !k.isChosen(e) {
			k.warn("agreement", "%s sent a laggard a value for slot %d that was not chosen there", k.Name(), e.Slot)
		}
	}
}

// Rests reports that the replica has acted on its inputs, and asks to be woken at a deadline.
func (k *Conduct) Rests(deadline paxos.Time, core Core) {
	if k == nil {
		return
	}
	k.checkCheckpointTaken()
	if k.grants.membersChanged && k.grants.holdsUntil != 0 {
		k.checkLeaseIsBacked() // A change of members can shorten the lease.
	}
	k.grants.membersChanged = false
	k.tenure.onRest(deadline, core)
}

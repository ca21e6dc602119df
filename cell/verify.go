package cell

import (
	"fmt"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
)

// digests holds each replica's state hash at the last verification it applied.
// Replicas that apply the same log must agree. If not, a bug or bad memory has
// damaged one, and it must stop before it can become master.
type digests map[paxos.ReplicaID]wire.Digest

func (r *Replica) shareDigest(slot paxos.Slot) {
	self := r.label.Replica
	if r.digests[self].Slot == slot {
		return // only a slot's first verification counts
	}
	mine := wire.Digest{Slot: slot, Hash: r.state.Hash()}
	r.digests[self] = mine
	if r.node == nil {
		return // the log is being replayed at start-up
	}
	for _, member := range r.node.Status().Members {
		if member.ID != self {
			r.cfg.ToPeer(member.ID, &mine)
		}
	}
	r.stopIfOutvoted()
}

func (r *Replica) compareDigest(from paxos.ReplicaID, d wire.Digest) {
	if d.Slot > r.digests[from].Slot {
		r.digests[from] = d
		r.stopIfOutvoted()
	}
}

// stopIfOutvoted goes by the majority, since the master may be the one that is wrong.
func (r *Replica) stopIfOutvoted() {
	mine := r.digests[r.label.Replica]
	voters, votes := 0, map[uint64]int{}
	for _, member := range r.node.Status().Members {
		if member.Role != paxos.Voter {
			continue
		}
		voters++
		if d := r.digests[member.ID]; d.Slot == mine.Slot && d.Hash != mine.Hash {
			votes[d.Hash]++
		}
	}
	for hash, count := range votes {
		if count > voters/2 {
			r.stop = fmt.Errorf("%w: at slot %d it hashes to %016x, and theirs to %016x", ErrDiverged, mine.Slot, mine.Hash, hash)
		}
	}
}

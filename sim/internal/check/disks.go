package check

import (
	"encoding/binary"
	"time"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/paxos"
)

// This file holds a replica's word to what its disk would keep through a crash. It reads
// the rows itself, since their layout can never change.

// onDisk is a replica's promise and its progress, as last synced.
type onDisk struct {
	promise         paxos.Ballot
	chosen, trimmed paxos.Slot
	coder           codec.Coder
	vote            storedVote
}

// Code reads the beginning of the row that ends every write.
func (d *onDisk) Code(c *codec.Coder) {
	codec.Uint(c, &d.chosen)
	codec.Uint(c, &d.trimmed)
}

// storedVote is the beginning of an entry's row.
type storedVote struct {
	slot   paxos.Slot
	ballot paxos.Ballot
}

func (v *storedVote) Code(c *codec.Coder) {
	codec.Uint(c, &v.slot)
	v.ballot.Code(c)
}

// Wrote reports that a write has been synced.
func (k *Conduct) Wrote() {
	if k == nil {
		return
	}
	// A row that cannot be read backs no claim, which the checks below will report.
	d := &k.disk
	_ = d.coder.Decode(k.Synced("p"), &d.promise)
	_ = d.coder.Decode(k.Synced("n"), d)
	k.conduct.stored[k.ID] = max(k.conduct.stored[k.ID], d.chosen)
}

func (k *Conduct) checkPromiseStored(b paxos.Ballot) {
	if k.disk.promise.Less(b) {
		k.warn("promise", "%s spoke for ballot %v while its disk had promised only %v", k.Name(), b, k.disk.promise)
	}
}

// checkVoteStored lets a slot that is known to be chosen keep the ballot that it has.
func (k *Conduct) checkVoteStored(at paxos.Slot, b paxos.Ballot) {
	d := &k.disk
	row := k.Synced(string(binary.BigEndian.AppendUint64([]byte("l"), uint64(at))))
	isStored := row != nil && d.coder.Decode(row, &d.vote) == nil && (at <= k.applied || !d.vote.ballot.Less(b))
	if !isStored && at > d.trimmed {
		k.warn("durability", "%s voted for slot %d at ballot %v before that was on its disk", k.Name(), at, b)
	}
}

// checkOwnVote is for the one vote that never crosses the network.
func (k *Conduct) checkOwnVote(e paxos.Entry) {
	var others []string
	if p := k.votes.ballot(e.Ballot).proposals[e.Slot]; p != nil {
		others = p.acceptedBy
	}
	if !k.AreQuorum(e.Slot, others) {
		k.checkVoteStored(e.Slot, e.Ballot)
	}
}

func (k *Conduct) checkLogStored(through paxos.Slot) {
	if through > k.disk.chosen {
		k.warn("durability", "%s claimed to have stored slot %d, and its disk has only slot %d", k.Name(), through, k.disk.chosen)
	}
}

const (
	laggardLeases = 10       // A quiet laggard is waited for this long, and one more for each chunk.
	keptBytes     = 16 << 20 // At least this many bytes of commands are kept for it.
)

// trimAccount requires the log to be trimmed in time, but never from under a laggard. It counts
// only the bytes of commands, which are fewer than the replica counts.
type trimAccount struct {
	bytes     int        // applied since the last checkpoint
	due       paxos.Slot // the last checkpoint that had enough bytes before it
	trimmed   paxos.Slot
	fetchedAt map[paxos.ReplicaID]paxos.Time
	chunks    int
	sending   map[paxos.ReplicaID]transfer
	total     int // bytes applied since the start
}

// transfer is a checkpoint that a laggard is fetching.
type transfer struct {
	slot    paxos.Slot
	askedAt paxos.Time
}

func (t *trimAccount) count(v paxos.Value) {
	for _, command := range v.Commands {
		t.bytes += len(command)
		t.total += len(command)
	}
}

func (t *trimAccount) onFetch(from paxos.ReplicaID, now paxos.Time) {
	if t.fetchedAt == nil {
		t.fetchedAt = map[paxos.ReplicaID]paxos.Time{}
	}
	t.fetchedAt[from] = now
	delete(t.sending, from)
}

func (t *trimAccount) onChunk(to paxos.ReplicaID, at paxos.Slot) {
	if t.sending == nil {
		t.sending = map[paxos.ReplicaID]transfer{}
	}
	t.chunks++
	if at >= t.trimmed {
		t.sending[to] = transfer{at, t.fetchedAt[to]}
	}
}

func (k *Conduct) isCheckpointDue() bool {
	return k.CheckpointBytes > 0 && k.trims.bytes >= k.CheckpointBytes
}

func (k *Conduct) checkCheckpointTaken() {
	if k.isCheckpointDue() {
		k.warn("checkpoint", "%s applied %d bytes of commands, and took no checkpoint", k.Name(), k.trims.bytes)
	}
}

func (k *Conduct) onCheckpoint(e paxos.CheckpointTaken) {
	t, now := &k.trims, k.Clock()
	isNeeded, mayBeNeeded := false, false
	for _, sent := range t.sending {
		isNeeded = isNeeded || e.Trimmed > sent.slot && now.Sub(sent.askedAt) < laggardLeases*k.Lease
	}
	for _, at := range t.fetchedAt {
		mayBeNeeded = mayBeNeeded || now.Sub(at) <= time.Duration(laggardLeases+t.chunks+1)*k.Lease
	}
	if isNeeded && t.total < keptBytes {
		k.warn("checkpoint", "%s trimmed slot %d, which a laggard will need after the checkpoint that it is fetching", k.Name(), e.Trimmed)
	}
	if k.isCheckpointDue() {
		if e.Trimmed < t.due && !mayBeNeeded {
			k.warn("checkpoint", "%s kept its log back to slot %d, which nobody needs", k.Name(), e.Trimmed+1)
		}
		t.due = e.Slot
	}
	t.bytes, t.trimmed = 0, e.Trimmed
}

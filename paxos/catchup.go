package paxos

import (
	"cmp"
	"hash/crc32"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/rule"
)

const (
	fetchTimeout   = 0.5 // leases to wait for an answer before asking again
	laggardTimeout = 10  // leases to keep the log for a laggard that has gone quiet
	maxKeptLog     = 64  // checkpoints' worth of log to keep for laggards
)

// catchUp is both ends of fetching. The laggard asks for one page at a time, so
// a slow link sets its own pace.
type catchUp struct {
	source   ReplicaID
	deadline Time // for the source's answer
	incoming Checkpoint
	rows     []Row

	laggards map[ReplicaID]*laggard
}

// laggard is a replica that is fetching from this one.
type laggard struct {
	needs      Slot
	askedAt    Time
	checkpoint Checkpoint
	snapshot   Snapshot // nil unless a checkpoint is being sent
	// The number of checkpoint chunks sent. A replica is silent while it installs them,
	// so each chunk extends its timeout by one lease.
	chunks int
}

func (n *Node) fetching() bool { return n.now < n.catchUp.deadline || n.turn.page != nil }

// fetch asks a replica for what comes next, unless a request is already out.
func (n *Node) fetch(from ReplicaID) {
	c := &n.catchUp
	if n.fetching() || n.diskBehind() {
		return
	}
	c.source, c.deadline = from, n.now.Add(n.leases(fetchTimeout))
	n.send(from, &Fetch{From: n.applied + 1, Checkpoint: c.incoming.Applied, Row: len(c.rows)})
}

func (n *Node) onFetch(from ReplicaID, m *Fetch) {
	lag := cmp.Or(n.catchUp.laggards[from], &laggard{})
	n.catchUp.laggards[from] = lag
	lag.askedAt = n.now
	if m.From <= n.acceptor.trimmed {
		n.sendChunk(from, lag, m)
		return
	}
	entries, next := firstPage(func(yield func(Entry) bool) {
		for slot := m.From; slot <= n.applied && yield(n.acceptor.accepted[slot]); {
			slot++
		}
	}, n.cfg.PageBytes)
	n.send(from, &Learn{Entries: entries, Chosen: n.applied})
	lag.needs, lag.snapshot = m.From, nil
	if next == 0 {
		delete(n.catchUp.laggards, from)
	}
}

func (n *Node) sendChunk(to ReplicaID, lag *laggard, m *Fetch) {
	if lag.snapshot == nil || lag.checkpoint.Applied < max(m.From, n.acceptor.trimmed) {
		lag.checkpoint, lag.snapshot = n.describeCheckpoint(), n.machine.Snapshot()
		lag.needs, lag.chunks = n.applied+1, 0
	}
	lag.chunks++
	chunk := &Chunk{Checkpoint: lag.checkpoint, Total: lag.snapshot.Len()}
	if m.Checkpoint == lag.checkpoint.Applied && m.Row > 0 && m.Row < chunk.Total {
		n.rules.Reach(rule.CheckpointPaged)
		chunk.First = m.Row
	}
	for i, size := chunk.First, 0; i < chunk.Total; i++ {
		row := lag.snapshot.Row(i)
		size += 48 + len(row.Key) + len(row.Value)
		if size > n.cfg.PageBytes && i > chunk.First {
			break
		}
		chunk.Rows = append(chunk.Rows, row)
	}
	chunk.Checksum = checksum(*chunk)
	n.send(to, chunk)
}

// checksum leaves the checkpoint's Sum out, because the first release does not know it.
func checksum(c Chunk) uint32 {
	c.Checksum, c.Checkpoint.Sum = 0, 0
	return crc32.ChecksumIEEE(codec.Encode(&c))
}

// neededByLaggards returns the first slot that must not be trimmed. If the log
// moved on during a transfer, the laggard would need another, and then another.
func (n *Node) neededByLaggards() Slot {
	needed := n.applied + 1
	for id, lag := range n.catchUp.laggards {
		if n.now.Sub(lag.askedAt) > n.leases(laggardTimeout+float64(lag.chunks)) || n.disk.LogBytes() > maxKeptLog*max(n.cfg.CheckpointBytes, 1<<20) {
			delete(n.catchUp.laggards, id)
		} else {
			needed = min(needed, lag.needs)
		}
	}
	return needed
}

// onLearn applies fetched values. Each keeps the ballot at which its sender had
// it, which is at or above the one that chose it. So it is safe to report in a
// later promise, like any accepted value.
func (n *Node) onLearn(from ReplicaID, m *Learn) {
	before := n.applied
	for _, e := range m.Entries {
		if e.Slot != n.applied+1 {
			continue
		}
		if n.mustPauseLearning() {
			n.turn.page = func() { n.onLearn(from, m) }
			return
		}
		n.abandonBallot()
		n.apply(e)
	}
	if n.applied > before {
		n.rules.Reach(rule.ValueFetched)
		n.catchUp.incoming, n.catchUp.rows = Checkpoint{}, nil
	} else if n.applied < m.Chosen || from != n.catchUp.source {
		return // an answer to an older request
	}
	n.catchUp.deadline = n.now
	if n.applied < m.Chosen {
		n.fetch(from)
	} else if n.leader == nil {
		n.campaignIfSupported()
	}
}

func (n *Node) onChunk(from ReplicaID, m *Chunk) {
	c := &n.catchUp
	if from != c.source || m.Checkpoint.Applied <= n.applied || m.Checksum != checksum(*m) {
		return
	}
	if m.First == 0 && m.Checkpoint.Applied != c.incoming.Applied {
		c.incoming, c.rows = m.Checkpoint, nil
	}
	if m.Checkpoint.Applied != c.incoming.Applied || m.First != len(c.rows) {
		return
	}
	c.rows = append(c.rows, m.Rows...)
	received := CheckpointReceived{From: from, Slot: m.Checkpoint.Applied, Rows: len(c.rows), Total: m.Total}
	if len(c.rows) >= m.Total {
		n.abandonBallot()
		err := n.install(c.incoming, c.rows)
		c.incoming, c.rows = Checkpoint{}, nil
		if err != nil {
			n.cfg.Observe(CheckpointRefused{From: from, Reason: err.Error()})
			return // nothing changed, and the next fetch starts afresh
		}
		n.rules.Reach(rule.CheckpointInstalled)
	}
	n.cfg.Observe(received)
	c.deadline = n.now
	n.fetch(from)
}

// abandonBallot precedes taking a chosen value from another replica. A leader
// that went on would announce the slot as chosen at its own ballot, at which it
// may have proposed something else.
func (n *Node) abandonBallot() {
	if n.leader != nil {
		n.stepDown("it learned of values chosen without it")
	}
}

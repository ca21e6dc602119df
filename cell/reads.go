package cell

import (
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

// heldRead is a quorum read that waits for its round to be confirmed.
type heldRead struct {
	from  caller
	lease *session.Lease
	query *namespace.Query
	round paxos.Round
	size  int
}

// onRead answers a query. All three modes read the same state in the same way;
// they differ only in how the master knows that no other has replaced it.
func (m *master) onRead(from caller, lease *session.Lease, read *wire.Read, frame []byte) error {
	m.counts.Reads++
	if read.Mode == wire.ReadLease {
		// It checked its lease when the frame came in, and that is all it takes.
		m.lookUp(lease, &read.Query)
		m.answer.Cachable = read.Cache && m.recordCacher(lease.Holder(), read)
		from.reply(&m.answer)
		return nil
	}

	if !m.admit(from, len(frame), ordinary) {
		return nil
	}
	kept := new(wire.Read)
	if err := m.coder.Decode(frame[1:], kept); err != nil {
		return err
	}
	if read.Mode == wire.ReadQuorum {
		m.confirming = append(m.confirming, heldRead{from, lease, &kept.Query, m.node.Confirm(), len(frame)})
		return nil
	}
	m.submit(&proposal{command: namespace.Command{Op: &namespace.Tick{}}, from: from, size: len(frame), then: func() {
		m.lookUp(lease, &kept.Query)
		from.reply(&m.answer)
	}})
	return nil
}

func (m *master) lookUp(lease *session.Lease, q *namespace.Query) {
	m.answer.Cachable = false
	m.state.Answer(lease.Principal(), q, &m.answer.Answer)
}

// recordCacher reports whether the answer just looked up may be cached.
func (m *master) recordCacher(cacher *session.Lease, read *wire.Read) bool {
	if reason := m.answer.Answer.Reason; reason != 0 && reason != namespace.ErrNotFound {
		return false
	}
	key, ok := read.Query.CacheKey()
	// An absent directory's listing is in the footprint of nothing that creates it.
	ok = ok && (read.Query.Kind != namespace.QueryChildren || m.answer.Answer.Stat.Directory)
	return ok && cacher.MayCache() && m.cachers.Record(cacher.ID(), key)
}

func (m *master) answerConfirmedReads() {
	if len(m.confirming) == 0 {
		return
	}
	for confirmed := m.node.Confirmed(); len(m.confirming) > 0 && m.confirming[0].round <= confirmed; {
		read := m.confirming[0]
		m.confirming = m.confirming[1:]
		m.discharge(read.from, read.size)
		m.lookUp(read.lease, read.query)
		read.from.reply(&m.answer)
	}
}

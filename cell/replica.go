package cell

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/frontend"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// Reasons for a replica to stop, in [Output].
var (
	ErrRemoved  = errors.New("this replica has been removed from the cell")
	ErrDiverged = errors.New("this replica's state differs from the majority's")
)

// Config is how a driver sets a replica up. What all replicas must agree on is
// in the store instead. A zero number takes its default.
type Config struct {
	// ToPeer sends a message to another replica, or drops it. Like [Conn.Send], it
	// must not block, call the replica, or keep the message.
	ToPeer func(to paxos.ReplicaID, m wire.Message)
	// Meet, if set, asks the driver to exchange incarnations with another replica, unless
	// it has done so. It must not block or call the replica.
	Meet func(paxos.ReplicaID)
	// Observe, if set, gets each [paxos.Event] and each event of this package as it
	// happens, from during [Open] on. It must not call the replica.
	Observe func(event any)
	// Seed feeds the random back-off of elections.
	Seed uint64
	// PageBytes and CheckpointBytes are as in [paxos.Config].
	PageBytes, CheckpointBytes int
	// CallsInFlight bounds the writes and slow reads held for one connection.
	CallsInFlight int
	// CachedKeys bounds what the master remembers of one session's cache.
	CachedKeys int
	// SessionsPerLeaseSecond is how many sessions it takes to stretch leases by a second.
	SessionsPerLeaseSecond int
	// Version is the highest cell version that the replica offers to apply. The default
	// is [namespace.NewestVersion].
	Version int
	// Lab is for this module's simulator. Leave it nil.
	Lab *rule.Lab
}

// Conn is a client's connection. The driver sets its fields. Principal is who the
// handshake showed the client to be. Send queues a message for the client; it must
// encode the message before it returns, and must not block or call the replica.
// Congested, if set, reports whether the client is behind with reading its replies.
type Conn frontend.Conn

// Output is what a driver must do for a replica, beyond what it has been told to send.
type Output struct {
	// Write, if not empty, must be made durable and then reported by
	// [Replica.Written]. There is no other until then. If it fails, stop the replica.
	Write paxos.Write
	// Deadline is when to call Flush again if no input has come.
	Deadline paxos.Time
	// Stop, if not nil, is why the replica must now stop for good.
	Stop error
}

// Replica is one member of a cell. It is not safe for concurrent use.
type Replica struct {
	cfg        Config
	label      Label
	now        paxos.Time
	node       *paxos.Node
	state      *namespace.State
	master     *master     // nil unless serving
	readLeases *readLeases // nil unless the cell has them

	front   *frontend.Frontend
	digests digests
	marks   marks
	work    int // rows touched by commands
	stop    error
	counts  Stats

	// Reused, so that a lease read allocates nothing.
	coder   codec.Coder
	answer  wire.ReadReply
	applied Applied
}

// Open starts a replica from all the rows in its store, in key order.
func Open(cfg Config, rows []paxos.Row, now paxos.Time) (*Replica, error) {
	cfg.Version = min(cmp.Or(cfg.Version, namespace.NewestVersion), namespace.NewestVersion)
	label, err := readLabel(rows, cfg.Version)
	if err != nil {
		return nil, err
	}
	cfg.CallsInFlight = cmp.Or(cfg.CallsInFlight, 4096)
	cfg.CachedKeys = cmp.Or(cfg.CachedKeys, 250_000)
	cfg.SessionsPerLeaseSecond = cmp.Or(cfg.SessionsPerLeaseSecond, 1500)
	if cfg.Observe == nil {
		cfg.Observe = func(any) {}
	}
	r := &Replica{cfg: cfg, label: label, now: now, digests: digests{}, marks: readMarks(rows)}
	r.front = frontend.New(frontend.Limits{Calls: cfg.CallsInFlight, Bytes: maxHeldBytes}, cfg.Lab)
	r.node, err = paxos.New(paxos.Config{
		Self: label.Replica, Lease: label.Cell.MasterLease, Drift: label.Cell.Drift, Window: label.Cell.Window, WriteQuorum: label.Cell.Variants.WriteQuorum,
		PageBytes: cfg.PageBytes, CheckpointBytes: cfg.CheckpointBytes, Seed: cfg.Seed,
		Serve: r.serve, Observe: r.observe, Lab: cfg.Lab,
	}, r.stateMachine(), rows, now)
	if err = cmp.Or(err, r.stop); err != nil {
		return nil, err
	}
	return r, nil
}

// serve makes the master's state begin and end exactly when mastership does. It also
// follows a change of members, which a busy client would otherwise never hear of.
func (r *Replica) serve(epoch paxos.Epoch) {
	if epoch == 0 {
		r.master = nil
		r.front.DischargeAll()
		r.front.Turn.Abandon()
	} else if r.master == nil {
		r.master = newMaster(r, epoch)
	}
	r.announce()
}

// observe passes an event on, and keeps the figures that follow from events.
func (r *Replica) observe(event paxos.Event) {
	r.cfg.Observe(event)
	r.readLeases.onEvent(event)
	switch e := event.(type) {
	case paxos.CheckpointReceived:
		r.counts.Fetched, r.counts.Fetching = e.Rows, e.Total
	case paxos.ValueApplied:
		r.counts.Fetching = r.counts.Fetched // The log has overtaken any unfinished transfer.
	}
}

// announce tells every client of a change of mastership. Those looking for a
// master need not poll, and those with calls held here go elsewhere at once.
func (r *Replica) announce() { r.front.Announce(r.located(0)) }

func (r *Replica) located(id uint64) *wire.Located {
	s := r.node.Status()
	located := &wire.Located{
		Header: wire.Header{ID: id}, Master: s.Master, Members: s.Members, NextID: s.NextID,
		Applied: s.Applied, Backing: s.Backing, Verified: r.digests[r.label.Replica],
		Heard: wire.Traffic{FromClients: r.counts.FromClients, FromPeers: r.counts.FromPeers, KeepAlives: r.counts.KeepAlives},
	}
	located.Fetched, located.Fetching = r.counts.Fetched, r.counts.Fetching
	located.Version, located.Newest = r.state.Version(), r.cfg.Version
	located.HoldsReadLease = r.readLeases.serves()
	if r.master != nil {
		located.Epoch, located.Master = r.master.epoch, r.label.Replica
	}
	return located
}

// advanceClock begins every input. It ends a mastership whose lease has lapsed.
func (r *Replica) advanceClock(now paxos.Time) {
	r.now = max(r.now, now)
	r.node.Epoch(r.now)
}

// Connect introduces a client's connection.
func (r *Replica) Connect(conn *Conn) { r.front.Connect((*frontend.Conn)(conn)) }

// Disconnect reports that a connection has closed. Its sessions live on.
func (r *Replica) Disconnect(conn *Conn) {
	r.front.Disconnect((*frontend.Conn)(conn))
	if r.master != nil {
		delete(r.master.backups, (*frontend.Conn)(conn))
	}
}

// Busy reports that the inputs since the last Flush have taken a turn's worth of
// work. The driver should hand over no more until it has flushed, and let others in.
func (r *Replica) Busy() bool { return r.front.Turn.Spent() }

// FromPeer takes a frame's body from another replica, and keeps no reference to
// it. After an error the driver should close the connection.
func (r *Replica) FromPeer(now paxos.Time, from paxos.ReplicaID, frame []byte) error {
	r.advanceClock(now)
	r.counts.FromPeers++
	r.front.Turn.Spend(1 + len(frame)/namespace.BytesPerRow)
	m, err := wire.Decode(&r.coder, frame)
	if err != nil {
		return err
	}
	switch m := m.(type) {
	case paxos.Message:
		if err := r.checkPeerVersion(from, m); err != nil {
			return err
		}
		r.node.Receive(r.now, from, m)
		if _, isHeartbeat := m.(*paxos.Heartbeat); isHeartbeat {
			frontend.MeetMembers(r.node, r.label.Replica, r.cfg.Meet)
		}
		r.readLeases.onMessage(from, m)
	case *wire.Digest:
		r.compareDigest(from, *m)
	default:
		if isOwn := r.readLeases.onMessage(from, m); !isOwn {
			return fmt.Errorf("%w: a replica may not send %T", codec.ErrMalformed, m)
		}
	}
	return nil
}

// Written reports that the last [Output]'s Write is durable.
func (r *Replica) Written(now paxos.Time) {
	r.advanceClock(now)
	r.node.Written(r.now)
	r.readLeases.onWritten()
}

// HandOver gives up mastership in favour of another replica, as before stopping.
// It reports whether it did. The driver should Flush, and let the messages leave.
func (r *Replica) HandOver(now paxos.Time) bool {
	r.advanceClock(now)
	_, err := r.node.HandOver(r.now, 0)
	return err == nil
}

// Flush runs the replica's timers, and sends what its inputs have led to.
func (r *Replica) Flush(now paxos.Time) Output {
	r.advanceClock(now)
	if r.master != nil {
		r.master.doChores()
	}
	r.readLeases.beforeFlush()
	log := r.node.Flush(r.now)
	for _, e := range log.Messages {
		r.offerVersion(e.Message)
		r.cfg.ToPeer(e.To, e.Message)
	}
	out := Output{Write: r.withMarks(log.Write), Deadline: min(log.Deadline, r.readLeases.afterFlush(log)), Stop: r.stop}
	switch {
	case r.stop != nil:
		out.Write = nil // the state that it would save is wrong
	case r.master != nil:
		r.master.answerConfirmedReads()
		out.Deadline = min(out.Deadline, r.master.nextChore())
	case r.node.Status().Removed:
		out.Stop = ErrRemoved
	}
	r.front.Turn.Renew()
	return out
}

// Stats returns the replica's figures as of its last input.
func (r *Replica) Stats() Stats {
	s := r.counts
	s.Status, s.Hash = r.node.Status(), r.state.Hash()
	s.Quota, s.Used = r.state.Usage()
	s.LeaseFloor, s.Version, s.Overloaded = r.state.LeaseFloor(), r.state.Version(), r.front.Overloaded
	if m := r.master; m != nil {
		s.Epoch, s.Pending = m.epoch, len(m.held)+len(m.deferred.acquires)+m.ready.len+len(m.proposed)
	}
	return s
}

// Caller is how many requests a principal has made of a replica since it started.
// Its fields are Principal and Calls.
type Caller = wire.Caller

// Callers returns the principals that have made the most requests, the busiest first.
func (r *Replica) Callers() []Caller { return r.front.Busiest(listedCallers) }

const listedCallers = 20

// Snapshot returns the replica's state, and the slot through which it is applied.
func (r *Replica) Snapshot() (paxos.Slot, paxos.Snapshot) {
	return r.node.Status().Applied, r.state.Snapshot()
}

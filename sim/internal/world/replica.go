package world

import (
	"errors"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/core/hosted"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/trace"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/sim/internal/check"
)

// Replica drives a [hosted.Replica], as package replicahost does on a real machine.
type Replica struct {
	*Machine
	ID       paxos.ReplicaID
	founders []paxos.Member // nil for a newcomer
	Core     hosted.Replica
	Disk     disk
	Version  int  // the highest cell version that its program can apply
	Retired  bool // it has left the cell

	// As its events have shown them.
	Epoch    paxos.Epoch
	LeaseEnd paxos.Time
	advanced bool // it has applied something since its state was last checked

	conduct      *check.Conduct
	inbox        inbox
	stateMachine paxos.StateMachine // the user's, which Core runs; nil for Chubby
}

// NewReplica creates a replica's store. With no founders it is a newcomer's.
func (w *World) NewReplica(founders []paxos.Member) *Replica {
	r := &Replica{ID: paxos.ReplicaID(len(w.Replicas) + 1), founders: founders, Version: namespace.NewestVersion}
	if founders != nil {
		r.Version = w.Version
	}
	r.Machine = w.newMachine(r.ID.String(), "replica", r)
	if founders != nil {
		r.Site = w.Settings.Map.SiteOf(int(r.ID))
	}
	r.Format()
	w.Replicas = append(w.Replicas, r)
	return r
}

func (r *Replica) start() {
	w := r.World
	switch {
	case r.Disk.Store == nil:
		r.halt("it has no store, and must be replaced")
		return
	case r.Disk.unfit != "":
		r.halt(r.Disk.unfit)
		return
	case r.Disk.incarnations == nil:
		r.Disk.incarnations = r.newIncarnation()
	}
	rows := r.Disk.rows()
	w.Check.Runs(r.ID, r.Version)
	var err error
	r.Core, err = r.open(cell.Config{
		ToPeer: r.toPeer, Meet: r.meet, Observe: r.observe, Seed: r.random.Uint64(), Lab: w.Rules, Version: r.Version,
		PageBytes: w.PageBytes, CheckpointBytes: w.CheckpointBytes,
		CallsInFlight: w.CallsInFlight, CachedKeys: w.CachedKeys, SessionsPerLeaseSecond: w.Crowd,
	}, rows, r.clock())
	if errors.Is(err, cell.ErrNewerFormat) || r.Disk.damaged && errors.Is(err, paxos.ErrDamaged) {
		r.halt(err.Error())
		return
	}
	Must(err)
	if r.Disk.damaged {
		w.Check.OpenedDamagedStore(r.Machine)
	}
	r.Disk.earlier, r.advanced = rows, true
	r.watchConduct()
	r.wake()
}

// watchConduct leaves out a run in which a rule is broken. That is done to show the harm, and
// these checks would fail the run whether or not any came of it.
func (r *Replica) watchConduct() {
	if w := r.World; w.Rules.Broken == rule.None {
		r.conduct = w.Check.Conduct(check.Replica{
			Machine: r.Machine, ID: r.ID, Clock: r.clock, Synced: r.Disk.Store.Synced,
			Lease: w.MasterLease, Drift: paxos.Drift(w.Drift), CheckpointBytes: w.CheckpointBytes,
		}, r.Core.Stats().Applied)
	}
}

func (r *Replica) stop() {
	w := r.World
	w.agenda.Stop(&r.Disk.alarm)
	w.agenda.Stop(&r.inbox.alarm)
	r.inbox = inbox{}
	if r.Disk.Store != nil {
		r.Disk.Store.Crash(0)
	}
	w.Check.LeaseEnded(r.Machine)
	w.Check.ReadLeaseEnded(r.Machine)
	w.tell(r.Machine, Stopped{})
	r.Core, r.conduct, r.Epoch, r.Disk.writing = nil, nil, 0, false
}

// halt is the replica stopping of its own accord.
func (r *Replica) halt(why string) {
	r.World.Fault(r.Machine, trace.FaultStop, "%s stops: %s", r.name, why)
	r.Crash()
}

func (r *Replica) listening() bool { return r.Up }

func (r *Replica) Accept(principal string, send func(wire.Message)) served {
	conn := &cell.Conn{Principal: principal, Send: func(m wire.Message) {
		r.World.Check.Sent(r.Machine, m)
		send(m)
	}}
	r.Core.Connect(conn)
	return served{
		Request: func(frame []byte) { r.took(r.Core.FromClient(r.clock(), conn, frame)) },
		Close: func() {
			r.conduct.LostClient()
			r.Core.Disconnect(conn)
		},
	}
}

// took follows an input, and has the replica act on it unless more of a burst is to come.
func (r *Replica) took(err error) {
	Must(err)
	if r.inbox.burst > 0 {
		return
	}
	if cpu := r.World.CPU; cpu > 0 {
		r.wakeAt(min(r.alarmAt, r.clock().Add(Between(r.random, 0, cpu))))
	} else {
		r.wake()
	}
}

func (r *Replica) wake() {
	out := r.Core.Flush(r.clock())
	if r.advanced {
		stats := r.Core.Stats()
		r.advanced = false
		r.World.Check.State(r.Machine, stats.Applied, stats.Hash)
		r.World.Check.Membership(r.Machine, stats.Status)
		if r.stateMachine != nil {
			r.World.Check.MachineState(r.Machine, stats.Applied, r.stateMachine)
		}
	}
	r.Retired = errors.Is(out.Stop, cell.ErrRemoved)
	if r.Retired || errors.Is(out.Stop, cell.ErrNewerFormat) || r.Disk.damaged && out.Stop != nil {
		r.halt(out.Stop.Error())
		return
	}
	Must(out.Stop)
	r.conduct.Rests(out.Deadline, r.Core)
	r.wakeAt(out.Deadline)
	if len(out.Write) > 0 {
		r.write(out.Write)
	}
}

func (r *Replica) toPeer(to paxos.ReplicaID, m wire.Message) {
	w := r.World
	w.Check.Sent(r.Machine, m)
	r.conduct.Sends(to, m)
	if int(to) > len(w.Replicas) {
		return // a mistyped address
	}
	peer, table := w.Replicas[to-1], r.Disk.incarnations
	w.send(&Packet{From: r.Machine, To: peer.Machine, frame: w.Network.Encode(m), arrive: func(frame []byte) {
		if !r.shakeHands(table, peer) {
			return
		}
		peer.conduct.Receives(r.ID, m)
		err := peer.Core.FromPeer(peer.clock(), r.ID, frame)
		peer.conduct.Received()
		if errors.Is(err, cell.ErrOlderProgram) {
			err = nil // A server would close the connection, which loses the message too.
		}
		peer.took(err)
	}})
}

func (r *Replica) observe(event any) {
	w := r.World
	w.tell(r.Machine, event)
	w.Check.Observe(r.Machine, event)
	r.conduct.Did(event)
	switch e := event.(type) {
	case paxos.ValueApplied:
		r.advanced = true
	case paxos.CheckpointReceived:
		r.advanced = true
		if e.Rows == e.Total {
			w.moment(r.Machine, "installs")
		}
	case paxos.LeaseExtended:
		r.LeaseEnd = e.Until
		r.getsLease(r.TrueTime(e.Until))
	case paxos.Elected:
		r.Epoch, w.LastMaster = e.Epoch, r
		w.moment(r.Machine, "elected")
	case paxos.SteppedDown:
		r.Epoch = 0
	}
}

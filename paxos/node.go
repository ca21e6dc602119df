package paxos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// Errors that a [Node] returns.
var (
	ErrNotMaster = errors.New("not the master")
	ErrTooLarge  = errors.New("command too large")
	ErrDamaged   = errors.New("the stored log is damaged")
	ErrConfig    = errors.New("bad config")
	ErrChange    = errors.New("membership change refused")
)

// Node is one replica of the log: always an acceptor, a learner and a grantor, and at
// times the proposer. It is not safe for concurrent use.
type Node struct {
	cfg     Config
	machine StateMachine
	random  *rand.Rand
	now     Time

	acceptor acceptor
	grantor  grantor
	leader   *leader // nil unless the node has a ballot in play
	learner
	// Like the learner's state, these follow from the chosen values alone.
	memberships memberships
	highestID   ReplicaID

	heard      ReplicaID // who last asked for a grant, whether or not it got one
	heardUntil Time

	election    election
	disk        disk
	checkpoints checkpoints
	catchUp     catchUp
	turn        turn
	variants    variants

	outbox []Envelope
	toSelf []Message
}

// Envelope is a message and its recipient.
type Envelope struct {
	To      ReplicaID
	Message Message
}

// Output is what a driver must do for a node.
type Output struct {
	// Messages may leave at once, without waiting for Write. The slice is valid
	// until the next call to the node.
	Messages []Envelope
	// Write, if not empty, must be made durable and then reported by
	// [Node.Written]. There is no other until then. If it fails, stop the node.
	Write Write
	// Deadline is when to call Flush again if no input has come.
	Deadline Time
}

// Status is a node's view of the log.
type Status struct {
	Applied Slot
	Master  ReplicaID // whom the node has lately heard acting as master, if anyone
	Members []Member  // the newest membership, which the caller must not change
	NextID  ReplicaID // the lowest id that has never been a member's
	Backing bool      // the node holds to a grant that it has made
	Removed bool      // the node has left the membership for good
}

// New starts a node from all the rows in its store, in key order. It restores
// the state machine, and applies what the store knows to be chosen.
func New(cfg Config, machine StateMachine, stored []Row, now Time) (*Node, error) {
	cfg = cfg.withDefaults()
	if err := cfg.check(); err != nil {
		return nil, err
	}
	n := &Node{
		cfg: cfg, machine: machine, random: rand.New(rand.NewPCG(cfg.Seed, uint64(cfg.Self))), now: now,
		acceptor: acceptor{rules: cfg.Lab, accepted: map[Slot]Entry{}},
		learner:  learner{rules: cfg.Lab},
		variants: newVariants(cfg, machine),
		grantor:  newGrantor(cfg.Lab, now, cfg.Lease),
		election: election{supporters: map[ReplicaID]Slot{}, pagingUntil: longAgo},
		catchUp:  catchUp{deadline: longAgo, laggards: map[ReplicaID]*laggard{}},
	}
	if err := n.load(stored); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	n.turn.began = n.work()
	n.cfg.Observe(LeaseGranted{Until: n.grantor.until})
	n.probeAfter(n.grantor.until)
	return n, nil
}

// Receive hands the node a message from another replica.
func (n *Node) Receive(now Time, from ReplicaID, m Message) {
	n.advanceClock(now)
	m.deliver(n, from)
}

// Flush runs the node's timers and returns what its inputs have led to. Call
// it after each input or burst of inputs, and at the last Output's deadline.
func (n *Node) Flush(now Time) Output {
	n.advanceClock(now)
	n.resumeLearning()
	for more := true; more; more = n.deliverToSelf() {
		if n.leader != nil {
			n.lead()
		} else {
			n.probe()
		}
	}
	n.checkpoint()

	out := Output{Messages: n.outbox, Write: n.startWrite(), Deadline: n.election.probeAt}
	if n.leader != nil {
		out.Deadline = n.leaderDeadline()
	}
	if n.isLearningPaused() && !n.nextWriteIsFull() {
		out.Deadline = n.now
	}
	n.outbox, n.turn.began = n.outbox[:0], n.work()
	return out
}

// Status returns the node's view as of its last input.
func (n *Node) Status() Status {
	s := Status{Applied: n.applied, Members: n.memberships.newest().Members, NextID: n.highestID + 1}
	if n.now < n.heardUntil {
		s.Master = n.heard
	}
	s.Backing = n.grantor.ballot.Replica != 0 && n.now < n.grantor.until
	s.Removed = !n.memberships.newest().has(n.cfg.Self) && n.cfg.Self <= n.highestID
	return s
}

// advanceClock begins every input. A process can be paused at any moment and
// for any time, so no timer can be trusted to have noticed a lapse.
func (n *Node) advanceClock(now Time) {
	n.now = max(n.now, now)
	n.checkLease()
}

func (n *Node) send(to ReplicaID, m Message) {
	if to == n.cfg.Self {
		n.toSelf = append(n.toSelf, m)
	} else {
		n.outbox = append(n.outbox, Envelope{to, m})
	}
}

// broadcast sends to every member, the node itself included: its own acceptor
// gets the same messages as any other, and keeps the same rules.
func (n *Node) broadcast(m Message) {
	for id := range n.memberships.everyone {
		n.send(id, m)
	}
}

// deliverToSelf reports whether there was anything to deliver.
func (n *Node) deliverToSelf() bool {
	delivered := len(n.toSelf) > 0
	for i := 0; i < len(n.toSelf); i++ { // a handler may append
		n.toSelf[i].deliver(n, n.cfg.Self)
	}
	clear(n.toSelf)
	n.toSelf = n.toSelf[:0]
	return delivered
}

// leases returns a multiple of the lease. Every timeout is one.
func (n *Node) leases(multiple float64) time.Duration {
	return time.Duration(float64(n.cfg.Lease) * multiple)
}

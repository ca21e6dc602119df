package check_test

import (
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/core/readlease"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/check"
	"github.com/chubby/chubby/sim/internal/model"
)

// stage tells a checker of things that no sound cell would do.
type stage struct {
	*check.Checker
	now     time.Duration
	honest  *model.State
	conduct *check.Conduct // r1's, once it has been started
	epoch   paxos.Epoch
	slot    paxos.Slot
	numbers uint64
	first   check.Seen // the file as it was made

	r1, r2, r3, alice, bob *machine
}

// machine has a perfect clock.
type machine struct {
	name  string
	stage *stage
}

func (m *machine) Name() string              { return m.name }
func (m *machine) Before(at paxos.Time) bool { return paxos.Time(m.stage.now) < at }

const (
	hers, his namespace.SessionID = 1, 2
	file                          = "/f"
	window                        = 8
	aMinute                       = paxos.Time(time.Minute)
)

var low, high = paxos.Ballot{Round: 1, Replica: 1}, paxos.Ballot{Round: 2, Replica: 2}

// newStage has a cell of three, with one file. alice and bob trust their sessions for a minute.
func newStage() *stage {
	s := &stage{honest: model.New(namespace.NewestVersion, 0)}
	s.r1, s.r2, s.r3, s.alice, s.bob = &machine{"r1", s}, &machine{"r2", s}, &machine{"r3", s}, &machine{"alice", s}, &machine{"bob", s}
	founders := []paxos.Member{{ID: 1, Addr: "r1"}, {ID: 2, Addr: "r2"}, {ID: 3, Addr: "r3"}}
	s.Checker = check.New(func() time.Duration { return s.now }, check.Cell{Founders: founders, Window: window, Version: namespace.NewestVersion})
	for i, client := range []*machine{s.alice, s.bob} {
		s.apply(0, &namespace.CreateSession{Principal: client.name}, nil)
		s.ClientConduct(client, client.name)
		s.Session(client, clientcore.SessionChanged{ID: namespace.SessionID(i + 1), State: session.Safe, Until: aMinute})
	}
	s.apply(hers, &namespace.SetContents{Path: file}, func(a *cell.Applied) { s.first.Stat = a.Result.Stat })
	s.now += time.Second
	return s
}

// apply has r1 apply a command. It goes as it should, unless spoil changes the report of it.
func (s *stage) apply(by namespace.SessionID, op namespace.Op, spoil func(*cell.Applied)) {
	s.now += time.Millisecond
	s.slot++
	s.numbers++
	a := &cell.Applied{Slot: s.slot, Command: namespace.Command{Session: by, Number: s.numbers, Op: op}}
	result, changes := s.honest.Apply(&a.Command)
	a.Result = result
	for _, change := range changes {
		a.Effects = append(a.Effects, change.Effect)
	}
	if spoil != nil {
		spoil(a)
	}
	e := entry(s.slot, low, "a")
	e.Value.Epoch = s.epoch
	s.observe(paxos.ValueApplied{Entry: e})
	s.observe(a)
	s.now += time.Millisecond
}

func (s *stage) observe(event any) {
	s.Observe(s.r1, event)
	s.conduct.Did(event)
}

func entry(slot paxos.Slot, b paxos.Ballot, command string) paxos.Entry {
	return paxos.Entry{Slot: slot, Ballot: b, Value: paxos.Value{Kind: paxos.Batch, Commands: [][]byte{[]byte(command)}}}
}

// acquire has a session ask for the file's lock. Its handle has the session's number.
func (s *stage) acquire(by namespace.SessionID, spoil func(*cell.Applied)) {
	s.apply(by, &namespace.Acquire{Path: file, Handle: namespace.HandleID(by), Mode: namespace.Exclusive, Delay: time.Minute}, spoil)
}

func (s *stage) release(by namespace.SessionID) {
	s.apply(by, &namespace.Release{Handle: namespace.HandleID(by)}, nil)
}

// only makes a command's one effect be on a session's claim.
func only(kind namespace.EffectKind, whose namespace.SessionID) func(*cell.Applied) {
	return func(a *cell.Applied) {
		a.Effects = []namespace.Effect{{Kind: kind, Path: file, Session: whose, Handle: namespace.HandleID(whose)}}
	}
}

func (s *stage) believes(who namespace.SessionID, fence uint64) *check.Belief {
	return s.Acquired(who, namespace.Sequencer{Path: file, Mode: namespace.Exclusive, Fence: fence})
}

// propose has r1 propose a value at the low ballot, which r2 has promised.
func (s *stage) propose(slot paxos.Slot, command string) {
	s.Sent(s.r2, &paxos.Promise{Ballot: low, From: 1})
	s.Sent(s.r1, &paxos.Accept{Entry: entry(slot, low, command)})
}

// answer has r1 give a reply to alice's request.
func (s *stage) answer(request, reply wire.Call) {
	request.Head().Epoch = s.epoch
	d := s.Dialogue(s.alice, s.r1, "alice")
	d.Arrived(s.Asked(request))
	d.Answered(reply)
}

func refusal(reason namespace.Error) *wire.Done {
	return &wire.Done{Failure: namespace.Failure{Reason: reason}}
}

func (s *stage) node(path string) check.Node {
	return check.Node{Client: s.alice, Principal: "alice", Path: path}
}

// lendReadLease has r1 hold the master lease, and give r3 a read lease.
func (s *stage) lendReadLease() { s.lendReadLeaseAfter(s.slot) }

func (s *stage) lendReadLeaseAfter(slot paxos.Slot) {
	request := readlease.LeaseRequest{Start: 7, Sent: paxos.Time(s.now)}
	s.Observe(s.r1, paxos.LeaseExtended{Until: aMinute})
	s.Sent(s.r3, &request)
	s.Sent(s.r1, &readlease.LeaseGrant{LeaseRequest: request, Length: time.Second})
	s.Observe(s.r3, readlease.Held{From: 1, Until: request.Sent.Add(time.Second), Asked: request.Sent, After: slot})
}

package check_test

import (
	"strings"
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/check"
)

// conductMisdeeds is [misdeeds] for the checks of one replica's conduct. That replica is r1.
var conductMisdeeds = map[string]func(s *stage){
	// What it says, and what it has stored.
	"started without slot 100": func(s *stage) { s.start(map[string][]byte{"n": {100, 0}}) },
	"had already used": func(s *stage) {
		k := s.start(map[string][]byte{"p": codec.Encode(new(low))})
		k.Sends(2, &paxos.Prepare{Ballot: low})
		k.Did(paxos.Campaigned{Ballot: low})
	},
	"said that slot 9 was chosen": func(s *stage) { s.start(nil).Sends(2, &paxos.ProbeReply{Chosen: 9}) },
	"was not chosen there":        func(s *stage) { s.start(nil).Sends(2, &paxos.Learn{Entries: []paxos.Entry{entry(1, low, "b")}}) },
	"its disk had promised only":  func(s *stage) { s.start(nil).Sends(2, &paxos.Promise{Ballot: high}) },
	"before that was on its disk": func(s *stage) { s.start(nil).Did(paxos.ValueChosen{Entry: entry(9, low, "a")}) },
	"claimed to have stored":      func(s *stage) { s.start(nil).Sends(2, &paxos.Grant{Stored: 1}) },

	"went on with ballot": func(s *stage) {
		s.start(nil).Did(paxos.Campaigned{Ballot: high})
		s.apply(0, &namespace.Tick{}, nil)
	},
	"had only to raise its ballot": func(s *stage) {
		k := s.start(nil)
		k.Did(paxos.Campaigned{Ballot: low})
		for _, grantor := range []paxos.ReplicaID{2, 3} {
			k.Receives(grantor, &paxos.Grant{Ballot: low, Sent: aMinute})
		}
		k.Did(paxos.LeaseExtended{Until: aMinute})
		k.Receives(2, &paxos.Refusal{Ballot: low, Promise: high})
		k.Did(paxos.SteppedDown{})
	},

	// Checkpoints.
	"took no checkpoint": func(s *stage) {
		k := s.start(nil)
		k.Did(largeValue(4))
		k.Rests(aMinute, s)
	},
	"which a laggard will need": func(s *stage) {
		k := s.start(nil)
		k.Receives(2, &paxos.Fetch{})
		k.Sends(2, &paxos.Chunk{Checkpoint: paxos.Checkpoint{Applied: 2}})
		k.Did(paxos.CheckpointTaken{Slot: 3, Trimmed: 3})
	},
	"which nobody needs": func(s *stage) {
		k := s.start(nil)
		for _, slot := range []paxos.Slot{4, 5} {
			k.Did(largeValue(slot))
			k.Did(paxos.CheckpointTaken{Slot: slot})
		}
	},

	// Grants.
	"an earlier grant could bind it": func(s *stage) { s.start(nil).Did(paxos.PromiseRaised{Ballot: high}) },
	"before it had stepped down":     func(s *stage) { s.start(nil).Sends(2, &paxos.Release{Ballot: low}) },
	"a quorum's grants allow":        func(s *stage) { s.start(nil).Did(paxos.LeaseExtended{Until: aMinute}) },
	"without waiting for r3": func(s *stage) {
		s.start(nil)
		s.lendReadLease()
		s.apply(0, &namespace.Tick{}, nil)
	},

	// Members.
	"not a step that was due": func(s *stage) {
		s.start(nil)
		s.changeMembers(s.Members()[1:])
	},
	"Role:2 Replaces:r0}] to": func(s *stage) { // A leaver goes, though the voters have stored nothing.
		s.start(nil)
		founders := s.Members()
		s.changeMembers(append(founders[:2:2], paxos.Member{ID: 3, Addr: "r3", Role: paxos.Leaving}))
		s.passWindow()
		s.changeMembers(founders[:2])
	},
	"Role:1 Replaces:r0}] to": func(s *stage) { // A newcomer gets a vote, though it has stored nothing.
		s.start(nil)
		founders := s.Members()
		s.changeMembers(append(founders[:3:3], paxos.Member{ID: 4, Role: paxos.Joining}))
		s.passWindow()
		s.changeMembers(append(founders[:3:3], paxos.Member{ID: 4}))
	},
	"before the last change had taken effect": func(s *stage) {
		s.start(nil)
		founders := s.Members()
		s.changeMembers(append(founders[:3:3], paxos.Member{ID: 4, Role: paxos.Joining}))
		s.changeMembers(founders)
	},

	// A master.
	"more than it could be sure of": func(s *stage) {
		s.elect()
		s.apply(0, &namespace.Tick{}, func(a *cell.Applied) { a.Command.Served = time.Second })
	},
	"a longer lease than the log allows": func(s *stage) {
		s.apply(0, &namespace.SetLeaseFloor{Floor: time.Minute}, nil)
		s.elect()
		s.apply(0, &namespace.SetLeaseFloor{}, nil)
	},
	"waiting for no client": func(s *stage) {
		k := s.electWithNoSessions()
		k.Did(cell.WriteHeld{})
		k.Rests(aMinute, s)
	},
	"kept an event from": func(s *stage) {
		k := s.electWithNoSessions()
		s.apply(0, &namespace.CreateSession{Principal: "carol", Lease: time.Hour}, nil)
		d := s.Dialogue(s.alice, s.r1, "carol")
		d.Arrived(s.Asked(&wire.KeepAlive{Header: wire.Header{Epoch: s.epoch, Session: carols}, Seen: 1}))
		k.Rests(aMinute, s)
		d.Answered(&wire.KeepAliveReply{Reply: session.Reply{Serial: 2, Notices: session.Notices{Events: []session.Event{{Revision: 1}}}}})
	},
	"not what was left of it": func(s *stage) {
		s.elect()
		s.answer(&wire.KeepAlive{Header: fromAlice}, &wire.KeepAliveReply{Reply: session.Reply{Serial: 1, Lease: time.Hour}})
	},
	"whose return was not in the log": func(s *stage) {
		s.elect()
		s.answer(&wire.KeepAlive{Header: fromAlice}, &wire.KeepAliveReply{Reply: session.Reply{Serial: 2}})
	},
	"s early": func(s *stage) {
		k := s.elect()
		s.apply(0, &namespace.CreateSession{Principal: "carol", Lease: time.Minute}, nil)
		k.Did(cell.SessionRanOut{Session: carols})
	},
	"past its lease": func(s *stage) { s.elect().Rests(aMinute, s) },
	"no word from a quorum": func(s *stage) {
		s.elect()
		s.answer(&wire.Read{Header: fromAlice, Mode: wire.ReadQuorum}, &wire.ReadReply{})
	},
	"a read that trusts no clock": func(s *stage) {
		s.elect()
		s.answer(&wire.Read{Header: fromAlice, Mode: wire.ReadLog}, &wire.ReadReply{})
	},
	"could still be caching what depends": func(s *stage) {
		s.elect()
		s.letAliceCache()
		s.BadClocks = true // The permits are then excused.
		s.apply(his, &namespace.SetContents{Path: file}, nil)
	},
	"caching what depends on it": func(s *stage) {
		s.apply(0, &namespace.CreateSession{Principal: "carol", Caching: true}, nil)
		s.elect()
		s.apply(hers, &namespace.Delete{Path: file}, nil)
	},
	"of the quotas": func(s *stage) {
		k := s.electWithNoSessions()
		s.honest.Apply(&namespace.Command{Op: &namespace.CreateSession{}}) // The checker does not hear of it.
		k.Rests(aMinute, s)
	},
	"yet to answer a write": func(s *stage) {
		k := s.electWithNoSessions()
		s.Dialogue(s.alice, s.r1, "alice").Arrived(s.Asked(&wire.Mutate{Header: wire.Header{Epoch: s.epoch}}))
		k.Rests(aMinute, s)
	},
	"yet to answer a wait": func(s *stage) {
		k := s.electWithNoSessions()
		s.Dialogue(s.alice, s.r1, "alice").Arrived(s.Asked(&wire.AwaitLock{Header: wire.Header{Epoch: s.epoch}}))
		k.Rests(aMinute, s)
	},
	"yet to end a session": func(s *stage) {
		k := s.electWithNoSessions()
		s.apply(0, &namespace.CreateSession{Principal: "carol"}, nil)
		k.Did(cell.SessionRanOut{Session: carols})
		k.Rests(aMinute, s)
	},
	"yet to log a session's return": func(s *stage) {
		s.apply(0, &namespace.CreateSession{Principal: "carol", Lease: time.Hour}, nil)
		k := s.electWithNoSessions()
		s.Dialogue(s.alice, s.r1, "carol").Arrived(s.Asked(&wire.KeepAlive{Header: wire.Header{Epoch: s.epoch, Session: carols}}))
		k.Rests(aMinute, s)
	},
	"yet to log its time served": func(s *stage) { s.restInLockDelay(time.Second) },
	"yet to end a lock-delay":    func(s *stage) { s.restInLockDelay(2 * time.Minute) },
	"yet to remove an ephemeral": func(s *stage) {
		s.apply(hers, &namespace.Create{Path: "/e", Ephemeral: true, Handle: 1}, nil)
		s.electWithNoSessions().Rests(aMinute, s)
	},
	"yet to finish what a command": func(s *stage) {
		for handle := range namespace.HandleID(20) {
			s.apply(hers, &namespace.Acquire{Path: file, Handle: 1 + handle, Mode: namespace.Shared}, nil)
		}
		s.electWithNoSessions().Rests(aMinute, s)
	},
}

// carols is the first session that is made after alice's and bob's.
const carols = his + 1

// restInLockDelay has a new master do nothing for a while, during a lock-delay of a minute.
func (s *stage) restInLockDelay(idle time.Duration) {
	s.acquire(hers, nil)
	s.now += time.Minute // She no longer trusts her session.
	s.apply(0, &namespace.Expire{Session: hers}, nil)
	s.apply(his, &namespace.EndSession{}, nil)
	k := s.elect()
	s.now += idle
	k.Rests(paxos.Never, s)
}

// start begins the account of r1, whose disk holds some rows.
func (s *stage) start(rows map[string][]byte) *check.Conduct {
	s.conduct = s.Conduct(check.Replica{
		Machine: s.r1, ID: 1, Lease: time.Second, CheckpointBytes: checkpointBytes,
		Clock: func() paxos.Time { return paxos.Time(s.now) }, Synced: func(key string) []byte { return rows[key] },
	}, s.slot)
	return s.conduct
}

const checkpointBytes = 100

func largeValue(slot paxos.Slot) paxos.ValueApplied {
	return paxos.ValueApplied{Entry: entry(slot, low, strings.Repeat("x", checkpointBytes))}
}

// elect makes r1 the master of a new epoch.
func (s *stage) elect() *check.Conduct {
	s.slot++
	s.epoch = paxos.Epoch(s.slot)
	s.observe(paxos.ValueApplied{Entry: paxos.Entry{Slot: s.slot, Value: paxos.Value{Kind: paxos.NewEpoch}}})
	k := s.start(nil)
	s.observe(paxos.Elected{Epoch: s.epoch})
	return k
}

func (s *stage) electWithNoSessions() *check.Conduct {
	s.apply(hers, &namespace.EndSession{}, nil)
	s.apply(his, &namespace.EndSession{}, nil)
	return s.elect()
}

func (s *stage) changeMembers(to []paxos.Member) {
	s.slot++
	s.observe(paxos.ValueApplied{Entry: paxos.Entry{Slot: s.slot, Value: paxos.Value{Kind: paxos.NewMembers, Members: to}}})
}

// passWindow applies enough slots for a change of members to take effect.
func (s *stage) passWindow() {
	for range window {
		s.apply(0, &namespace.Tick{}, nil)
	}
}

// Stats implements [check.Core].
func (s *stage) Stats() (stats cell.Stats) {
	stats.Quota, stats.Used = s.honest.Usage()
	return stats
}

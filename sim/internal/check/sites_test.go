package check_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/core/readlease"
	"github.com/chubby/chubby/internal/history"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/check"
	"github.com/chubby/chubby/sim/internal/language"
	"github.com/chubby/chubby/sim/internal/workload"
	"github.com/chubby/chubby/sim/internal/world"
)

var fromAlice = wire.Header{Session: hers}

// misdeeds has, for some words of each violation, a way to bring it about.
var misdeeds = map[string]func(s *stage){
	// The log.
	"a different value": func(s *stage) { s.Observe(s.r2, paxos.ValueApplied{Entry: entry(1, low, "b")}) },
	"had answered was lost": func(s *stage) {
		s.Sent(s.r1, &wire.MutateReply{})
		s.Observe(s.r2, paxos.ValueApplied{Entry: entry(s.slot, low, "b")})
	},
	"without the write answered": func(s *stage) {
		s.Sent(s.r1, &wire.MutateReply{})
		s.Observe(s.r2, paxos.Elected{})
	},
	"wrongly skipped": func(s *stage) { s.Observe(s.r1, paxos.ValueApplied{Entry: entry(9, low, "a"), Stale: true}) },
	"state after slot 1 differs": func(s *stage) {
		s.State(s.r1, 1, 7)
		s.State(s.r2, 1, 8)
	},
	"not those that the log names": func(s *stage) { s.Membership(s.r1, paxos.Status{Applied: 1, Members: s.Members()[1:], NextID: 4}) },
	"had heard only of epoch": func(s *stage) {
		s.Observe(s.r1, paxos.Elected{Epoch: 9})
		s.Sent(s.r1, &wire.KeepAliveReply{Header: wire.Header{Epoch: 2}})
	},
	"for the second time": func(s *stage) {
		s.apply(hers, &namespace.SetContents{Path: file}, func(a *cell.Applied) { a.Command.Number-- })
	},
	"from a damaged store": func(s *stage) { s.OpenedDamagedStore(s.r1) },
	"never been able to apply": func(s *stage) {
		s.Runs(3, 1)
		s.apply(0, &namespace.SetVersion{Version: 2}, nil)
	},

	// Votes.
	"already backed the higher": func(s *stage) {
		s.Sent(s.r3, &paxos.Promise{Ballot: high, From: 1})
		s.Sent(s.r3, &paxos.Accepted{Ballot: low, Slot: 4})
	},
	"without telling of the value": func(s *stage) {
		s.Sent(s.r3, &paxos.Accepted{Ballot: low, Slot: 4})
		s.Sent(s.r3, &paxos.Promise{Ballot: high, From: 1})
	},
	"a second value": func(s *stage) {
		s.propose(4, "a")
		s.propose(4, "b")
	},
	"who votes there":     func(s *stage) { s.propose(99, "a") },
	"voters had promised": func(s *stage) { s.Sent(s.r1, &paxos.Accept{Entry: entry(4, low, "a")}) },
	"voters had accepted": func(s *stage) { s.Observe(s.r1, paxos.ValueChosen{Entry: entry(4, low, "a")}) },
	"there had lost": func(s *stage) {
		s.propose(1, "b")
		s.Sent(s.r1, &paxos.Heartbeat{Ballot: low, Chosen: 1})
	},

	// Leases and sessions.
	"held the master lease": func(s *stage) {
		s.Observe(s.r1, paxos.LeaseExtended{Until: aMinute})
		s.Observe(s.r2, paxos.LeaseExtended{Until: aMinute})
	},
	"its own lease had run out": func(s *stage) { s.Sent(s.r1, &wire.ReadReply{}) },
	"gave up on alice's":        func(s *stage) { s.Observe(s.r1, cell.SessionRanOut{Session: hers}) },
	"the cell ended alice's":    func(s *stage) { s.apply(0, &namespace.Expire{Session: hers}, nil) },
	"took its session to be safe": func(s *stage) {
		s.apply(hers, &namespace.EndSession{}, nil)
		s.Session(s.alice, clientcore.SessionChanged{ID: hers, State: session.Safe, Until: aMinute})
	},

	"still believed in a read lease": func(s *stage) {
		s.lendReadLease()
		s.Observe(s.r2, paxos.Elected{})
	},
	"ready to serve without": func(s *stage) { s.lendReadLeaseAfter(0) },
	"freed its grantors": func(s *stage) {
		s.lendReadLease()
		s.Sent(s.r1, &paxos.Release{})
	},
	"from later than it had asked": func(s *stage) { s.Observe(s.r3, readlease.Held{From: 1, Until: aMinute}) },
	"outlasts its own lease":       func(s *stage) { s.Sent(s.r1, &readlease.LeaseGrant{Length: time.Second}) },
	"it had not accepted slot": func(s *stage) {
		s.lendReadLease()
		s.Sent(s.r3, &wire.ReadReply{})
	},
	"asked for grants": func(s *stage) {
		s.Checker = check.New(func() time.Duration { return 0 }, check.Cell{Founders: s.Members(), Variants: wire.Variants{WriteQuorum: 1}})
		s.Sent(s.r2, &paxos.Promise{Ballot: low, From: 1})
		s.Sent(s.r1, &paxos.Heartbeat{Ballot: low})
	},

	// Locks.
	"when it had not": func(s *stage) { s.acquire(hers, only(namespace.LockGranted, his)) },
	"while alice held it": func(s *stage) {
		s.acquire(hers, nil)
		s.acquire(his, only(namespace.LockGranted, his))
	},
	"who had asked first": func(s *stage) {
		s.acquire(hers, func(a *cell.Applied) { a.Effects = nil })
		s.acquire(his, only(namespace.LockGranted, his))
	},
	"after its session had ended": func(s *stage) {
		s.acquire(hers, func(a *cell.Applied) { a.Effects = []namespace.Effect{{Kind: namespace.SessionEnded, Session: hers}} })
		s.apply(0, &namespace.Tick{}, only(namespace.LockGranted, hers))
	},
	"lock-delay still to run": func(s *stage) {
		s.acquire(hers, nil)
		s.ClientCrashed(s.alice)
		s.apply(0, &namespace.Expire{Session: hers}, nil)
		s.acquire(his, only(namespace.LockGranted, his))
	},
	`both believed that they held "`: func(s *stage) {
		s.acquire(hers, nil)
		s.believes(hers, 1)
		s.believes(his, 2)
	},
	"its session was not safe": func(s *stage) {
		s.ClientCrashed(s.alice)
		s.believes(hers, 1)
	},
	"the log never granted": func(s *stage) { s.believes(hers, 1) },
	"out of order with another": func(s *stage) {
		s.acquire(hers, nil)
		s.LetGo(s.believes(hers, 2))
		s.release(hers)
		s.acquire(his, nil)
		s.believes(his, 1)
	},
	"over a later holder's": func(s *stage) { s.PassedFence(s.bob, "alice", 1, 2) },
	"had been lost at": func(s *stage) {
		s.acquire(hers, nil)
		s.believes(hers, 1)
		s.release(hers)
		s.Checked(s.bob, 1, true, s.now)
	},
	"was still held": func(s *stage) {
		s.acquire(hers, nil)
		s.believes(hers, 1)
		s.Checked(s.bob, 1, false, s.now)
	},

	// What clients see.
	"no call had written": func(s *stage) {
		s.Begin(history.Call{Op: history.Read, Path: file, Value: history.Holding("x")}).Return = s.Stamp()
	},
	"could not have seen it so": func(s *stage) { s.Saw(s.node(file), check.Seen{Reason: namespace.ErrNotFound}, s.now) },
	"at content generation 1": func(s *stage) { // She reads a newer instance through an old handle.
		handle := s.Opened(s.node(file), 0, s.now)
		s.apply(his, &namespace.Delete{Path: file}, nil)
		var stat *namespace.Stat
		s.apply(his, &namespace.SetContents{Path: file}, func(a *cell.Applied) { stat = a.Result.Stat })
		s.Saw(handle, check.Seen{Kind: namespace.QueryStat, Stat: stat}, s.now)
	},
	`"/ls/local/f" refused as`: func(s *stage) {
		s.Saw(s.Opened(s.node(file), 0, s.now), check.Seen{Reason: namespace.ErrHandleInvalid}, s.now)
	},
	"absent or forbidden": func(s *stage) { s.Opened(s.node("/g"), 0, s.now) },
	"had not asked for":   func(s *stage) { s.Watch(s.alice, file, session.LockAcquired).Heard(session.MasterFailedOver, "", 0) },
	"heard child-changed": func(s *stage) {
		w := s.Watch(s.alice, "/", client.AllEvents)
		s.apply(his, &namespace.SetContents{Path: file}, nil)
		w.Heard(session.ChildChanged, "f", session.Removed)
	},
	"does not follow from the watch's": func(s *stage) { s.Copy(s.node(file), false).Updated(file, session.Modified, s.first) },
	"though it is still there": func(s *stage) {
		copied := s.Copy(s.node(file), false)
		copied.Updated(file, session.Added, s.first)
		copied.Updated(file, session.Removed, s.first)
	},
	"generation had not risen": func(s *stage) {
		copied := s.Copy(s.node(file), false)
		copied.Updated(file, session.Added, s.first)
		copied.Updated(file, session.Modified, s.first)
	},
	"has other terms": func(s *stage) {
		s.acquire(hers, nil)
		s.AskedFor(hers, file, namespace.Exclusive, time.Second)
	},
	`of "/ls/local" out of order`: func(s *stage) {
		s.Listed(s.node("/"), []namespace.Child{{Name: "z"}, {Name: "f"}}, s.now)
	},
	"one that never existed": func(s *stage) { s.Listed(s.node(file), []namespace.Child{{Name: "x"}}, s.now) },
	"nothing of the kind":    func(s *stage) { s.Watch(s.alice, file, client.AllEvents).Heard(session.ContentsModified, "", 0) },
	"node was deleted": func(s *stage) {
		w := s.Watch(s.alice, file, client.AllEvents)
		s.apply(hers, &namespace.Delete{Path: file}, nil)
		w.Heard(session.HandleInvalid, "", 0)
		w.Heard(session.ContentsModified, "", 0)
	},

	// The reference model.
	"gave success, and the model gives": func(s *stage) {
		s.apply(hers, &namespace.Delete{Path: "/"}, func(a *cell.Applied) { a.Result = namespace.Result{} })
	},
	"had the effects": func(s *stage) {
		s.apply(hers, &namespace.Delete{Path: file}, func(a *cell.Applied) { a.Effects = nil })
	},
	"not the request that was sent": func(s *stage) {
		s.Asked(&wire.Mutate{Header: fromAlice, Command: namespace.Command{Number: s.numbers + 1, Op: &namespace.Delete{Path: "/g"}}})
		s.apply(hers, &namespace.Delete{Path: file}, nil)
	},
	"Read an answer": func(s *stage) {
		s.answer(&wire.Read{Header: fromAlice, Query: namespace.Query{Path: file}}, &wire.ReadReply{})
	},
	"Mutate an answer": func(s *stage) {
		s.answer(&wire.Mutate{Header: fromAlice, Command: namespace.Command{Op: &namespace.Delete{Path: file}}}, &wire.MutateReply{})
	},
	"Mutate the refusal": func(s *stage) {
		s.answer(&wire.Mutate{Header: fromAlice, Command: namespace.Command{Op: &namespace.Delete{Path: file}}}, refusal(namespace.ErrInvalid))
	},
	"gave alice's *wire.Mutate": func(s *stage) { // The session that she gets is bob's.
		s.answer(&wire.Mutate{Command: namespace.Command{Op: &namespace.CreateSession{}}}, &wire.MutateReply{Result: namespace.Result{Session: his}})
	},
	"AwaitLock an answer": func(s *stage) {
		s.answer(&wire.AwaitLock{Header: fromAlice}, &wire.MutateReply{Result: namespace.Result{Granted: &namespace.Sequencer{}}})
	},
	"AwaitLock the refusal": func(s *stage) { s.answer(&wire.AwaitLock{Header: fromAlice}, refusal(namespace.ErrHandleInvalid)) },
	"KeepAlive the refusal": func(s *stage) { s.answer(&wire.KeepAlive{Header: fromAlice}, refusal(namespace.ErrExpired)) },
	"Watch an answer": func(s *stage) {
		s.answer(&wire.Watch{Header: fromAlice, Watch: session.Watch{Path: "/g", Kinds: session.ContentsModified}}, &wire.Watching{})
	},
}

// failing does the same for the violations that a scenario's runner finds itself.
var failing = map[string]struct {
	scenario string
	// meddle, if set, is called before the last step.
	meddle func(*world.World)
}{
	"expected no master": {scenario: "cell\nexpect no-master"},
	"in the background":  {scenario: "cell\nclient ann\nann get /ls/local/f => ok &\nwait 1s"},
	"there is no master": {scenario: "cell replicas=3\nsettle without r1 r2"},
	"its session has not ended": {
		// The checker is told that she has a session, of which the cell knows nothing.
		scenario: "cell replicas=1 session-lease=2s\nsettle flapping",
		meddle: func(w *world.World) {
			c := w.AddClient(&world.Client{}, "ghost", "client", 0)
			c.Crash()
			c.Belief.ID = 99
		},
	},
	"fails on ann failed": {scenario: "cell\nclient ann\nann run fails\nwait 1s"},
	"an invariant broke":  {scenario: "cell\nclient ann\nann run panics\nwait 1s"},
	"probe failed":        {scenario: "cell probe=100ms\nclient ann\nann put '/ls/local/no such directory' x\nwait 1s"},
	"passed its limit":    {scenario: "cell replicas=1\ncrash all\nrepeat 49 wait 1h"},
	"timers at one time": {scenario: "cell\nwait 1s", meddle: func(w *world.World) {
		alarms := make([]world.Alarm, 1_000_001)
		for i := range alarms {
			w.SetAlarm(&alarms[i], time.Hour, func() {})
		}
	}},
	"the wrong outcome": {scenario: "cell\nclient ann\nwait 1s", meddle: func(w *world.World) {
		w.Clients[0].CheckOpening("/ls/local/f", client.OpenOptions{Create: client.MayCreate}, nil, client.ErrExists)
	}},
	"load failed": {scenario: "cell\nclient ann\nann mkdir /ls/local/load-0\nann load rate=10 keys=1 writes=100%\nwait 1s"},
	"limit of 5000000 calls": {scenario: "cell\nclient ann\nwait 1s", meddle: func(w *world.World) {
		for w.Check.Violated() == nil {
			w.Clients[0].BeginTiming("read")
		}
	}},
	"gets no answers": {scenario: "cell\nclient ann cache=off\nann load rate=5000\nwait 10ms\nsettle", meddle: func(w *world.World) {
		w.SetAlarm(new(world.Alarm), w.Now+1, func() { w.Clients[0].Paused = true })
	}},
	"was cancelled": {scenario: "cell\nwait 1s", meddle: func(w *world.World) { w.Cancelled = func() error { return context.Canceled } }},
}

var apps = map[string]workload.App{
	"fails":  func(context.Context, *workload.Env) error { return errors.New("no") },
	"panics": func(context.Context, *workload.Env) error { panic("no") },
}

func TestEveryViolationSiteFires(t *testing.T) {
	require.Nil(t, newStage().Finish(), "the stage itself is sound")
	var fired []string
	expect := func(words string, v *check.Violation) {
		if assert.NotNil(t, v, words) && assert.Contains(t, v.Text, words) {
			fired = append(fired, v.Check+": "+v.Text)
		}
	}
	maps.Copy(misdeeds, clientMisdeeds)
	maps.Copy(misdeeds, machineMisdeeds)
	maps.Copy(misdeeds, conductMisdeeds)
	for words, misdeed := range misdeeds {
		s := newStage()
		misdeed(s)
		expect(words, s.Finish())
	}
	for words, c := range failing {
		script, err := language.Parse("test.sim", []byte(c.scenario))
		require.NoError(t, err)
		w := world.New(script.Settings, rule.None, t.Context().Err)
		script.Play(w, apps, func(left int) {
			if c.meddle != nil && left == 1 {
				c.meddle(w)
			}
		})
		expect(words, w.Check.Finish())
	}
	for _, site := range sites(t) {
		assert.True(t, slices.ContainsFunc(fired, site.MatchString), "no test fires %s", site)
	}
}

// sites returns a pattern for each place in the simulator's source that reports a violation.
func sites(t *testing.T) (patterns []*regexp.Regexp) {
	call := regexp.MustCompile(`\.(?:Fail|warn|failOnGoodClocks)\("([a-z-]+)", ("(?:[^"\\]|\\.)*")`)
	unmet := strings.NewReplacer(`.unmet("`, `.Fail("expectation", "`)
	verb := regexp.MustCompile(`%(\[\d\])?\+?[a-zA-Z]`)
	files, err := filepath.Glob("../*/*.go")
	require.NoError(t, err)
	for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		source, err := os.ReadFile(name)
		require.NoError(t, err)
		for _, found := range call.FindAllStringSubmatch(unmet.Replace(string(source)), -1) {
			format, err := strconv.Unquote(found[2])
			require.NoError(t, err)
			words := regexp.QuoteMeta(verb.ReplaceAllString(format, "…"))
			patterns = append(patterns, regexp.MustCompile("^"+found[1]+": At [^,]*, "+strings.ReplaceAll(words, "…", ".*")+`\.$`))
		}
	}
	require.Greater(t, len(patterns), 40)
	return patterns
}

func TestAnErrorIsDueOnlyIfTheModelSaysSo(t *testing.T) {
	s := newStage()
	isDue := func(reason namespace.Error, since time.Duration) bool {
		return s.IsDue(s.alice, "alice", file, reason, since)
	}
	for _, reason := range []namespace.Error{namespace.ErrNotFound, namespace.ErrHandleInvalid, namespace.ErrDenied, namespace.ErrBusy} {
		assert.False(t, isDue(reason, s.now), reason)
	}
	before := s.now
	s.apply(his, &namespace.Delete{Path: file}, nil)
	s.apply(his, &namespace.Create{Path: file, ACL: namespace.ACL{Write: "nobody"}}, nil)
	assert.True(t, isDue(namespace.ErrNotFound, before))
	assert.False(t, isDue(namespace.ErrNotFound, s.now))
	assert.True(t, isDue(namespace.ErrDenied, s.now))
}

func TestACopyIsOwedEachChangeThatItCovers(t *testing.T) {
	s := newStage()
	copied := s.Copy(s.node(file), false)
	assert.NotEmpty(t, copied.Owed())
	copied.Updated(file, session.Added, s.first)
	s.apply(his, &namespace.SetContents{Path: "/g"}, nil)
	assert.Empty(t, copied.Owed())
	s.apply(his, &namespace.Delete{Path: file}, nil)
	assert.NotEmpty(t, copied.Owed())
}

// A command drops only so many claims on a deleted node, and the rest wait for a later one.
func TestAClaimOnADeletedNodeIsInNobodysWay(t *testing.T) {
	s := newStage()
	for handle := range namespace.HandleID(20) {
		s.apply(hers, &namespace.Acquire{Path: file, Handle: 10 + handle, Mode: namespace.Exclusive}, nil)
	}
	s.apply(hers, &namespace.Delete{Path: file, Handle: 10}, nil)
	s.apply(his, &namespace.Create{Path: file}, nil)
	s.acquire(his, nil)
	s.believes(his, 2)
	assert.Nil(t, s.Finish())
}

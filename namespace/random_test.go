package namespace

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	fuzz "github.com/google/gofuzz"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/core/logstore"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/paxos"
)

var (
	somePaths      = []string{"/", "/a", "/a/b", "/a/b/c", "/a.b", "/l", "/acl", "/acl/ann"}
	somePrincipals = []string{"ann", "bob", Administrator}
)

func pick[T any](c fuzz.Continue, from ...T) T { return from[c.Intn(len(from))] }

// commandFuzzer draws every field from so few values that commands keep meeting.
func commandFuzzer(seed int64, s *State) *fuzz.Fuzzer {
	return fuzz.NewWithSeed(seed).NilChance(0.2).NumElements(1, 3).Funcs(
		func(v *string, c fuzz.Continue) { *v = pick(c, somePaths...) },
		func(v *[]byte, c fuzz.Continue) { *v = []byte(pick(c, "", "ann", "ann\nbob\n")) },
		func(v *uint64, c fuzz.Continue) { *v = pick[uint64](c, 0, 0, 0, 0, 0, 1, 2, s.totals.LastInstance) },
		func(v *HandleID, c fuzz.Continue) { *v = HandleID(c.Intn(3)) },
		func(v *SessionID, c fuzz.Continue) { *v = pick(c, append(sessionIDs(s), s.totals.LastSession+1)...) },
		func(v *time.Duration, c fuzz.Continue) { *v = time.Duration(c.Intn(4)) * time.Second },
		func(v *Mode, c fuzz.Continue) { *v = pick(c, Exclusive, Shared) },
		func(v *GuardKind, c fuzz.Continue) { *v = GuardKind(c.Intn(5)) },
		func(v *StepKind, c fuzz.Continue) { *v = StepKind(c.Intn(4)) },
		func(v *ACL, c fuzz.Continue) {
			names := []string{"", "", Everyone, Everyone, Everyone, "ann"}
			*v = ACL{pick(c, names...), pick(c, names...), pick(c, names...)}
		},
		func(v *Quota, c fuzz.Continue) { *v = Quota{c.Intn(300), c.Intn(30), c.Intn(5), c.Intn(5)} },
		func(v *CreateSession, c fuzz.Continue) {
			*v = CreateSession{Principal: pick(c, somePrincipals...), Nonce: uint64(c.Intn(3)), Lease: time.Second, Proxy: c.Intn(3) == 0}
		},
		func(v *CreateProxied, c fuzz.Continue) { v.Principal = pick(c, somePrincipals...) },
		func(v *SetVersion, c fuzz.Continue) { v.Version = pick(c, 1, 1, 1, 1, 1, NewestVersion) },
		func(v *Continue, c fuzz.Continue) { v.Steps = pick(c, 1, 2, 100) },
		func(op *Op, c fuzz.Continue) {
			for ok := false; !ok; {
				*op, ok = ops.New(uint8(c.Intn(256)))
			}
			*op = pick[Op](c, *op, *op, *op, *op, &Acquire{}, &Acquire{}, &Create{}, &CreateSession{})
			if s.Unfinished() && c.Intn(4) == 0 {
				*op = &Continue{}
			}
			c.Fuzz(*op)
		},
		func(command *Command, c fuzz.Continue) {
			*command = Command{Served: s.totals.Served - s.totals.ServedAtEpoch + time.Duration(c.Intn(100))*time.Millisecond}
			c.Fuzz(&command.Op)
			if _, creates := command.Op.(*CreateSession); creates || ops.Tag(command.Op) >= firstMasterOp {
				return
			}
			c.Fuzz(&command.Session)
			command.Number = uint64(s.Revision()) - pick[uint64](c, 0, 0, 0, 0, 0, 1, 2, 3) + 20
			command.Unanswered = command.Number - uint64(c.Intn(15))
			if c.Intn(10) == 0 {
				command.Sequencer, _ = s.Claim(command.Session, 1)
			}
		},
	)
}

func sessionIDs(s *State) (ids []SessionID) {
	for id := range s.Sessions {
		ids = append(ids, id)
	}
	return ids
}

// visible returns the answer to every query, and the standing of every handle.
func visible(s *State) map[any]any {
	seen := map[any]any{"orphans": slices.Collect(s.Orphans), "fence": s.totals.LastFence, "instance": s.totals.LastInstance}
	for q, a := range answers(s, QueryContents, QueryChildren, QueryLock) {
		seen[q] = a
	}
	for key, h := range s.handles.scan("") {
		seen[key] = *h
	}
	return seen
}

type question struct {
	principal string
	Query
}

func answers(s *State, kinds ...QueryKind) map[question]Answer {
	all := map[question]Answer{}
	for _, principal := range somePrincipals[1:] {
		for _, path := range somePaths {
			for _, kind := range kinds {
				var a Answer
				q := question{principal, Query{Kind: kind, Path: path}}
				s.Answer(principal, &q.Query, &a)
				all[q] = a
			}
		}
	}
	return all
}

// checkInvariants works out afresh everything that the state keeps a tally of.
func checkInvariants(t *testing.T, s *State) {
	expect := func(ok bool, what string, key any) {
		if !ok {
			t.Fatalf("at revision %d: %s, for %q", s.Revision(), what, fmt.Sprint(key))
		}
	}
	bytes, opens, claims := -len("/"), map[uint64]int{}, 0
	handles, sessions, counted := map[SessionID]int{}, map[string]int{}, map[string]lock{}
	for key, h := range s.handles.scan("") {
		id := SessionID(lastID(key[:8]))
		handles[id]++
		if h.Keeps {
			opens[h.Instance]++
		}
		expect(s.sessions.get(key[:8]) != nil, "a handle outlived its session", id)
		if h.Ticket == 0 {
			continue
		}
		claims++
		l, tally := s.lockOf(h.Path), counted[h.Path]
		expect(*s.claims.get(claimKey(h.Path, h.Ticket)) == claim{id, HandleID(lastID(key))}, "a claim is another's", h.Path)
		if !s.hasClaim(h) {
			n := s.nodes.get(h.Path)
			expect(n == nil || n.Stat.Instance != h.Instance, "a claim on a living node is void", h.Path)
			continue
		}
		expect(s.nodes.get(h.Path).Stat.Instance == h.Instance, "a claim outlived its node", h.Path)
		if h.Ticket <= l.Granted {
			tally.Holders++
			expect(h.Mode == l.Mode && (l.Mode == Shared || l.Holders == 1), "holders conflict", h.Path)
		} else {
			tally.Waiters++
			if l.Waiters == 1 {
				expect(!l.admits(h.Mode) || s.unfinished.get(lockToPass+h.Path) != nil, "a waiter was left waiting", h.Path)
			}
		}
		counted[h.Path] = tally
	}
	expect(claims == len(s.claims.rows), "a claim has no handle", claims)
	for path, l := range s.locks.scan("") {
		expect(l.Holders == counted[path].Holders && l.Waiters == counted[path].Waiters, "claims are miscounted", path)
		expect(l.DelayUntil != 0 || s.nodes.get(path) != nil, "a lock outlived its node", path)
		expect(l.DelayUntil == 0 || s.delays.get(idKey(uint64(l.DelayUntil))+path) != nil, "a lock-delay will never end", path)
	}
	for key, record := range s.sessions.scan("") {
		id := SessionID(lastID(key))
		sessions[record.Principal]++
		expect(record.Handles == handles[id], "handles are miscounted", id)
		expect(record.Via == 0 || s.sessions.get(idKey(uint64(record.Via))) != nil, "a session outlived its proxy's", id)
	}
	for _, principal := range somePrincipals {
		expect(s.sessionsOf(principal) == sessions[principal], "sessions are miscounted", principal)
	}
	expect(len(s.nonces.rows)+len(s.proxied.rows) == len(s.sessions.rows), "a nonce outlived its session", "")
	shares := map[SessionID]kept{}
	for _, key := range slices.Sorted(maps.Keys(s.results.rows)) {
		result, id := s.results.get(key), SessionID(lastID(key[:8]))
		if s.Version() == 1 {
			bytes += result.size()
		}
		shares[id] = kept{append(shares[id].numbers, lastID(key)), shares[id].weight + result.weight()}
		expect(slices.Contains(s.kept[id].numbers, lastID(key)), "a result is not listed", key)
		expect(s.sessions.get(key[:8]) != nil, "a result outlived its session", key)
	}
	for id, k := range s.kept {
		expect(slices.Equal(k.numbers, shares[id].numbers), "results are mislisted", id)
		expect(k.weight == shares[id].weight && s.sessions.get(idKey(uint64(id))) != nil, "results are misweighed", id)
	}
	expect(s.Version() > 1 || !s.Unfinished(), "version 1 left work unfinished", "")
	for path, n := range s.nodes.scan("") {
		bytes += len(path) + len(n.Contents)
		dir, _ := Split(path)
		expect(s.nodes.get(dir).Stat.Directory, "a node is not in a directory", path)
		expect(n.Opens == opens[n.Stat.Instance], "opens are miscounted", path)
		expect((s.orphans.get(path) != nil) == (n.Stat.Ephemeral && n.Opens == 0 && !s.hasChildren(path)), "orphans are wrong", path)
	}
	expect(bytes == s.totals.Bytes, "bytes are miscounted", bytes)
}

// applyAndCheck checks what one command did against what its footprint and its
// result say it did.
func applyAndCheck(t *testing.T, s *State, command *Command) Result {
	// Any command may end lock-delays. Let that happen first, and apart.
	s.Apply(&Command{Op: &Tick{}, Served: command.Served})
	for s.lockDelayIsOver() {
		s.Apply(&Command{Op: &Tick{}})
	}
	before := visible(s)
	result, effects := s.Apply(command)
	after := visible(s)
	checkInvariants(t, s)

	footprint := FootprintOf(command.Op)
	for _, effect := range effects {
		require.True(t, footprint.Covers(effect), "%+v: %+v", command.Op, effect)
	}
	for key, was := range before {
		if reflect.DeepEqual(was, after[key]) {
			continue
		}
		require.False(t, result.Failed(), "%+v was refused, yet changed %+v", command.Op, key)
		if q, ok := key.(question); ok && (q.Kind != QueryChildren || was.(Answer).Stat.Directory) {
			cacheKey, cachable := q.CacheKey()
			require.True(t, !cachable || footprint.Everything || slices.Contains(footprint.Keys, cacheKey), "%+v changed %+v", command.Op, q)
		}
	}
	require.True(t, !result.Failed() || len(before) == len(after), "%+v was refused, yet made a handle", command.Op)
	return result
}

func weights(s *State) []int {
	return []int{s.sessions.weight, s.handles.weight, s.delays.weight, s.nodes.weight, s.results.weight}
}

func TestRandomCommands(t *testing.T) {
	outcomes := map[Error]int{}
	for seed := range int64(30) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			// A third begin at version 1, and half leave nearly all their work unfinished.
			first := FirstRowsOf(min(1+int(seed%3), NewestVersion))
			s, disk := loadCell(t, first).State, map[string][]byte{}
			s.rules = &rule.Lab{Slice: int(seed % 2)}
			checkpoint := func(rows []paxos.Row) {
				for _, row := range rows {
					disk[string(row.Key)] = row.Value
					if row.Value == nil {
						delete(disk, string(row.Key))
					}
				}
			}
			checkpoint(first)
			f := commandFuzzer(seed, s)
			for range 20 {
				snapshot, hash := s.Snapshot(), s.Hash()
				for range 25 {
					var command Command
					f.Fuzz(&command)
					if command.Session == 0 || !command.Check().Failed() {
						outcomes[applyAndCheck(t, s, &command).Reason]++
					}
				}
				require.Equal(t, hash, loadCell(t, rowsOf(snapshot)).Hash(), "a snapshot stays as it was")

				s.BeginEpoch()
				checkpoint(s.Changes())
				var stored []paxos.Row
				for _, key := range slices.Sorted(maps.Keys(disk)) {
					stored = append(stored, paxos.Row{Key: []byte(key), Value: disk[key]})
				}
				require.Equal(t, rowsOf(s.Snapshot()), stored)
				loaded := loadCell(t, stored)
				require.Equal(t, s.Hash(), loaded.Hash())
				require.Equal(t, s.Hash(), logstore.Sum(stored...))
				require.Equal(t, weights(s), weights(loaded.State))
				require.NotEqual(t, hash, s.Hash())
			}
			for tries := 0; s.Unfinished(); tries++ {
				require.Less(t, tries, 1000, "the unfinished work never ends")
				applyAndCheck(t, s, &Command{Op: &Continue{Steps: 1}})
			}
		})
	}
	// The commands are of no use if nearly all are refused, or for the same reason.
	assert.Greater(t, outcomes[0], 4000)
	for reason := ErrNotFound; reason <= ErrQuota; reason++ {
		if reason != ErrLimit && reason != ErrStaleSequencer {
			assert.Positive(t, outcomes[reason], "%v", reason)
		}
	}
}

package check_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/check"
)

// clientMisdeeds are the misdeeds of a client, and of a server towards one.
var clientMisdeeds = map[string]func(s *stage){
	"acknowledged a reply": func(s *stage) { s.aliceIs(session.Safe).Sent(&wire.KeepAlive{Header: fromAlice, Seen: 1}) },
	"state was jeopardy":   func(s *stage) { s.aliceIs(session.Jeopardy).Sent(&wire.Read{Header: fromAlice}) },
	"state as safe": func(s *stage) {
		s.aliceIs(session.Safe).Stands(check.Standing{ID: hers, State: session.Safe, SafeFor: time.Hour})
	},
	"state as jeopardy": func(s *stage) {
		s.aliceIs(session.Jeopardy).Stands(check.Standing{ID: hers, State: session.Jeopardy, SafeFor: -time.Hour, Grace: time.Minute})
	},
	"state as expired": func(s *stage) {
		s.aliceIs(session.Expired).Stands(check.Standing{ID: hers, State: session.Expired, SafeFor: -time.Second, Grace: time.Minute})
	},
	"could still be caching": func(s *stage) {
		s.aliceCaches()
		s.apply(his, &namespace.SetContents{Path: file}, nil)
	},
	"from its cache": func(s *stage) {
		conduct := s.aliceCaches()
		s.answer(&wire.KeepAlive{Header: fromAlice}, &wire.KeepAliveReply{Reply: session.Reply{Serial: 1, Notices: session.Notices{Flush: true}}})
		conduct.Sent(&wire.KeepAlive{Header: fromAlice, Seen: 1})
		conduct.UsedCache(hers, namespace.Query{Path: file})
	},
	"found no new master": func(s *stage) { s.Watch(s.alice, file, client.AllEvents).Heard(session.MasterFailedOver, "", 0) },
	"heard the name of a child": func(s *stage) {
		s.apply(his, &namespace.SetACL{Path: "/", ACL: namespace.ACL{Read: "nobody"}}, nil)
		w := s.Watch(s.alice, "/", client.AllEvents)
		s.apply(his, &namespace.SetContents{Path: file}, nil)
		w.Heard(session.ChildChanged, "f", session.Modified)
	},
	"Watch an answer that": func(s *stage) { // She ends a watch of bob's.
		s.answer(&wire.Watch{Header: wire.Header{Session: his}}, &wire.Watching{})
	},
	`"/ls/local" was removed, which does not follow`: func(s *stage) { // Its child is still in the copy.
		copied, root := s.Copy(s.node("/"), false), s.honestStat("/")
		copied.Updated("/", session.Added, root)
		copied.Updated(file, session.Added, s.first)
		copied.Updated("/", session.Removed, root)
	},
}

func (s *stage) aliceIs(state session.State) *check.ClientConduct {
	conduct := s.ClientConduct(s.alice, "alice")
	conduct.Observe(clientcore.SessionChanged{ID: hers, State: state})
	return conduct
}

func (s *stage) aliceCaches() *check.ClientConduct {
	conduct := s.aliceIs(session.Safe)
	s.letAliceCache()
	conduct.UsedCache(hers, namespace.Query{Path: file})
	return conduct
}

func (s *stage) letAliceCache() {
	answer := namespace.Answer{Stat: *s.first.Stat, Access: namespace.Read | namespace.Write | namespace.ChangeACL}
	s.answer(&wire.Read{Header: fromAlice, Query: namespace.Query{Kind: namespace.QueryStat, Path: file}}, &wire.ReadReply{Answer: answer, Cachable: true})
}

func (s *stage) honestStat(path string) (seen check.Seen) {
	s.apply(his, &namespace.SetACL{Path: path, ACL: namespace.ACL{Read: namespace.Everyone}}, func(a *cell.Applied) { seen.Stat = a.Result.Stat })
	return seen
}

func TestOnlyAnExpiryCountsAsALostSession(t *testing.T) {
	s := newStage()
	conduct := s.aliceIs(session.Jeopardy)
	conduct.Observe(clientcore.SessionChanged{ID: hers, State: session.Expired, Ended: true})
	assert.False(t, conduct.HasLostSession(s.now))
	assert.True(t, s.aliceIs(session.Expired).HasLostSession(s.now))
}

package session_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
)

// farEnds is a table's host, and each of its callers.
type farEnds struct {
	replies []session.Reply
	ranOut  []namespace.SessionID
}

func (*farEnds) Heard(namespace.SessionID)                         {}
func (*farEnds) Acknowledged(namespace.SessionID, session.Notices) {}
func (f *farEnds) RanOut(id namespace.SessionID)                   { f.ranOut = append(f.ranOut, id) }
func (f *farEnds) Answer(reply session.Reply)                      { f.replies = append(f.replies, reply) }
func (*farEnds) Gone() bool                                        { return false }

func second(n int) paxos.Time { return paxos.Time(0).Add(time.Duration(n) * time.Second) }

func tableOfOne() (*session.Table, *farEnds) {
	ends := &farEnds{}
	table := session.NewTable(ends, nil)
	table.Add(1, namespace.Session{Lease: 12 * time.Second}, second(12), false)
	return table, ends
}

func TestKeepAliveWaitsForTheCeilingToRise(t *testing.T) {
	table, ends := tableOfOne()
	table.SetCeiling(second(6))
	table.KeepAlive(0, table.Find(1), 0, ends)
	table.KeepAlive(0, table.Find(1), 1, ends)
	table.Run(second(5))
	require.Equal(t, []session.Reply{{Serial: 1, Lease: 6 * time.Second}}, ends.replies)

	table.SetCeiling(second(14))
	table.Run(second(5))
	assert.Equal(t, []session.Reply{{Serial: 2, Lease: 14 * time.Second}}, ends.replies[1:])
	assert.Equal(t, second(17), table.Find(1).Deadline())
}

func TestRepeatedOutagesDoNotKeepADeadClient(t *testing.T) {
	table, ends := tableOfOne()
	// Five seconds out and five in, over and over. The first outage buys a whole lease.
	for now := 5; now < 30; now += 10 {
		assert.Empty(t, ends.ranOut)
		table.Postpone(second(now), 5*time.Second)
		table.Run(second(now + 5))
	}
	assert.Len(t, ends.ranOut, 1)
}

func TestEventsForAProxyComeAFrameAtATime(t *testing.T) {
	const clients = 70_000
	table, ends := tableOfOne()
	for id := namespace.SessionID(2); id < 2+clients; id++ {
		table.Add(id, namespace.Session{Via: 1}, 0, false)
		table.Notify(table.Find(id), session.Event{Kind: session.ContentsModified, Handle: 1, Revision: 9})
	}
	for seen := range uint64(2) {
		table.KeepAlive(0, table.Find(1), seen+1, ends)
		table.Run(0)
	}
	require.Len(t, ends.replies, 2)
	first, rest := ends.replies[0].Events, ends.replies[1].Events
	assert.Equal(t, clients, len(first)+len(rest))
	assert.Equal(t, session.Event{Kind: session.ContentsModified, Handle: 1, Session: 2}, first[0], "more of revision 9 is to come")
	assert.EqualValues(t, 9, rest[0].Revision)
	assert.Empty(t, ends.ranOut)
}

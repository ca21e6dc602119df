package session

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/namespace"
)

func drain(q *Queue) (events []Event) {
	for e, ok := q.Pop(); ok; e, ok = q.Pop() {
		events = append(events, e)
	}
	return events
}

func TestRepeatReplacesTheEarlierEventAndMovesToTheBack(t *testing.T) {
	var q Queue
	q.Push(Event{Kind: InJeopardy, Revision: 1}, nil)
	q.Push(Event{Kind: SafeAgain, Revision: 2}, nil)
	q.Push(Event{Kind: InJeopardy, Revision: 3}, nil)
	// In the other order, a slow reader would be left believing that it was safe.
	assert.Equal(t, []Event{{Kind: SafeAgain, Revision: 2}, {Kind: InJeopardy, Revision: 3}}, drain(&q))
}

func TestChangesToOneChildMerge(t *testing.T) {
	for _, test := range []struct {
		changes []Change
		want    Change
	}{
		{[]Change{Added, Modified, Modified}, Added},
		{[]Change{Added, Removed}, Removed},
		{[]Change{Removed, Added, Modified}, Added},
		{[]Change{Modified, Modified}, Modified},
	} {
		var q Queue
		for _, change := range test.changes {
			q.Push(Event{Kind: ChildChanged, Child: "f", Change: change}, nil)
		}
		assert.Equal(t, []Event{{Kind: ChildChanged, Child: "f", Change: test.want}}, drain(&q), "%v", test.changes)
	}
}

func TestUnreadQueueStaysSmallAndMissesNothing(t *testing.T) {
	const handles = 10
	var q Queue
	random, last := rand.New(rand.NewPCG(1, 1)), map[subject]namespace.Revision{}
	for revision := range namespace.Revision(100_000) {
		e := Event{Kind: ContentsModified, Handle: namespace.HandleID(random.IntN(handles)), Revision: revision + 1}
		if random.IntN(2) == 0 {
			e.Kind, e.Child, e.Change = ChildChanged, fmt.Sprint(random.IntN(20_000)), Added
		}
		q.Push(e, nil)
		last[e.subject()] = e.Revision
	}
	assert.LessOrEqual(t, q.Len(), MaxNamedChildren+2*handles)
	assert.Len(t, q.index, q.Len())

	heard, previous := map[subject]namespace.Revision{}, namespace.Revision(0)
	for _, e := range drain(&q) {
		require.Greater(t, e.Revision, previous, "out of order")
		heard[e.subject()], previous = e.Revision, e.Revision
	}
	// Each change is followed by an event that names its child, or says to list them all.
	for about, revision := range last {
		several := subject{kind: about.kind, handle: about.handle}
		require.GreaterOrEqual(t, max(heard[about], heard[several]), revision, "%+v", about)
	}
	assert.Empty(t, q.index)
}

func TestClosedHandleTakesItsEventsWithIt(t *testing.T) {
	var q Queue
	for _, e := range []Event{{Kind: LockAcquired, Handle: 1}, {Kind: LockAcquired, Handle: 2}, {Kind: LockConflict, Handle: 1}} {
		q.Push(e, nil)
	}
	q.Forget(1)
	assert.Equal(t, []Event{{Kind: LockAcquired, Handle: 2}}, drain(&q))
}

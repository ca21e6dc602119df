package session

import (
	"container/list"
	"strings"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/namespace"
)

// EventKind is a kind of event. Kinds combine with | into a set.
type EventKind uint8

// A handle may ask for the first six. The last two concern the whole session.
const (
	ContentsModified EventKind = 1 << iota
	ChildChanged
	MasterFailedOver
	HandleInvalid
	LockAcquired
	LockConflict
	InJeopardy
	SafeAgain
)

func (k EventKind) String() string {
	var names []string
	for i, name := range []string{
		"contents-modified", "child-changed", "master-failed-over", "handle-invalid",
		"lock-acquired", "lock-conflict", "jeopardy", "safe",
	} {
		if k&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// Change is what happened to a child.
type Change uint8

// The changes. Several stands for any number, to children not named.
const (
	Several Change = iota
	Added
	Modified
	Removed
)

func (c Change) String() string { return [...]string{"several", "added", "modified", "removed"}[c%4] }

// Event says that something happened, at least once, no later than Revision.
type Event struct {
	Kind     EventKind
	Handle   namespace.HandleID
	Child    string
	Change   Change
	Revision namespace.Revision
	// Session is set on the way to a proxy, and says which of its clients it is for.
	Session namespace.SessionID
}

// MaxNamedChildren is how long a queue may be and still name changed children.
const MaxNamedChildren = 1024

// Queue holds events in order. It drops none, yet stays small however slowly it
// is read: a repeat replaces the earlier event, and moves to the back; and in a
// long queue, changes to different children count as repeats. The zero value is empty.
type Queue struct {
	order list.List
	index map[subject]*list.Element
}

type subject struct {
	kind   EventKind
	handle namespace.HandleID
	child  string
	of     namespace.SessionID
}

func (e Event) subject() subject { return subject{e.Kind, e.Handle, e.Child, e.Session} }

// Push adds an event. The rules are for this module's simulator; pass nil.
func (q *Queue) Push(e Event, rules *rule.Lab) {
	if q.index == nil {
		q.index = map[subject]*list.Element{}
	}
	if q.index[e.subject()] == nil && q.order.Len() >= rules.Budget(MaxNamedChildren) {
		e.Child, e.Change = "", Several
	}
	if earlier := q.index[e.subject()]; earlier != nil {
		rules.Reach(rule.EventCoalesced)
		if q.order.Remove(earlier).(Event).Change == Added && e.Change == Modified {
			e.Change = Added
		}
	}
	q.index[e.subject()] = q.order.PushBack(e)
}

// Pop takes the oldest event, if there is one.
func (q *Queue) Pop() (Event, bool) {
	if q.order.Len() == 0 {
		return Event{}, false
	}
	e := q.order.Remove(q.order.Front()).(Event)
	delete(q.index, e.subject())
	return e, true
}

// Forget drops the events of a handle that has been closed.
func (q *Queue) Forget(handle namespace.HandleID) {
	for element := q.order.Front(); element != nil; {
		e, next := element.Value.(Event), element.Next()
		if e.Handle == handle {
			q.order.Remove(element)
			delete(q.index, e.subject())
		}
		element = next
	}
}

// Len returns the number of events waiting.
func (q *Queue) Len() int {
	if q == nil {
		return 0
	}
	return q.order.Len()
}

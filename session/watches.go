package session

import (
	"cmp"
	"container/list"
	"slices"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/namespace"
)

// maxWatches is how many handles of one session may ask for events. It keeps a
// session's whole queue within one frame.
const maxWatches = 10_000

// Watch is a handle's request for events.
type Watch struct {
	Handle   namespace.HandleID
	Path     string
	Instance uint64
	// Kinds is what to report. None ends the watch.
	Kinds EventKind
	// Since is the last revision heard of, under an earlier master; else zero.
	Since namespace.Revision
}

// Watches turns the effects of commands into events. It lasts for one epoch:
// clients tell a new master what they were watching, and how far they had got.
type Watches struct {
	table     *Table
	byPath    map[string]*list.List // of *watcher, oldest first
	bySession map[namespace.SessionID]map[namespace.HandleID]*list.Element
}

type watcher struct {
	lease *Lease
	Watch
}

// NewWatches returns no watches, whose events will go to the table's sessions.
func NewWatches(table *Table) *Watches {
	return &Watches{table, map[string]*list.List{}, map[namespace.SessionID]map[namespace.HandleID]*list.Element{}}
}

// Set begins or ends a watch. Doing so twice is harmless.
func (ws *Watches) Set(state *namespace.State, l *Lease, w Watch) namespace.Failure {
	mine := ws.bySession[l.id]
	if w.Kinds == 0 {
		ws.remove(mine[w.Handle])
		l.Forget(w.Handle)
		return namespace.Failure{}
	}
	activity, f := state.Activity(l.principal, w.Path, w.Instance)
	switch {
	case f.Failed() || mine[w.Handle] != nil:
		return f
	case len(mine) >= maxWatches:
		return namespace.ErrQuota.Because("a session may have %d handles with events", maxWatches)
	case mine == nil:
		mine = map[namespace.HandleID]*list.Element{}
		ws.bySession[l.id] = mine
	}
	if ws.byPath[w.Path] == nil {
		ws.byPath[w.Path] = list.New()
	}
	added := &watcher{l, w}
	mine[w.Handle] = ws.byPath[w.Path].PushBack(added)
	if w.Since != 0 {
		ws.makeUp(state, added, activity)
	}
	return namespace.Failure{}
}

// makeUp sends one event for each kind of thing that a watcher has missed.
func (ws *Watches) makeUp(state *namespace.State, w *watcher, a namespace.Activity) {
	missed := []Event{{Kind: ContentsModified, Revision: a.Modified}, {Kind: LockAcquired, Revision: a.Acquired}, {Kind: LockConflict, Revision: a.Contended}}
	if a.Directory {
		missed[0].Kind = ChildChanged
	}
	slices.SortStableFunc(missed, func(x, y Event) int { return cmp.Compare(x.Revision, y.Revision) })
	for _, e := range missed {
		if e.Revision > w.Since {
			ws.table.lab.Reach(rule.EventRecovered)
			ws.send(state, w, e)
		}
	}
}

func (ws *Watches) remove(element *list.Element) {
	if element == nil {
		return
	}
	w := element.Value.(*watcher)
	delete(ws.bySession[w.lease.id], w.Handle)
	watchers := ws.byPath[w.Path]
	if watchers.Remove(element); watchers.Len() == 0 {
		delete(ws.byPath, w.Path)
	}
}

// Publish reports an effect, which has already been applied, to whoever wants it.
func (ws *Watches) Publish(state *namespace.State, effect namespace.Effect) {
	child := func(change Change) {
		if dir, name := namespace.Split(effect.Path); name != "" {
			ws.publish(state, dir, Event{Kind: ChildChanged, Child: name, Change: change})
		}
	}
	switch effect.Kind {
	case namespace.NodeCreated:
		child(Added)
	case namespace.ContentsChanged:
		ws.publish(state, effect.Path, Event{Kind: ContentsModified})
		child(Modified)
	case namespace.ACLChanged:
		child(Modified)
	case namespace.NodeDeleted:
		ws.publish(state, effect.Path, Event{Kind: HandleInvalid})
		for ws.byPath[effect.Path] != nil {
			ws.remove(ws.byPath[effect.Path].Front())
		}
		child(Removed)
	case namespace.LockGranted:
		ws.publish(state, effect.Path, Event{Kind: LockAcquired})
	case namespace.LockContended:
		ws.publish(state, effect.Path, Event{Kind: LockConflict})
	case namespace.SessionEnded:
		for _, element := range ws.bySession[effect.Session] {
			ws.remove(element)
		}
		delete(ws.bySession, effect.Session)
	}
}

func (ws *Watches) publish(state *namespace.State, path string, e Event) {
	if watchers := ws.byPath[path]; watchers != nil {
		for element := watchers.Front(); element != nil; element = element.Next() {
			ws.send(state, element.Value.(*watcher), e)
		}
	}
}

func (ws *Watches) send(state *namespace.State, w *watcher, e Event) {
	if w.Kinds&e.Kind == 0 {
		return
	}
	if granted, _ := state.Claim(w.lease.id, w.Handle); e.Kind == LockConflict && granted == nil {
		return // only a holder is in anyone's way
	}
	if e.Child != "" && !state.MayRead(w.lease.principal, w.Path) {
		e.Child, e.Change = "", Several
	}
	e.Handle, e.Revision = w.Handle, state.Revision()
	ws.table.Notify(w.lease, e)
}

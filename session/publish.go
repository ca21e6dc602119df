package session

import "github.com/chubby/chubby/namespace"

// maxNamedEvents is how many events one command may make on one directory and still
// name the children that it changed.
const maxNamedEvents = 1 << 16

// fanOut is one command's events on one node, on their way to the node's watchers.
//
// A client takes an event's revision to mean that its handle has heard of everything
// so far. So a watcher gets all of a command's events at once, and commands go in order.
type fanOut struct {
	path   string
	events []Event
	// The watchers with numbers from next through last have yet to be told. A later
	// one began to watch after the command.
	next, last uint64
}

// Publish reports an effect, which has already been applied, to whoever wants it.
func (ws *Watches) Publish(state *namespace.State, effect namespace.Effect) {
	ws.PublishAll(state, []namespace.Effect{effect})
}

// PublishAll is [Watches.Publish] for all the effects of one command.
func (ws *Watches) PublishAll(state *namespace.State, effects []namespace.Effect) {
	if len(ws.byPath) == 0 {
		return
	}
	var fanOuts []*fanOut
	byPath := map[string]*fanOut{}
	add := func(path string, e Event) {
		if ws.byPath[path] == nil {
			return
		}
		if byPath[path] == nil {
			byPath[path] = &fanOut{path: path, last: ws.last}
			fanOuts = append(fanOuts, byPath[path])
		}
		e.Revision = state.Revision()
		byPath[path].add(e)
	}
	for _, effect := range effects {
		if kind, ok := nodeEvents[effect.Kind]; ok {
			add(effect.Path, Event{Kind: kind})
		}
		if change, ok := childChanges[effect.Kind]; ok && effect.Path != "/" {
			dir, name := namespace.Split(effect.Path)
			add(dir, Event{Kind: ChildChanged, Child: name, Change: change})
		}
		if effect.Kind == namespace.SessionEnded {
			ws.removeSession(effect.Session)
		}
	}
	for _, f := range fanOuts {
		if len(f.events)*ws.Count(f.path) > ws.table.rules.Budget(maxNamedEvents) {
			f.dropNames()
		}
		ws.table.Turn.Do(func() bool { return ws.tellNext(state, f) })
	}
}

// What an effect means to the watchers of its node, and to those of the node's parent.
var (
	nodeEvents = map[namespace.EffectKind]EventKind{
		namespace.ContentsChanged: ContentsModified, namespace.NodeDeleted: HandleInvalid,
		namespace.LockGranted: LockAcquired, namespace.LockContended: LockConflict,
	}
	childChanges = map[namespace.EffectKind]Change{
		namespace.NodeCreated: Added, namespace.ContentsChanged: Modified,
		namespace.ACLChanged: Modified, namespace.NodeDeleted: Removed,
	}
)

// add leaves out a repeat of the last event, and whatever follows the node's deletion.
func (f *fanOut) add(e Event) {
	if n := len(f.events); n == 0 || f.events[n-1] != e && f.events[n-1].Kind != HandleInvalid {
		f.events = append(f.events, e)
	}
}

func (f *fanOut) dropNames() {
	named := f.events
	f.events = nil
	for _, e := range named {
		e.Child, e.Change = "", Several
		f.add(e)
	}
}

// tellNext gives a fan-out's events to its next watcher, or reports that none is left.
func (ws *Watches) tellNext(state *namespace.State, f *fanOut) (finished bool) {
	var w *watcher
	if watchers := ws.byPath[f.path]; watchers != nil {
		watchers.Ascend(f.next, func(_ uint64, first *watcher) bool {
			w = first
			return false
		})
	}
	if w == nil || w.number > f.last {
		return true
	}
	f.next = w.number + 1
	ws.table.Turn.Spend(len(f.events))
	for _, e := range f.events {
		ws.send(state, w, e)
		if e.Kind == HandleInvalid {
			ws.remove(w)
		}
	}
	return false
}

package check

import (
	"slices"
	"time"

	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/model"
)

// subject is what an event is about. Repeats of one subject may merge.
type subject struct {
	kind  session.EventKind
	child string
}

// change is something that the log did to a node, and that a watcher may hear of.
type change struct {
	subject
	how     session.Change // to the child
	command int
	at      time.Duration
}

func (c *Checker) trackChange(e namespace.Effect) {
	add := func(path string, about subject, how session.Change) {
		c.changes[path] = append(c.changes[path], change{about, how, c.log.commands, c.now()})
	}
	how := session.Modified
	switch e.Kind {
	case namespace.NodeCreated:
		how = session.Added
	case namespace.ContentsChanged:
		add(e.Path, subject{kind: session.ContentsModified}, 0)
	case namespace.NodeDeleted:
		how = session.Removed
		add(e.Path, subject{kind: session.HandleInvalid}, 0)
	case namespace.LockGranted:
		add(e.Path, subject{kind: session.LockAcquired}, 0)
	case namespace.LockContended:
		add(e.Path, subject{kind: session.LockConflict}, 0)
	}
	if model.ChangesNode(e) {
		c.checkPermits(e.Path)
	}
	if model.ChangesNode(e) && e.Path != "/" {
		dir, name := namespace.Split(e.Path)
		add(dir, subject{session.ChildChanged, name}, how)
	}
}

// Watcher is the account of one handle's events.
type Watcher struct {
	checker *Checker
	client  Machine
	conduct *ClientConduct
	epoch   paxos.Epoch // the client's, when the handle last heard of a fail-over
	path    string
	kinds   session.EventKind

	first   int             // the earliest command that any event can stand for
	cursor  int             // the same, for the last event
	matched map[subject]int // the same, for the last event of each subject
	owedAt  time.Duration   // changes after this must be reported
	heldAt  time.Duration   // and conflicts after this, unless it is zero
	heardAt map[subject]time.Duration
	over    bool
}

// Watch begins the account of a handle that is about to be opened with some kinds of event.
func (c *Checker) Watch(client Machine, path string, kinds session.EventKind) *Watcher {
	w := &Watcher{checker: c, client: client, path: path, kinds: kinds, matched: map[subject]int{}, heardAt: map[subject]time.Duration{}}
	w.conduct = c.answers.clients[client]
	w.epoch = w.conduct.epoch
	if !c.BadClocks {
		w.first, w.cursor = c.log.commands, c.log.commands
	}
	return w
}

// Opened reports that the handle is open, and so must miss nothing from now on.
func (w *Watcher) Opened() { w.owedAt = w.checker.now() }

// Holds reports that the handle has the node's lock, and so must hear of each conflict.
func (w *Watcher) Holds() { w.heldAt = w.checker.now() }

// LetsGo ends what [Watcher.Holds] began.
func (w *Watcher) LetsGo() { w.heldAt = 0 }

// IsOver reports whether the handle has had its last event.
func (w *Watcher) IsOver() bool { return w.over }

// Heard checks an event. Events may merge, so each is matched to the earliest
// change that could account for it; if none is left, it is false or out of order.
func (w *Watcher) Heard(kind session.EventKind, child string, how session.Change) {
	c, about := w.checker, subject{kind, child}
	if w.over {
		c.Fail("event-order", "%s heard %v on %q after that handle's node was deleted", w.client.Name(), kind, Full(w.path))
	}
	if kind&w.kinds == 0 {
		c.Fail("event-order", "%s heard %v on %q, which it had not asked for", w.client.Name(), kind, Full(w.path))
	}
	w.heardAt[about], w.over = c.now(), kind == session.HandleInvalid
	if kind == session.MasterFailedOver {
		if w.conduct.epoch == w.epoch {
			c.Fail("event-order", "%s heard of a fail-over on %q, though it had found no new master", w.client.Name(), Full(w.path))
		}
		w.epoch = w.conduct.epoch
		return
	}
	if w.over && c.answers.shutOut[watched{w.client, w.path}] > w.owedAt {
		return // A new master would not take the watch over.
	}
	wasAdded := false // A child's addition absorbs the changes that follow it, until it has been heard.
	for _, ch := range c.changes[w.path] {
		if ch.kind != kind || child != "" && ch.child != child || ch.command < w.first {
			continue
		}
		wasAdded = wasAdded || ch.how == session.Added && ch.command > w.matched[about]
		fits := child == "" || how == ch.how || how == session.Added && ch.how == session.Modified && wasAdded
		if fits && ch.command >= w.cursor && ch.command > w.matched[about] {
			w.cursor, w.matched[about] = ch.command, ch.command
			w.checkMayKnow(ch, child)
			return
		}
	}
	c.failOnGoodClocks("event-order", "%s heard %v on %q, though nothing of the kind had happened since its last event", w.client.Name(), kind, Full(w.path))
}

// checkMayKnow requires that a child is named only to a principal who may list its directory.
func (w *Watcher) checkMayKnow(ch change, child string) {
	mayList := func(m model.Moment) bool {
		a := m.Answer(w.conduct.principal, namespace.Query{Kind: namespace.QueryStat, Path: w.path})
		return a.Reason != 0 || a.Access&namespace.Read != 0
	}
	if child != "" && !w.checker.reference.wasEver(ch.at, mayList) {
		w.checker.Fail("event-order", "%s heard the name of a child of %q, which it may not read", w.client.Name(), Full(w.path))
	}
}

// Owed describes something that the handle has yet to hear of, or returns "".
func (w *Watcher) Owed() string {
	owed := change{subject: subject{kind: session.MasterFailedOver}, at: w.checker.electedAt}
	if !w.isOwed(owed) {
		changes := w.checker.changes[w.path]
		i := slices.IndexFunc(changes, w.isOwed)
		if i < 0 {
			return ""
		}
		owed = changes[i]
	}
	return owed.kind.String() + " on " + Quote(Full(w.path)) + " at " + Seconds(owed.at)
}

func (w *Watcher) isOwed(ch change) bool {
	isForHolder := ch.kind == session.LockConflict && (w.heldAt == 0 || ch.at <= w.heldAt)
	if w.over || ch.at <= w.owedAt || ch.kind&w.kinds == 0 || isForHolder {
		return false
	}
	return ch.at > max(w.heardAt[ch.subject], w.heardAt[subject{kind: ch.kind}])
}

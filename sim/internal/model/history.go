package model

import (
	"path"
	"slices"
	"sort"

	"github.com/chubby/chubby/namespace"
)

// History is a [State] that remembers what could be read after each command.
type History struct {
	*State
	revision namespace.Revision
	nodes    timelines[*node]
	locks    timelines[namespace.LockState]
	names    map[string][]string // by directory: every name that it has ever had, in order
}

// NewHistory returns the history of a new cell. Its arguments are those of [New].
func NewHistory(version, slice int) *History {
	h := &History{State: New(version, slice), nodes: timelines[*node]{}, locks: timelines[namespace.LockState]{}, names: map[string][]string{}}
	h.nodes.set("/", 0, h.node("/"))
	return h
}

// Revision returns the number of commands applied.
func (h *History) Revision() namespace.Revision { return h.revision }

// Apply is [State.Apply].
func (h *History) Apply(c *namespace.Command) (namespace.Result, []Change) {
	result, changes := h.State.Apply(c)
	h.revision++
	for _, change := range changes {
		if ChangesNode(change.Effect) {
			h.nodes.set(change.Path, h.revision, h.node(change.Path))
		}
		if change.Kind == namespace.NodeCreated {
			h.addName(path.Dir(change.Path), path.Base(change.Path))
		}
	}
	for _, name := range h.touched {
		h.locks.set(name, h.revision, h.lockState(name))
	}
	return result, changes
}

func (h *History) addName(dir, name string) {
	if place, known := slices.BinarySearch(h.names[dir], name); !known {
		h.names[dir] = slices.Insert(h.names[dir], place, name)
	}
}

// Names returns every name that a directory has ever had, in order.
func (h *History) Names(dir string) []string { return h.names[dir] }

// Moment is the namespace as it was after some number of commands.
type Moment struct {
	history  *History
	revision namespace.Revision
}

// At returns the moment after some number of commands.
func (h *History) At(revision namespace.Revision) Moment { return Moment{h, revision} }

func (m Moment) node(name string) *node { return m.history.nodes.at(name, m.revision) }

func (m Moment) lockState(name string) namespace.LockState {
	return m.history.locks.at(name, m.revision)
}

// timelines holds every value that each path has had. Before the first, it has the zero value.
type timelines[V comparable] map[string][]dated[V]

type dated[V any] struct {
	from  namespace.Revision
	value V
}

func (t timelines[V]) set(name string, from namespace.Revision, value V) {
	if t.at(name, from) != value {
		t[name] = append(t[name], dated[V]{from, value})
	}
}

func (t timelines[V]) at(name string, revision namespace.Revision) (value V) {
	line := t[name]
	later := sort.Search(len(line), func(i int) bool { return line[i].from > revision })
	if later > 0 {
		value = line[later-1].value
	}
	return value
}

// ChangesNode reports whether an effect is on a node, and not on a lock or a session.
func ChangesNode(e namespace.Effect) bool {
	switch e.Kind {
	case namespace.NodeCreated, namespace.ContentsChanged, namespace.ACLChanged, namespace.NodeDeleted:
		return true
	default:
		return false
	}
}

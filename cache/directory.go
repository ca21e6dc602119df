// Package cache is both ends of Chubby's consistent cache: the master's
// [Directory] of who caches what, and the client's [Store]. Like the rest of the
// core it does no I/O. Applications use package client instead.
//
// A write invalidates first and is proposed afterwards, once every cacher has
// acknowledged or lost its lease. From the first invalidation until the write is
// applied, reads go on but may not be cached. So a cached answer is never stale,
// and a read never waits.
package cache

import (
	"maps"
	"slices"
	"strings"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/namespace"
)

// maxUnacknowledged is how many invalidations a session may owe before it is
// simply told to flush. It bounds a KeepAlive reply.
const maxUnacknowledged = 256

// Notifier carries invalidations to clients.
type Notifier interface {
	Invalidate(id namespace.SessionID, key string)
	Flush(id namespace.SessionID)
}

// Directory records what each session may be caching. It lasts for one epoch.
// Clients evict in silence, so it may list too much, but never too little.
type Directory struct {
	notifier Notifier
	maxKeys  int
	lab      *rule.Lab

	keys     map[string]*entry
	sessions map[namespace.SessionID]*cacher
	unknown  map[namespace.SessionID]bool // may be caching anything, from an earlier epoch
	frozen   int                          // writes under way whose footprint is everything
}

type entry struct {
	key     string
	cachers map[namespace.SessionID]bool
	writes  int
}

type cacher struct {
	keys     map[string]*entry
	owes     int
	flushing bool
}

// NewDirectory returns a directory that flushes any session with more than
// maxKeys keys. The lab is for this module's simulator.
func NewDirectory(notifier Notifier, maxKeys int, lab *rule.Lab) *Directory {
	return &Directory{
		notifier: notifier, maxKeys: maxKeys, lab: lab,
		keys: map[string]*entry{}, sessions: map[namespace.SessionID]*cacher{}, unknown: map[namespace.SessionID]bool{},
	}
}

// Inherit notes a caching session from an earlier epoch. No write with a
// footprint goes ahead until it has been heard from, or is forgotten.
func (d *Directory) Inherit(id namespace.SessionID) {
	if d.lab.Keeps(rule.FailOverWait) {
		d.unknown[id] = true
	}
}

// Heard notes that an inherited session knows of this epoch, and so has flushed.
func (d *Directory) Heard(id namespace.SessionID) { delete(d.unknown, id) }

// Record notes that a session is about to cache a key, and reports whether it may.
func (d *Directory) Record(id namespace.SessionID, key string) bool {
	e, c := d.keys[key], d.sessions[id]
	switch {
	case d.frozen > 0 || e != nil && e.writes > 0 || c != nil && c.flushing:
		return false
	case c == nil:
		c = &cacher{keys: map[string]*entry{}}
		d.sessions[id] = c
	case len(c.keys) >= d.maxKeys:
		d.flush(id)
		return false
	}
	e = d.entry(key)
	if e.cachers == nil {
		e.cachers = map[namespace.SessionID]bool{}
	}
	e.cachers[id], c.keys[e.key] = true, e
	return true
}

func (d *Directory) entry(key string) *entry {
	e := d.keys[key]
	if e == nil {
		// The caller's string may point into a network buffer.
		e = &entry{key: strings.Clone(key)}
		d.keys[e.key] = e
	}
	return e
}

// Begin makes a write's footprint uncachable, and invalidates it.
func (d *Directory) Begin(f namespace.Footprint) {
	if f.Everything {
		d.frozen++
		for _, id := range slices.Sorted(maps.Keys(d.sessions)) {
			d.flush(id)
		}
	}
	for _, key := range f.Keys {
		e := d.entry(key)
		if e.writes++; e.writes > 1 || len(e.cachers) == 0 {
			continue
		}
		for _, id := range slices.Sorted(maps.Keys(e.cachers)) {
			d.invalidate(id, e)
		}
	}
}

func (d *Directory) invalidate(id namespace.SessionID, e *entry) {
	switch c := d.sessions[id]; {
	case c.flushing:
	case c.owes >= maxUnacknowledged:
		d.flush(id)
	default:
		c.owes++
		d.notifier.Invalidate(id, e.key)
	}
}

// flush records nothing more for the session until it acknowledges. Otherwise the
// acknowledgement would wipe out the record of something cached after the flush.
func (d *Directory) flush(id namespace.SessionID) {
	if c := d.sessions[id]; !c.flushing {
		d.lab.Reach(rule.CacheFlushed)
		c.flushing = true
		d.notifier.Flush(id)
	}
}

// blocked reports whether any session may still be caching part of a footprint.
func (d *Directory) blocked(f namespace.Footprint) bool {
	if len(f.Keys) > 0 && len(d.unknown) > 0 || f.Everything && len(d.sessions) > 0 {
		return true
	}
	return slices.ContainsFunc(f.Keys, func(key string) bool { return len(d.keys[key].cachers) > 0 })
}

// Clear reports whether a write that has begun may be proposed.
func (d *Directory) Clear(f namespace.Footprint) bool {
	return !d.blocked(f) || !d.lab.Keeps(rule.InvalidateFirst)
}

// Blockers returns the sessions for which a write that has begun is waiting.
func (d *Directory) Blockers(f namespace.Footprint) []namespace.SessionID {
	ids := slices.Collect(maps.Keys(d.unknown))
	if f.Everything {
		ids = slices.AppendSeq(ids, maps.Keys(d.sessions))
	}
	for _, key := range f.Keys {
		ids = slices.AppendSeq(ids, maps.Keys(d.keys[key].cachers))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// End makes a footprint cachable again, once its write has been applied.
func (d *Directory) End(f namespace.Footprint) {
	if f.Everything {
		d.frozen--
	}
	for _, key := range f.Keys {
		e := d.keys[key]
		e.writes--
		d.tidy(e)
	}
}

// Dropped notes that a session has acted on some invalidations.
func (d *Directory) Dropped(id namespace.SessionID, keys []string) {
	c := d.sessions[id]
	for _, key := range keys {
		if c != nil && c.keys[key] != nil {
			e := c.keys[key]
			c.owes--
			delete(c.keys, key)
			delete(e.cachers, id)
			d.tidy(e)
		}
	}
}

// Forget notes that a session has flushed its cache, or can no longer use it.
func (d *Directory) Forget(id namespace.SessionID) {
	delete(d.unknown, id)
	if c := d.sessions[id]; c != nil {
		for _, e := range c.keys {
			delete(e.cachers, id)
			d.tidy(e)
		}
		delete(d.sessions, id)
	}
}

func (d *Directory) tidy(e *entry) {
	if e.writes == 0 && len(e.cachers) == 0 {
		delete(d.keys, e.key)
	}
}

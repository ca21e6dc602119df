// Package cache is both ends of Chubby's consistent cache: the master's
// [Directory] of who caches what, and the client's [Store]. Like the rest of the
// core it does no I/O. Applications use package client instead.
//
// A write invalidates first and is proposed afterwards, once every cacher has
// acknowledged or lost its lease. From the first invalidation until the write is
// applied, reads go on but may not be cached. So a cached answer is never stale,
// and a read never waits.
//
// # Names that are not for other modules
//
// Directory.Turn is for this module's replica, and each rules argument for its simulator.
// Leave them nil.
package cache

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/chubby/chubby/internal/core/turn"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/namespace"
)

// maxUnacknowledged is how many invalidations a session may owe before it is
// simply told to flush. It bounds a KeepAlive reply.
const maxUnacknowledged = 256

// What the directory may take in memory. Past either limit, the session that asks
// for more is told to flush.
const (
	maxSessionBytes = 64 << 20
	maxBytes        = 256 << 20
	keyOverhead     = 256
)

// Notifier carries invalidations to clients.
type Notifier interface {
	Invalidate(id namespace.SessionID, key string)
	Flush(id namespace.SessionID)
}

// Directory records what each session may be caching. It lasts for one epoch.
// Clients evict in silence, so it may list too much, but never too little.
type Directory struct {
	// Turn is for this module's replica. If it is set, the directory leaves work for
	// later turns once it is spent. No write may then be proposed while it is behind.
	Turn *turn.Budget

	notifier Notifier
	maxKeys  int
	rules    *rule.Lab

	keys     map[string]*entry
	sessions btree.Map[namespace.SessionID, *cacher]
	bytes    int
	unknown  map[namespace.SessionID]bool // may be caching anything, from an earlier epoch
	frozen   int                          // writes under way whose footprint is everything
}

type entry struct {
	key     string
	cachers btree.Set[namespace.SessionID]
	writes  int
}

type cacher struct {
	keys     btree.Map[string, *entry]
	bytes    int
	owes     int
	flushing bool
	leaving  bool // its keys are being forgotten
}

// NewDirectory returns a directory that flushes any session with more than
// maxKeys keys. The rules are for this module's simulator; pass nil.
func NewDirectory(notifier Notifier, maxKeys int, rules *rule.Lab) *Directory {
	return &Directory{
		notifier: notifier, maxKeys: maxKeys, rules: rules,
		keys: map[string]*entry{}, unknown: map[namespace.SessionID]bool{},
	}
}

// Inherit notes a caching session from an earlier epoch. No write with a
// footprint goes ahead until it has been heard from, or is forgotten.
func (d *Directory) Inherit(id namespace.SessionID) {
	if d.rules.Keeps(rule.FailOverWait) {
		d.unknown[id] = true
	}
}

// Heard notes that an inherited session knows of this epoch, and so has flushed.
func (d *Directory) Heard(id namespace.SessionID) { delete(d.unknown, id) }

// Record notes that a session is about to cache a key, and reports whether it may.
func (d *Directory) Record(id namespace.SessionID, key string) bool {
	e, c := d.keys[key], d.cacher(id)
	switch {
	case d.frozen > 0 || e != nil && e.writes > 0 || c != nil && c.flushing:
		return false
	case d.full(c):
		d.flush(id)
		return false
	}
	d.link(id, d.entry(key))
	return true
}

// cacher returns nil for a session that caches nothing.
func (d *Directory) cacher(id namespace.SessionID) *cacher {
	c, _ := d.sessions.Get(id)
	return c
}

func (d *Directory) full(c *cacher) bool {
	return d.bytes >= maxBytes || c != nil && (c.keys.Len() >= d.maxKeys || c.bytes >= maxSessionBytes)
}

// link puts a session and a key in both indexes, if they are not there yet.
func (d *Directory) link(id namespace.SessionID, e *entry) {
	if e.cachers.Contains(id) {
		return
	}
	rule.Assert(e.writes == 0 && d.frozen == 0, "nothing is cached while a write to it is under way")
	c := d.cacher(id)
	if c == nil {
		c = &cacher{}
		d.sessions.Set(id, c)
	}
	e.cachers.Insert(id)
	c.keys.Set(e.key, e)
	c.bytes += keyOverhead + len(e.key)
	d.bytes += keyOverhead + len(e.key)
}

// unlink takes them out again, and reports whether they were there.
func (d *Directory) unlink(id namespace.SessionID, key string) bool {
	c := d.cacher(id)
	if c == nil {
		return false
	}
	e, linked := c.keys.Delete(key)
	if linked {
		e.cachers.Delete(id)
		c.bytes -= keyOverhead + len(key)
		d.bytes -= keyOverhead + len(key)
		d.tidy(e)
	}
	return linked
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
		if d.frozen == 1 {
			d.flushAll()
		}
	}
	for _, key := range f.Keys {
		e := d.entry(key)
		e.writes++
		if e.writes == 1 {
			d.invalidateAll(e)
		}
	}
}

// invalidateAll tells every session that may be caching a key to drop it.
func (d *Directory) invalidateAll(e *entry) {
	if e.cachers.Len() > 0 {
		turn.Each(d.Turn, e.cachers.Keys(), func(id namespace.SessionID) { d.invalidate(id, e) })
	}
}

func (d *Directory) flushAll() { turn.Each(d.Turn, d.sessions.Keys(), d.flush) }

func (d *Directory) invalidate(id namespace.SessionID, e *entry) {
	switch c := d.cacher(id); {
	case !e.cachers.Contains(id) || c.flushing:
	case c.owes >= d.rules.Budget(maxUnacknowledged):
		d.flush(id)
	default:
		c.owes++
		d.notifier.Invalidate(id, e.key)
	}
}

// flush records nothing more for the session until it acknowledges. Otherwise the
// acknowledgement would wipe out the record of something cached after the flush.
func (d *Directory) flush(id namespace.SessionID) {
	if c := d.cacher(id); c != nil && !c.flushing {
		d.rules.Reach(rule.CacheFlushed)
		c.flushing = true
		d.notifier.Flush(id)
	}
}

// blocked reports whether any session may still be caching part of a footprint.
func (d *Directory) blocked(f namespace.Footprint) bool {
	if len(f.Keys) > 0 && len(d.unknown) > 0 || f.Everything && d.sessions.Len() > 0 {
		return true
	}
	return slices.ContainsFunc(f.Keys, func(key string) bool { return d.keys[key].cachers.Len() > 0 })
}

// Clear reports whether a write that has begun may be proposed.
func (d *Directory) Clear(f namespace.Footprint) bool {
	return !d.blocked(f) || !d.rules.Keeps(rule.InvalidateFirst)
}

// Blockers returns the sessions for which a write that has begun is waiting.
func (d *Directory) Blockers(f namespace.Footprint) []namespace.SessionID {
	ids := slices.Collect(maps.Keys(d.unknown))
	if f.Everything {
		ids = append(ids, d.sessions.Keys()...)
	}
	for _, key := range f.Keys {
		ids = append(ids, d.keys[key].cachers.Keys()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// End makes a footprint cachable again, once its write has been applied.
func (d *Directory) End(f namespace.Footprint) {
	if f.Everything {
		d.frozen--
		rule.Assert(d.frozen >= 0, "a write ends only after it has begun")
	}
	for _, key := range f.Keys {
		e := d.keys[key]
		rule.Assert(e != nil && e.writes > 0, "a write ends only after it has begun")
		e.writes--
		d.tidy(e)
	}
}

// Dropped notes that a session has acted on some invalidations.
func (d *Directory) Dropped(id namespace.SessionID, keys []string) {
	for _, key := range keys {
		if d.unlink(id, key) {
			d.cacher(id).owes--
		}
	}
}

// Forget notes that a session has flushed its cache, or can no longer use it.
func (d *Directory) Forget(id namespace.SessionID) {
	delete(d.unknown, id)
	c := d.cacher(id)
	if c == nil || c.leaving {
		return
	}
	c.flushing, c.leaving = true, true
	d.Turn.Do(func() bool {
		d.Turn.Spend(1)
		key, _, found := c.keys.Min()
		if found {
			d.unlink(id, key)
		} else {
			rule.Assert(c.bytes == 0, "a session with no keys is charged nothing")
			d.sessions.Delete(id)
		}
		return !found
	})
}

func (d *Directory) tidy(e *entry) {
	if e.writes == 0 && e.cachers.Len() == 0 {
		delete(d.keys, e.key)
	}
}

package check

import (
	"path"

	"github.com/chubby/chubby/namespace"
)

// cacheAccount is what a master has let each session cache, and has not yet heard it drop.
// It follows what the master knows, so it holds on bad clocks too. The permits in caches.go
// follow what a client may believe, and need good clocks.
type cacheAccount struct {
	inherited map[namespace.SessionID]bool // They may be caching anything.
	keys      map[namespace.SessionID]map[string]bool
	cachers   map[string]int // by key
	notices   map[namespace.SessionID]notices
}

// notices are those of a session's last KeepAlive reply.
type notices struct {
	serial     uint64
	flush      bool
	invalidate []string
}

func newCacheAccount() cacheAccount {
	return cacheAccount{
		inherited: map[namespace.SessionID]bool{}, keys: map[namespace.SessionID]map[string]bool{},
		cachers: map[string]int{}, notices: map[namespace.SessionID]notices{},
	}
}

func (a *cacheAccount) record(id namespace.SessionID, q *namespace.Query) {
	key := q.Path
	if q.Kind == namespace.QueryChildren {
		key += "/"
	}
	if a.keys[id] == nil {
		a.keys[id] = map[string]bool{}
	}
	if !a.keys[id][key] {
		a.keys[id][key] = true
		a.cachers[key]++
	}
}

// acknowledge takes a KeepAlive, which names the last reply that its client has acted on.
func (a *cacheAccount) acknowledge(id namespace.SessionID, seen uint64) {
	delete(a.inherited, id)
	told := a.notices[id]
	if told.serial != seen {
		return
	}
	delete(a.notices, id)
	if told.flush {
		a.forget(id)
	}
	for _, key := range told.invalidate {
		a.drop(id, key)
	}
}

func (a *cacheAccount) drop(id namespace.SessionID, key string) {
	if !a.keys[id][key] {
		return
	}
	delete(a.keys[id], key)
	a.cachers[key]--
	if a.cachers[key] == 0 {
		delete(a.cachers, key)
	}
}

func (a *cacheAccount) forget(id namespace.SessionID) {
	delete(a.inherited, id)
	for key := range a.keys[id] {
		a.drop(id, key)
	}
}

// checkUncached requires that nobody may still be caching what a command has changed.
func (t *tenure) checkUncached(e namespace.Effect) {
	a, dir := &t.caching, path.Dir(e.Path)
	isCached := a.cachers[e.Path]+a.cachers[e.Path+"/"]+a.cachers[dir+"/"] > 0
	if isCached || len(a.inherited) > 0 || dir == namespace.ACLDirectory && len(a.cachers) > 0 {
		t.warn("cache", "%s changed %q while a session could still be caching what depends on it", t.Name(), Full(e.Path))
	}
}

package cache

import (
	"container/list"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/namespace"
)

// Store is one session's cache of answers: contents, stats, absence and pages of
// listings. An answer also says what access its principal has, so it stands in
// for a cached handle too. When full, the store drops what was used longest ago.
//
// It knows nothing of leases. Its owner must check that one holds before each Get.
type Store struct {
	capacity, size int
	lab            *rule.Lab
	items          map[string]*item
	recent         list.List // of *item, most recently used first
	version        Version
}

// Version changes whenever something is invalidated.
type Version uint64

type item struct {
	key     string
	size    int
	element *list.Element
	answers []answer // one, or for a listing one a page
}

type answer struct {
	kind  namespace.QueryKind
	after string
	limit int
	*namespace.Answer
}

func (a answer) serves(q *namespace.Query) bool {
	if q.Kind == namespace.QueryChildren {
		return a.after == q.After && a.limit == q.Limit
	}
	return a.kind == q.Kind || a.kind == namespace.QueryContents
}

// NewStore returns a store of about capacity bytes. The lab is for this module's simulator.
func NewStore(capacity int, lab *rule.Lab) *Store { return &Store{capacity: capacity, lab: lab} }

// Get returns the cached answer to a query, or nil. Do not change it.
func (s *Store) Get(q *namespace.Query) *namespace.Answer {
	key, ok := q.CacheKey()
	if it := s.items[key]; ok && it != nil {
		for _, a := range it.answers {
			if a.serves(q) {
				s.recent.MoveToFront(it.element)
				return a.Answer
			}
		}
	}
	return nil
}

// Version is for noting when a query is sent, to pass to [Store.Put].
func (s *Store) Version() Version { return s.version }

// Put caches an answer, unless an invalidation has come since its query was
// sent. That one may have been for this very answer, and have overtaken it.
func (s *Store) Put(q *namespace.Query, a *namespace.Answer, sent Version) {
	if sent != s.version {
		s.lab.Reach(rule.ReplyOvertaken)
		return
	}
	key, ok := q.CacheKey()
	if !ok || s.Get(q) != nil {
		return
	}
	it := s.items[key]
	if it == nil {
		if s.items == nil {
			s.items = map[string]*item{}
		}
		it = &item{key: key}
		it.element, s.items[key] = s.recent.PushFront(it), it
	}
	size := 384 + len(key) + len(a.Contents)
	for _, child := range a.Children {
		size += 128 + len(child.Name)
	}
	it.answers = append(it.answers, answer{q.Kind, q.After, q.Limit, a})
	it.size += size
	for s.size += size; s.size > s.capacity; {
		s.lab.Reach(rule.CacheEvicted)
		s.drop(s.recent.Back().Value.(*item))
	}
}

// Invalidate drops everything cached under a key.
func (s *Store) Invalidate(key string) {
	s.version++
	if it := s.items[key]; it != nil {
		s.drop(it)
	}
}

// Flush drops everything.
func (s *Store) Flush() {
	s.version++
	s.items, s.size = nil, 0
	s.recent.Init()
}

func (s *Store) drop(it *item) {
	s.size -= it.size
	s.recent.Remove(it.element)
	delete(s.items, it.key)
}

package cache

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/chubby/chubby/namespace"
)

func contents(path string) *namespace.Query { return &namespace.Query{Path: path} }

func stat(path string) *namespace.Query {
	return &namespace.Query{Kind: namespace.QueryStat, Path: path}
}

func page(dir, after string) *namespace.Query {
	return &namespace.Query{Kind: namespace.QueryChildren, Path: dir, After: after}
}

// fill caches an answer with contents of a size.
func fill(s *Store, q *namespace.Query, size int) *namespace.Answer {
	a := &namespace.Answer{Contents: make([]byte, size)}
	s.Put("", q, a, s.Version())
	return a
}

func has(s *Store, q *namespace.Query) bool { return s.Get("", q) != nil }

func TestContentsServeForAStatButNotTheReverse(t *testing.T) {
	s := NewStore(1<<20, nil)
	a := fill(s, contents("/a"), 1)
	fill(s, stat("/b"), 0)
	assert.Same(t, a, s.Get("", stat("/a")))
	assert.True(t, has(s, stat("/b")))
	assert.False(t, has(s, contents("/b")))
}

func TestLocksAndGuardedReadsAreNeverCached(t *testing.T) {
	s := NewStore(1<<20, nil)
	fill(s, contents("/f"), 1)
	for _, q := range []*namespace.Query{{Kind: namespace.QueryLock, Path: "/f"}, {Path: "/f", Sequencer: &namespace.Sequencer{}}} {
		fill(s, q, 1)
		assert.False(t, has(s, q), "%+v", q)
	}
}

func TestInvalidationDropsEveryPageOfAListing(t *testing.T) {
	s := NewStore(1<<20, nil)
	fill(s, stat("/d"), 0)
	fill(s, page("/d", ""), 0)
	second := fill(s, page("/d", "m"), 0)
	assert.Same(t, second, s.Get("", page("/d", "m")))
	assert.False(t, has(s, page("/d", "x")))

	s.Invalidate(namespace.ListingKey("/d"))
	assert.False(t, has(s, page("/d", "")) || has(s, page("/d", "m")))
	assert.True(t, has(s, stat("/d")))
}

func TestReplyThatWasOvertakenIsNotCached(t *testing.T) {
	for _, overtake := range []func(*Store){(*Store).Flush, func(s *Store) { s.Invalidate("/f") }} {
		// The master answers a read, and then invalidates it. The two arrive the other
		// way round, so the master takes the client to have nothing.
		s := NewStore(1<<20, nil)
		sent := s.Version()
		overtake(s)
		s.Put("", contents("/f"), &namespace.Answer{}, sent)
		assert.False(t, has(s, contents("/f")))
	}
}

func TestFullStoreDropsWhatWasUsedLongestAgo(t *testing.T) {
	s := NewStore(35_000, nil)
	fill(s, contents("/favourite"), 10_000)
	for i := range 1000 {
		fill(s, contents(fmt.Sprint("/", i)), 10_000)
		assert.True(t, has(s, contents("/favourite")))
	}
	assert.Len(t, s.items, 3)
	assert.True(t, has(s, contents("/999")))

	for _, key := range []string{"/favourite", "/998", "/999"} {
		s.Invalidate(key)
	}
	assert.Zero(t, s.size)
	assert.Zero(t, s.recent.Len())
}

func TestAnswerTooBigToKeepPushesNothingOut(t *testing.T) {
	s := NewStore(10_000, nil)
	fill(s, contents("/small"), 1)
	fill(s, contents("/big"), 10_000)
	assert.False(t, has(s, contents("/big")))
	assert.True(t, has(s, contents("/small")))
}

func TestAnswerJustCachedCountsAsUsed(t *testing.T) {
	s := NewStore(25_000, nil)
	fill(s, stat("/f"), 0)
	fill(s, contents("/a"), 10_000)
	fill(s, contents("/b"), 10_000)
	fill(s, contents("/f"), 10_000)
	assert.True(t, has(s, contents("/f")))
	assert.False(t, has(s, contents("/a")))
}

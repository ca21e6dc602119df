// Package timer is a queue of deadlines for code that is told the time.
package timer

import (
	"container/heap"

	"github.com/chubby/chubby/paxos"
)

// Timer is a deadline, meant to be a field of its owner. The zero value is stopped.
type Timer[T any] struct {
	owner T
	at    paxos.Time
	place int // its index in the heap, plus one
}

// Queue orders timers by deadline. The zero value is empty.
type Queue[T any] struct{ timers timers[T] }

// Set starts a timer, or moves it.
func (q *Queue[T]) Set(t *Timer[T], owner T, at paxos.Time) {
	t.owner, t.at = owner, at
	if t.place == 0 {
		heap.Push(&q.timers, t)
	} else {
		heap.Fix(&q.timers, t.place-1)
	}
}

// Stop stops a timer, if it is running.
func (q *Queue[T]) Stop(t *Timer[T]) {
	if t.place != 0 {
		heap.Remove(&q.timers, t.place-1)
	}
}

// Len returns how many timers are running.
func (q *Queue[T]) Len() int { return len(q.timers) }

// Next returns the earliest deadline, or [paxos.Never].
func (q *Queue[T]) Next() paxos.Time {
	if len(q.timers) == 0 {
		return paxos.Never
	}
	return q.timers[0].at
}

// Run stops each timer that is due and hands its owner to fire, earliest first.
func (q *Queue[T]) Run(now paxos.Time, fire func(T)) {
	for q.Next() <= now {
		fire(q.Pop())
	}
}

// Pop stops the earliest timer, which there must be, and returns its owner.
func (q *Queue[T]) Pop() T {
	t := q.timers[0]
	q.Stop(t)
	return t.owner
}

type timers[T any] []*Timer[T]

func (h timers[T]) Len() int           { return len(h) }
func (h timers[T]) Less(i, j int) bool { return h[i].at < h[j].at }

func (h timers[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timers[T]) Push(x any) {
	t := x.(*Timer[T])
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timers[T]) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.place = nil, (*h)[:last], 0
	return t
}

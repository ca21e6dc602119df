package history

import (
	"context"
	"slices"

	"github.com/anishathalye/porcupine"
)

// Contents that no call names.
const (
	undetermined content = -1 - iota // whatever the first op to look needs, if window.mayStart allows
	unseen                           // stands for every value that no op in the window looks for
	none
)

// window is one question for Porcupine: is there a legal order of all the due
// ops and any of the others? Those others are "optional": calls of unknown
// outcome, and calls that are still running when the window ends.
type window struct {
	ops      []*op // in the order they began
	due      func(*op) bool
	start    content
	mayStart func(content) bool // only if start is undetermined
}

// move is an op as one search sees it.
//
// Left alone, k optional or concurrent ops would multiply the search by 2^k.
// Four rules prevent most of that. Any legal order can be rearranged to obey
// them, so they change no verdict:
//
//  1. An optional op takes effect only just before an op that needs it to.
//     Otherwise it can be put off, or left out: it has no deadline.
//  2. A content that can arise only once is not replaced until all its reads are in.
//  3. An op that changes nothing may as well go as soon as it can. If that leads
//     nowhere, neither does any other move from there.
//  4. Ops with one effect can trade places. If one leads nowhere, so does any
//     other whose deadline is no sooner.
type move struct {
	*op
	optional bool
	deadline int64
	effect   effect
	readers  int // rule 2: how many reads must see what this op writes
}

// effect is what an op that writes does, as far as the window can tell.
type effect struct{ expect, value content }

// state is the file after some order of moves.
type state struct {
	position
	last     *move
	previous *state

	// Porcupine comes back to a state only when the moves tried from it led nowhere.
	dead  bool    // rule 3
	tried []*move // rule 4
}

// position is all that the future depends on, besides the set of moves made.
type position struct {
	content  content
	before   content // rule 1: what an optional op has just replaced, or none
	readers  int     // rule 2: reads still to come
	finished bool    // every due op is in the order
}

// search returns a legal order of the window, if it finds that there is one. It
// gives up on using about effort bytes.
func (w window) search(ctx context.Context, effort int) ([]*op, Verdict) {
	moves, start := w.moves()
	// The end comes after every due op. Optional ops ordered after it never happened.
	history := append(make([]porcupine.Operation, 0, len(moves)+1), porcupine.Operation{Input: (*move)(nil), Call: Never, Return: Never})
	for i := range moves {
		history = append(history, porcupine.Operation{Input: &moves[i], Call: moves[i].Call.Call, Return: moves[i].deadline})
	}
	var end *state
	budget := effort / (256 + len(moves)/8) // Porcupine keeps each state with a bit for each move
	model := porcupine.Model{
		Init: func() any { return start },
		Step: func(current, input, _ any) (bool, any) {
			s, m := current.(*state), input.(*move)
			switch {
			case s.finished:
				return true, s
			case m == nil:
				end = s
				return true, &state{position: position{finished: true}}
			case budget == 0 || !w.allows(s, m):
				return false, nil
			}
			if budget--; ctx.Err() != nil {
				budget = 0
			}
			return true, s.try(m)
		},
		Equal: func(a, b any) bool { return a.(*state).position == b.(*state).position },
	}
	switch {
	case porcupine.CheckOperations(model, history):
		return end.order(), Linearizable
	case budget == 0:
		return nil, Unknown
	}
	return nil, NotLinearizable
}

// allows reports whether m can come next in state s, and is worth trying.
func (w window) allows(s *state, m *move) bool {
	holds := func(c content) bool { return s.content == c || s.content == undetermined && w.mayStart(c) }
	switch {
	case s.dead: // rule 3
		return false
	case m.Op == Read:
		return holds(m.value)
	case m.refused():
		return s.content != m.expect && (s.before == none || s.before == m.expect)
	case m.Op == CAS && !holds(m.expect):
		return false
	case m.optional && holds(m.value), m.Op == Write && s.before != none: // rule 1
		return false
	case s.readers > 0: // rule 2
		return false
	}
	// Rule 4.
	return !slices.ContainsFunc(s.tried, func(t *move) bool { return t.effect == m.effect && t.deadline <= m.deadline })
}

// try notes that m has been tried from s, and returns the state it leads to.
func (s *state) try(m *move) *state {
	next := &state{position: s.position, last: m, previous: s}
	next.before = none
	switch {
	case m.Op == Read:
		next.content, next.readers = m.value, max(0, s.readers-1)
		s.dead = s.content != undetermined
	case m.refused():
		s.dead = true
	default:
		next.content, next.readers = m.effect.value, m.readers
		s.tried = append(s.tried, m)
	}
	if m.optional {
		next.before = s.content
	}
	return next
}

func (s *state) order() []*op {
	var order []*op
	for ; s.last != nil; s = s.previous {
		order = append(order, s.last.op)
	}
	slices.Reverse(order)
	return order
}

// tally counts what a window's ops do with one content.
type tally struct {
	writers int // ops that may write it
	seekers int // ops whose outcome depends on whether the file holds it
	reads   int // due reads of it
}

// tallies counts by content, and counts the due ops that were refused.
func (w window) tallies() (of map[content]tally, refusals int) {
	of = make(map[content]tally, len(w.ops))
	for _, o := range w.ops {
		if !o.mayWrite() && !w.due(o) {
			continue
		}
		value := of[o.value]
		switch {
		case o.Op == Read:
			value.reads++
			value.seekers++
		case o.refused():
			refusals++
		default:
			value.writers++
		}
		of[o.value] = value
		if o.Op == CAS {
			expect := of[o.expect]
			expect.seekers++
			of[o.expect] = expect
		}
	}
	return of, refusals
}

// moves sets up the rules, and leaves out optional ops that cannot matter.
func (w window) moves() ([]move, *state) {
	of, refusals := w.tallies()
	sources := func(c content) int {
		if c == w.start || w.start == undetermined && w.mayStart(c) {
			return of[c].writers + 1
		}
		return of[c].writers
	}
	readers := func(c content) int {
		if sources(c) == 1 {
			return of[c].reads
		}
		return 0
	}
	spare := map[effect]int{}
	moves := make([]move, 0, len(w.ops))
	for _, o := range w.ops {
		m := move{op: o, deadline: o.Return, effect: effect{none, o.value}, readers: readers(o.value)}
		seekers := of[o.value].seekers
		if seekers == 0 {
			m.effect.value = unseen
		}
		if o.Op == CAS {
			m.effect.expect = o.expect
		}
		if !w.due(o) {
			// By rule 1, each use of an effect takes up an op that needs it.
			if !o.mayWrite() || spare[m.effect] == seekers+refusals || o.Op == CAS && sources(o.expect) == 0 {
				continue
			}
			spare[m.effect]++
			m.optional, m.deadline = true, Never
		}
		moves = append(moves, m)
	}
	start := position{content: w.start, before: none}
	if w.start != undetermined {
		start.readers = readers(w.start)
	}
	return moves, &state{position: start}
}

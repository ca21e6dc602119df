package explore

import (
	"github.com/chubby/chubby/internal/trace"
	"github.com/chubby/chubby/paxos"
)

// In the synod, r1 to r3 are only acceptors, and r4 and r5 only proposers. So the acceptors
// are alike. A replica that is both can do nothing that such a pair cannot.
var synod = Model{
	Name: "synod", Good: "a value is chosen",
	LeavesOut: "more slots, learners, and changes of members",
	Cases: []Case{
		synodCase("One slot, the acceptors r1 to r3, and two proposers with the ballots 1.r4, 1.r5 and 2.r4; anyone may restart at any time, and lose its last write",
			crashBeforeSync, []string{"a", "c"}, []string{"b"}),
		synodCase("The same with the ballots 1.r4 and 1.r5, and syncs that are late, so a crash may lose many writes",
			syncLate, []string{"a"}, []string{"b"}),
	},
}

// ThreeBallots is the synod's first case with fewer restarts. The labs search it, since
// a student should not wait for the whole.
var ThreeBallots = func() Model {
	c := synodCase("One slot, three acceptors, and the ballots 1.r4, 1.r5 and 2.r4; only r4 may restart", anyTime, []string{"a", "c"}, []string{"b"})
	c.config.reliable = ^only(4)
	return Model{Name: "three-ballots", Good: synod.Good, Cases: []Case{c}}
}()

// synodCase gives each proposer one ballot for each value that it wishes for.
func synodCase(bounds string, c crashes, r4, r5 []string) Case {
	acceptor := func(h *host) process { return &synodAcceptor{h} }
	proposer := func(wishes []string) func(*host) process {
		return func(h *host) process { return &synodProposer{host: h, proposing: backedBy(allVoters, wishes...)} }
	}
	return Case{
		Bounds: bounds, config: config{crashes: c}, symmetric: true,
		processes: []func(*host) process{acceptor, acceptor, acceptor, proposer(r4), proposer(r5)},
	}
}

type synodAcceptor struct{ *host }

func (*synodAcceptor) actions() []action { return nil }
func (*synodAcceptor) restart()          {}
func (*synodAcceptor) memory() any       { return nil }
func (*synodAcceptor) show() view        { return view{} }

func (a *synodAcceptor) handle(_ action, from paxos.ReplicaID, m message) { a.answer(from, m) }

// proposing is what a model keeps for a proposer.
type proposing struct {
	Voters   audience // who gets its Prepares and Accepts
	Wishes   []string // one for each campaign that it has left
	Wish     string   // the present campaign's; empty if it does not lead
	Proposed paxos.Slot
}

func backedBy(voters audience, wishes ...string) proposing {
	return proposing{Voters: voters, Wishes: wishes}
}

// campaign begins phase 1. A proposer that already leads goes on at a higher ballot.
func (p *proposing) campaign(h *host) {
	if p.Wish == "" {
		h.Lead()
	}
	p.Wish, p.Wishes, p.Proposed = p.Wishes[0], p.Wishes[1:], 0
	h.say(trace.Event{}, "campaigns")
	h.carryOut(0, h.Campaign(paxos.Ballot{}))
	h.carryOut(p.Voters, h.Prepare(0))
}

func (p *proposing) onPromise(h *host, from paxos.ReplicaID, m *paxos.Promise) {
	if p.Wish == "" {
		return
	}
	s, displaced := h.Page(from, m)
	if displaced {
		p.stepDown(h)
	}
	h.carryOut(only(from), s)
}

func (p *proposing) propose(h *host) {
	e := h.Propose(value(p.Wish))
	p.Proposed = e.Slot
	h.send(p.Voters, &paxos.Accept{Entry: e})
}

func (p *proposing) stepDown(h *host) {
	h.StepDown()
	p.Wish, p.Proposed = "", 0
}

// actions lets a proposer campaign, or fill the slots through some last one.
func (p *proposing) actions(h *host, last paxos.Slot) (actions []action) {
	if len(p.Wishes) > 0 {
		actions = append(actions, campaign)
	}
	if p.Wish != "" && p.Proposed < last && h.Prepared() {
		actions = append(actions, propose)
	}
	return actions
}

type synodProposer struct {
	*host
	proposing
	chosen []paxos.Entry // as it believes
}

func (p *synodProposer) actions() []action { return p.proposing.actions(p.host, firstSlot) }
func (p *synodProposer) restart()          { p.stepDown(p.host) }
func (p *synodProposer) memory() any       { return []any{p.proposing, p.chosen} }
func (p *synodProposer) show() view        { return view{believed: p.chosen, good: len(p.chosen) > 0} }

func (p *synodProposer) handle(a action, from paxos.ReplicaID, m message) {
	switch m := m.(type) {
	case *paxos.Promise:
		p.onPromise(p.host, from, m)
	case *paxos.Accepted:
		if p.Wish != "" && p.Vote(from, m) {
			e := p.TakeChosen(m.Slot)
			p.say(about(trace.Chosen, e), "finds that %q is chosen", nameOf(e.Value))
			p.chosen = append(p.chosen, e)
			p.stepDown(p.host)
		}
	}
	switch a {
	case campaign:
		p.campaign(p.host)
	case propose:
		p.propose(p.host)
	}
}

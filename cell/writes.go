package cell

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/chubby/chubby/internal/frontend"
	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
)

// proposal is a command on its way from a request to its answer.
type proposal struct {
	command   namespace.Command
	footprint namespace.Footprint
	cleared   int // how many keys of the footprint are known to have no cacher
	charge    frontend.Charge

	// These are set when it is proposed.
	encoded []byte
	cost    int

	// Once it is applied, either then runs, or its result goes to answerTo.
	then     func()
	answerTo caller
}

type requestKey struct {
	session namespace.SessionID
	number  uint64
}

func (m *master) onMutate(from caller, request *wire.Mutate, size int) {
	m.counts.Mutations++
	command := request.Command
	command.Session = request.Session
	create, creates := command.Op.(*namespace.CreateSession)
	if creates {
		create.Principal = from.Conn.Principal
	}
	f := command.Check()
	if creates != (command.Session == 0) {
		f = namespace.ErrInvalid.Because("every command but the creation of a session needs one")
	}
	if !f.Failed() {
		f = m.checkVersion(command.Op)
	}
	if f.Failed() {
		from.Done(f)
		return
	}

	key := requestKey{command.Session, command.Number}
	if first := m.byRequest[key]; first != nil {
		first.answerTo = from
		return
	}
	p := &proposal{command: command, answerTo: from}
	if m.admit(p, size) {
		if !creates {
			m.byRequest[key] = p
		}
		m.submit(p)
	}
}

// admit charges a client's command to its connection, or turns it away.
func (m *master) admit(p *proposal, frameBytes int) (admitted bool) {
	p.footprint = namespace.FootprintOf(p.command.Op)
	m.front.Turn.Spend(len(p.footprint.Keys))
	p.charge, admitted = m.front.Admit(p.answerTo, frameBytes, p.command.Op, p.footprint)
	return admitted
}

// submit invalidates, and then proposes. In the other order, a new master could
// apply the write while some client still cached what it replaced.
func (m *master) submit(p *proposal) {
	m.cachers.Begin(p.footprint)
	if m.clear(p) {
		m.proposeOrDefer(p)
		return
	}
	m.cfg.Lab.Reach(rule.WriteWaited)
	m.held = append(m.held, p)
	m.cfg.Observe(WriteHeld{p.command.Session, p.command.Number, p.footprint.Keys[0], func() []namespace.SessionID {
		return m.cachers.Blockers(p.footprint)
	}})
}

// clear reports whether no session may still be caching what a write changes. A key
// gains no cacher while the write is under way, so it need be found clear only once.
func (m *master) clear(p *proposal) bool {
	f := p.footprint
	for ; p.cleared < len(f.Keys); p.cleared++ {
		if !m.cachers.Clear(namespace.Footprint{Keys: f.Keys[p.cleared : p.cleared+1], Everything: f.Everything}) {
			return false
		}
	}
	return true
}

func (m *master) releaseWrites() {
	m.held = slices.DeleteFunc(m.held, func(p *proposal) bool {
		if !m.clear(p) {
			return false
		}
		m.cfg.Observe(WriteReleased{p.command.Session, p.command.Number, p.footprint.Keys[0]})
		m.proposeOrDefer(p)
		return true
	})
}

// onApplied passes on the effects of a command, and answers whoever asked for it.
func (m *master) onApplied(encoded []byte, a *Applied) {
	m.changed = true
	m.watches.PublishAll(m.state, a.Effects)
	for _, effect := range a.Effects {
		m.onEffect(effect)
	}
	if len(m.proposed) == 0 || !bytes.Equal(m.proposed[0].encoded, encoded) {
		return // only with a rule broken is the command not this master's next
	}
	p := m.proposed[0]
	m.proposed[0], m.proposed = nil, m.proposed[1:]
	for _, effect := range a.Effects {
		if !p.footprint.Covers(effect) {
			panic(fmt.Sprintf("cell: %T changed %q, which is outside its footprint", p.command.Op, effect.Path))
		}
	}
	m.cachers.End(p.footprint)
	m.front.Discharge(p.charge)
	m.costInFlight -= p.cost
	delete(m.byRequest, requestKey{p.command.Session, p.command.Number})
	_, closes := p.command.Op.(*namespace.EndSession)
	if closes && !a.Result.Failed() && m.state.Ending(p.command.Session) {
		m.closings = append(m.closings, closing{p.command.Session, p.answerTo})
		return
	}
	if p.then != nil {
		p.then()
	} else {
		p.answerTo.Reply(&wire.MutateReply{Result: a.Result})
	}
}

func (m *master) onEffect(e namespace.Effect) {
	switch e.Kind {
	case namespace.LockGranted, namespace.ClaimDropped:
		key := claimKey{e.Session, e.Handle}
		if from, ok := m.awaiting[key]; ok {
			delete(m.awaiting, key)
			m.onAwaitLock(from, key)
		}
	case namespace.SessionBegan:
		record, _ := m.state.Session(e.Session)
		m.leases.Add(e.Session, record, m.now.Add(record.Lease), false)
	case namespace.SessionReturned:
		m.leases.Returned(e.Session)
	case namespace.SessionEnded:
		m.onSessionEnded(e.Session)
	}
}

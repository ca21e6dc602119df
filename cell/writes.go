package cell

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/chubby/chubby/internal/rule"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
)

const (
	// maxPendingBytes bounds the calls that the master holds for all its clients.
	maxPendingBytes = 64 << 20
	callOverhead    = 512 // bytes that holding a call takes, beyond its frame
)

// proposal is a command on its way from a request to its answer.
type proposal struct {
	command   namespace.Command
	footprint namespace.Footprint
	encoded   []byte

	from caller // who is charged for it, if anyone
	size int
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
		create.Principal = from.conn.Principal
	}
	f := command.Check()
	if creates != (command.Session == 0) {
		f = namespace.ErrInvalid.Because("every command but the creation of a session needs one")
	}
	if f.Failed() {
		from.done(f)
		return
	}

	key := requestKey{command.Session, command.Number}
	if first := m.byRequest[key]; first != nil {
		first.answerTo = from
		return
	}
	room := ordinary
	if len(namespace.FootprintOf(command.Op).Keys) == 0 {
		room = reserve
	}
	if m.admit(from, size, room) {
		p := &proposal{command: command, from: from, size: size, answerTo: from}
		if !creates {
			m.byRequest[key] = p
		}
		m.submit(p)
	}
}

// allowance is a multiple of the limits on calls.
type allowance int

// Writes that wait for a cacher can use the ordinary allowance up. Lock calls must
// never wait for a cacher, so they, and whatever else has no footprint, get more.
const ordinary, reserve allowance = 1, 2

// admit charges a call to its connection, or turns it away. KeepAlives, lease
// reads and Paxos traffic never come this way, so they go on under any load.
func (m *master) admit(from caller, size int, room allowance) bool {
	var f namespace.Failure
	switch {
	case from.conn.inFlight >= int(room)*m.cfg.CallsInFlight:
		f = namespace.ErrOverloaded.Because("a connection may have %d calls in flight", m.cfg.CallsInFlight)
	case m.pendingBytes+size > int(room)*maxPendingBytes:
		f = namespace.ErrOverloaded.Because("the master is holding %d bytes of calls", m.pendingBytes)
	default:
		from.conn.inFlight++
		m.pendingBytes += size + callOverhead
		return true
	}
	m.cfg.Lab.Reach(rule.Overloaded)
	m.counts.Overloaded++
	from.done(f)
	return false
}

func (m *master) discharge(from caller, size int) {
	if from.conn != nil {
		from.conn.inFlight--
		m.pendingBytes -= size + callOverhead
	}
}

// submit invalidates, and then proposes. In the other order, a new master could
// apply the write while some client still cached what it replaced.
func (m *master) submit(p *proposal) {
	p.footprint = namespace.FootprintOf(p.command.Op)
	m.cachers.Begin(p.footprint)
	if m.cachers.Clear(p.footprint) {
		m.propose(p)
		return
	}
	m.cfg.Lab.Reach(rule.WriteWaited)
	m.held = append(m.held, p)
	m.cfg.Observe(WriteHeld{p.command.Session, p.command.Number, p.footprint.Keys[0], func() []namespace.SessionID {
		return m.cachers.Blockers(p.footprint)
	}})
}

func (m *master) releaseWrites() {
	m.held = slices.DeleteFunc(m.held, func(p *proposal) bool {
		if !m.cachers.Clear(p.footprint) {
			return false
		}
		m.cfg.Observe(WriteReleased{p.command.Session, p.command.Number, p.footprint.Keys[0]})
		m.propose(p)
		return true
	})
}

func (m *master) propose(p *proposal) {
	m.servedLogged = m.served()
	p.command.Served = m.servedLogged
	p.encoded = m.coder.Append(make([]byte, 0, p.size+32), &p.command)
	if err := m.node.Propose(p.encoded); err != nil {
		panic(fmt.Sprintf("cell: the master could not propose: %v", err))
	}
	m.proposed = append(m.proposed, p)
}

// onApplied passes on the effects of a command, and answers whoever asked for it.
func (m *master) onApplied(encoded []byte, a *Applied) {
	m.changed = true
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
	m.discharge(p.from, p.size)
	delete(m.byRequest, requestKey{p.command.Session, p.command.Number})
	if p.then != nil {
		p.then()
	} else {
		p.answerTo.reply(&wire.MutateReply{Result: a.Result})
	}
}

func (m *master) onEffect(e namespace.Effect) {
	m.watches.Publish(m.state, e)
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

package world

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/wire"
)

// MessageKinds names each type of message, by the first byte of its frame.
var MessageKinds = func() (kinds [256]string) {
	for tag := range kinds {
		if m, ok := wire.New(uint8(tag)); ok {
			kinds[tag] = strings.ToLower(reflect.TypeOf(m).Elem().Name())
		}
	}
	return kinds
}()

// network carries packets between machines. Left alone it loses none, and each
// machine gets them in the order in which they were sent.
type network struct {
	Weather
	isolatedSites map[int]bool
	filters       []*filter
	parked        []*Packet // held by a filter, or by a cut across a connection

	coder   codec.Coder
	Scratch []byte
}

// link is one direction between two machines.
type link struct {
	random      *rand.Rand
	Cut         bool
	Slow        time.Duration // added to the latency
	Loss        int           // in parts per million, besides the weather's
	lastArrival time.Duration
}

func (l *link) chance(perMillion int) bool {
	return perMillion > 0 && l.random.IntN(Million) < perMillion
}

// Packet is a frame on its way.
type Packet struct {
	From, To *Machine
	frame    []byte // nil if it opens or closes a connection
	conn     *conn  // nil between replicas
	arrive   func(frame []byte)
	Sent     time.Duration
	held     bool
	alarm    Alarm
}

// IsLucky reports whether the packet is on the connection of a lucky client.
func (p *Packet) IsLucky() bool { return p.conn != nil && p.conn.client.Lucky }

// Message decodes the packet's frame. It is nil if there is none.
func (p *Packet) Message() wire.Message {
	if p.frame == nil {
		return nil
	}
	m, _ := wire.Decode(&p.From.World.Network.coder, p.frame) // The sender encoded it.
	return m
}

// Kind names the packet's type of message, as scenarios do.
func (p *Packet) Kind() string {
	if p.frame == nil {
		return "connection"
	}
	return MessageKinds[p.frame[0]]
}

// Link returns one direction between two machines.
func (w *World) Link(from, to *Machine) *link {
	l := from.links[to]
	if l == nil {
		l = &link{random: w.Random(from.name + ">" + to.name)}
		from.links[to] = l
	}
	return l
}

func (n *network) Encode(m wire.Message) []byte {
	n.Scratch = wire.Append(&n.coder, n.Scratch[:0], m)
	return bytes.Clone(n.Scratch)
}

// send puts a packet on its link, unless a filter or bad luck takes it.
func (w *World) send(p *Packet) {
	n, l := &w.Network, w.Link(p.From, p.To)
	p.Sent = w.Now
	w.tell(p.From, Sent{p})
	if i := slices.IndexFunc(n.filters, func(f *filter) bool { return f.matches(p) }); i >= 0 {
		f := n.filters[i]
		if f.once {
			n.filters = slices.Delete(n.filters, i, i+1)
		}
		p.held = !f.drop
		if p.held {
			n.parked = append(n.parked, p)
		} else {
			w.lose(p)
		}
	} else if p.frame != nil && !p.IsLucky() && (l.chance(n.Loss) || l.chance(l.Loss)) {
		w.lose(p)
	} else if !w.divert(p, l) {
		if p.frame != nil && l.chance(n.Duplicates) {
			twin := *p
			w.fly(&twin, l)
		}
		w.fly(p, l)
	}
	if p.frame != nil {
		w.moment(p.From, p.Kind())
	}
}

func (w *World) fly(p *Packet, l *link) {
	if w.severed(p, l) {
		return
	}
	n, extra := &w.Network, w.distance(p.From, p.To)+l.Slow
	at := w.Now + Between(l.random, n.Latency*9/10, n.Latency*11/10)
	if n.Jitter > 0 && p.frame != nil {
		// Most messages are a little late, and a few very late.
		at += extra + Between(l.random, 0, n.Jitter>>(2*l.random.IntN(4)))
	} else {
		at = max(at, p.To.lastArrival+1)
		p.To.lastArrival = at
		at = max(at+extra, l.lastArrival+1)
		l.lastArrival = at
	}
	w.SetAlarm(&p.alarm, at, func() {
		if w.severed(p, l) {
			return
		}
		w.mix(p.From.index<<16|p.To.index, p.frame)
		if p.To.Up {
			w.tell(p.From, Arrived{p})
		} else {
			w.lose(p)
		}
		if p.frame == nil {
			p.arrive(nil) // the operating system answers, even for a dead process
		} else {
			p.To.receive(p.From, func() { p.arrive(p.frame) })
		}
	})
}

// Connects reports whether nothing cuts the link from one machine to another.
func (w *World) Connects(from, to *Machine) bool { return w.isWhole(w.Link(from, to), from, to) }

func (w *World) isWhole(l *link, from, to *Machine) bool {
	return !l.Cut && !from.Isolated && !to.Isolated && !w.Network.partsSites(from, to)
}

func (w *World) lose(p *Packet) { w.tell(p.From, Lost{p}) }

// severed takes a packet whose link is cut. A connection's packets wait, as TCP
// would go on sending them; those between replicas are lost.
func (w *World) severed(p *Packet, l *link) bool {
	if w.isWhole(l, p.From, p.To) {
		return false
	}
	if p.conn != nil {
		w.Network.parked = append(w.Network.parked, p)
	} else {
		w.lose(p)
	}
	return true
}

// Heal restores every link.
func (w *World) Heal() {
	clear(w.Network.isolatedSites)
	for _, m := range w.Machines {
		m.Isolated = false
		for _, l := range m.links {
			l.Cut, l.Slow, l.Loss = false, 0, 0
		}
	}
	w.Network.filters = nil
	w.release(w.unpark(false, func(*Packet) bool { return true }))
}

package world

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/chubby/chubby/paxos"
)

const Million = 1_000_000

// process is the program on a machine: a replica, or a client.
type process interface {
	start()
	// stop loses everything in memory.
	stop()
	// wake runs the process's timers.
	wake()
}

// Machine is a computer with a clock of its own, which can be crashed or paused.
type Machine struct {
	World   *World
	name    string
	index   int
	Process process
	random  *rand.Rand
	Site    int // in the world's map; the first site has every machine that is put in no other

	Up, Paused bool
	Isolated   bool
	Crashes    int     // how many it has had
	backlog    []input // what came while it was paused
	conns      []*conn

	links       map[*Machine]*link // by the machine at the far end
	lastArrival time.Duration      // of a packet that was sent to it

	// Its clock read base at the true time since, and gains rate parts in a million.
	base  paxos.Time
	since time.Duration
	Rate  int

	alarm   Alarm
	alarmAt paxos.Time
	ring    func()
}

type input struct {
	source any // inputs from one source stay in order
	handle func()
}

func (w *World) newMachine(name, role string, p process) *Machine {
	m := &Machine{World: w, name: name, index: len(w.Machines), Process: p, random: w.Random(name), alarmAt: paxos.Never}
	m.links = map[*Machine]*link{}
	m.Rate = m.random.IntN(2*w.Drift+1) - w.Drift
	wake := p.wake
	m.ring = func() {
		m.alarmAt = paxos.Never
		m.deliver(m, wake)
	}
	w.Machines = append(w.Machines, m)
	w.tell(m, Added{role})
	return m
}

func (m *Machine) Name() string { return m.name }

// Before reports whether the machine is up, and its clock short of a reading.
func (m *Machine) Before(t paxos.Time) bool { return m.Up && m.clock() < t }

// clock returns what the machine's own clock reads.
func (m *Machine) clock() paxos.Time {
	elapsed := m.World.Now - m.since
	return m.base.Add(elapsed + Scale(elapsed, m.Rate, Million))
}

// Scale returns d×by/over, rounded down, without overflowing.
func Scale(d time.Duration, by, over int) time.Duration {
	whole, part := d/time.Duration(over), d%time.Duration(over)*time.Duration(by)
	if part < 0 {
		part -= time.Duration(over) - 1
	}
	return whole*time.Duration(by) + part/time.Duration(over)
}

// TrueTime returns when the clock will have reached a reading, at its present rate.
func (m *Machine) TrueTime(t paxos.Time) time.Duration {
	return m.since + Scale(t.Sub(m.base), Million, Million+m.Rate) + 1
}

// IsBeyondBound reports whether a clock's rate is one that leases do not allow for.
func (w *World) IsBeyondBound(rate int) bool { return rate > w.Drift || rate < -w.Drift }

// SetRate makes the clock gain so many parts in a million from now on.
func (m *Machine) SetRate(rate int) {
	m.base, m.since, m.Rate = m.clock(), m.World.Now, rate
	m.World.tell(m, ClockChanged{})
	at := m.alarmAt
	m.alarmAt = paxos.Never
	m.wakeAt(at)
}

// wakeAt has the process woken when its own clock reads t.
func (m *Machine) wakeAt(t paxos.Time) {
	if t == m.alarmAt || !m.Up {
		return
	}
	m.alarmAt = t
	if t == paxos.Never {
		m.World.agenda.Stop(&m.alarm)
	} else {
		m.World.SetAlarm(&m.alarm, m.TrueTime(t), m.ring)
	}
}

// deliver hands the process an input, now or when it is resumed.
func (m *Machine) deliver(source any, handle func()) {
	switch {
	case m.Paused:
		m.backlog = append(m.backlog, input{source, handle})
	case m.Up:
		handle()
	}
}

// Later is deliver after a time, unless the machine has crashed by then.
func (m *Machine) Later(d time.Duration, handle func()) *Alarm {
	crashes := m.Crashes
	return m.World.after(d, func() {
		if m.Crashes == crashes {
			m.deliver(m, handle)
		}
	})
}

// Boot starts the machine. A monotonic clock begins again from anywhere.
func (m *Machine) Boot() {
	if !m.Up {
		m.Up, m.base, m.since = true, paxos.Time(Between(m.random, 0, time.Hour)), m.World.Now
		m.Process.start()
	}
}

// Crash cuts the power, if it is on.
func (m *Machine) Crash() {
	if m.Up {
		m.wakeAt(paxos.Never)
		m.Up, m.Paused, m.backlog = false, false, nil
		m.Crashes++
		m.ResetConns()
		m.Process.stop()
	}
}

// Resume runs the backlog, beginning with what some machines sent. Which socket or
// timer is served next is left to chance, as it is when a real process is continued.
func (m *Machine) Resume(first ...*Machine) {
	backlog := m.backlog
	m.Paused, m.backlog = false, nil
	serve := func(source any) {
		backlog = slices.DeleteFunc(backlog, func(in input) bool {
			if in.source == source {
				m.deliver(source, in.handle)
			}
			return in.source == source
		})
	}
	for _, sender := range first {
		serve(sender)
	}
	for len(backlog) > 0 {
		serve(backlog[m.random.IntN(len(backlog))].source)
	}
}

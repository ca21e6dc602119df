package sim

import (
	"errors"
	"slices"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
)

var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset")
)

// conn is a client's connection to a replica. Each end closes on its own, and the
// other finds out when the news has crossed the network.
type conn struct {
	id      clientcore.ConnID
	client  *clientNode
	replica *replica
	served  cell.Conn

	clientOpen, welcomed bool
	replicaOpen          bool
}

func (c *conn) toReplica(frame []byte, arrive func([]byte)) {
	c.client.world.send(&packet{from: c.client.machine, to: c.replica.machine, conn: c, frame: frame, arrive: arrive})
}

func (c *conn) toClient(frame []byte, arrive func([]byte)) {
	c.client.world.send(&packet{from: c.replica.machine, to: c.client.machine, conn: c, frame: frame, arrive: arrive})
}

func (c *conn) dial() {
	c.clientOpen = true
	c.client.conns = append(c.client.conns, c)
	c.toReplica(nil, func([]byte) {
		if !c.replica.up {
			c.tellClient(errRefused)
			return
		}
		c.replicaOpen = true
		c.replica.conns = append(c.replica.conns, c)
		c.replica.deliver(c.client.machine, c.accept)
	})
}

func (c *conn) accept() {
	if !c.replicaOpen {
		return
	}
	c.served = cell.Conn{Principal: c.client.principal, Send: c.reply}
	c.replica.core.Connect(&c.served)
	c.toClient(nil, func([]byte) {
		c.client.deliver(c.replica.machine, func() {
			if c.welcomed = c.clientOpen; c.welcomed {
				c.client.core.Connected(c.client.clock(), c.id, c.client.world.identity())
				c.client.runTasks()
			}
		})
	})
}

func (c *conn) request(m wire.Message) {
	c.toReplica(c.client.world.network.encode(m), func(frame []byte) {
		if c.replicaOpen {
			c.replica.took(c.replica.core.FromClient(c.replica.clock(), &c.served, frame))
		}
	})
}

func (c *conn) reply(m wire.Message) {
	w := c.client.world
	w.check.Sent(c.replica.machine, m)
	var members []paxos.Member
	if located, ok := m.(*wire.Located); ok {
		members = located.Members
	}
	c.toClient(w.network.encode(m), func(frame []byte) {
		if c.clientOpen && c.welcomed {
			c.client.hearOf(members)
			c.client.core.Receive(c.client.clock(), c.id, frame)
			c.client.runTasks()
		}
	})
}

func (m *machine) forget(c *conn) {
	m.conns = slices.DeleteFunc(m.conns, func(other *conn) bool { return other == c })
}

func (c *conn) closeClientEnd() {
	c.clientOpen = false
	c.client.forget(c)
	c.toReplica(nil, func([]byte) { c.replica.deliver(c.client.machine, c.closeReplicaEnd) })
}

func (c *conn) closeReplicaEnd() {
	if !c.replicaOpen {
		return
	}
	c.replicaOpen = false
	c.replica.forget(c)
	if c.replica.up && c.served.Send != nil {
		c.replica.core.Disconnect(&c.served)
	}
	if c.clientOpen {
		c.tellClient(errReset)
	}
}

func (c *conn) tellClient(err error) {
	c.toClient(nil, func([]byte) {
		c.client.deliver(c.replica.machine, func() {
			if c.clientOpen {
				c.clientOpen = false
				c.client.forget(c)
				c.client.core.Disconnected(c.client.clock(), c.id, err)
				c.client.runTasks()
			}
		})
	})
}

// resetConns breaks every connection that a machine has.
func (m *machine) resetConns() {
	for _, c := range slices.Clone(m.conns) {
		if m == c.client.machine && !m.up {
			c.closeClientEnd()
		} else {
			c.closeReplicaEnd()
		}
	}
}

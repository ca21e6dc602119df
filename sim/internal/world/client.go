package world

import (
	"slices"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/check"
)

// Client drives a [clientcore.Client], as package client does on real sockets.
// It is both the core's network and the blocking API's driver.
type Client struct {
	*Machine
	Principal   string
	Options     client.SessionOptions
	Via         *proxyNode // if set, the only server that it knows of
	Proxy       *proxyNode // if set, what it runs
	KnowsMaster bool       // It is given only the last master's address, and must learn the rest.
	Lucky       bool       // random loss spares its connections
	// If set, these follow each of its later starts, and each crash.
	OnStart, OnStop func()

	core    *clientcore.Client
	API     *client.Client
	Session *client.Session
	Conduct *check.ClientConduct
	Belief  clientcore.SessionChanged // the last word on a session of its
	tasks   []*Task                   // those that may be able to run
	asleep  map[*Task]bool            // those that only a waiter can wake
	Sent    func(wire.Message)        // if set, sees each request
	told    map[string]bool           // the addresses that it has been given
}

// NewClient starts a client that reaches the replicas directly.
func (w *World) NewClient(name, role, principal string, options client.SessionOptions) *Client {
	return w.AddClient(&Client{Principal: principal, Options: options}, name, role, 0)
}

// AddClient gives a client a machine at a site, and starts it.
func (w *World) AddClient(c *Client, name, role string, site int) *Client {
	c.Machine, c.asleep = w.newMachine(name, role, c), map[*Task]bool{}
	c.Site = site
	w.Clients = append(w.Clients, c)
	c.Boot()
	return c
}

func (c *Client) start() {
	w := c.World
	var addrs []string
	for _, member := range w.Members() {
		addrs = append(addrs, member.Addr)
	}
	if c.Via != nil {
		addrs = []string{c.Via.Node.name}
	} else if c.KnowsMaster {
		addrs = []string{w.LastMaster.name}
	}
	c.Conduct = w.Check.ClientConduct(c.Machine, c.Principal)
	c.told = map[string]bool{}
	c.hearOf(w.Members())
	c.core = clientcore.New(clientcore.Config{
		Addrs: addrs, Seed: c.random.Uint64(), IdleAfter: w.Idle, PageSize: w.ListPage, Observe: c.observe, Lab: w.Rules,
	}, c, c.clock())
	c.API, c.Session = client.Over(driver{c}), nil
	c.wakeAt(c.core.Deadline())
	if c.OnStart != nil {
		c.OnStart()
	}
	if c.Proxy != nil {
		c.Proxy.start()
	}
}

func (c *Client) stop() {
	c.World.Check.ClientCrashed(c.Machine)
	c.killTasks()
	if c.OnStop != nil {
		c.OnStop()
	}
}

func (c *Client) wake() {
	c.core.Tick(c.clock())
	c.RunTasks()
}

func (c *Client) observe(event any) {
	if !c.Up {
		return
	}
	e, isChange := event.(clientcore.SessionChanged)
	if isChange {
		c.Belief = e
	}
	if isChange && !e.Ended && e.State == session.Safe {
		c.getsLease(c.TrueTime(e.Until))
	}
	c.World.tell(c.Machine, event)
	c.Conduct.Observe(event)
	if isChange {
		c.World.Check.Session(c.Machine, e)
	}
}

func (c *Client) hearOf(members []paxos.Member) {
	for _, member := range members {
		c.told[member.Addr] = true
	}
}

// resolve plays the operator's DNS. A client that was away while every replica it
// knew of was replaced has no other way back, so its old names lead to a member.
// Any other client has to find its own way.
func (c *Client) resolve(addr string) string {
	members := c.World.Members()
	if slices.ContainsFunc(members, func(m paxos.Member) bool { return c.told[m.Addr] }) {
		return addr
	}
	return members[c.random.IntN(len(members))].Addr
}

// Dial implements [clientcore.Network].
func (c *Client) Dial(id clientcore.ConnID, addr string) {
	if c.Via != nil && c.Up {
		(&conn{id: id, client: c, server: c.Via.Node.Machine, listener: c.Via}).dial()
		return
	}
	addr = c.resolve(addr)
	if i := slices.IndexFunc(c.World.Replicas, func(r *Replica) bool { return r.name == addr }); i >= 0 && c.Up {
		(&conn{id: id, client: c, server: c.World.Replicas[i].Machine, listener: c.World.Replicas[i]}).dial()
	}
}

func (c *Client) conn(id clientcore.ConnID) *conn {
	if i := slices.IndexFunc(c.conns, func(conn *conn) bool { return conn.client == c && conn.id == id }); i >= 0 {
		return c.conns[i]
	}
	return nil
}

// Send implements [clientcore.Network].
func (c *Client) Send(id clientcore.ConnID, m wire.Message) {
	if c.Up {
		c.Conduct.Sent(m.(wire.Call))
	}
	if conn := c.conn(id); conn != nil {
		conn.request(m)
	}
	if c.Sent != nil {
		c.Sent(m)
	}
}

// Close implements [clientcore.Network].
func (c *Client) Close(id clientcore.ConnID) {
	if conn := c.conn(id); conn != nil {
		conn.closeClientEnd()
	}
}

// driver is a [clientcore.Driver]. Only one task runs at a time, so it needs no lock.
type driver struct{ node *Client }

func (d driver) Lock() *clientcore.Client {
	d.node.core.Tick(d.node.clock())
	return d.node.core
}

func (d driver) Unlock()                      {}
func (d driver) Close()                       {}
func (d driver) NewWaiter() clientcore.Waiter { return d.node.World.NewWaiter() }

// IsProbe reports whether a machine is there only to measure. It outlives the crash of its site.
func (m *Machine) IsProbe() bool {
	c, isClient := m.Process.(*Client)
	return isClient && c.Lucky
}

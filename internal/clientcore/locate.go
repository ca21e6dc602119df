package clientcore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/chubby/chubby/internal/core/timer"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
)

// Timeouts, in master leases.
const (
	quietWhenIdle    = 2    // before a ping, with only held calls out
	quietWhenWaiting = 0.25 // before a ping, with a call that should be quick
	pingTimeout      = 0.25
	// Idle clients are many, and in no hurry. Were they all to dial every replica at
	// a busy master's first hiccup, they would make an outage of it.
	idleTimeout = 1
	seekEvery   = 0.25
	connTimeout = 5 // before a silent connection is dialled afresh
)

// locator keeps the client pointed at the master. A master that has stopped dead
// looks just like one that is holding a KeepAlive, so silence is met with a ping,
// and an unanswered ping with asking everyone.
type locator struct {
	cell     wire.Identity
	epoch    paxos.Epoch // the highest seen
	replicas []*replica
	lastConn ConnID

	master  *replica // it may be set while seeking: a silent master is not given up
	seeking bool
	timer   timer.Timer[alarm]

	waiting      int // calls out that the master should answer promptly
	waitingSince paxos.Time
	pingedAt     paxos.Time
	pinged       bool
}

type replica struct {
	addr      string
	conn      ConnID // zero if there is none
	connected bool
	heardAt   paxos.Time
	err       error // why the last connection failed
}

func (c *Client) replicaOn(id ConnID) *replica {
	for _, r := range c.replicas {
		if r.conn == id {
			return r
		}
	}
	return nil
}

// learnAddrs adds the addresses that are new, and returns them as replicas.
func (c *Client) learnAddrs(addrs []string) []*replica {
	known := len(c.replicas)
	for _, addr := range addrs {
		if !slices.ContainsFunc(c.replicas, func(r *replica) bool { return r.addr == addr }) {
			c.replicas = append(c.replicas, &replica{addr: addr})
		}
	}
	return c.replicas[known:]
}

// seek asks every replica who is master. The connections stay open meanwhile, and
// whichever replica is elected says so unasked.
func (c *Client) seek() {
	c.seeking, c.pinged = true, false
	for _, r := range c.replicas {
		if r.conn != 0 && c.now.Sub(r.heardAt) > c.leases(connTimeout) {
			c.hangUp(r)
			c.onConnectionLost(r, errors.New("it does not answer"))
		}
		c.ask(r)
	}
	c.timers.Set(&c.timer, c, c.jittered(c.leases(seekEvery)))
}

func (c *Client) ask(r *replica) {
	switch {
	case r.conn == 0:
		c.lastConn++
		r.conn, r.heardAt = c.lastConn, c.now
		c.network.Dial(r.conn, r.addr)
	case r.connected:
		c.network.Send(r.conn, &wire.Locate{})
	}
}

func (c *Client) hangUp(r *replica) {
	if r.conn != 0 {
		c.network.Close(r.conn)
		r.conn, r.connected = 0, false
	}
}

// Connected reports a finished handshake, and the cell that the replica is of.
func (c *Client) Connected(now paxos.Time, id ConnID, cell wire.Identity) {
	c.Tick(now)
	r := cmp.Or(c.replicaOn(id), c.nearest.on(id))
	if r == nil {
		return
	}
	if c.cell.CellID != "" && c.cell.CellID != cell.CellID {
		c.hangUp(r)
		c.onConnectionLost(r, errors.New("it now belongs to another cell"))
		return
	}
	c.cell = cell
	r.connected, r.heardAt, r.err = true, c.now, nil
	c.ask(r)
	c.bare.wakeWaiters()
}

// Disconnected reports that a connection, or an attempt at one, has failed.
func (c *Client) Disconnected(now paxos.Time, id ConnID, err error) {
	c.Tick(now)
	if r := c.replicaOn(id); r != nil {
		r.conn, r.connected = 0, false
		c.onConnectionLost(r, err)
		if c.master == nil && !c.seeking {
			c.seek()
		}
	} else if r := c.nearest.on(id); r != nil {
		c.loseNearby(r)
	}
}

func (c *Client) onConnectionLost(r *replica, err error) {
	r.err = fmt.Errorf("%s: %w", r.addr, err)
	if r == c.master {
		c.master = nil
	}
	c.bare.wakeWaiters()
}

func (c *Client) onLocated(from *replica, m *wire.Located) {
	// The answer to a recalled transmission is old news. Acting on it could send every
	// call again, and so could each of their answers, until they were a storm.
	if m.ID != 0 && c.sent[m.ID] == nil {
		return
	}
	var addrs []string
	for _, member := range m.Members {
		addrs = append(addrs, member.Addr)
	}
	added := c.learnAddrs(addrs)
	if m.Epoch == 0 || m.Epoch < c.epoch {
		if from == c.master {
			c.master = nil
			c.seek()
		} else if c.seeking {
			for _, r := range added {
				c.ask(r)
			}
		}
		return
	}

	// Keep just the master's connection, and forget former members.
	c.replicas = slices.DeleteFunc(c.replicas, func(r *replica) bool {
		if r == from {
			return false
		}
		c.hangUp(r)
		return !slices.Contains(addrs, r.addr) && !slices.Contains(c.cfg.Addrs, r.addr)
	})
	c.seeking, c.pinged = false, false
	c.noteMembers(m.Members)
	if from != c.master || m.Epoch > c.epoch {
		c.follow(from, m.Epoch)
	}
	c.watchMaster()
}

// follow turns to a master, and sends it every call that is still unanswered.
func (c *Client) follow(master *replica, epoch paxos.Epoch) {
	failedOver := c.epoch != 0 && epoch > c.epoch
	c.master, c.epoch = nil, epoch // send nothing until every session is ready
	c.cfg.Observe(MasterFound{master.addr, epoch})
	sessions := c.sessions.Values()
	for _, s := range sessions {
		if failedOver && s != c.bare {
			s.onFailOver()
		}
	}
	c.master = master
	for _, s := range sessions {
		for call := range s.eachCall {
			c.recall(call)
			c.transmit(call)
		}
	}
}

// watchMaster pings a master that has been quiet, and sets when to look again.
func (c *Client) watchMaster() {
	if c.seeking {
		return
	}
	pingAt := c.master.heardAt.Add(c.leases(quietWhenIdle))
	if c.waiting > 0 {
		pingAt = min(pingAt, max(c.master.heardAt, c.waitingSince).Add(c.leases(quietWhenWaiting)))
	}
	c.pinged = c.pinged && c.master.heardAt <= c.pingedAt
	if !c.pinged && c.now >= pingAt {
		c.pinged, c.pingedAt = true, c.now
		c.ask(c.master)
	}
	if c.pinged {
		pingAt = c.pingedAt.Add(c.leases(idleTimeout))
		if c.waiting > 0 {
			pingAt = min(pingAt, max(c.pingedAt, c.waitingSince).Add(c.leases(pingTimeout)))
		}
	}
	if c.now >= pingAt {
		c.seek()
	} else {
		c.timers.Set(&c.timer, c, pingAt)
	}
}

func (c *Client) ring() {
	if c.seeking {
		c.seek()
	} else {
		c.watchMaster()
	}
}

// reached reports whether any replica has answered, or else if all have failed to.
func (c *Client) reached() (bool, error) {
	switch {
	case c.closed:
		return true, ErrClosed
	case c.cell.CellID != "":
		return true, nil
	}
	var causes []error
	for _, r := range c.replicas {
		if r.err == nil {
			return false, nil
		}
		causes = append(causes, r.err)
	}
	return true, fmt.Errorf("%w: %w", ErrUnreachable, errors.Join(causes...))
}

// interrupted explains a wait that its context ended.
func (c *Client) interrupted(cause error) error {
	if c.seeking {
		return fmt.Errorf("%w: %w", ErrNoMaster, cause)
	}
	return cause
}

// Addrs returns the address of every replica that the client knows of.
func (c *Client) Addrs() (addrs []string) {
	for _, r := range c.replicas {
		addrs = append(addrs, r.addr)
	}
	return addrs
}

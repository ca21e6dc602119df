package cell

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/memstore"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

var testIdentity = wire.Identity{
	CellID: "test", Name: "local", MasterLease: time.Second, Drift: paxos.DefaultDrift, Window: paxos.DefaultWindow,
}

// testCell is replicas on one clock, whose network and disks take no time.
type testCell struct {
	t        *testing.T
	now      paxos.Time
	replicas []*Replica
	stopped  map[*Replica]error
	pending  []func()
}

func encode(m wire.Message) []byte { return wire.Append(new(codec.Coder), nil, m) }

func newRows(t *testing.T, id paxos.ReplicaID, founders []paxos.Member) (rows []paxos.Row) {
	store := memstore.New()
	require.NoError(t, store.Apply(NewStore(Label{Cell: testIdentity, Replica: id}, founders, nil)))
	require.NoError(t, store.Scan(func(row paxos.Row) error {
		rows = append(rows, row)
		return nil
	}))
	return rows
}

// newCell returns a cell that has a master.
func newCell(t *testing.T, size paxos.ReplicaID, cfg Config) *testCell {
	c := &testCell{t: t, stopped: map[*Replica]error{}}
	var founders []paxos.Member
	for id := range size {
		founders = append(founders, paxos.Member{ID: id + 1, Addr: (id + 1).String()})
	}
	for _, member := range founders {
		cfg.Seed, cfg.ToPeer = uint64(member.ID), func(to paxos.ReplicaID, m wire.Message) {
			frame := encode(m)
			c.pending = append(c.pending, func() { require.NoError(t, c.replicas[to-1].FromPeer(c.now, member.ID, frame)) })
		}
		r, err := Open(cfg, newRows(t, member.ID, founders), c.now)
		require.NoError(t, err)
		c.replicas = append(c.replicas, r)
	}
	c.run(2 * time.Second)
	require.NotNil(t, c.master())
	return c
}

// run lets time pass. With zero, it finishes whatever needs none.
func (c *testCell) run(d time.Duration) {
	for end := c.now.Add(d); ; {
		next := c.flush()
		if inputs := c.pending; len(inputs) > 0 {
			c.pending = nil
			for _, input := range inputs {
				input()
			}
		} else if c.now = max(c.now, min(next, end)); next > end {
			return
		}
	}
}

func (c *testCell) flush() (next paxos.Time) {
	next = paxos.Never
	for _, r := range c.replicas {
		if c.stopped[r] != nil {
			continue
		}
		out := r.Flush(c.now)
		if next = min(next, out.Deadline); out.Stop != nil {
			c.stopped[r] = out.Stop
		} else if len(out.Write) > 0 {
			c.pending = append(c.pending, func() { r.Written(c.now) })
		}
	}
	return next
}

func (c *testCell) master() *Replica {
	for _, r := range c.replicas {
		if r.master != nil && c.stopped[r] == nil {
			return r
		}
	}
	return nil
}

// testConn is a connection to the replica that was master when it was made.
type testConn struct {
	*testCell
	Conn
	replica *Replica
	epoch   paxos.Epoch
	session namespace.SessionID
	lastID  uint64
	replies map[uint64]wire.Call
}

func (c *testCell) connect(principal string) *testConn {
	conn := &testConn{testCell: c, replica: c.master(), epoch: c.master().Stats().Epoch, replies: map[uint64]wire.Call{}}
	conn.Conn = Conn{Principal: principal, Send: func(m wire.Message) {
		reply, err := wire.Decode(new(codec.Coder), encode(m))
		require.NoError(c.t, err)
		conn.replies[reply.(wire.Call).Head().ID] = reply.(wire.Call)
	}}
	conn.replica.Connect(&conn.Conn)
	return conn
}

// user connects, and creates a caching session with a lease of 12 s.
func (c *testCell) user(principal string) *testConn {
	conn := c.connect(principal)
	create := &namespace.CreateSession{Lease: 12 * time.Second, Caching: true}
	conn.session = conn.call(&wire.Mutate{Command: namespace.Command{Op: create}}).(*wire.MutateReply).Result.Session
	require.NotZero(c.t, conn.session)
	return conn
}

func (conn *testConn) frame(request wire.Call) []byte {
	conn.lastID++
	*request.Head() = wire.Header{ID: conn.lastID, Epoch: conn.epoch, Session: conn.session}
	return encode(request)
}

// send returns the id under which the reply will come.
func (conn *testConn) send(request wire.Call) uint64 {
	require.NoError(conn.t, conn.replica.FromClient(conn.now, &conn.Conn, conn.frame(request)))
	conn.run(0)
	return conn.lastID
}

// call returns the reply, or nil if the request is held.
func (conn *testConn) call(request wire.Call) wire.Call { return conn.replies[conn.send(request)] }

func put(number uint64, path string, contents []byte) *wire.Mutate {
	return &wire.Mutate{Command: namespace.Command{Number: number, Unanswered: 1, Op: &namespace.SetContents{Path: path, Contents: contents}}}
}

func get(path string) *wire.Read { return &wire.Read{Cache: true, Query: namespace.Query{Path: path}} }

// outcome returns the error that a reply stands for.
func outcome(t *testing.T, reply wire.Call) error {
	t.Helper()
	switch reply := reply.(type) {
	case *wire.Done:
		return reply.Err()
	case *wire.MutateReply:
		return reply.Result.Err()
	case *wire.ReadReply:
		return reply.Answer.Err()
	}
	require.FailNow(t, "the call was not answered", "the reply is %#v", reply)
	return nil
}

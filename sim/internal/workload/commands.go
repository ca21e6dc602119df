package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/sim/internal/model"
)

// This file sends the cell requests that the client library never would: handles used twice or
// on the wrong node, stale sequencers, bad names, old request numbers. The reference model judges
// each reply. An administrator also sets tiny quotas, so no other workload can run beside this one.

// commander makes requests in sessions that it never renews.
type commander struct {
	*worker
	sessions   []*bareSession
	newest     namespace.SessionID
	instances  map[string]uint64 // by path: the last that it has seen
	sequencers []namespace.Sequencer
}

type bareSession struct {
	id   namespace.SessionID
	sent []namespace.Command // The first has the number 1.
}

func commandsWorkload(running context.Context, env *Env) error {
	c := &commander{worker: &worker{Env: env, pace: env.World.MasterLease / 2}, instances: map[string]uint64{}}
	for running.Err() == nil {
		if err := c.request(); err != nil {
			return err
		}
		c.shared.Rounds++
		if c.chance(40) {
			_ = c.Sleep(running, c.upTo(c.pace))
		}
	}
	if c.Principal != namespace.Administrator {
		return nil
	}
	// The run ends with a client of its own, which needs room. No late copy of a request may take that away.
	_ = c.Sleep(context.Background(), 5*c.World.MasterLease)
	const plenty = 1 << 20
	_, err := c.Do(context.Background(), &wire.SetQuota{Quota: namespace.Quota{Bytes: plenty, Nodes: plenty, Sessions: plenty}})
	return err
}

func (c *commander) request() error {
	if len(c.sessions) == 0 || c.chance(4) {
		return c.begin()
	}
	s := c.sessions[len(c.sessions)-1-c.Rand().IntN(min(len(c.sessions), 3))]
	switch n := c.Rand().IntN(100); {
	case n < 4:
		return c.administer()
	case n < 14:
		kind := namespace.QueryKind(c.Rand().IntN(int(namespace.QuerySequencer)))
		query := namespace.Query{Kind: kind, Path: c.path(), After: oneOf(c.worker, "", "a"), Limit: c.Rand().IntN(3), Sequencer: c.sequencer(50)}
		_, err := c.ask(s, &wire.Read{Mode: oneOf(c.worker, wire.ReadLease, wire.ReadQuorum), Query: query})
		return err
	case n < 17:
		return c.burst(s)
	case n < 22 && len(s.sent) > 0:
		return c.send(s, s.sent[len(s.sent)-1-c.Rand().IntN(min(len(s.sent), 6))])
	}
	return c.send(s, c.next(s, c.op()))
}

// next numbers a session's next command.
func (c *commander) next(s *bareSession, op namespace.Op) namespace.Command {
	number := uint64(len(s.sent) + 1)
	s.sent = append(s.sent, namespace.Command{Number: number, Unanswered: number - c.Rand().Uint64N(min(number, 12)), Sequencer: c.sequencer(8), Op: op})
	return s.sent[number-1]
}

// burst queues many claims on a node, deletes it and makes it again. It waits for no answer in between,
// so the later commands meet work that the earlier ones have left unfinished.
func (c *commander) burst(s *bareSession) (err error) {
	const path, firstHandle = "/work-burst", 10
	claim := func(i int) namespace.Op { return c.acquire(path, 0, namespace.HandleID(firstHandle+i)) }
	ops := []namespace.Op{&namespace.SetContents{Path: path}}
	for i := range 2 + c.Rand().IntN(11) {
		ops = append(ops, claim(i))
	}
	ops = append(ops, oneOf[namespace.Op](c.worker, &namespace.Delete{Path: path, Handle: firstHandle}, &namespace.Release{Handle: firstHandle}))
	ops = append(ops, ops[0], claim(len(ops)), &namespace.Release{Handle: namespace.HandleID(firstHandle + c.Rand().IntN(len(ops)))}, c.op())
	unanswered := len(ops)
	for _, op := range ops {
		command := c.next(s, op)
		c.Spawn(func() {
			failure := c.send(s, command)
			err = errors.Join(err, failure)
			unanswered--
		})
	}
	_ = c.World.Block(context.Background(), func() bool { return unanswered == 0 })
	return err
}

// ask passes over a refusal, which the model has judged as it left the master.
func (c *commander) ask(s *bareSession, request wire.Call) (wire.Call, error) {
	request.Head().Session = s.id
	reply, err := c.Do(context.Background(), request)
	if errors.Is(err, namespace.ErrExpired) {
		c.sessions = slices.DeleteFunc(c.sessions, func(other *bareSession) bool { return other == s })
	}
	if _, isRefusal := errors.AsType[namespace.Error](err); isRefusal {
		return reply, nil
	}
	return reply, err
}

func (c *commander) begin() error {
	// The master must not take a request's word for its principal.
	op := &namespace.CreateSession{
		Principal: oneOf(c.worker, "", namespace.Administrator), Nonce: c.Rand().Uint64(), Proxy: c.chance(40),
		Lease: oneOf(c.worker, c.World.SessionLease, c.World.SessionLease, 2*c.World.SessionLease, namespace.MinLease-1, namespace.MaxLease+1),
	}
	return c.send(&bareSession{}, namespace.Command{Op: op})
}

func (c *commander) send(s *bareSession, command namespace.Command) error {
	reply, err := c.ask(s, &wire.Mutate{Command: command})
	logged, wasLogged := reply.(*wire.MutateReply)
	if !wasLogged {
		return err
	}
	if len(model.Faults(command.Op)) > 0 {
		return fmt.Errorf("a malformed %T reached the log", command.Op)
	}
	result := logged.Result
	if result.Session != 0 {
		c.adopt(result.Session)
	}
	if result.Granted != nil {
		c.sequencers = append(c.sequencers, *result.Granted)
	}
	if create, is := command.Op.(*namespace.Create); is && result.Stat != nil {
		c.instances[create.Path] = result.Stat.Instance
	}
	return nil
}

// adopt passes over a session that it has been told of before, since its requests must keep their numbers.
func (c *commander) adopt(id namespace.SessionID) {
	if id > c.newest {
		c.newest = id
		c.sessions = append(c.sessions, &bareSession{id: id})
	}
}

func (c *commander) op() namespace.Op {
	path, handle := c.path(), namespace.HandleID(1+c.Rand().IntN(4))
	instance := oneOf(c.worker, 0, 0, 0, c.instances[path])
	switch n := c.Rand().IntN(100); {
	case n < 18:
		create := &namespace.Create{Path: path, Handle: handle, Directory: c.chance(50), Ephemeral: c.chance(35), ACL: c.names()}
		if !create.Directory || c.chance(5) {
			create.Contents = c.bytes()
		}
		return create
	case n < 28:
		return &namespace.SetContents{Path: path, Instance: instance, Compare: c.chance(30), Generation: c.Rand().Uint64N(3), Contents: c.bytes()}
	case n < 32:
		return &namespace.SetACL{Path: path, Instance: instance, ACL: c.names()}
	case n < 42:
		return &namespace.Delete{Path: path, Instance: instance, Handle: handle}
	case n < 49:
		return &namespace.Open{Path: path, Instance: instance, Handle: handle}
	case n < 54:
		return &namespace.Close{Handle: handle}
	case n < 80:
		return c.acquire(path, instance, handle)
	case n < 87:
		return &namespace.Release{Handle: handle}
	case n < 93:
		return c.txn()
	}
	other := oneOf(c.worker, c.sessions...).id
	return oneOf[namespace.Op](c.worker,
		&namespace.CreateProxied{Principal: "alice"}, &namespace.CreateProxied{Principal: c.Principal}, &namespace.CreateProxied{Principal: "bob"},
		&namespace.ExpireProxied{Session: other}, &namespace.ExpireProxied{Session: other}, &namespace.EndSession{},
		oneOf[namespace.Op](c.worker, &namespace.Tick{}, &namespace.Expire{Session: other}, &namespace.SetQuota{}))
}

func (c *commander) acquire(path string, instance uint64, handle namespace.HandleID) namespace.Op {
	op := &namespace.Acquire{
		Path: path, Instance: instance, Handle: handle, Try: c.chance(20),
		Mode: oneOf(c.worker, namespace.Exclusive, namespace.Shared), Delay: oneOf(c.worker, 0, c.upTo(MaxLockDelay)),
	}
	if c.chance(3) {
		op.Mode = namespace.Free
	} else if c.chance(3) {
		op.Delay = oneOf[time.Duration](c.worker, -1, namespace.MaxLockDelay+1)
	}
	return op
}

func (c *commander) txn() namespace.Op {
	txn := &namespace.Txn{}
	for range c.Rand().IntN(3) {
		path := c.path()
		txn.Guards = append(txn.Guards, namespace.Guard{
			Kind: namespace.GuardKind(c.Rand().IntN(int(namespace.IfInstance) + 1)), Path: path,
			Contents: c.contents(), Generation: c.Rand().Uint64N(3), Instance: c.instances[path],
		})
	}
	for range 1 + c.Rand().IntN(4) {
		branch := oneOf(c.worker, &txn.Then, &txn.Else)
		*branch = append(*branch, namespace.Step{Kind: namespace.StepKind(c.Rand().IntN(int(namespace.StepDelete) + 1)), Path: c.path(), Contents: c.bytes()})
	}
	return txn
}

func (c *commander) path() string {
	const top = "/work-bare"
	if c.chance(3) {
		return oneOf(c.worker, "/", top+"/", top+"/..", "work", top+"/a\x00", top+strings.Repeat("x", namespace.MaxComponent))
	}
	return oneOf(c.worker, top, top, top, top+"/a", top+"/a", top+"/b", top+"-2", top+"-2", "/acl", "/acl/"+few)
}

func (c *commander) bytes() []byte {
	return []byte(oneOf(c.worker, "", "same", c.value(), "*", " alice \n#bob", "bob\r\nalice"))
}

func (c *commander) names() namespace.ACL {
	if c.chance(2) {
		return namespace.ACL{Change: "a/b"}
	}
	return oneOf(c.worker, namespace.ACL{}, namespace.ACL{}, namespace.ACL{}, c.acl(), namespace.ACL{Read: few, Write: few, Change: few})
}

// sequencer sometimes returns a recent one, which may be wrong in one field.
func (c *commander) sequencer(percent int) *namespace.Sequencer {
	if len(c.sequencers) == 0 || !c.chance(percent) {
		return nil
	}
	q := c.sequencers[len(c.sequencers)-1-c.Rand().IntN(min(len(c.sequencers), 2))]
	switch c.Rand().IntN(8) {
	case 0:
		q.Instance++
	case 1:
		q.Generation++
	case 2:
		q.Fence++
	case 3:
		q.Mode = namespace.Exclusive + namespace.Shared - q.Mode
	}
	return &q
}

// administer makes a request that only the administrator may.
func (c *commander) administer() error {
	some := func(most int) int { return oneOf(c.worker, 0, 1+c.Rand().IntN(most), most) }
	var request wire.Call = &wire.SetQuota{Quota: namespace.Quota{Bytes: some(90), Nodes: some(8), Sessions: some(5), Handles: some(4)}}
	var due error
	if c.chance(20) {
		request, due = &wire.AddMember{Member: paxos.Member{ID: paxos.ReplicaID(len(c.World.Founders())), Addr: "elsewhere"}}, namespace.ErrRefused
	}
	if c.Principal != namespace.Administrator {
		due = namespace.ErrDenied
	}
	if _, err := c.Do(context.Background(), request); !errors.Is(err, due) {
		return fmt.Errorf("the outcome of a %T was %s, and not %s", request, fmt.Sprint(err), fmt.Sprint(due))
	}
	return nil
}

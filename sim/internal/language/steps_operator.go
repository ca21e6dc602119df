package language

import (
	"context"
	"errors"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
	"github.com/chubby/chubby/sim/internal/world"
)

// This file is the steps that an operator takes. They go over the network, from a
// client named operator, and take "&" and "=> RESULT" as any call does.

// operatorStep makes a step of a request that is worked out when the step runs.
func operatorStep(background bool, want *outcome, plan func(*runner) (operation, error)) action {
	return func(r *runner) error {
		if r.named["operator"] == nil {
			r.named["operator"] = []*world.Machine{r.NewClient("operator", "client", namespace.Administrator, client.SessionOptions{}).Machine}
		}
		op, err := plan(r)
		if err != nil {
			return err
		}
		do := op.do
		op.do = func(ctx context.Context, r *runner, c *actor) outcome {
			r.operating++
			defer func() { r.operating-- }()
			return do(ctx, r, c)
		}
		return r.perform(r.client("operator"), op, background, want)
	}
}

// asks makes an operation that repeats a request until a condition holds.
func asks(tells string, request wire.Call, done func() bool) operation {
	return operation{verb: "operate", tells: tells, do: func(ctx context.Context, r *runner, c *actor) outcome {
		for {
			_, err := c.Do(ctx, request)
			for i := 0; err == nil && i < 10 && !done(); i++ {
				err = c.Sleep(ctx, r.MasterLease/5)
			}
			if err != nil || done() {
				return outcomeOf(err)
			}
		}
	}}
}

func (t target) replica(r *runner) (*world.Replica, error) {
	machines, err := t(r)
	if err != nil {
		return nil, err
	}
	if len(machines) == 1 {
		if replica, ok := machines[0].Process.(*world.Replica); ok {
			return replica, nil
		}
	}
	return nil, errors.New("this step needs exactly one replica")
}

func parseHandOver(p *parser) action {
	background, want := p.ending()
	var to target
	if p.more() {
		to = p.target(false)
	}
	return operatorStep(background, want, func(r *runner) (operation, error) {
		request := &wire.HandOver{From: r.LastMaster.ID}
		if to != nil {
			successor, err := to.replica(r)
			if err != nil {
				return operation{}, err
			}
			request.To = successor.ID
		}
		return asks("asks "+r.LastMaster.Name()+" to hand over", request, func() bool { return r.Master() != nil }), nil
	})
}

func parseEvict(p *parser) action {
	background, want := p.ending()
	name := p.keyword("a client or a proxy")
	if p.names[name] != aClient && p.names[name] != aProxy {
		p.fail("%.40q does not name a client or a proxy", name)
	}
	return operatorStep(background, want, func(r *runner) (operation, error) {
		id := r.client(name).Belief.ID
		return operation{verb: "operate", tells: "evicts " + name, do: func(ctx context.Context, _ *runner, c *actor) outcome {
			return outcomeOf(evict(ctx, c, id))
		}}, nil
	})
}

// evict looks for the session first, as the real command does. Its absence after that is
// no failure, since an earlier copy of the request may have ended it.
func evict(ctx context.Context, operator *actor, id namespace.SessionID) error {
	reply, err := operator.Do(ctx, &wire.ListSessions{After: id - 1})
	if err != nil {
		return err
	}
	if page := reply.(*wire.SessionList).Sessions; len(page) == 0 || page[0].ID != id {
		return namespace.ErrNotFound
	}
	_, err = operator.Do(ctx, &wire.Evict{Target: id})
	if errors.Is(err, namespace.ErrNotFound) {
		return nil
	}
	return err
}

// parseAdd starts a newcomer and adds it. One that is "dead" is never started, as
// when its address is mistyped.
func parseAdd(p *parser) action {
	background, want := p.ending()
	return p.newcomer(background, want, nil, p.take("dead"))
}

func parseReplace(p *parser) action {
	background, want := p.ending()
	return p.newcomer(background, want, p.target(false), false)
}

func (p *parser) newcomer(background bool, want *outcome, replaces target, dead bool) action {
	p.replicas++
	if p.replicas > maxReplicas {
		p.fail("a scenario may have %d replicas in all", maxReplicas)
	}
	asksForID := !dead && p.take("next-id")
	return operatorStep(background, want, func(r *runner) (operation, error) {
		var old paxos.ReplicaID
		if replaces != nil {
			replica, err := replaces.replica(r)
			if err != nil {
				return operation{}, err
			}
			old = replica.ID
		}
		r.mayHaveGrown = r.mayHaveGrown || old == 0
		if asksForID {
			return enrols(old), nil
		}
		newcomer := r.newcomer(old)
		newcomer.Retired = dead
		if !dead {
			newcomer.Boot()
		}
		return r.joins(paxos.Member{ID: newcomer.ID, Addr: newcomer.Name(), Replaces: old}), nil
	})
}

// newcomer makes a replica's store, at the site of the one that it replaces, if any.
func (r *runner) newcomer(old paxos.ReplicaID) *world.Replica {
	replica := r.NewReplica(nil)
	if old != 0 {
		replica.Site = r.Replicas[old-1].Site
	}
	return replica
}

func (r *runner) joins(member paxos.Member) operation {
	return asks(describeJoining(member.Replaces, member.Addr), &wire.AddMember{Member: member}, func() bool { return r.Votes(member.ID) && r.MembersSettled() })
}

func describeJoining(old paxos.ReplicaID, newcomer string) string {
	if old == 0 {
		return "adds " + newcomer
	}
	return "replaces " + old.String() + " with " + newcomer
}

// enrols does as 'chubby cell add' does. The master says which id is next, so an id that was
// refused is tried again, and two operators may pick the same. The newcomer starts only once it is a member.
func enrols(old paxos.ReplicaID) operation {
	return operation{verb: "operate", tells: describeJoining(old, "the next id"), do: func(ctx context.Context, r *runner, c *actor) outcome {
		for r.Master() == nil {
			if err := c.Sleep(ctx, r.MasterLease/5); err != nil {
				return outcomeOf(err)
			}
		}
		member, _ := r.Master().Locate().Newcomer("", old)
		member.Addr = member.ID.String()
		if int(member.ID) > len(r.Replicas) {
			r.newcomer(old)
		}
		isMember := func() bool {
			_, is := r.Member(member.ID)
			return is
		}
		if o := asks("", &wire.AddMember{Member: member}, isMember).do(ctx, r, c); o.status != "ok" {
			return o
		}
		r.restart(r.Replicas[member.ID-1].Machine)
		return r.joins(member).do(ctx, r, c)
	}}
}

func parseRemove(p *parser) action {
	background, want := p.ending()
	who := p.target(false)
	return operatorStep(background, want, func(r *runner) (operation, error) {
		old, err := who.replica(r)
		if err != nil {
			return operation{}, err
		}
		return asks("removes "+old.Name(), &wire.RemoveMember{Member: old.ID}, func() bool {
			_, member := r.Member(old.ID)
			return !member
		}), nil
	})
}

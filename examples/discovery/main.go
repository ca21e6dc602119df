// Discovery tracks live servers as Bigtable does: each server keeps an ephemeral
// file open in one directory, and a coordinator watches the directory. A server's
// file goes when its session does, so a crash needs no cleaning up after.
//
//	go run ./examples/discovery
package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/examples/internal/demo"
)

const servers = "/ls/local/servers"

// register announces a server for as long as its session lasts. A real server
// would stop serving when s.WhileSafe() ends, as it may then be thought dead.
func register(ctx context.Context, s *client.Session, name, address string) error {
	_, err := s.Open(ctx, servers+"/"+name, client.OpenOptions{Create: client.MustCreate, Ephemeral: true, Contents: []byte(address)})
	return err
}

// coordinator knows which servers are alive.
type coordinator struct {
	session *client.Session
	dir     *client.Handle
	alive   []string
}

func coordinate(ctx context.Context, s *client.Session) (*coordinator, error) {
	dir, err := s.Open(ctx, servers, client.OpenOptions{Create: client.MayCreate, Directory: true, Events: client.ChildChanged})
	return &coordinator{session: s, dir: dir}, err
}

// awaitChange returns once the set of servers differs from the one last seen. An
// event is only a reason to look again, so it does not matter if several merge.
func (c *coordinator) awaitChange(ctx context.Context) error {
	for {
		children, err := c.dir.ReadDir(ctx)
		if err != nil {
			return err
		}
		var alive []string
		for _, child := range children {
			alive = append(alive, child.Name)
		}
		if !slices.Equal(alive, c.alive) {
			c.alive = alive
			return nil
		}
		if _, err := c.session.NextEvent(ctx); err != nil {
			return err
		}
	}
}

func main() { demo.Run(run) }

func run(ctx context.Context, cell *demo.Cell) error {
	boss, errBoss := cell.Connect(ctx, client.SessionOptions{})
	a, errA := cell.Connect(ctx, client.SessionOptions{NoCache: true})
	b, errB := cell.Connect(ctx, client.SessionOptions{NoCache: true, Lease: demo.ShortLease})
	if err := errors.Join(errBoss, errA, errB); err != nil {
		return err
	}
	c, err := coordinate(ctx, boss.Session)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"a starts", func() error { return register(ctx, a.Session, "a", "a.example:9000") }},
		{"b starts", func() error { return register(ctx, b.Session, "b", "b.example:9000") }},
		{"b crashes, and its lease runs out", func() error { b.Crash(); return nil }},
		{"a shuts down", func() error { return a.Close(ctx) }},
	} {
		if err := step.do(); err != nil {
			return err
		}
		if err := c.awaitChange(ctx); err != nil {
			return err
		}
		fmt.Printf("%s: the coordinator sees %v\n", step.what, c.alive)
	}
	return nil
}

package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/history"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/sim/internal/check"
)

// This file wraps the client's calls so that the checkers see what they return.

// Within turns a name into a path within the cell.
func Within(name string) string { return cmp.Or(strings.TrimPrefix(name, "/ls/local"), "/") }

// Record begins a call in the history.
func (c *Client) Record(op history.Op, name string, value history.Value) *check.Call {
	call := c.World.Check.Begin(history.Call{Client: c.index, Name: c.name, Op: op, Path: name, Value: value})
	call.Leased = op == history.Read && wire.ReadMode(c.Options.ReadMode).TrustsClocks()
	return call
}

// Returned ends a call in the history. After some errors a write may still take
// effect, and its outcome stays unknown; any other means that it had none.
func (c *Client) Returned(call *check.Call, err error) error {
	if !isUnknownOutcome(err) {
		call.Return, call.Void = c.World.Check.Stamp(), err != nil
	}
	return err
}

// Saw ends a read that found a value, or found the file absent.
func (c *Client) Saw(call *check.Call, contents []byte, err error) (string, error) {
	if errors.Is(err, client.ErrNotFound) {
		_ = c.Returned(call, nil)
		return "", err
	}
	call.Value = history.Holding(string(contents))
	return string(contents), c.Returned(call, err)
}

// Get reads a file.
func (c *Client) Get(ctx context.Context, s *client.Session, name string) (string, error) {
	call := c.Record(history.Read, name, history.Value{})
	sent := c.Conduct.ReadsSent()
	contents, stat, err := s.Get(ctx, name)
	c.checkIfCached(s, name, sent, err)
	defer func() { call.Void = call.Void || stat.Directory }()
	return c.Saw(call, contents, err)
}

// Put writes a file.
func (c *Client) Put(ctx context.Context, s *client.Session, name, value string) error {
	call := c.Record(history.Write, name, history.Holding(value))
	_, err := s.Put(ctx, name, []byte(value))
	return c.Returned(call, err)
}

// Remove deletes a node.
func (c *Client) Remove(ctx context.Context, s *client.Session, name string) error {
	call := c.Record(history.Write, name, history.Value{})
	return c.Returned(call, s.Delete(ctx, name))
}

// ErrMismatch ends a swap whose file did not hold the old value. The history judges that.
var ErrMismatch = fmt.Errorf("%w", client.ErrGeneration)

// Swap writes a value if the file holds the old one, or with nil, is absent.
func (c *Client) Swap(ctx context.Context, s *client.Session, name string, old *string, value string) error {
	call, guard := c.Record(history.CAS, name, history.Holding(value)), client.Absent(name)
	if old != nil {
		call.Expect, guard = history.Holding(*old), client.Equal(name, []byte(*old))
	}
	result, err := s.Txn(ctx, client.Txn{If: []client.Guard{guard}, Then: []client.Step{client.Put(name, []byte(value))}})
	call.OK = result.Succeeded
	if c.Returned(call, err) == nil && !call.OK {
		return ErrMismatch
	}
	return err
}

// Open records the creation of a file as a swap for its absence.
func (c *Client) Open(ctx context.Context, s *client.Session, name string, opts client.OpenOptions) (*client.Handle, error) {
	if opts.Create == client.MustExist || opts.Directory || opts.Ephemeral {
		return c.OpenUnrecorded(ctx, s, name, opts)
	}
	call := c.Record(history.CAS, name, history.Holding(string(opts.Contents)))
	h, err := c.OpenUnrecorded(ctx, s, name, opts)
	if err == nil { // one that failed may have created the file first
		call.OK, call.Void, call.Return = true, !h.Created(), c.World.Check.Stamp()
	}
	return h, err
}

// OpenUnrecorded leaves a creation out of the history.
func (c *Client) OpenUnrecorded(ctx context.Context, s *client.Session, name string, opts client.OpenOptions) (*client.Handle, error) {
	h, err := s.Open(ctx, name, opts)
	c.CheckOpening(name, opts, h, err)
	return h, err
}

// CheckOpening requires an outcome that the options allow. The library must absorb a race with another client.
func (c *Client) CheckOpening(name string, opts client.OpenOptions, h *client.Handle, err error) {
	isWrong := errors.Is(err, client.ErrHandleInvalid) || errors.Is(err, client.ErrExists) && opts.Create != client.MustCreate
	if err == nil && opts.Create != client.MayCreate {
		isWrong = h.Created() != (opts.Create == client.MustCreate)
	}
	if isWrong {
		c.World.Check.Fail("application", "%s's opening of %q had the wrong outcome for its options: %v", c.name, name, err)
	}
}

// Node returns a name as the checkers know it.
func (c *Client) Node(name string) check.Node {
	return check.Node{Client: c.Machine, Principal: c.Principal, Path: Within(name)}
}

// Stat reads a node's stat, which must be fresh.
func (c *Client) Stat(ctx context.Context, s *client.Session, name string) error {
	asked := c.World.Now
	sent := c.Conduct.ReadsSent()
	stat, err := s.Stat(ctx, name)
	c.checkIfCached(s, name, sent, err)
	return c.Show(c.Node(name), check.Seen{Kind: namespace.QueryStat, Stat: &stat}, err, asked)
}

// Show tells the checkers what a read returned, and passes its error on.
func (c *Client) Show(n check.Node, seen check.Seen, err error, asked time.Duration) error {
	if IsOneOf(err, client.ErrNotFound, client.ErrHandleInvalid, client.ErrDenied, client.ErrNotDirectory) {
		seen.Reason, _ = errors.AsType[namespace.Error](err)
	}
	if err == nil || seen.Reason != 0 {
		c.World.Check.Saw(n, seen, asked)
	}
	return err
}

// IsDue reports whether the reference model accounts for an error from a call made since some time.
func (c *Client) IsDue(err error, since time.Duration) bool {
	reason, isRefusal := errors.AsType[namespace.Error](err)
	path := ""
	if named, is := errors.AsType[*clientcore.NamedError](err); is {
		path = Within(named.Name)
	}
	return isRefusal && c.World.Check.IsDue(c.Machine, c.Principal, path, reason, since)
}

// List returns the names in a directory.
func (c *Client) List(ctx context.Context, s *client.Session, name string) ([]string, error) {
	asked := c.World.Now
	h, err := s.Open(ctx, name, client.OpenOptions{})
	if err != nil {
		return nil, err
	}
	defer h.Close(ctx)
	return c.ReadDir(ctx, h, c.World.Check.Opened(c.Node(name), client.Read, asked))
}

// ReadDir is List for a handle that is open.
func (c *Client) ReadDir(ctx context.Context, h *client.Handle, dir check.Node) (names []string, _ error) {
	asked := c.World.Now
	children, err := h.ReadDir(ctx)
	if err == nil {
		c.World.Check.Listed(dir, children, asked)
	}
	for _, child := range children {
		names = append(names, child.Name)
	}
	return names, c.Show(dir, check.Seen{Kind: namespace.QueryChildren}, err, asked)
}

// Acquire takes a lock, and returns the checker's record that the client believes it has it.
func (c *Client) Acquire(ctx context.Context, s *client.Session, h *client.Handle, mode client.Mode, try bool) (*check.Belief, error) {
	c.World.tell(c.Machine, Acquiring{Lock: h.Name()})
	defer c.World.tell(c.Machine, Acquiring{Lock: h.Name(), Over: true})
	acquire := h.Acquire
	if try {
		acquire = h.TryAcquire
	}
	if err := acquire(ctx, mode); err != nil {
		return nil, err
	}
	q, err := h.GetSequencer()
	if err != nil {
		return nil, err
	}
	return c.World.Check.Acquired(SessionID(s), namespace.Sequencer{Path: Within(q.Name), Mode: q.Mode, Fence: q.Fence}), nil
}

// CheckSequencer asks the cell whether a sequencer is valid.
func (c *Client) CheckSequencer(ctx context.Context, s *client.Session, q client.Sequencer) error {
	asked := c.World.Now
	err := s.CheckSequencer(ctx, q)
	if err == nil || errors.Is(err, client.ErrStaleSequencer) {
		c.World.Check.Checked(c.Machine, q.Fence, err == nil, asked)
	}
	return err
}

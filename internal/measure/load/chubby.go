package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/ops/cellfile"
	"github.com/chubby/chubby/internal/ops/localcell"
	"github.com/chubby/chubby/internal/ops/survey"
)

// A cell's ways to read.
var (
	Lease   = Mode{"lease", "linearizable while clocks keep within the drift bound; the master answers alone"}
	Quorum  = Mode{"quorum", "linearizable whatever the clocks do; a majority confirms the master"}
	Log     = Mode{"log", "linearizable whatever the clocks do; the read goes through the log and the disk"}
	Nearest = Mode{"nearest", "linearizable while clocks keep within the drift bound; the nearest holder of a read lease answers, or else the master"}
	Cached  = Mode{"cached", "linearizable while clocks keep within the drift bound; the client's cache answers"}
)

var sessionOptions = map[string]client.SessionOptions{
	"": {NoCache: true}, Lease.Name: {NoCache: true}, Cached.Name: {},
	Quorum.Name: {ReadMode: client.QuorumRead}, Log.Name: {ReadMode: client.LogRead}, Nearest.Name: {ReadMode: client.NearestRead},
}

// Cell is a cell as a [Service], and if [StartCell] made it, as a [Cluster].
type Cell struct {
	config client.Config
	here   *place            // where the load comes from
	places map[string]*place // by site
	master string            // its address when last observed
	root   string
	local  *localcell.Cell // nil if the cell is somebody else's
	close  func() error
}

// UseCell makes a directory in a running cell. Close removes it.
func UseCell(ctx context.Context, config client.Config) (*Cell, error) {
	c := &Cell{config: config, here: &place{}, root: "/ls/local/bench-" + strings.ToLower(rand.Text()[:8])}
	c.close = func() error {
		ctx := context.Background() // Each step has a time limit of its own.
		return c.withSession(ctx, func(s *client.Session) error { return removeAll(ctx, s, c.root) })
	}
	return c, c.withSession(ctx, func(s *client.Session) error {
		_, err := s.Mkdir(ctx, c.root)
		return err
	})
}

func (c *Cell) withSession(ctx context.Context, use func(*client.Session) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*drainTimeout)
	defer cancel()
	conn, err := client.Dial(ctx, c.config)
	if err != nil {
		return err
	}
	defer conn.Close()
	s, err := conn.NewSession(ctx, sessionOptions[""])
	if err != nil {
		return err
	}
	defer s.Close(ctx) // If it is too late, the session expires.
	return use(s)
}

// removeAll deletes a tree, a level at a time from the deepest.
func removeAll(ctx context.Context, s *client.Session, root string) error {
	levels := [][]string{{root}}
	for dirs := levels[0]; len(dirs) > 0; {
		found := make([][]client.Child, len(dirs))
		if _, err := each(ctx, len(dirs), func(ctx context.Context, i int) error {
			h, err := s.Open(ctx, dirs[i], client.OpenOptions{})
			if err == nil {
				found[i], err = h.ReadDir(ctx)
			}
			return err
		}); err != nil {
			return err
		}
		var level, below []string
		for i, children := range found {
			for _, child := range children {
				level = append(level, dirs[i]+"/"+child.Name)
				if child.Stat.Directory {
					below = append(below, level[len(level)-1])
				}
			}
		}
		levels, dirs = append(levels, level), below
	}
	for _, level := range slices.Backward(levels) {
		if _, err := each(ctx, len(level), func(ctx context.Context, i int) error { return s.Delete(ctx, level[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// Close removes all that the benchmark made.
func (c *Cell) Close() error { return c.close() }

// Replicas counts the cell's members. A proxy hides them, and then it returns the default.
func (c *Cell) Replicas(ctx context.Context) int {
	return cmp.Or(len(survey.Take(ctx, c.config).Members), cellfile.DefaultReplicas)
}

// Root implements [Service].
func (c *Cell) Root() string { return c.root }

// Dial implements [Service]. Given every address, a client would begin by
// connecting to them all, and a crowd of such would use up the machine's ports.
func (c *Cell) Dial(ctx context.Context) (Conn, error) {
	return c.dial(ctx, cmp.Or(c.here.proxy, c.master))
}

// dial starts from one address, or with "", from all.
func (c *Cell) dial(ctx context.Context, addr string) (Conn, error) {
	config := c.config
	config.Via = c.here.via
	if addr != "" {
		config.Addrs = []string{addr}
	}
	conn, err := client.Dial(ctx, config)
	if err != nil {
		return nil, err
	}
	return cellConn{conn, c.root}, nil
}

// Observe implements [Service].
func (c *Cell) Observe(ctx context.Context) (Standing, error) {
	status := survey.Take(ctx, c.config)
	for ; !status.HasMaster(); status = survey.Take(ctx, c.config) {
		if status.IsProxy() {
			return Standing{Term: uint64(status.Epoch)}, nil // The master is out of sight.
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return Standing{}, errors.Join(client.ErrNoMaster, err)
		}
	}
	master, _ := status.Of(status.Master)
	c.master = master.Addr
	s := Standing{Master: status.Master.String(), Term: uint64(status.Epoch), KeepAlives: master.Heard.KeepAlives}
	for _, member := range status.Members {
		report, answered := status.Of(member.ID)
		if !answered {
			s.Messages = 0
			break
		}
		s.Messages += 2*report.Heard.FromClients + report.Heard.FromPeers // A request has a reply.
	}
	if c.local != nil {
		s.PID = c.local.PID(s.Master)
	}
	return s, nil
}

type cellConn struct {
	*client.Client
	root string
}

func (c cellConn) NewSession(ctx context.Context, mode string) (Session, error) {
	s, err := c.Client.NewSession(ctx, sessionOptions[mode])
	if err != nil {
		return nil, err
	}
	// With no handle open, an idle session would be let go after a minute.
	root, err := s.Open(ctx, c.root, client.OpenOptions{})
	return cellSession{s, root, mode == Cached.Name}, err
}

type cellSession struct {
	*client.Session
	root   *client.Handle
	cached bool
}

// Get allocates the value, as the peers' clients do. Only a cached read reuses the buffer.
func (s cellSession) Get(ctx context.Context, name string, buf []byte) (value []byte, err error) {
	if s.cached {
		value, _, err = s.GetInto(ctx, name, buf)
	} else {
		value, _, err = s.Session.Get(ctx, name)
	}
	return value, err
}

func (s cellSession) Put(ctx context.Context, name string, value []byte) error {
	_, err := s.Session.Put(ctx, name, value)
	return err
}

func (s cellSession) Mutex(ctx context.Context, name string) (Mutex, error) {
	h, err := s.Open(ctx, name, client.OpenOptions{Access: client.Write, Create: client.MayCreate})
	return cellMutex{h}, err
}

// Alive asks for something that is never cached.
func (s cellSession) Alive(ctx context.Context) error {
	_, err := s.root.GetLockState(ctx)
	return err
}

func (s cellSession) leaseEnd() time.Time {
	left := s.SafeFor()
	return time.Now().Add(left) // in this order, so that it is never too early
}

// awaitRenewal waits until a master has extended the session's lease past an end.
func (s cellSession) awaitRenewal(ctx context.Context, end time.Time) error {
	for until := time.Until(end); s.SafeFor() <= until+time.Millisecond; until = time.Until(end) {
		if s.State() == client.Expired {
			return client.ErrExpired
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	return s.Alive(ctx)
}

type cellMutex struct{ *client.Handle }

func (m cellMutex) Lock(ctx context.Context) error { return m.Acquire(ctx, client.Exclusive) }

func (m cellMutex) Unlock(ctx context.Context) error { return m.Release(ctx) }

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/internal/measure/load"
	"github.com/chubby/chubby/internal/ops/cellfile"
	"github.com/chubby/chubby/internal/ops/localcell"
)

const (
	members   = 5
	valueSize = 256
	conns     = 4
	// sessionLease is chubby's default, and etcd's sessions are given the same.
	sessionLease = 12 * time.Second

	chubbyName    = "chubby"
	etcdName      = "etcd"
	zookeeperName = "zookeeper"
	// followersName is ZooKeeper with its clients on the followers, and not on the leader.
	followersName = "zookeeper on followers"
)

// system is a running cluster, with a file for each caller.
type system struct {
	load.Cluster
	name  string
	files *load.Files
}

// testbed starts systems, and stops them all.
type testbed struct {
	options
	progress io.Writer
	dir      string
	versions map[string]string

	shared  []system // chubby and its peers, while consecutive sections compare them
	closers []io.Closer
}

// prepare builds chubby, and looks for the peers' programs before any time is spent.
func (t *testbed) prepare(ctx context.Context) (err error) {
	if t.dir, err = os.MkdirTemp("", "chubby-peers-"); err != nil {
		return err
	}
	for peer, program := range map[string]string{etcdName: t.etcd, zookeeperName: t.java} {
		if _, err := exec.LookPath(program); err != nil && slices.Contains(t.peers, peer) {
			return fmt.Errorf("%w; see --help for naming it, or for leaving %s out", err, peer)
		}
	}
	if t.chubby != "" {
		return nil
	}
	checkout, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/chubby/chubby").Output()
	if err != nil {
		return fmt.Errorf("run this in the checkout's bench directory, or pass --chubby: go list: %w", err)
	}
	t.chubby = filepath.Join(t.dir, "chubby")
	build := exec.CommandContext(ctx, "go", "build", "-o", t.chubby, "./cmd/chubby")
	build.Dir, build.Stderr = strings.TrimSpace(string(checkout)), os.Stderr
	return build.Run()
}

// run measures a section. Only the systems that it compares are running meanwhile.
func (t *testbed) run(ctx context.Context, s section) (load.Report, error) {
	if !s.shared || t.shared == nil {
		t.stopFrom(0)
		t.shared = nil
	}
	if s.shared && t.shared == nil {
		if err := t.startShared(ctx); err != nil {
			return nil, err
		}
	}
	defer t.stopFrom(len(t.closers))
	cases, err := s.cases(t, ctx)
	if err != nil {
		return nil, err
	}
	if s.once {
		return load.Repeat(ctx, 1, t.progress, cases...)
	}
	return load.Repeat(ctx, t.repeats, t.progress, cases...)
}

func (t *testbed) startShared(ctx context.Context) error {
	var started []system
	for _, name := range t.systems() {
		s, err := t.start(ctx, name, 0)
		if err != nil {
			return fmt.Errorf("starting %s: %w", name, err)
		}
		started = append(started, s)
		if z, ok := s.Cluster.(*zookeeper); ok {
			followers := system{Cluster: &zookeeperFollowers{zookeeper: z}, name: followersName}
			if followers.files, err = load.NewFiles(ctx, followers, maxCallers, valueSize); err != nil {
				return err
			}
			if err := t.warm(ctx, t.jvmWarmUp, followers, s); err != nil {
				return err
			}
			started = append(started, followers)
		}
	}
	t.shared = started
	return nil
}

func (t *testbed) systems() []string { return append([]string{chubbyName}, t.peers...) }

// warm gives ZooKeeper's JVMs time to compile the code that will be measured.
func (t *testbed) warm(ctx context.Context, total time.Duration, views ...system) error {
	if total == 0 {
		return nil
	}
	p := load.Plan{Callers: 64, Conns: conns, Duration: total / time.Duration(4*len(views))}
	contend := p
	contend.Callers = contenders
	var cases []load.Case
	for _, s := range views {
		writes := s.files.Writes(p).Named("warm-up")
		cases = append(cases, writes, s.files.Reads(p, zookeeperGet).Named("warm-up"), load.Locks(s, contend).Named("warm-up"), writes)
	}
	_, err := load.Repeat(ctx, 1, t.progress, cases...)
	return err
}

// start runs a system that replaces a leader which has been silent for the timeout.
// With zero, the system has its default settings.
func (t *testbed) start(ctx context.Context, name string, timeout time.Duration) (system, error) {
	if name == chubbyName {
		return t.startCell(ctx, name, localcell.Options{MasterLease: timeout}, 0, maxCallers)
	}
	dir, err := os.MkdirTemp(t.dir, name)
	if err != nil {
		return system{}, err
	}
	start := map[string]func(*testbed, string, time.Duration) (peer, error){etcdName: newEtcd, zookeeperName: newZooKeeper}[name]
	p, err := start(t, dir, timeout)
	if err != nil {
		return system{}, err
	}
	t.closers = append(t.closers, p)
	if err := p.startAll(ctx); err != nil {
		return system{}, err
	}
	if t.versions[name], err = p.setUp(ctx); err != nil {
		return system{}, err
	}
	files, err := load.NewFiles(ctx, p, maxCallers, valueSize)
	return system{p, name, files}, err
}

func (t *testbed) startCell(ctx context.Context, name string, o localcell.Options, peerDelay time.Duration, fileCount int) (s system, err error) {
	o.Binary, o.Replicas = t.chubby, members
	if o.Port, err = t.takePorts(); err != nil {
		return s, err
	}
	cell, err := load.StartCell(ctx, o, load.Layout{PeerDelay: peerDelay})
	if err != nil {
		return s, err
	}
	t.closers = append(t.closers, cell)
	files, err := load.NewFiles(ctx, cell, fileCount, valueSize)
	return system{cell, name, files}, err
}

// takePorts returns the first of a free port for each member.
func (t *testbed) takePorts() (int, error) {
	first := t.port
	for ; t.port < first+members; t.port++ {
		if err := localcell.CheckFree(cellfile.Loopback(t.port)); err != nil {
			return 0, fmt.Errorf("%w; choose another --port", err)
		}
	}
	return first, nil
}

// takeAddrs returns a free address for each member.
func (t *testbed) takeAddrs() ([]string, error) {
	first, err := t.takePorts()
	if err != nil {
		return nil, err
	}
	return localcell.Place(members, first)
}

// stopFrom stops every system but the first n.
func (t *testbed) stopFrom(n int) {
	for _, c := range t.closers[n:] {
		if err := c.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "bench: while stopping:", err)
		}
	}
	t.closers = t.closers[:n]
}

func (t *testbed) close() {
	t.stopFrom(0)
	_ = os.RemoveAll(t.dir) // It is in the temporary directory.
}

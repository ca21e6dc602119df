package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/chubby/chubby/internal/host/child"
	"github.com/chubby/chubby/internal/measure/load"
)

var (
	etcdLinearizable = load.Mode{Name: "etcd", Guarantee: "linearizable whatever the clocks do; a majority confirms the leader (the default Get)"}
	etcdSerializable = load.Mode{Name: "etcd serializable", Guarantee: "may be stale; a member answers from its own state"}
)

// etcdElectionTimeout is etcd's default. A follower that has not heard from the leader
// for a random time between this and twice as long stands for election.
const etcdElectionTimeout = time.Second

type etcd struct {
	processes
	heartbeat time.Duration
}

// newEtcd keeps the default of ten heartbeats to an election timeout.
func newEtcd(t *testbed, dir string, timeout time.Duration) (peer, error) {
	timeout = cmp.Or(timeout, etcdElectionTimeout)
	heartbeat := timeout / 10
	addrs, err := t.takeAddrs()
	raft, raftErr := t.takeAddrs()
	var cluster []string
	for member, addr := range raft {
		cluster = append(cluster, fmt.Sprintf("m%d=http://%s", member, addr))
	}
	command := func(member int) *exec.Cmd {
		name := "m" + strconv.Itoa(member)
		cmd := exec.Command(t.etcd, "--name", name, "--data-dir", filepath.Join(dir, name), "--log-level", "error", "--pre-vote",
			"--listen-client-urls", "http://"+addrs[member], "--advertise-client-urls", "http://"+addrs[member],
			"--listen-peer-urls", "http://"+raft[member], "--initial-advertise-peer-urls", "http://"+raft[member],
			"--election-timeout", fmt.Sprint(timeout.Milliseconds()), "--heartbeat-interval", fmt.Sprint(heartbeat.Milliseconds()),
			"--initial-cluster", strings.Join(cluster, ","))
		cmd.Env = child.ShareCores(members)
		return cmd
	}
	return &etcd{processes{dir: dir, addrs: addrs, command: command, ask: askEtcd}, heartbeat}, errors.Join(err, raftErr)
}

func dialEtcd(addrs ...string) (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{Endpoints: addrs, Logger: zap.NewNop()})
}

func askEtcd(ctx context.Context, addr string) (role, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	c, err := dialEtcd(addr)
	if err != nil {
		return role{}, err
	}
	defer c.Close()
	s, err := c.Status(ctx, addr)
	if err != nil {
		return role{}, err
	}
	if s.Leader == 0 {
		return role{}, errors.New("it has no leader")
	}
	return role{s.Leader == s.Header.MemberId, s.RaftTerm, s.Version}, nil
}

func (e *etcd) setUp(ctx context.Context) (string, error) {
	r, err := askEtcd(ctx, e.addrs[e.leader])
	return r.version, err
}

func (e *etcd) Dial(context.Context) (load.Conn, error) { return newEtcdConn(0, e.addrs[e.leader]) }

func (e *etcd) DialAny(ctx context.Context) (load.Conn, error) {
	addrs, err := e.followers(ctx)
	if err != nil {
		return nil, err
	}
	return newEtcdConn(e.heartbeat, addrs...)
}

type etcdConn struct {
	*clientv3.Client
	// attemptTimeout, if set, bounds each try of a write that must outlast a fail-over.
	// One that is forwarded to a dead leader would otherwise wait 7 s for nothing.
	attemptTimeout time.Duration
}

func newEtcdConn(attemptTimeout time.Duration, addrs ...string) (load.Conn, error) {
	c, err := dialEtcd(addrs...)
	if err != nil {
		return nil, err
	}
	return etcdConn{c, attemptTimeout}, nil
}

func (c etcdConn) NewSession(ctx context.Context, mode string) (load.Session, error) {
	lease, err := c.Grant(ctx, int64(sessionLease.Seconds()))
	if err != nil {
		return nil, err
	}
	s := etcdSession{conn: c}
	if mode == etcdSerializable.Name {
		s.get = []clientv3.OpOption{clientv3.WithSerializable()}
	}
	if s.session, err = concurrency.NewSession(c.Client, concurrency.WithLease(lease.ID)); err != nil {
		return nil, err
	}
	return s, nil
}

type etcdSession struct {
	conn    etcdConn
	session *concurrency.Session
	get     []clientv3.OpOption
}

func (s etcdSession) Get(ctx context.Context, name string, _ []byte) ([]byte, error) {
	reply, err := s.conn.Get(ctx, name, s.get...)
	if err != nil {
		return nil, err
	}
	if len(reply.Kvs) != 1 {
		return nil, fmt.Errorf("%s is absent", name)
	}
	return reply.Kvs[0].Value, nil
}

func (s etcdSession) Put(ctx context.Context, name string, value []byte) error {
	if s.conn.attemptTimeout == 0 {
		_, err := s.conn.Put(ctx, name, string(value))
		return err
	}
	return persist(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, s.conn.attemptTimeout)
		defer cancel()
		_, err := s.conn.Put(ctx, name, string(value))
		return err
	})
}

func (s etcdSession) Mutex(_ context.Context, name string) (load.Mutex, error) {
	return concurrency.NewMutex(s.session, name), nil
}

func (s etcdSession) Alive(ctx context.Context) error {
	reply, err := s.conn.TimeToLive(ctx, s.session.Lease())
	if err == nil && reply.TTL < 0 {
		return errors.New("the lease has expired")
	}
	return err
}

func (s etcdSession) Close(ctx context.Context) error {
	s.session.Orphan()
	_, err := s.conn.Revoke(ctx, s.session.Lease())
	return err
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/chubby/chubby/internal/measure/load"
)

var zookeeperGet = load.Mode{Name: zookeeperName, Guarantee: "may be stale; a member answers from its own state, in order with the session's writes"}

// The times are those of ZooKeeper's sample configuration. A follower gives up on a leader
// that has been silent for syncLimit ticks.
const (
	zookeeperTick      = 2 * time.Second
	zookeeperSyncLimit = 5
)

// The limit on a session's timeout is 20 ticks by default. Here it does not shrink with the tick.
const zookeeperConfig = `tickTime=%d
initLimit=10
syncLimit=%d
maxSessionTimeout=40000
maxClientCnxns=0
admin.enableServer=false
clientPortAddress=127.0.0.1
`

var open = zk.WorldACL(zk.PermAll)

type zookeeper struct{ processes }

func newZooKeeper(t *testbed, dir string, timeout time.Duration) (peer, error) {
	addrs, err := t.takeAddrs()
	quorum, quorumErr := t.takePorts()
	election, electionErr := t.takePorts()
	err = errors.Join(err, quorumErr, electionErr)
	tick := cmp.Or(timeout/zookeeperSyncLimit, zookeeperTick)
	config := fmt.Sprintf(zookeeperConfig, tick.Milliseconds(), zookeeperSyncLimit)
	for member := range members {
		config += fmt.Sprintf("server.%d=127.0.0.1:%d:%d\n", member+1, quorum+member, election+member)
	}
	home := func(member int) string { return filepath.Join(dir, strconv.Itoa(member)) }
	for member, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr)
		err = errors.Join(err, os.Mkdir(home(member), 0o755),
			os.WriteFile(filepath.Join(home(member), "myid"), fmt.Appendln(nil, member+1), 0o644),
			os.WriteFile(filepath.Join(home(member), "zoo.cfg"), fmt.Appendf(nil, "%sdataDir=%s\nclientPort=%s\n", config, home(member), port), 0o644))
	}
	// ZooKeeper's own script would open a JMX port too.
	command := func(member int) *exec.Cmd {
		return exec.Command(t.java, "-cp", t.classPath, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
			"org.apache.zookeeper.server.quorum.QuorumPeerMain", filepath.Join(home(member), "zoo.cfg"))
	}
	return &zookeeper{processes{dir: dir, addrs: addrs, command: command, ask: askZooKeeper}}, err
}

var srvrReply = regexp.MustCompile(`(?s)version: ([0-9.]+).*Zxid: 0x([0-9a-f]+).*Mode: (\w+)`)

func askZooKeeper(_ context.Context, addr string) (role, error) {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return role{}, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(conn, "srvr") // Any failure shows in the reply.
	reply, _ := io.ReadAll(conn)
	found := srvrReply.FindStringSubmatch(string(reply))
	if found == nil {
		return role{}, fmt.Errorf("it answered %q", reply)
	}
	zxid, err := strconv.ParseUint(found[2], 16, 64)
	return role{found[3] == "leader", zxid >> 32, found[1]}, err // A zxid's upper half is the epoch.
}

func (z *zookeeper) setUp(ctx context.Context) (string, error) {
	s, err := zookeeperConn{addrs: z.addrs}.NewSession(ctx, "")
	if err != nil {
		return "", err
	}
	defer s.Close(ctx)
	r, err := askZooKeeper(ctx, z.addrs[z.leader])
	return r.version, errors.Join(err, s.Put(ctx, z.Root(), nil), s.Put(ctx, followersRoot, nil))
}

func (z *zookeeper) Dial(context.Context) (load.Conn, error) {
	return zookeeperConn{addrs: []string{z.addrs[z.leader]}}, nil
}

func (z *zookeeper) DialAny(ctx context.Context) (load.Conn, error) {
	addrs, err := z.followers(ctx)
	return zookeeperConn{addrs, true}, err
}

// zookeeperFollowers is the same ensemble, with its clients spread over the followers.
type zookeeperFollowers struct {
	*zookeeper
	dialed atomic.Int64
}

const followersRoot = "/followers"

func (*zookeeperFollowers) Root() string { return followersRoot }

func (z *zookeeperFollowers) Dial(context.Context) (load.Conn, error) {
	pastLeader := 1 + int(z.dialed.Add(1))%(members-1)
	return zookeeperConn{addrs: []string{z.addrs[(z.leader+pastLeader)%members]}}, nil
}

// zookeeperConn holds nothing open: in ZooKeeper a session is a connection.
type zookeeperConn struct {
	addrs      []string
	persistent bool
}

func (zookeeperConn) Close() error { return nil }

func (c zookeeperConn) NewSession(ctx context.Context, _ string) (load.Session, error) {
	conn, _, err := zk.Connect(c.addrs, 30*time.Second, zk.WithHostProvider(&promptHosts{}), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return nil, err
	}
	s := zookeeperSession{conn, c.persistent}
	return s, s.Alive(ctx)
}

// promptHosts spares the client the second that it would sleep after each round
// of the servers, which would count towards ZooKeeper's fail-over.
type promptHosts struct {
	servers []string
	tries   int
}

func (h *promptHosts) Init(servers []string) error {
	h.servers = servers
	return nil
}

func (h *promptHosts) Len() int   { return len(h.servers) }
func (h *promptHosts) Connected() { h.tries = 0 }

func (h *promptHosts) Next() (server string, giveUp bool) {
	h.tries++
	if h.tries > 1 {
		time.Sleep(10 * time.Millisecond)
	}
	return h.servers[h.tries%len(h.servers)], h.tries%2000 == 0
}

type zookeeperSession struct {
	conn       *zk.Conn
	persistent bool
}

func (s zookeeperSession) Get(_ context.Context, name string, _ []byte) ([]byte, error) {
	value, _, err := s.conn.Get(name)
	return value, err
}

func (s zookeeperSession) Put(ctx context.Context, name string, value []byte) error {
	put := func() error {
		_, err := s.conn.Set(name, value, -1)
		if errors.Is(err, zk.ErrNoNode) {
			_, err = s.conn.Create(name, value, 0, open)
		}
		return err
	}
	if s.persistent {
		return persist(ctx, put)
	}
	return put()
}

func (s zookeeperSession) Mutex(_ context.Context, name string) (load.Mutex, error) {
	return zookeeperMutex{zk.NewLock(s.conn, name, open)}, nil
}

func (s zookeeperSession) Alive(context.Context) error {
	_, _, err := s.conn.Exists("/")
	return err
}

func (s zookeeperSession) Close(context.Context) error {
	s.conn.Close()
	return nil
}

type zookeeperMutex struct{ lock *zk.Lock }

func (m zookeeperMutex) Lock(context.Context) error   { return m.lock.Lock() }
func (m zookeeperMutex) Unlock(context.Context) error { return m.lock.Unlock() }

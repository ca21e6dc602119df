package localcell

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/cell/server"
	"github.com/chubby/chubby/internal/cellfile"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// Limits on a new cell.
const (
	MaxReplicas    = 9
	MinMasterLease = 20 * time.Millisecond
	MaxMasterLease = time.Minute
)

// ErrSettings reports options that no cell can have, or a cell.toml that cannot be read.
var ErrSettings = errors.New("bad settings")

// Exists reports whether dir holds a cell.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, cellfile.Name))
	return !errors.Is(err, fs.ErrNotExist)
}

func openOrCreate(dir string, o Options) (cellfile.File, error) {
	if !Exists(dir) {
		return Create(dir, o, nil)
	}
	f, err := cellfile.Read(filepath.Join(dir, cellfile.Name))
	if err != nil {
		return f, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	// Otherwise a second start would take the first one's master for its own.
	var busy []error
	for _, r := range f.Replicas {
		if err := checkFree(r.Addr); err != nil {
			busy = append(busy, err)
		}
	}
	if 2*len(busy) >= len(f.Replicas) {
		return f, fmt.Errorf("is the cell in %s already running? %w", dir, busy[0])
	}
	return f, nil
}

// Create lays out a new cell in dir, holding the given state or, with nil, no
// files. If it fails it leaves no store behind.
func Create(dir string, o Options, state []paxos.Row) (f cellfile.File, err error) {
	identity := wire.Identity{
		CellID: strings.ToLower(rand.Text()[:16]), Name: "local",
		MasterLease: cmp.Or(o.MasterLease, paxos.DefaultLease), Drift: paxos.DefaultDrift, Window: paxos.DefaultWindow,
		SessionLease: cmp.Or(o.SessionLease, wire.DefaultSessionLease), Grace: cmp.Or(o.Grace, wire.DefaultGrace),
	}
	o.Replicas = cmp.Or(o.Replicas, cellfile.DefaultReplicas)
	if err := check(identity, o.Replicas, o.Port); err != nil {
		return f, fmt.Errorf("%w: %w", ErrSettings, err)
	}
	members, err := place(o.Replicas, o.Port)
	if err != nil {
		return f, err
	}
	for _, m := range members {
		path := filepath.Join(dir, m.ID.String())
		if _, err := os.Lstat(path); err == nil {
			return f, fmt.Errorf("%s has no %s, yet %s exists: put the file back, or use another directory", dir, cellfile.Name, path)
		}
	}

	defer func() {
		for i := 0; err != nil && i < len(members); i++ {
			_ = os.RemoveAll(filepath.Join(dir, members[i].ID.String())) // None has ever run.
		}
	}()
	f.ID = identity.CellID
	for _, m := range members {
		label := cell.Label{Cell: identity, Replica: m.ID, Addr: m.Addr}
		if err := server.Create(filepath.Join(dir, m.ID.String()), label, members, state); err != nil {
			return f, err
		}
		f.Replicas = append(f.Replicas, cellfile.Replica{ID: m.ID.String(), Addr: m.Addr})
	}
	return f, f.Write(filepath.Join(dir, cellfile.Name))
}

func check(cell wire.Identity, replicas, port int) error {
	switch {
	case replicas < 1 || replicas > MaxReplicas:
		return fmt.Errorf("a cell has 1 to %d replicas, not %d", MaxReplicas, replicas)
	case port < 0 || port > 65536-replicas:
		return fmt.Errorf("the first port must be from 1 to %d, not %d", 65536-replicas, port)
	case cell.MasterLease < MinMasterLease || cell.MasterLease > MaxMasterLease:
		return fmt.Errorf("the master lease must be from %v to %v, not %v", MinMasterLease, MaxMasterLease, cell.MasterLease)
	case cell.SessionLease < namespace.MinLease || cell.SessionLease > namespace.MaxLease:
		return fmt.Errorf("the session lease must be from %v to %v, not %v", namespace.MinLease, namespace.MaxLease, cell.SessionLease)
	case cell.Grace < 0:
		return fmt.Errorf("the grace period must be positive, not %v", cell.Grace)
	}
	return nil
}

// place gives the members consecutive ports, all of them free.
func place(replicas, port int) (members []paxos.Member, err error) {
	if port == 0 {
		// The kernel's own choices would not do. It lends the same ports to outgoing
		// connections, and one could take a replica's while that was down.
		for range 100 {
			if members, err = place(replicas, 10_000+mathrand.IntN(10_000)); err == nil {
				break
			}
		}
		return members, err
	}
	for i := range replicas {
		m := paxos.Member{ID: paxos.ReplicaID(i + 1), Addr: cellfile.Loopback(port + i)}
		if err := checkFree(m.Addr); err != nil {
			return nil, fmt.Errorf("%v needs a free port: %w", m.ID, err)
		}
		members = append(members, m)
	}
	return members, nil
}

func checkFree(addr string) error {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return l.Close()
}

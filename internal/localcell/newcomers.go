package localcell

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chubby/chubby/internal/cellfile"
	"github.com/chubby/chubby/paxos"
)

const (
	// portRange is how many ports a local cell may use, from its first.
	portRange   = 20
	followEvery = 200 * time.Millisecond
)

// SpareAddr finds a newcomer an address among a local cell's ports. It takes the
// lowest, so that clients which try the default ports go on finding the cell.
func SpareAddr(f cellfile.File, members []paxos.Member) (string, error) {
	for _, addr := range consecutive(portRange, f.Port) {
		if !slices.ContainsFunc(members, func(m paxos.Member) bool { return m.Addr == addr }) && !taken(addr) {
			return addr, nil
		}
	}
	return "", fmt.Errorf("no port from %d to %d is free", f.Port, f.Port+portRange-1)
}

// RunNewcomers starts each replica that comes to be listed in the cell's
// cell.toml, once, until ctx ends.
func (c *Cell) RunNewcomers(ctx context.Context) {
	started := map[string]bool{}
	for _, r := range c.File.Replicas {
		started[r.ID] = true
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followEvery):
		}
		f, _ := cellfile.Read(c.Path()) // Whoever is editing it may yet put it right.
		for _, r := range f.Replicas {
			if !started[r.ID] {
				started[r.ID] = true
				c.launchOrReport(r.ID)
			}
		}
	}
}

package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chubby/chubby/internal/measure/geography"
	"github.com/chubby/chubby/internal/measure/load"
	"github.com/chubby/chubby/internal/ops/localcell"
	"github.com/chubby/chubby/paxos"
)

// layoutFlags say where a temporary cell's replicas and clients are, and how slow its disks are.
type layoutFlags struct {
	layout        load.Layout
	sites, master string
	at            []string
}

func newLayoutFlags(cmd *cobra.Command) *layoutFlags {
	l, flags := &layoutFlags{}, cmd.Flags()
	flags.DurationVar(&l.layout.PeerDelay, "peer-delay", 0, "delay messages between the temporary cell's replicas by this much, each way")
	flags.DurationVar(&l.layout.SyncDelay, "sync-delay", 0, "add this much to every sync of the temporary cell's replicas, and of the durable floor")
	flags.StringVar(&l.sites, "sites", "", "with `world`, spread the temporary cell over eu, va, or, ca and jp, and measure from each")
	flags.StringSliceVar(&l.at, "at", nil, "measure only from these `SITES`")
	flags.StringVar(&l.master, "master", "", "make this `REPLICA` the temporary cell's master (default r1 with --sites)")
	return l
}

// readLayout checks the flags, and completes the layout.
func (l *layoutFlags) readLayout(cell localcell.Options) error {
	if err := l.readSites(); err != nil {
		return err
	}
	if l.master != "" {
		number, err := strconv.Atoi(strings.TrimPrefix(strings.ToLower(l.master), "r"))
		if err != nil || number < 1 || number > cell.Replicas {
			return usageErrorf("--master takes one of r1 to r%d, not %q", cell.Replicas, l.master)
		}
		l.layout.Master = paxos.ReplicaID(number)
	}
	// An election takes a few round trips, which must fit within a lease.
	if least := 4 * l.layout.Sites.Longest(); cell.MasterLease < least {
		return usageErrorf("--master-lease must be at least %v for these sites", least)
	}
	return errors.Join(inRange("peer-delay", l.layout.PeerDelay, 0, cell.MasterLease/10),
		inRange("sync-delay", l.layout.SyncDelay, 0, cell.MasterLease/10))
}

func (l *layoutFlags) readSites() error {
	switch {
	case l.sites == "" && len(l.at) > 0:
		return usageErrorf("--at goes with --sites world")
	case l.sites == "":
		return nil
	case !strings.EqualFold(l.sites, "world"):
		return usageErrorf("--sites takes world, not %q", l.sites)
	}
	l.layout.Sites, l.layout.Master = geography.World(), 1
	known := l.layout.Sites.Sites
	for i, site := range l.at {
		l.at[i] = strings.ToLower(site)
		if !slices.Contains(known, l.at[i]) {
			return usageErrorf("--at takes %s, not %q", strings.Join(known, ", "), site)
		}
	}
	if len(l.at) == 0 {
		l.at = known
	}
	return nil
}

// atSites repeats the cases at each site, if there are sites.
func (l *layoutFlags) atSites(cell *load.Cell, cases []load.Case) (placed []load.Case) {
	if len(l.at) == 0 {
		return cases
	}
	for _, site := range l.at {
		for _, c := range cases {
			placed = append(placed, cell.At(site, c))
		}
	}
	return placed
}

package load

import (
	"context"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/measure/geography"
	"github.com/chubby/chubby/internal/ops/admin"
	"github.com/chubby/chubby/internal/ops/cellfile"
	"github.com/chubby/chubby/internal/testing/relay"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// Layout says how far apart a temporary cell's processes seem, and how slow their disks.
// Relays in this process hold their messages up.
type Layout struct {
	// PeerDelay is added to each message between replicas.
	PeerDelay time.Duration
	// SyncDelay is added to each sync of a replica's store.
	SyncDelay time.Duration
	// Sites, if it has any, holds the clients as well as the replicas.
	Sites geography.Map
	// Master, if set, is made master before anything is measured.
	Master paxos.ReplicaID
}

// place is how the clients at one site reach the cell.
type place struct {
	via   map[string]string // a relay for each replica that is elsewhere
	proxy string            // if set, where the load goes
}

// network is the relays of a layout.
type network struct {
	Layout
	relays []*relay.Relay
}

// linkReplicas returns the flags that send each replica's messages through relays, and slow its disk.
func (n *network) linkReplicas(replicas []cellfile.Replica) (map[string][]string, error) {
	flags := map[string][]string{}
	for i, r := range replicas {
		via, err := n.linksFrom(n.Sites.SiteOf(i+1), replicas, n.PeerDelay)
		if err != nil {
			return nil, err
		}
		if n.SyncDelay > 0 {
			flags[r.ID] = []string{"--sync-delay", n.SyncDelay.String()}
		}
		for addr, relayAddr := range via {
			flags[r.ID] = append(flags[r.ID], "--via", addr+"="+relayAddr)
		}
	}
	return flags, nil
}

func (n *network) linkSites(replicas []cellfile.Replica) (map[string]*place, error) {
	places := map[string]*place{}
	for site, name := range n.Sites.Sites {
		via, err := n.linksFrom(site, replicas, 0)
		if err != nil {
			return nil, err
		}
		places[name] = &place{via: via}
	}
	return places, nil
}

// linksFrom starts a relay to each replica that is at some distance from a site.
func (n *network) linksFrom(site int, replicas []cellfile.Replica, extra time.Duration) (map[string]string, error) {
	via := map[string]string{}
	for i, r := range replicas {
		roundTrip, _ := n.Sites.RoundTrip(site, n.Sites.SiteOf(i+1))
		if roundTrip+extra == 0 {
			continue
		}
		link, err := relay.Start("127.0.0.1:0", r.Addr)
		if err != nil {
			return nil, err
		}
		link.SetDelay(roundTrip/2 + extra)
		n.relays, via[r.Addr] = append(n.relays, link), link.Addr()
	}
	return via, nil
}

func (n *network) close() {
	for _, r := range n.relays {
		r.Close()
	}
}

func (l Layout) placeMaster(ctx context.Context, config client.Config) error {
	if l.Master == 0 {
		return nil
	}
	config.Principal = namespace.Administrator
	conn, err := client.Dial(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = (&admin.Admin{Client: conn, Config: config, Timeout: time.Minute}).HandOver(ctx, l.Master)
	return err
}

// At returns a case whose clients are at one of the layout's sites.
func (c *Cell) At(site string, anywhere Case) Case {
	placed := anywhere
	placed.Site = site
	placed.Measure = func(ctx context.Context) (Sample, error) {
		c.here = c.places[site]
		return anywhere.Measure(ctx)
	}
	return placed
}

package language

import (
	"context"
	"errors"
	"fmt"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/sim/internal/workload"
)

// This file is how a scenario differs when the replicas run a user's state machine.

// needsChubby notes that the present line means nothing to another state machine.
func (p *parser) needsChubby(what string) {
	p.scenario.chubbyOnly = append(p.scenario.chubbyOnly, nameUse{what, p.number})
}

func (p *parser) noteChubbyOptions() {
	s := &p.scenario.Settings
	if s.ProbeEvery != 0 {
		p.needsChubby("probe=")
	}
	if s.ReadLeases != 0 {
		p.needsChubby("read-leases=")
	}
	if s.Version != namespace.NewestVersion {
		p.needsChubby("version=")
	}
}

// CheckForStateMachine refuses a script that only Chubby could play.
func (s *Script) CheckForStateMachine(apps map[string]workload.App) error {
	if len(s.chubbyOnly) > 0 {
		use := s.chubbyOnly[0]
		return fmt.Errorf("%s:%d: %q is for Chubby, and these replicas run another state machine", s.Name, use.line, use.name)
	}
	for _, use := range s.apps {
		if apps[use.name] == nil {
			return fmt.Errorf("%s:%d: there is no application %q, and those that are built in are for Chubby", s.Name, use.line, use.name)
		}
	}
	return nil
}

// settleStateMachine requires an answer to every call that the faults have held up. A new
// client must then reach the master, and get a fresh answer to the last query.
func (r *runner) settleStateMachine() {
	r.awaitMaster()
	bound, now := r.settleTimeout(), r.Now
	r.eventually(bound, func() string { return r.Check.Unanswered(now) })
	r.stopApps(bound)

	c := r.NewClient(fmt.Sprint("auditor-", len(r.Clients)), "client", namespace.Administrator, client.SessionOptions{})
	problem := "a new client has not got its calls through"
	c.Spawn(func() {
		_, err := c.Do(context.Background(), &wire.Inspect{})
		if query, exists := r.Check.LastQuery(); exists && err == nil {
			_, err = c.Query(context.Background(), query)
		}
		problem = ""
		if err != nil && !errors.Is(err, client.ErrLimit) {
			problem = "a new client's call failed: " + err.Error()
		}
	})
	r.eventually(bound, func() string { return problem })
	r.awaitLaggards(bound)
}

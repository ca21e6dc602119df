// Package generate writes random scenarios. It only makes text, and imports no other
// part of the simulator.
package generate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// generator writes one random scenario. The fuzzer has no other way to act on a
// run, so whatever it finds is a file that anyone can read, edit and replay.
type generator struct {
	*rand.Rand
	text strings.Builder

	replicas      int
	spare         int // how many of them can fail
	hasReadLeases bool
	lease         time.Duration // the master's
	sessionLease  time.Duration
	grace         string   // the option, unless the cell has the usual 45 s
	cellOptions   []string // those that were drawn at random
	drift         float64  // per cent
	clients       []string // and the proxy, once there are faults for it to suffer
	proxy         string
	sites         []string
	aimed         []func(*generator) // faults that suit the workloads

	notChubby    bool // the replicas run a user's state machine
	builtIn      bool // the clients run the built-in workloads
	wild         bool // some clocks will leave their bound
	old          bool // the cell begins at version 1
	upgraded     int  // how many seats have been given the newest program
	reconfigured bool // an operator has changed the members
	wiped        bool
	nextID       string // " next-id", if the operator asks the master for each id
	acquainted   bool   // the founders have had time to learn each other's incarnations
}

// Scenario returns the scenario for a seed. Its clients run the named applications,
// or with none, the built-in workloads.
func Scenario(seed uint64, apps []string) string { return new(generator).scenario(seed, apps) }

func (g *generator) scenario(seed uint64, apps []string) string {
	g.Rand = rand.New(rand.NewPCG(seed, 0x5eed))
	g.builtIn = len(apps) == 0
	g.wild = g.chance(20)
	g.cell(seed)
	if g.chance(15) {
		g.addSites()
	}
	g.addClientDrill(seed)
	if seed%proxyEvery == 0 && !g.notChubby {
		g.addProxy(seed)
	}
	isDrilled := g.builtIn && seed%drillEvery == 0 && seed%commandsEvery != 1
	if g.grace == "" && g.chance(20) && !g.notChubby && !isDrilled {
		g.survive()
	}
	if g.chance(5) && !isDrilled {
		g.operateWhileIdle()
	}
	isDrilledIdle := isDrilled && g.chance(60)
	if isDrilledIdle {
		g.drill()
	}
	if g.builtIn && seed%commandsEvery == 1 {
		g.addCommanders()
	} else {
		g.addClients(apps)
	}
	if g.builtIn {
		g.addRecipesAndNames(seed)
		g.addClientWorkloads(seed)
	}
	if isDrilled && !isDrilledIdle {
		g.drill()
	}
	calm := g.leases(2)
	g.step("wait %v", calm)
	g.acquainted = calm > g.lease
	g.nextID = oneOf(g, "", " next-id")
	g.faults()
	g.settle()
	return g.text.String()
}

func (g *generator) step(format string, args ...any) { fmt.Fprintf(&g.text, format+"\n", args...) }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func oneOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// leases returns a time of up to so many master leases.
func (g *generator) leases(most float64) time.Duration {
	return time.Duration(g.Float64() * most * float64(g.lease)).Round(time.Millisecond)
}

func (g *generator) exactly(leases float64) time.Duration {
	return time.Duration(leases * float64(g.lease))
}

func (g *generator) wait(most float64) { g.step("wait %v", g.leases(most)) }

// sometimes returns an option with one of its values, or nothing.
func (g *generator) sometimes(percent int, name string, values ...any) string {
	if !g.chance(percent) {
		return ""
	}
	return fmt.Sprintf(" %s=%v", name, oneOf(g, values...))
}

func (g *generator) cell(seed uint64) {
	g.replicas = oneOf(g, 1, 3, 3, 3, 3, 3, 5, 5, 5, 7)
	g.lease = oneOf[time.Duration](g, 1, 1, 2) * time.Second
	g.sessionLease = oneOf[time.Duration](g, 2, 3, 4, 6) * g.lease
	// A wide bound makes a missing margin show, which 1% would hide in the back-off.
	g.drift = oneOf(g, 1.0, 1, 10, 20)
	g.grace = g.sometimes(40, "grace", g.lease, 3*g.lease, 10*g.lease)
	version := ""
	g.old = g.chance(15) && !g.notChubby
	if g.old {
		version = " version=1"
	}
	version += g.variants()
	options := g.grace +
		g.sometimes(50, "latency", "200us", "5ms", "20ms") +
		g.sometimes(50, "sync", "50us", "5ms", "30ms") +
		g.sometimes(30, "cpu", "100us", "3ms") +
		g.sometimes(10, "service", "20us", "500us") +
		g.sometimes(60, "window", 1, 2, 3, 5) +
		g.sometimes(50, "page-bytes", 1, 200, 600) +
		g.sometimes(70, "checkpoint-bytes", 1, 500, 3000) +
		g.sometimes(15, "calls-in-flight", 1, 2) +
		g.sometimes(20, "cached-keys", 1, 3) +
		g.sometimes(5, "crowd", 1) +
		g.sometimes(40, "list-page", 1, 2) +
		g.sometimes(30, "slice", 1, 2, 3, 20) + version +
		g.sometimes(30, "idle", g.lease, 2*g.lease)
	g.cellOptions = strings.Fields(options)
	g.step("cell seed=%d replicas=%d master-lease=%v session-lease=%v drift=%v%%%s", seed, g.replicas, g.lease, g.sessionLease, g.drift, options)
}

func (g *generator) addClients(apps []string) {
	g.clients = []string{"alice", "bob", "carol", "dave"}[:2+g.IntN(3)]
	for _, name := range g.clients {
		if g.notChubby {
			g.step("client %s%s", name, g.at())
			continue
		}
		g.step("client %s%s", name, g.at()+g.via(name)+g.sometimes(25, "cache", "off")+g.sometimes(20, "cache-bytes", 500, 1500)+
			g.reads()+g.sometimes(20, "lease", 2*g.lease, 5*g.lease))
	}
	if !g.builtIn {
		for i := range max(len(apps), len(g.clients)) {
			g.step("%s run '%s'", g.clients[i%len(g.clients)], strings.ReplaceAll(apps[i%len(apps)], "'", `'\''`))
		}
		return
	}
	// Clients that do the same thing get in each other's way.
	for _, name := range []string{oneOf(g, "files", "files", "locks"), oneOf(g, "files", "locks", "locks", "txns", "acls", "ephemerals", "sessions", "trees", "trees")} {
		for _, i := range g.Perm(len(g.clients))[:2+g.IntN(min(2, len(g.clients)-1))] {
			g.step("%s run %s", g.clients[i], name)
		}
	}
	for range 2 {
		if g.chance(40) {
			g.step("%s run reads", g.client())
		}
	}
	for _, name := range g.clients[:oneOf(g, 0, 0, 0, 1, 2)] {
		g.step("%s run watch", name)
	}
	if g.chance(8) {
		for _, name := range g.clients[:2] {
			g.step("%s load rate=%d writes=%d%% keys=3%s", name, oneOf(g, 2, 10), oneOf(g, 10, 50), g.sometimes(50, "skew", "zipf"))
		}
	}
}

// commandsEvery says how many seeds there are to each that runs the commands workload. None of those has a proxy.
const commandsEvery = 4 * proxyEvery

// addCommanders has clients that run no other workload, since the quotas would not let them.
func (g *generator) addCommanders() {
	g.clients, g.builtIn = []string{"alice", "bob", "root"}, false
	g.step("client alice%s", g.at())
	g.step("client bob%s", g.at())
	g.step("client root principal=admin%s", g.at())
	for _, name := range g.clients {
		g.step("%s run commands", name)
	}
}

// addRecipesAndNames goes by the seed's number, so that each meets every other workload.
func (g *generator) addRecipesAndNames(seed uint64) {
	if seed%7 == 3 {
		g.step("%s run recipes", g.clients[0])
		g.step("%s run recipes", g.clients[1])
	}
	if seed%5 == 2 {
		g.step("%s run names", g.clients[len(g.clients)-1])
	}
}

// survive comes before any other fault, so its outcome is certain. A session outlives a
// time in which nothing happens. It also outlives an outage that is longer than its lease,
// and shorter than its grace period.
func (g *generator) survive() {
	via, isOutage := " knows=master", g.chance(50)
	if g.proxy != "" {
		via = " via=" + g.proxy
	}
	lease := 6 * g.lease
	if !isOutage {
		lease = g.sessionLease / oneOf[time.Duration](g, 1, 2, 4)
	}
	g.step("client survivor lease=%v%s", max(lease, g.lease), via)
	g.step("survivor acquire /ls/local/held => ok")
	if isOutage {
		g.step("crash all")
	}
	g.step("wait %v", 6*g.lease+g.leases(4))
	g.step("restart all")
	if isOutage && g.spare > 0 && g.chance(50) {
		g.step("crash last-master") // The survivor must find the next by what it has learned.
	}
	g.step("survivor release /ls/local/held => ok")
	g.step("restart all")
	g.step("survivor quit")
}

// operateWhileIdle must finish with no client's writes to move the log on.
func (g *generator) operateWhileIdle() {
	g.reconfigured = true
	g.step("wait %v", g.lease)
	g.step("replace %s => ok", g.replica())
	g.step("wait %v", 2*g.lease)
}

func (g *generator) client() string { return oneOf(g, g.clients...) }

func (g *generator) seat() string { return fmt.Sprint("@", 1+g.IntN(g.replicas)) }

// replica favours the master, whose faults matter most.
func (g *generator) replica() string { return oneOf(g, "last-master", g.seat()) }

func (g *generator) machine() string { return oneOf(g, g.replica(), g.replica(), g.client()) }

// faults is swarm testing: each run leaves most kinds of fault out, so that the
// rest come often enough to pile up, and no one kind can mask the others.
func (g *generator) faults() {
	mix := g.aimed
	for _, i := range g.Perm(len(faults))[:1+g.IntN(6)] {
		mix = append(mix, faults[i])
	}
	if g.wild {
		mix = append(mix, (*generator).wildClock, (*generator).twoMasters)
	}
	if g.hasReadLeases {
		mix = append(mix, (*generator).strandedHolder)
	}
	if g.sites != nil {
		mix = append(mix, (*generator).lostSite)
	}
	if g.proxy != "" {
		g.clients = append(g.clients, g.proxy)
		if g.chance(50) {
			mix = append(mix, (*generator).lostProxy)
		}
	}
	for range 3 + g.IntN(8) {
		oneOf(g, mix...)(g)
		if g.chance(60) {
			g.repair()
		}
		if g.old && g.chance(70) {
			g.upgrade()
		}
		g.wait(oneOf(g, 0.2, 2, 4))
	}
}

// repair undoes some of the faults, and leaves the others to meet the next.
func (g *generator) repair() {
	everyone := "all " + strings.Join(g.clients, " ")
	for _, step := range []string{"heal", "disk all ok", "restart " + everyone, "resume " + everyone} {
		if g.chance(85) {
			g.step("%s", step)
		}
	}
}

// settle sometimes leaves a minority down, as liveness needs only a majority.
func (g *generator) settle() {
	switch {
	case g.reconfigured && g.chance(70):
		g.step("settle without minority")
	case g.spare > 0 && !g.reconfigured && !g.wiped && g.chance(40):
		g.step("settle without %s", g.seatsWithout())
	case !g.wiped && g.chance(15):
		g.step("crash %s", g.client())
		g.step("settle flapping")
	default:
		g.step("settle")
	}
}

// seats returns every seat, in a random order.
func (g *generator) seats() (seats []string) {
	for _, i := range g.Perm(g.replicas) {
		seats = append(seats, fmt.Sprint("@", i+1))
	}
	return seats
}

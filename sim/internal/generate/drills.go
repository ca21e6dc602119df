package generate

import (
	"fmt"
	"slices"
)

// drillEvery says which random runs have a drill: those whose seed it divides.
const drillEvery = 3

// drills come before the random faults, in a cell that nothing has disturbed. So most can expect
// one outcome, and some bound its time. Among random faults, a cell that fails over for no
// reason, or takes three tries to, looks no different from a sound one.
var drills = []func(*generator){
	(*generator).steady, (*generator).bystander, (*generator).promptFailOver, (*generator).uselessMaster,
	(*generator).twoChanges, (*generator).eviction,
}

// idleDrills need a cell with no load. Under load a replica can fall behind, and the master then rightly refuses the operator.
var idleDrills = []func(*generator){
	(*generator).promptHandOver, (*generator).deadNewcomer, (*generator).growAndShrink, (*generator).lastQuorum,
}

// drill names the master "chief", and another member "other".
func (g *generator) drill() {
	g.step("wait %v", g.lease+g.leases(1))
	g.step("let chief = master")
	if g.has("crowd=1") {
		g.crowd()
		return
	}
	if g.replicas == 1 {
		oneOf(g, (*generator).steady, (*generator).twoChanges, (*generator).eviction)(g)
		return
	}
	g.step("let other = follower")
	if g.clients == nil && g.chance(60) {
		oneOf(g, idleDrills...)(g)
	} else {
		oneOf(g, drills...)(g)
	}
}

func (g *generator) expectAfter(leases float64, expectation string) {
	g.step("wait %v", g.exactly(leases))
	g.step("expect %s", expectation)
}

// has reports whether the cell was given an option, such as "sync=30ms".
func (g *generator) has(option string) bool { return slices.Contains(g.cellOptions, option) }

func (g *generator) steady() { g.expectAfter(5, "epoch same") }

// bystander takes a follower away and brings it back, which must not upset the master.
func (g *generator) bystander() {
	if g.spare == 0 {
		return
	}
	g.step("%s", oneOf(g, "isolate other", "crash other", "pause other", "disk other stuck", "cut chief -> other", "partition chief | other"))
	g.wait(5)
	for _, repair := range []string{"heal", "restart all", "resume all", "disk all ok"} {
		g.step("%s", repair)
	}
	g.expectAfter(3, "epoch same")
}

// promptFailOver leaves out cells with sites, whose rivals can take many rounds to fall out of step.
func (g *generator) promptFailOver() {
	if g.spare == 0 || g.sites != nil {
		return
	}
	g.step("%s chief", oneOf(g, "crash", "isolate", "pause"))
	g.expectAfter(4, "master != chief")
	g.repair()
}

// promptHandOver takes less time than the grants would to run out. A long link or a slow disk can use that up.
func (g *generator) promptHandOver() {
	if g.sites != nil || g.has("latency=20ms") || g.has("sync=30ms") {
		return
	}
	g.step("handover other &")
	g.expectAfter(0.6, "master = other")
}

// uselessMaster can still renew its lease, and has to give way of its own accord.
func (g *generator) uselessMaster() {
	if g.spare == 0 {
		return
	}
	g.step("client writer lease=%v", 10*g.lease)
	g.step("%s", oneOf(g, "disk chief stuck", "drop chief -> any accept", "drop any -> chief accepted"))
	g.step("writer put /ls/local/drilled x => ok")
	g.step("writer put /ls/local/drilled y => ok")
	g.step("disk chief ok")
	g.step("heal")
	g.step("writer quit")
}

// deadNewcomer never becomes a voter, is in the way of other changes, and can be called off.
func (g *generator) deadNewcomer() {
	g.reconfigured = true
	newcomer := fmt.Sprint("r", g.replicas+1)
	g.step("add dead &")
	g.expectAfter(3, newcomer+" non-voter")
	g.step("remove other => refused")
	g.step("remove %s => ok", newcomer)
	g.step("expect epoch same")
}

func (g *generator) growAndShrink() {
	g.reconfigured = true
	g.step("add%s => ok", oneOf(g, "", " next-id"))
	g.step("wait %v", g.exactly(4))
	g.step("remove %s => ok", oneOf(g, "chief", g.seat()))
	g.step("wait %v", g.exactly(2))
}

// twoChanges asks for a second change while the first is on its way into the log.
func (g *generator) twoChanges() {
	g.reconfigured = true
	for range 2 {
		g.step("%s &", oneOf(g, "add", "remove "+g.seat(), "replace "+g.seat()))
	}
	g.step("wait %v", g.exactly(4))
}

// lastQuorum leaves a bare majority up, of which none may be removed. Nor may a dead replica be handed over to.
func (g *generator) lastQuorum() {
	if g.spare != 1 || g.replicas != 3 {
		return
	}
	g.step("crash other")
	g.step("wait %v", g.exactly(2))
	g.step("remove chief => refused")
	g.step("handover other => refused")
	g.step("expect epoch same")
	g.step("restart other")
}

// crowd has enough sessions to stretch leases, and then too few.
func (g *generator) crowd() {
	const size = 7
	for i := range size {
		g.step("client extra%d lease=%v", i, g.lease)
		g.step("extra%d acquire /ls/local/extra%[1]d", i)
	}
	g.wait(3)
	for i := range size {
		g.step("extra%d quit", i)
		if i == size/2 && g.chance(50) {
			g.wait(3)
			g.crash()
			g.step("restart all")
		}
	}
}

func (g *generator) eviction() {
	via := ""
	if g.proxy != "" {
		via = g.sometimes(60, "via", g.proxy)
	}
	g.step("client tenant%s", via)
	g.step("tenant acquire /ls/local/let => ok")
	g.step("evict tenant => ok")
	g.expectAfter(1, "tenant expired")
	g.step("tenant quit")
}

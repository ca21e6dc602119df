package generate

import (
	"fmt"
	"time"
)

// A clientDrill comes before any other fault, and has one mishap at a time. So each of its steps
// has a certain outcome, and a tight bound on its time.
//
// The keeper holds a lock, and caches and watches a file. The heir waits for that lock, and
// writes that file. Either may be behind a proxy, which is called the relay.
type clientDrill struct {
	*generator
	session  time.Duration // the lease of each
	hasRelay bool
	writes   int
}

const (
	drillFile = "/ls/local/drill/file"
	drillLock = "/ls/local/drill/lock"
)

// clientDrillEvery says which random runs have one. It shares no factor with proxyEvery,
// and picks no run that has a drill of the cell.
const clientDrillEvery = 9

func (g *generator) addClientDrill(seed uint64) {
	if seed%clientDrillEvery != 1 || !g.builtIn || g.sites != nil || g.grace != "" {
		return
	}
	d := &clientDrill{generator: g, session: 6 * g.lease, hasRelay: g.chance(60)}
	end := oneOf(g, d.release, d.quit, d.vanish, d.vanish, d.evict)
	d.begin()
	if g.chance(30) {
		d.keepSecret()
	}
	for range 1 + g.IntN(3) {
		oneOf(g, d.lostKeepAlive, d.reset, d.failOver, d.silentMaster, d.outage)()
		d.probe()
	}
	end()
	g.step("heir quit => ok")
	if d.hasRelay {
		g.step("retire relay")
	}
}

func (d *clientDrill) begin() {
	via := map[bool]string{true: " via=relay", false: " knows=master"}
	if d.hasRelay {
		d.step("proxy relay lease=%v", d.session)
	}
	d.step("client keeper lease=%v%s", d.session, via[d.hasRelay && d.chance(75)])
	d.step("client heir lease=%v%s", d.session, via[d.hasRelay && d.chance(60)])
	d.step("keeper mkdir /ls/local/drill => ok")
	d.step("keeper put %s %s => ok", drillFile, d.nextValue())
	d.step("keeper watch %s contents-modified => ok", drillFile)
	d.step("keeper acquire %s delay=%v => ok", drillLock, 2*d.lease)
	d.step("heir acquire %s &", drillLock)
	d.probe()
}

func (d *clientDrill) value() string { return fmt.Sprint("d", d.writes) }

func (d *clientDrill) nextValue() string {
	d.writes++
	return d.value()
}

// promptly is a call that has nothing to wait for but the network and the disks.
func (d *clientDrill) promptly(want, format string, args ...any) {
	d.step("%s within %v => %s", fmt.Sprintf(format, args...), d.lease, want)
}

// probe requires the cache to be used, and its invalidation and the event to come at once.
// The keeper's next event would be of jeopardy, had there been any.
func (d *clientDrill) probe() {
	for range 2 { // The first read may only make the master flush a cache that is full.
		d.promptly(d.value(), "keeper get %s", drillFile)
		d.step("wait %v", d.lease/4)
	}
	d.step("drop any -> all read")
	d.promptly(d.value(), "keeper get %s", drillFile)
	d.step("heal")
	d.promptly("ok", "heir put %s %s", drillFile, d.nextValue())
	d.promptly("contents-modified", "keeper event")
	d.step("expect heir waiting")
}

// keepSecret treats two principals differently, though they may share the relay's cache.
func (d *clientDrill) keepSecret() {
	const secret, list = "/ls/local/drill/secret", "/ls/local/acl/drill"
	d.step("keeper mkdir /ls/local/acl => ok")
	d.step("keeper put %s hidden => ok", secret)
	d.step("keeper acl %s read=drill => ok", secret)
	for _, who := range [][2]string{{"keeper", "heir"}, {"heir", "keeper"}} {
		d.promptly("ok", "heir put %s %s", list, who[0])
		for _, i := range d.Perm(2) {
			d.promptly([]string{"hidden", "denied"}[i], "%s get %s", who[i], secret)
			d.step("%s ls /ls/local/drill => ok", who[i])
		}
	}
}

func (d *clientDrill) lostKeepAlive() {
	who := "keeper"
	if d.hasRelay && d.chance(50) {
		who = "relay"
	}
	d.step(oneOf(d.generator, "drop one %s -> any keepalive", "drop one any -> %s keepalivereply"), who)
	d.step("wait %v", 14*d.lease)
	d.step("heal")
	d.allowJeopardyOnWideDrift()
}

func (d *clientDrill) reset() {
	d.wait(4)
	d.step("reset %s", oneOf(d.generator, "keeper", "heir", "all"))
	d.step("wait %v", d.lease)
	d.allowJeopardyOnWideDrift()
}

// allowJeopardyOnWideDrift is there because a wide bound on clocks leaves little time to ask again.
func (d *clientDrill) allowJeopardyOnWideDrift() {
	if d.drift > 1 {
		d.skipJeopardy()
	}
}

// skipJeopardy takes the events of any jeopardy that there has been.
func (d *clientDrill) skipJeopardy() { d.step("repeat 2 keeper event within 1ms") }

func (d *clientDrill) failOver() {
	d.wait(4)
	if d.chance(50) {
		d.step("handover")
	} else {
		d.step("crash last-master")
		d.step("restart all")
	}
	d.recover()
}

// silentMaster closes no connection, so each client has to notice for itself.
func (d *clientDrill) silentMaster() {
	if d.spare == 0 {
		d.failOver()
		return
	}
	d.wait(4)
	d.step("%s last-master", oneOf(d.generator, "isolate", "pause"))
	d.recover()
}

func (d *clientDrill) outage() {
	d.step("crash all")
	d.step("wait %v", 8*d.lease+d.leases(4))
	d.step("expect keeper jeopardy")
	d.step("restart all")
	d.recover()
}

// recover requires both sessions to have lasted, and lets the cell become quiet again.
func (d *clientDrill) recover() {
	for _, who := range []string{"heir", "keeper"} {
		d.step("%s put /ls/local/drill/%[1]s back within %v => ok", who, 20*d.lease)
	}
	d.step("heal")
	d.step("resume all")
	d.step("wait %v", 3*d.lease)
	d.skipJeopardy()
}

func (d *clientDrill) release() {
	d.promptly("ok", "keeper release %s", drillLock)
	d.promptly("ok", "await heir")
	d.step("keeper quit => ok")
}

// quit costs no lock-delay, and no write waits for the keeper's cache.
func (d *clientDrill) quit() {
	d.step("keeper get %s => ok", drillFile)
	d.promptly("ok", "keeper quit")
	d.promptly("ok", "await heir")
	d.promptly("ok", "heir put %s %s", drillFile, d.nextValue())
}

// vanish may leave a write waiting for the keeper's cache. No read or lock call waits with it.
// The keeper's lease may be renewed once more, and then it must end.
func (d *clientDrill) vanish() {
	d.step("keeper get %s => ok", drillFile)
	d.step("isolate keeper")
	d.step("heir put %s %s within %v", drillFile, d.nextValue(), d.lease/2)
	d.promptly("ok", "heir get %s", drillFile)
	d.promptly("ok", "heir try /ls/local/drill")
	d.step("await heir within %v => ok", 2*d.session+2*d.lease)
	d.step("heal")
	d.step("keeper get %s within %v => expired", drillFile, 3*d.lease)
}

func (d *clientDrill) evict() {
	d.step("evict keeper &")
	d.step("await heir within %v => ok", 2*d.session+2*d.lease)
	d.promptly("expired", "keeper get %s", drillFile)
}

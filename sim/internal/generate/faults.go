package generate

import (
	"strings"
	"time"

	"github.com/chubby/chubby/namespace"
)

// faults are what a random scenario draws on. Some are a single step. Others are a
// few, aimed at a moment that chance alone would seldom hit: around a sync, at the
// end of a lease, just after an election. None knows which rule is broken.
var faults = []func(*generator){
	(*generator).crash, (*generator).crashAimed, (*generator).powerLoss, (*generator).pause, (*generator).badDisk, (*generator).drifts,
	(*generator).weather, (*generator).partition, (*generator).partialCuts, (*generator).lateMessages, (*generator).resets,
	(*generator).lateAnswers, (*generator).briefMasters, (*generator).ghostOfMaster, (*generator).staleCandidate, (*generator).bareQuorum,
	(*generator).lostClient, (*generator).strandedCacher,
	(*generator).operate, (*generator).reconfigure, (*generator).rivals, (*generator).lateFetch, (*generator).hole,
}

// aim waits for a telling moment at some replica, which is then called "it".
func (g *generator) aim() {
	g.step("wait %v until any %s", 3*g.lease, oneOf(g, "writes", "syncs", "elected", "sends "+g.peerMessage(), "sends "+g.peerMessage()))
}

func (g *generator) peerMessage() string {
	return oneOf(g, "prepare", "promise", "accept", "accept", "accepted", "accepted", "heartbeat", "grant", "fetch", "learn", "chunk", "release")
}

func (g *generator) bounce(who string) {
	g.step("crash %s%s", who, oneOf(g, "", "", "", " flushed"))
	if g.chance(70) {
		g.wait(oneOf(g, 0, 0.1, 2))
		g.step("restart %s", who)
	}
}

func (g *generator) crash() {
	g.step("let victim = %s", g.replica())
	g.bounce("victim")
}

func (g *generator) crashAimed() {
	if g.chance(50) {
		g.step("%s last-master", oneOf(g, "crash", "isolate", "pause"))
	}
	g.aim()
	g.bounce("it")
}

func (g *generator) powerLoss() {
	g.step("wait %v until any %s", 2*g.lease, oneOf(g, "writes", "syncs", "sends accept", "sends "+g.writeReply()))
	g.step("crash all")
	g.wait(1)
	g.step("restart all")
	g.wait(3)
}

func (g *generator) pause() {
	who := g.machine()
	if g.chance(50) {
		g.step("wait %v until %s lease-ends", g.sessionLease, who)
	}
	g.step("pause %s", who)
	g.wait(oneOf(g, 1, 3, 2*float64(g.sessionLease/g.lease)))
	g.step("resume all %s", who)
}

func (g *generator) badDisk() {
	g.step("disk %s %s", oneOf(g, g.replica(), g.replica(), "all"), oneOf(g, "slow "+g.leases(0.5).String(), "slow "+g.leases(3).String(), "stuck", "failing", "full"))
	g.wait(4)
}

// drifts sets clocks to the edges of their bound, against one machine.
func (g *generator) drifts() {
	who, rate := oneOf(g, "last-master", g.client()), oneOf(g, g.drift, g.drift, -g.drift)
	g.step("clock all %+g%%", rate)
	g.step("clock %s %+g%%", who, -rate)
	g.wait(2)
	g.step("%s %s", oneOf(g, "isolate", "isolate", "pause"), who)
	g.wait(4)
}

// wildClock breaks the leases' assumption. Two masters can then serve at once, and
// Paxos has to keep the log safe with no help.
func (g *generator) wildClock() {
	who := g.replica()
	g.step("clock %s %+d%%", who, oneOf(g, -90, -60, 100, 400, 900))
	if g.chance(50) {
		g.step("clock all %+d%%", oneOf(g, 200, 500))
		g.step("clock last-master -80%%")
		g.partialCuts()
	}
	g.wait(2)
}

// twoMasters all but stops a master's clock, and leaves it with some of the clients
// while the others elect another. Then it meets them again, still holding its lease.
func (g *generator) twoMasters() {
	split := 1 + g.IntN(len(g.clients)-1)
	g.step("let old = last-master")
	g.step("clock old -95%%")
	g.step("partition old | all %s", strings.Join(g.clients[split:], " "))
	g.step("wait %v until any %s", 3*g.lease, oneOf(g, "elected", "elected", "sends promise", "sends accepted"))
	g.wait(oneOf(g, 0.1, 3, 6))
	if g.chance(70) {
		g.step("%s it", oneOf(g, "crash", "pause"))
	}
	g.step("clock all +900%%") // so that grants soon run out, and the old master can boost
	g.step("clock old %d%%", oneOf(g, -90, -50))
	g.wait(0.2)
	g.step("heal")
	g.wait(2)
	g.step("clock all 0%%")
}

func (g *generator) weather() {
	g.step("network jitter=%v loss=%d%% duplicates=%d%%", g.leases(oneOf(g, 0, 0.05, 0.5, 3)), oneOf(g, 0, 2, 10, 30), oneOf(g, 0, 5, 30))
	g.wait(4)
}

func (g *generator) partition() {
	machines := g.seats()
	for _, client := range g.clients {
		if g.chance(50) {
			machines = append(machines, client)
		}
	}
	if len(machines) == 1 || g.chance(30) {
		g.step("isolate %s", g.machine())
	} else {
		g.Shuffle(len(machines), func(i, j int) { machines[i], machines[j] = machines[j], machines[i] })
		split := 1 + g.IntN(len(machines)-1)
		g.step("partition %s | %s", strings.Join(machines[:split], " "), strings.Join(machines[split:], " "))
	}
	g.wait(4)
}

// partialCuts breaks, slows or thins single directions, so that who reaches whom is tangled.
func (g *generator) partialCuts() {
	for range 1 + g.IntN(g.replicas) {
		from, to := g.machine(), oneOf(g, g.replica(), g.machine(), "all")
		if g.chance(50) {
			from, to = to, from
		}
		link := from + " -> " + to
		g.step("%s", oneOf(g, "cut "+link, "cut "+link, "cut "+link, "slow "+link+" "+g.leases(1.5).String(), "lose "+link+" 50%"))
	}
	g.wait(4)
}

// lateMessages holds up, or drops, one kind of message.
func (g *generator) lateMessages() {
	kind := oneOf(g, g.peerMessage(), g.message("mutate", "mutatereply", "mutatereply", "keepalive", "keepalivereply", "readreply"))
	g.step("%s %s%s -> %s %s", oneOf(g, "hold", "hold", "drop"), oneOf(g, "", "one "), oneOf(g, "any", "any", g.machine()), oneOf(g, "any", "any", g.machine()), kind)
	g.wait(3)
	if g.chance(50) {
		g.crash()
		g.wait(3)
	}
	g.step("deliver any -> any")
}

func (g *generator) resets() {
	for range 1 + g.IntN(4) {
		g.step("wait %v until any sends %s", g.lease, g.message("mutate", "mutatereply", "accept", "keepalivereply"))
		g.step("reset %s", oneOf(g, "it", "all"))
	}
}

// lateAnswers cuts a master's voice off, and lets it hear old answers afterwards.
func (g *generator) lateAnswers() {
	g.step("let old = last-master")
	g.step("hold all -> old")
	g.wait(0.8)
	g.step("cut old -> all")
	g.wait(0.8)
	g.step("deliver all -> old")
	g.wait(3)
}

// briefMasters ends one mastership after another, each with proposals unfinished.
func (g *generator) briefMasters() {
	g.step("let old = last-master")
	g.step("partition old | all")
	for range 1 + g.IntN(3) {
		g.step("wait %v until any %s", 4*g.lease, oneOf(g, "elected", "elected", "sends promise", "sends accepted"))
		g.step("heal")
		if g.chance(30) {
			g.bounce("it")
		} else {
			g.step("%s", oneOf(g, "isolate it", "partition it | all"))
			g.wait(0.5)
		}
	}
	g.wait(3)
}

// ghostOfMaster keeps a master's messages in the network while its successor is
// elected, and delivers them in the midst of that.
func (g *generator) ghostOfMaster() {
	g.step("let old = last-master")
	g.step("hold old -> all")
	if g.chance(50) {
		g.step("drop any -> %s %s", g.seat(), oneOf(g, "prepare", "prepare", "promise", "heartbeat"))
	}
	g.step("wait %v until any %s", 3*g.lease, oneOf(g, "sends promise", "sends promise", "sends accepted", "elected"))
	if g.chance(50) {
		g.step("crash it")
		g.step("restart it")
	}
	g.step("deliver old -> all%s", oneOf(g, "", " accept"))
	g.wait(2)
}

// staleCandidate lets a replica hear the answers of an election long over.
func (g *generator) staleCandidate() {
	g.step("let sleeper = %s", g.seat())
	g.step("hold all -> sleeper")
	g.crash()
	g.wait(6)
	g.step("drop all -> all probe")
	g.step("isolate last-master")
	g.step("wait %v", g.lease+g.leases(0.5))
	g.step("deliver all -> sleeper %s", oneOf(g, "probereply", "probereply", "promise", "accepted"))
	g.wait(0.5)
	g.step("deliver any -> any")
}

// rivals lets two candidates campaign in one round, and has each serve for a moment. Only
// their ids then tell their ballots apart.
func (g *generator) rivals() {
	g.step("let rival = %s", g.seat())
	g.step("favour rival")
	g.step("hold rival -> any prepare")
	g.step("crash last-master")
	g.step("restart all")
	g.step("wait %v until rival sends prepare", 3*g.lease)
	g.step("drop any -> rival")
	g.step("favour any")
	g.step("wait %v until any elected", 2*g.lease)
	g.step("let first = last-master")
	g.step("drop first -> any accept")
	g.wait(0.4)
	g.step("crash first")
	g.step("favour rival")
	g.step("deliver any -> rival")
	g.step("deliver rival -> any prepare")
	g.step("wait %v until rival elected", 2*g.lease)
	g.wait(oneOf(g, 0, 0.1))
	g.step("crash rival")
	g.step("heal")
	g.step("favour %s", oneOf(g, "first", "first", "any"))
	g.step("restart first")
	g.wait(5)
	g.step("favour any")
}

// lateFetch holds a laggard's request, or the answer, until the laggard has moved on.
func (g *generator) lateFetch() {
	g.step("let laggard = %s", g.seat())
	g.step("isolate laggard")
	g.wait(3)
	g.step("heal")
	g.step("hold %s%s", oneOf(g, "one ", "one ", ""), oneOf(g, "laggard -> any fetch", "laggard -> any fetch", "any -> laggard learn", "any -> laggard chunk"))
	g.wait(2)
	g.step("favour laggard")
	g.step("%s last-master", oneOf(g, "isolate", "pause", "crash"))
	g.step("wait %v until laggard %s", 3*g.lease, oneOf(g, "sends prepare", "sends accept", "elected"))
	g.step("favour any")
	if g.chance(60) {
		g.step("hold laggard -> any") // Another is elected meanwhile, and has more to tell it.
		g.step("restart all")
		g.step("wait %v until any elected", 2*g.lease)
		g.wait(0.2)
	}
	g.step("deliver laggard -> any fetch")
	g.step("deliver any -> laggard")
	g.wait(0.5)
	g.step("deliver any -> any")
}

// hole has a master's later proposal accepted without its earlier one, and then ends that master.
func (g *generator) hole() {
	g.step("let old = last-master")
	g.step("drop old -> any accept")
	g.step("wait %v until old sends accept", 2*g.lease)
	g.step("deliver old -> any accept")
	g.step("wait %v until old sends accept", g.lease/6)
	g.step("drop old -> any accept")
	g.step("wait %v until any sends accepted", g.lease/6)
	g.step("%s old", oneOf(g, "crash", "isolate"))
	g.wait(4)
	g.step("deliver old -> any accept")
}

// bareQuorum leaves the master just a majority, and then upsets one of that majority.
func (g *generator) bareQuorum() {
	seats := g.seats()
	g.step("let old = last-master")
	for _, seat := range seats[:g.replicas/2] {
		g.step("partition old | %s", seat)
	}
	g.wait(3)
	g.step("wait %v until old sends %s", g.lease, g.message("mutatereply", "heartbeat"))
	g.step("isolate old")
	if victim := seats[g.replicas-1]; g.mayWipe() && g.chance(40) {
		g.wipe(victim)
	} else {
		g.step("crash %s", strings.Join(seats[g.replicas/2:], " "))
		g.step("restart all")
	}
	g.wait(4)
}

// lostClient takes a client away for about its lease, perhaps over a fail-over.
func (g *generator) lostClient() {
	client := g.client()
	g.step("%s %s", oneOf(g, "isolate", "isolate", "pause", "crash"), client)
	for range g.IntN(3) {
		g.wait(1)
		g.crash()
	}
	g.step("wait %v", time.Duration(float64(g.sessionLease)*2*g.Float64()).Round(time.Millisecond))
}

// strandedCacher cuts a client off with a warm cache, and replaces the master that knew of it.
func (g *generator) strandedCacher() {
	client := g.client()
	if g.builtIn && client != g.proxy {
		g.step("%s run reads", client)
	}
	g.wait(2)
	g.step("isolate %s", client)
	g.step("%s", oneOf(g, "crash last-master", "handover &", "handover &"))
	g.step("wait %v", g.sessionLease)
}

func (g *generator) operate() {
	if g.chance(70) || g.notChubby {
		g.step("handover %s&", oneOf(g, "", g.seat()+" "))
		g.aim()
		g.step("%s", oneOf(g, "wait 0s", "isolate it", "crash it", "pause last-master"))
	} else {
		g.step("evict %s &", g.client())
	}
}

// upgrade starts the newest program on one or two replicas.
func (g *generator) upgrade() {
	for range 1 + g.IntN(2) {
		g.step("let upgraded = @%d", 1+g.upgraded%g.replicas)
		g.step("crash upgraded flushed")
		g.step("restart version=%d upgraded", namespace.NewestVersion)
		g.upgraded++
	}
}

// mayWipe allows one lost or damaged disk, in a cell whose size is known to survive it.
func (g *generator) mayWipe() bool { return g.spare > 0 && !g.wiped && !g.reconfigured }

func (g *generator) wipe(who string) {
	g.wiped = true
	g.step("let lost = %s", who)
	loss := oneOf(g, "wipe lost", "disk lost damaged")
	if loss == "wipe lost" && g.acquainted {
		loss = "disk lost recreated"
	}
	g.step("%s", loss)
	g.step("restart lost")
	g.wait(3)
	g.step("replace lost%s &", g.nextID)
}

func (g *generator) reconfigure() {
	switch {
	case g.wiped:
		g.crash()
	case g.mayWipe() && g.chance(20):
		g.wipe(g.replica())
	default:
		g.reconfigured = true
		g.step("%s &", oneOf(g, "add"+g.nextID, "add"+g.nextID, "remove "+g.replica(), "replace "+g.replica()+g.nextID, "replace "+g.replica()+g.nextID))
	}
	g.wait(oneOf(g, 0.5, 2))
	if g.chance(50) {
		oneOf(g, (*generator).crashAimed, (*generator).partition)(g)
	}
}

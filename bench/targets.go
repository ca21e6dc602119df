package main

import (
	"math"
	"slices"
	"strings"

	"github.com/chubby/chubby/internal/measure/load"
	"github.com/chubby/chubby/paxos"
)

const times = "%.2f×"

// targets returns the same list whatever was measured.
func (r results) targets() []target {
	return slices.Concat(r.readTargets(), r.writeTargets(), r.lockTargets(), r.failOverTargets(), r.scaleTargets())
}

func (r results) readTargets() (targets []target) {
	rate := func(callers, name string) float64 { return r.figure("reads", "read, "+callers, name, load.Rate) }
	ofFloor := func(callers string, bound float64) target {
		return atLeast("Lease reads, "+callers+", to the floor", times, r.figure("reads", "read, "+callers, load.Lease.Name, load.OfFloor), bound)
	}
	targets = append(targets, ofFloor("1 caller", 0.7), ofFloor("64 callers", 0.6), ofFloor("256 callers", 0.6))
	for _, callers := range []string{"64 callers", "256 callers"} {
		what, lease := "Lease reads, "+callers, rate(callers, load.Lease.Name)
		zookeeper, which := r.highest("reads", "read, "+callers, load.Rate, zookeeperName, followersName)
		targets = append(targets,
			shown(what+", to etcd", times, lease/rate(callers, etcdName)),
			shown(what+", to ZooKeeper", times, lease/zookeeper).against(which))
	}
	quorum := func(callers string) float64 { return rate(callers, load.Quorum.Name) / rate(callers, etcdName) }
	return append(targets,
		shown("Quorum reads, 1 caller, to etcd", times, quorum("1 caller")),
		atLeast("Quorum reads, 64 callers, to etcd", times, quorum("64 callers"), 5),
		shown("Quorum reads, 256 callers, to etcd", times, quorum("256 callers")),
		under("A cached read, with its check", "%.0f ns", 1e9/r.figure("cached", "read, 1 caller", load.Cached.Name, load.Rate), 200))
}

func (r results) writeTargets() []target {
	ours := func(callers string, m *load.Metric) float64 {
		return r.figure("writes", "write, "+callers, chubbyName, m)
	}
	ofFloor := func(callers string, bound float64) target {
		return atLeast("Writes, "+callers+", to the durable floor", times, ours(callers, load.OfFloor), bound)
	}
	ofPeer := func(callers string, bound float64) target {
		peer, which := r.highest("writes", "write, "+callers, load.Rate, etcdName, zookeeperName, followersName)
		return atLeast("Writes, "+callers+", to the best peer", times, ours(callers, load.Rate)/peer, bound).against(which)
	}
	return []target{
		ofFloor("1 caller", 0.8),
		ofFloor("64 callers", 0.55),
		ofFloor("256 callers", 0.4),
		ofPeer("1 caller", 1.3),
		ofPeer("64 callers", 4),
		atMost("Writes, 64 callers: p99 to the median", times, ours("64 callers", load.P99)/ours("64 callers", load.P50), 3),
	}
}

func (r results) lockTargets() []target {
	const group = "lock, 8 contenders"
	handOffs := r.figure("locks", group, chubbyName, load.HandOffs)
	zookeeper, which := r.highest("locks", group, load.HandOffs, zookeeperName, followersName)
	return []target{
		atLeast("Lock hand-offs, to a lone caller's writes", times, handOffs/r.figure("locks", "write, 1 caller", chubbyName, load.Rate), 0.9),
		atLeast("Lock hand-offs, to ZooKeeper's", times, handOffs/zookeeper, 2.5).against(which),
	}
}

func (r results) failOverTargets() (targets []target) {
	for _, fault := range []string{"killed", "stopped"} {
		outage := func(name string) float64 {
			return r.figure("failover", "fail-over, master "+fault, name, load.P50) / 1e3
		}
		ours := outage(quick(chubbyName))
		targets = append(targets,
			under("Master "+fault+", to the next write", "%.0f ms", outage(chubbyName), float64(paxos.DefaultLease.Milliseconds()+150)),
			under("With a 300 ms lease, to the faster peer at its defaults", times, ours/min(outage(etcdName), outage(zookeeperName)), 1),
			under("With a 300 ms lease, to the faster peer at 300 ms", times, ours/min(outage(quick(etcdName)), outage(quick(zookeeperName))), 1))
	}
	return append(targets, none("Runs with a needless fail-over", r.needlessFailOvers()))
}

// needlessFailOvers counts chubby's, in every section that looks for them.
func (r results) needlessFailOvers() float64 {
	total, looked := 0.0, false
	for _, report := range r {
		for _, result := range report {
			n, ok := result.Figure(load.FailOvers)
			if ok && !strings.HasPrefix(result.Name, etcdName) && !strings.HasPrefix(result.Name, zookeeperName) {
				total, looked = total+n, true
			}
		}
	}
	if !looked {
		return math.NaN()
	}
	return total
}

func (r results) scaleTargets() []target {
	crowd := func(m *load.Metric) float64 {
		return r.figure("sessions", "90,000 sessions on 4 connections", chubbyName, m)
	}
	memory := func(name string) float64 {
		return r.figure("connections", "10,000 sessions on 10,000 connections", name, load.MasterMiB)
	}
	tenfold := func(group string) float64 {
		return r.figure("files", group, "220000 files", load.Rate) / r.figure("files", group, "22000 files", load.Rate)
	}
	return []target{
		under("90,000 sessions: the master's memory", "%.0f MiB", crowd(load.MasterMiB), 300),
		under("90,000 sessions: its use of a core", "%.1f%%", crowd(load.MasterCPU), 25),
		none("90,000 sessions: lost in a fail-over", crowd(load.Lost)),
		under("10,000 connections: memory, to etcd's", times, memory(chubbyName)/memory(etcdName), 0.5),
		atLeast("Reads at 220,000 files, to those at 22,000", times, tenfold("read, 64 callers"), 0.8),
		atLeast("Writes for 10 s at 220,000 files, to those at 22,000", times, tenfold("write, 64 callers"), 0.85),
	}
}

// Package sim runs a whole cell and its clients on virtual time, deterministically.
//
// The replicas and clients are the code that runs on real machines; only sockets,
// disks and clocks are simulated, and every message crosses the real codec. A
// [Scenario] says what happens to them, and checkers watch throughout. The same
// scenario and seed always give the same run.
//
// [Run] plays one scenario. [Fuzz] writes random ones, plays them, and shrinks
// the first that fails. Either can run an [App] of yours, written as ordinary
// blocking code against package client.
//
// # Reading order
//
//	world.go, machine.go, network.go  time, clocks and links
//	replica.go, client.go, task.go    the two drivers, and coroutines
//	proxy.go                          a proxy, on a client's machine
//	scenario.go, words.go, steps_*.go the scenario language
//	run.go, record*.go, outage.go     a run and its story
//	probe.go, measure*.go             timing outages, and counting costs
//	app.go, workload_*.go             applications
//	generate.go, fuzz.go, shrink.go   random search
package sim

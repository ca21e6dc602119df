// Package load measures a cell, or any service like one, through its client.
//
// A [Case] is one thing to measure, and [Repeat] runs several in turn. The
// workloads know only [Service], so every system goes through the same loop.
//
//	loop.go     the generator: a closed loop, or a fixed rate
//	tally.go    counting calls and their latencies
//	case.go     cases, repeats and results
//	metric.go   what a run can report
//	report.go   results as a table, JSON, benchstat's format or histograms
//	plot.go     results as bars or curves
//	service.go  what a system must offer, and watching it from outside
//	files.go    reads and writes
//	lock.go     contention for a lock
//	failover.go losing the master
//	sessions.go many idle sessions
//	mix.go      the cell and traffic of the paper's §4.1
//	chubby.go   a cell as a Service
//	start.go    a temporary cell
//	sites.go    distance between its replicas and its clients
//	proxy.go    putting the load behind a proxy
//	floor.go    the frames, processes and client of both floors
//	echo.go     the floor that reads are set against
//	durable.go  the floor that writes are set against
package load

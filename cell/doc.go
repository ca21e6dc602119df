// Package cell is one replica of a Chubby cell: packages paxos, namespace,
// session and cache, composed. Package server runs it on sockets and Pebble, and
// package sim on virtual time; applications use package client.
//
// A [Replica] is pure. Its driver serialises calls to it, and reads the clock
// for each only after the input has arrived. After each input, or burst of them,
// the driver calls [Replica.Flush].
//
// # Reading order
//
//	replica.go    inputs and outputs
//	master.go     what only the master knows, and its chores
//	requests.go   who may ask what
//	reads.go      the three ways to read
//	writes.go     invalidate, propose, apply, answer
//	ready.go      whose command is proposed next
//	waiters.go    passing a busy lock on in one round
//	keepalive.go  sessions at the master
//	version.go    old and new programs in one cell
//	readleases.go, holder.go  a variant, in which other replicas answer reads
//	machine.go, admin.go, verify.go, store.go, events.go
//
// # Names that are not for other modules
//
// Config.ToPeer, [Conn], [Replica.FromPeer] and [Replica.FromClient] carry the wire
// protocol, whose types are internal. They are for this module's two drivers. So are
// Config.Meet, Config.Lab, Config.Version and the Code methods. To run a replica, use package server.
package cell

// Package clock reads the time that leases are measured in.
//
// It never steps, and it keeps counting while the machine is suspended. A master
// whose clock slept with it would wake believing that its lease still held.
package clock

import "github.com/chubby/chubby/paxos"

// Now returns the local time, counted from an arbitrary moment in the past.
func Now() paxos.Time { return paxos.Time(nanoseconds()) }

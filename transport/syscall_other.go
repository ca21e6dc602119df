//go:build unix && (!linux || race)

package transport

import "syscall"

// The race detector learns from these that a write comes before its read.
var sysRead, sysWrite = syscall.Read, syscall.Write

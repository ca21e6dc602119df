//go:build !unix

package transport

import "net"

// nonBlockingWriter writes nothing here, so every write goes through the backlog.
func nonBlockingWriter(net.Conn) func([]byte) int { return func([]byte) int { return 0 } }

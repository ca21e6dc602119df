package server

import (
	"context"
	"fmt"
	"net"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/transport"
)

func (s *Server) accept(listener net.Listener) {
	if err := transport.Listen(s.running, listener, s.log, func(raw net.Conn) { s.goroutines.Go(func() { s.greet(raw) }) }); err != nil {
		s.stop(err)
	}
}

// greet serves a connection in the role that its handshake gives it.
func (s *Server) greet(raw net.Conn) {
	welcome := transport.Welcome{Cell: s.label.Cell, Replica: s.label.Replica}
	conn, hello, err := transport.Accept(s.running, raw, s.options.TLS, welcome)
	switch {
	case err != nil:
	case hello.Replica == s.label.Replica:
		conn.Close()
		err = fmt.Errorf("%w: it claims to be this replica", transport.ErrRefused)
	case hello.Replica != 0:
		if err = s.introduce(conn, hello.Replica); err == nil {
			err = s.servePeer(conn, hello.Replica, func(p *peer) { p.advertised = hello.Addr })
		}
	default:
		err = s.serveClient(conn, hello.Principal)
	}
	transport.LogClosed(s.log, raw.RemoteAddr().String(), err)
}

func (s *Server) serveClient(conn *transport.Conn, principal string) error {
	defer conn.Close()
	defer context.AfterFunc(s.running, conn.Close)()

	l := &link{Conn: conn}
	client := &cell.Conn{Principal: principal, Send: func(m wire.Message) { s.queue(l, &s.dirtyClients, m) }}
	s.forClient(func() { s.replica.Connect(client) })
	defer s.forClient(func() { s.replica.Disconnect(client) })

	for {
		if err := conn.Wait(); err != nil {
			return err
		}
		if err := s.serveBurst(l, client); err != nil {
			return err
		}
	}
}

// serveBurst takes one turn for all the requests that have arrived. It leaves
// some for later if the replies are piling up, so a client that reads slowly is
// served slowly, and one that never reads costs a bounded amount of memory.
func (s *Server) serveBurst(l *link, client *cell.Conn) (err error) {
	var congested bool
	s.forClient(func() {
		for l.congested = false; err == nil && !l.congested; {
			frame, ok := l.Next()
			if !ok {
				break
			}
			err = s.replica.FromClient(s.now, client, frame)
		}
		congested = l.congested
	})
	if congested && err == nil {
		l.Drain()
	}
	return err
}

// forClient takes a turn at a client's priority.
func (s *Server) forClient(input func()) {
	var scratch [inlineFlushes]*link
	s.clientGate.Lock()
	s.begin()
	input()
	dirty := s.release(scratch[:0])
	s.clientGate.Unlock()
	flush(dirty)
}

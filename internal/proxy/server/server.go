// Package server runs a [proxy.Proxy] on sockets. The client's driver already
// supplies the lock, the clock, the timer and the connection to the master, so all
// that is here is the connections of the proxy's own clients.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/clientcore"
	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/proxy"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/transport"
)

// retirePatience bounds the ending of the proxy's session. One that is left merely expires.
const retirePatience = 2 * time.Second

// Options adjusts a proxy. The zero value is ready.
type Options struct {
	// TLS, if set, secures clients' connections. Its certificate must name "proxy".
	TLS *tls.Config
	// Logger gets the proxy's log. Nil discards it.
	Logger *slog.Logger
	// Lease and CacheBytes are as in [proxy.Config].
	Lease      time.Duration
	CacheBytes int
}

// Server is a running proxy.
type Server struct {
	options  Options
	driver   clientcore.Driver
	listener net.Listener
	welcome  transport.Welcome

	running    context.Context // ends, with the reason, when the proxy stops
	stop       context.CancelCauseFunc
	goroutines sync.WaitGroup
	serving    chan struct{} // signalled when the proxy begins to serve
	unflushed  chan struct{} // signalled when a link becomes dirty

	// clientGate is taken before the driver's lock on behalf of a client, so that
	// only one of them is ever ahead of the master's replies in the queue for it.
	clientGate sync.Mutex

	// Guarded by the driver's lock, as is every link.
	proxy *proxy.Proxy
	coder codec.Coder
	dirty []*link
}

// link is a client's connection.
type link struct {
	*transport.Conn
	dirty     bool // someone is going to flush it
	congested bool // its other end is behind with its reading
}

// Start returns once the cell has given the proxy a session; the context bounds only
// that. The server takes the listener over, but not the client.
func Start(ctx context.Context, cell *client.Client, listener net.Listener, o Options) (*Server, error) {
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{options: o, driver: cell.Driver(), listener: listener, serving: make(chan struct{}, 1), unflushed: make(chan struct{}, 1)}
	s.running, s.stop = context.WithCancelCause(context.Background())
	core := s.driver.Lock()
	s.welcome = transport.Welcome{Cell: core.Cell()}
	s.proxy = proxy.New(proxy.Config{Lease: o.Lease, CacheBytes: o.CacheBytes, Observe: s.observe}, core)
	s.driver.Unlock()

	select {
	case <-s.serving:
	case <-s.running.Done():
		return nil, s.Close()
	case <-ctx.Done():
		return nil, errors.Join(fmt.Errorf("%w: %w", client.ErrNoMaster, ctx.Err()), s.Close())
	}
	s.goroutines.Go(s.flushForOthers)
	s.goroutines.Go(func() {
		s.stop(transport.Listen(s.running, listener, o.Logger, func(raw net.Conn) {
			s.goroutines.Go(func() { transport.LogClosed(o.Logger, raw.RemoteAddr().String(), s.serve(raw)) })
		}))
	})
	return s, nil
}

// Done is closed if the proxy has to stop. Close then says why.
func (s *Server) Done() <-chan struct{} { return s.running.Done() }

// Close stops the proxy. Any sessions still behind it are lost.
func (s *Server) Close() error {
	s.stop(nil)
	_ = s.listener.Close() // It may have been closed already.
	s.goroutines.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), retirePatience)
	defer cancel()
	s.driver.Lock()
	if end := s.proxy.Retire(); end != nil {
		_, _ = clientcore.Finish(ctx, s.driver, end)
	} else {
		s.driver.Unlock()
	}
	if cause := context.Cause(s.running); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

func (s *Server) observe(event any) {
	switch log := s.options.Logger; e := event.(type) {
	case proxy.Serving:
		if e.Epoch == 0 {
			log.Warn("not serving: the proxy's session is not safe")
			return
		}
		log.Info("serving", "epoch", uint64(e.Epoch))
		signal(s.serving)
	case proxy.ClientRanOut:
		log.Debug("a client's session ran out", "session", uint64(e.Session))
	case proxy.Expired:
		log.Warn("the proxy's session has expired, and its clients' with it", "clients", e.Clients)
	case proxy.Stopped:
		s.stop(e.Err)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *Server) serve(raw net.Conn) error {
	conn, hello, err := transport.Accept(s.running, raw, s.options.TLS, s.welcome)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(s.running, conn.Close)()

	l := &link{Conn: conn}
	from := &proxy.Conn{Principal: hello.Principal, Send: func(m wire.Message) { s.queue(l, m) }}
	s.forClient(func() { s.proxy.Connect(from) })
	defer s.forClient(func() { s.proxy.Disconnect(from) })
	for err == nil {
		if err = conn.Wait(); err == nil {
			err = s.serveBurst(l, from)
		}
	}
	return err
}

// serveBurst takes in the requests that have arrived, or leaves some for later if
// the replies are piling up. It writes those replies itself.
func (s *Server) serveBurst(l *link, from *proxy.Conn) (err error) {
	var congested bool
	s.forClient(func() {
		listed := l.dirty
		for l.dirty, l.congested = true, false; err == nil && !l.congested; {
			frame, ok := l.Next()
			if !ok {
				break
			}
			err = s.proxy.FromClient(from, frame)
		}
		l.dirty, congested = listed, l.congested
	})
	if l.Flush(); congested && err == nil {
		l.Drain()
	}
	return err
}

func (s *Server) forClient(input func()) {
	s.clientGate.Lock()
	defer s.clientGate.Unlock()
	s.driver.Lock()
	defer s.driver.Unlock()
	input()
}

func (s *Server) queue(l *link, m wire.Message) {
	l.congested = l.Queue(func(buf []byte) []byte { return wire.Append(&s.coder, buf, m) })
	if !l.dirty {
		l.dirty, s.dirty = true, append(s.dirty, l)
		signal(s.unflushed)
	}
}

// flushForOthers writes what was queued by the master's replies and by timers.
func (s *Server) flushForOthers() {
	for {
		select {
		case <-s.running.Done():
			return
		case <-s.unflushed:
		}
		s.driver.Lock()
		dirty := s.dirty
		s.dirty = nil
		for _, l := range dirty {
			l.dirty = false
		}
		s.driver.Unlock()
		for _, l := range dirty {
			l.Flush()
		}
	}
}

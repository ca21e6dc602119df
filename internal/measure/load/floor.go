package load

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
)

// FloorName is the name of the case that the others in its group are set against.
const FloorName = "floor"

// A frame is its payload's length, the caller's number, and the payload.
const (
	frameHeader = 8
	frameBuffer = 512 << 10 // also the limit on a frame for nextFrame
)

var errWrongReply = errors.New("the floor's reply is not the one that was asked for")

func appendHeader(to []byte, length int, caller uint32) []byte {
	to = binary.BigEndian.AppendUint32(to, uint32(length))
	return binary.BigEndian.AppendUint32(to, caller)
}

func lengthOf(frame []byte) int    { return int(binary.BigEndian.Uint32(frame)) }
func callerOf(frame []byte) uint32 { return binary.BigEndian.Uint32(frame[4:]) }

// nextFrame returns bytes that are valid until the next call.
func nextFrame(in *bufio.Reader) ([]byte, error) {
	header, err := in.Peek(frameHeader)
	if err != nil {
		return nil, err
	}
	frame, err := in.Peek(frameHeader + lengthOf(header))
	_, _ = in.Discard(len(frame)) // They are there.
	return frame, err
}

// serveFloor listens on loopback, writes its address to out, and handles each connection.
// It returns when in ends, as it does if the parent process dies.
func serveFloor(in io.Reader, out io.Writer, handle func(net.Conn)) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go handle(conn)
		}
	}()
	fmt.Fprintln(out, listener.Addr())
	_, err = io.Copy(io.Discard, in)
	return err
}

// startFloor runs a command that calls serveFloor, and returns its address.
func startFloor(cmd *exec.Cmd) (addr string, stop func(), err error) {
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return "", nil, err
	}
	stop = func() { _, _ = in.Close(), cmd.Wait() } // If it died, the calls have said so.
	addr, err = bufio.NewReader(out).ReadString('\n')
	if err != nil {
		stop()
		return "", nil, fmt.Errorf("the floor did not start: %w", err)
	}
	return strings.TrimSpace(addr), stop, nil
}

// measureFloor sends one request over and over, and checks that each gets the reply.
func measureFloor(ctx context.Context, p Plan, addr string, request, reply []byte) (Sample, error) {
	callers := make([]floorCaller, p.Callers)
	for i := range callers {
		header := appendHeader(nil, len(request), uint32(i))
		callers[i] = floorCaller{append(header, request...), make(chan bool, 1)}
	}
	conns := make([]*floorConn, min(p.Conns, p.Callers))
	for i := range conns {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return Sample{}, err
		}
		defer conn.Close()
		conns[i] = &floorConn{Conn: conn, shared: p.Callers > len(conns)}
		go conns[i].receive(callers, reply)
	}
	return p.apply(ctx, func(i int) call {
		return func(ctx context.Context) error { return conns[i%len(conns)].call(ctx, callers[i]) }
	}).sample(), nil
}

type floorCaller struct {
	frame []byte
	right chan bool // whether the reply was
}

type floorConn struct {
	net.Conn
	shared bool // among several callers

	mu            sync.Mutex
	queued, spare []byte
	writing       bool // some caller will write all that is queued
}

func (c *floorConn) call(ctx context.Context, caller floorCaller) error {
	c.send(caller.frame)
	select {
	case right := <-caller.right:
		if !right {
			return errWrongReply
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *floorConn) send(frame []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queued = append(c.queued, frame...)
	if c.writing {
		return
	}
	c.writing = true
	if c.shared {
		c.mu.Unlock()
		runtime.Gosched() // so that other callers' frames share the write
		c.mu.Lock()
	}
	for len(c.queued) > 0 {
		c.queued, c.spare = c.spare[:0], c.queued
		c.mu.Unlock()
		_, _ = c.Write(c.spare) // If it fails, the calls time out.
		c.mu.Lock()
	}
	c.writing = false
}

func (c *floorConn) receive(callers []floorCaller, reply []byte) {
	in := bufio.NewReaderSize(c, frameBuffer)
	for frame, err := nextFrame(in); err == nil; frame, err = nextFrame(in) {
		caller := callers[callerOf(frame)]
		caller.right <- bytes.Equal(frame[frameHeader:], reply)
	}
}

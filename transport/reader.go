package transport

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

const (
	// idleBuffer is all that a quiet connection holds.
	idleBuffer = 512
	// burstBuffer is as far as the buffer grows for the sake of longer bursts.
	burstBuffer = 128 << 10
	// shrinkAfter is how long a grown buffer is kept. A busy connection grows it
	// back, which costs far less than noticing on every read that it is busy.
	shrinkAfter = 2 * time.Second
)

// reader cuts a stream into frames. Its buffer doubles only when bytes that have
// really arrived fill it, so a length by itself can make it allocate nothing.
type reader struct {
	stream net.Conn // the socket, or TLS over it
	limit  int      // on a frame's size
	buf    []byte   // the bytes received; those before start are consumed
	start  int
}

func (r *reader) next() (frame []byte, ok bool) {
	size, whole := r.peek()
	if !whole || size > uint64(r.limit) {
		return nil, false
	}
	body := r.start + headerSize
	r.start = body + int(size)
	return r.buf[body:r.start:r.start], true
}

// peek returns the next frame's size if it is known, and whether all of it is here.
func (r *reader) peek() (size uint64, whole bool) {
	unread := r.buf[r.start:]
	if len(unread) < headerSize {
		return 0, false
	}
	size = uint64(binary.BigEndian.Uint32(unread))
	return size, size <= uint64(len(unread)-headerSize)
}

// fill reads until next has a frame to return.
func (r *reader) fill() error {
	for {
		size, whole := r.peek()
		if size > uint64(r.limit) {
			return tooLarge(size, r.limit)
		}
		if whole {
			return nil
		}
		r.makeRoom()
		n, err := r.stream.Read(r.buf[len(r.buf):cap(r.buf)])
		r.buf = r.buf[:len(r.buf)+n]
		switch {
		case n > 0 || err == nil: // An error that came with bytes will come again.
		case errors.Is(err, os.ErrDeadlineExceeded):
			r.resize(max(idleBuffer, 2*len(r.buf)))
		case errors.Is(err, io.EOF) && len(r.buf) > 0:
			return io.ErrUnexpectedEOF
		default:
			return err
		}
	}
}

// makeRoom drops the consumed bytes, and grows the buffer if the last read filled it.
func (r *reader) makeRoom() {
	if full := len(r.buf) == cap(r.buf); full && (r.start == 0 || cap(r.buf) < burstBuffer) {
		r.resize(max(idleBuffer, 2*cap(r.buf)))
	} else if r.start > 0 {
		r.buf, r.start = r.buf[:copy(r.buf, r.buf[r.start:])], 0
	}
}

// resize moves the unread bytes to a new buffer, and says when to shrink it.
func (r *reader) resize(size int) {
	size = min(size, headerSize+r.limit)
	r.buf, r.start = append(make([]byte, 0, size), r.buf[r.start:]...), 0
	var shrink time.Time
	if size > idleBuffer {
		shrink = time.Now().Add(shrinkAfter)
	}
	_ = r.stream.SetReadDeadline(shrink) // If the stream is closed, the next read says so.
}

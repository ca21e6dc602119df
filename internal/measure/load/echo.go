package load

import (
	"bufio"
	"context"
	"io"
	"net"
	"os/exec"
	"strconv"
)

// readRequestSize is about the size of a request to read a file.
const readRequestSize = 64

// Echo measures the least that a read from another process can cost: a short request and a
// reply of so many bytes, multiplexed, with writes coalesced. The program is chubby.
func Echo(p Plan, size int, program string) Case {
	const note = "a bare framed TCP echo from another process, with a read's sizes and no TLS; it guarantees nothing"
	return Case{Group: readGroup(p), Name: FloorName, Note: note, Measure: func(ctx context.Context) (Sample, error) {
		addr, stop, err := startFloor(exec.CommandContext(ctx, program, "bench", "echo", "--size", strconv.Itoa(size)))
		if err != nil {
			return Sample{}, err
		}
		defer stop()
		return measureFloor(ctx, p, addr, filler(readRequestSize), filler(size))
	}}
}

// ServeEcho answers every frame with one of so many bytes. It writes its address to out,
// and returns when in ends.
func ServeEcho(in io.Reader, out io.Writer, size int) error {
	reply := filler(size)
	return serveFloor(in, out, func(conn net.Conn) { echo(conn, reply) })
}

func echo(conn net.Conn, reply []byte) {
	defer conn.Close()
	in, out := bufio.NewReaderSize(conn, frameBuffer), bufio.NewWriterSize(conn, frameBuffer)
	for frame, err := nextFrame(in); err == nil; frame, err = nextFrame(in) {
		// If the client has gone, the next read says so.
		_, _ = out.Write(appendHeader(out.AvailableBuffer(), len(reply), callerOf(frame)))
		_, _ = out.Write(reply)
		if in.Buffered() == 0 {
			_ = out.Flush()
		}
	}
}

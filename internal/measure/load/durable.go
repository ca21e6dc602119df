package load

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/chubby/chubby/internal/host/child"
)

// ringSize is the size of the file that a process writes round and round.
const ringSize = 8 << 20

// DurableFloor is the least that a replicated write can cost. It has no consensus and no
// state. The first process sends each batch of requests to the others, and answers when it
// and enough others for a majority have synced the batch.
type DurableFloor struct {
	// Program is chubby.
	Program   string
	Processes int
	// SyncDelay is added to every sync.
	SyncDelay time.Duration
}

// Writes measures writes of so many bytes. Each run has processes of its own.
func (f DurableFloor) Writes(p Plan, size int) Case {
	note := plural(f.Processes, "server") + " with no consensus, state or TLS; a batch is answered once a majority has synced it"
	return Case{Group: writeGroup(p), Name: FloorName, Note: note, Measure: func(ctx context.Context) (Sample, error) {
		dir, err := os.MkdirTemp("", "chubby-floor-")
		if err != nil {
			return Sample{}, err
		}
		defer os.RemoveAll(dir)
		var addrs []string
		for i := 1; i <= f.Processes; i++ {
			args := []string{"bench", "durable", "--sync-delay", f.SyncDelay.String(), dir}
			if i == f.Processes { // The leader starts last, and stops first.
				args = append(args, addrs...)
			}
			cmd := exec.CommandContext(ctx, f.Program, args...)
			cmd.Env = child.ShareCores(f.Processes)
			addr, stop, err := startFloor(cmd)
			if err != nil {
				return Sample{}, err
			}
			defer stop()
			addrs = append(addrs, addr)
		}
		return measureFloor(ctx, p, addrs[len(addrs)-1], filler(size), nil)
	}}
}

// ServeDurable is one process of the durable floor. It creates a file in dir, writes its own
// address to out, and returns when in ends or something fails.
//
// A follower is a process with no followers of its own. Its client is the leader, and each
// frame that it gets is a whole batch. So one that is behind syncs all that it has at once.
func ServeDurable(in io.Reader, out io.Writer, dir string, syncDelay time.Duration, followers []string) error {
	log, err := createRing(filepath.Join(dir, "floor-"+strconv.Itoa(os.Getpid())), syncDelay)
	if err != nil {
		return err
	}
	defer log.file.Close()
	d := &durable{log: log, gathered: newBatch(), wake: make(chan struct{}, 1), acks: make(chan uint32, len(followers))}
	for _, addr := range followers {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		d.followers = append(d.followers, conn)
		go d.receiveAcks(conn)
	}
	ended := make(chan error, 2)
	go func() { ended <- serveFloor(in, out, d.gather) }()
	go func() { ended <- d.commitBatches() }()
	return <-ended
}

type durable struct {
	log       *ring
	followers []net.Conn
	acks      chan uint32 // the number of each batch that a follower has synced

	mu       sync.Mutex
	gathered *batch
	wake     chan struct{}
}

// batch is itself a frame. It has its own number in place of a caller's.
type batch struct {
	frame   []byte
	replies map[net.Conn][]byte
}

func newBatch() *batch { return &batch{make([]byte, frameHeader), map[net.Conn][]byte{}} }

// gather adds a client's frames to the next batch. They may be too long for nextFrame.
func (d *durable) gather(conn net.Conn) {
	defer conn.Close()
	in := bufio.NewReaderSize(conn, frameBuffer)
	var frame []byte
	for header, err := in.Peek(frameHeader); err == nil; header, err = in.Peek(frameHeader) {
		size := frameHeader + lengthOf(header)
		frame = slices.Grow(frame[:0], size)[:size]
		if _, err := io.ReadFull(in, frame); err != nil {
			return
		}
		d.mu.Lock()
		d.gathered.frame = append(d.gathered.frame, frame...)
		d.gathered.replies[conn] = appendHeader(d.gathered.replies[conn], 0, callerOf(frame))
		d.mu.Unlock()
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

func (d *durable) receiveAcks(follower net.Conn) {
	in := bufio.NewReader(follower)
	for frame, err := nextFrame(in); err == nil; frame, err = nextFrame(in) {
		d.acks <- callerOf(frame)
	}
}

// commitBatches keeps one batch in flight, while the next one gathers.
func (d *durable) commitBatches() error {
	b := newBatch()
	for number := uint32(0); ; number++ {
		for len(b.replies) == 0 {
			<-d.wake
			d.mu.Lock()
			b, d.gathered = d.gathered, b
			d.mu.Unlock()
		}
		copy(b.frame, appendHeader(nil, len(b.frame)-frameHeader, number))
		if err := d.commit(b.frame); err != nil {
			return err
		}
		for client, replies := range b.replies {
			_, _ = client.Write(replies) // A client that has gone needs no answer.
		}
		b.frame = b.frame[:frameHeader]
		clear(b.replies)
	}
}

// commit returns once a majority has synced a batch.
func (d *durable) commit(frame []byte) error {
	for _, follower := range d.followers {
		if _, err := follower.Write(frame); err != nil {
			return err
		}
	}
	if err := d.log.writeAndSync(frame); err != nil {
		return err
	}
	majority := (len(d.followers)+1)/2 + 1
	for synced := 1; synced < majority; {
		number := <-d.acks
		if number == callerOf(frame) {
			synced++
		}
	}
	return nil
}

// ring is a file that was first filled with zeros. A sync of what is written over them
// need not update the file's metadata.
type ring struct {
	file      vfs.File // for its fdatasync
	offset    int64
	syncDelay time.Duration
}

func createRing(name string, syncDelay time.Duration) (*ring, error) {
	file, err := vfs.Default.Create(name, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	// After one long write, Linux may cache the file in large pieces, which cost more to sync.
	page := make([]byte, os.Getpagesize())
	for filled := 0; filled < ringSize && err == nil; filled += len(page) {
		_, err = file.Write(page)
	}
	if err == nil {
		err = file.Sync()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &ring{file: file, syncDelay: syncDelay}, nil
}

func (r *ring) writeAndSync(data []byte) error {
	if r.offset+int64(len(data)) > ringSize {
		r.offset = 0
	}
	if _, err := r.file.WriteAt(data, r.offset); err != nil {
		return err
	}
	r.offset += int64(len(data))
	time.Sleep(r.syncDelay)
	return r.file.SyncData()
}

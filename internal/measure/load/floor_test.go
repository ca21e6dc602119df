package load

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// heldFile is a file whose syncs wait to be let through.
type heldFile struct {
	vfs.File
	sync chan struct{}
}

func (heldFile) WriteAt(data []byte, _ int64) (int, error) { return len(data), nil }

func (f heldFile) SyncData() error {
	<-f.sync
	return nil
}

func TestTheDurableFloorWaitsForItsOwnSyncAndAMajority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := heldFile{sync: make(chan struct{}, 1)}
		d := &durable{log: &ring{file: file}, acks: make(chan uint32, 4)}
		for range 4 {
			near, far := net.Pipe()
			defer near.Close()
			go func() { _, _ = io.Copy(io.Discard, far) }()
			d.followers = append(d.followers, near)
		}
		done := make(chan error, 1)
		isDone := func() bool {
			synctest.Wait()
			return len(done) > 0
		}

		go func() { done <- d.commit(appendHeader(nil, 0, 1)) }()
		d.acks <- 1
		d.acks <- 1
		d.acks <- 1
		assert.False(t, isDone(), "the leader has not synced")
		file.sync <- struct{}{}
		require.NoError(t, <-done)

		go func() { done <- d.commit(appendHeader(nil, 0, 2)) }()
		file.sync <- struct{}{}
		d.acks <- 2
		assert.False(t, isDone(), "the third follower's answer was for the batch before")
		d.acks <- 2
		require.NoError(t, <-done)
	})
}

func TestARingIsWrittenOverAndNeverGrows(t *testing.T) {
	name := filepath.Join(t.TempDir(), "ring")
	r, err := createRing(name, 0)
	require.NoError(t, err)
	defer r.file.Close()
	r.offset = ringSize - 5
	require.NoError(t, r.writeAndSync([]byte("last")))
	require.NoError(t, r.writeAndSync([]byte("first")))
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	require.Equal(t, ringSize, len(data))
	assert.Equal(t, "first\x00", string(data[:6]))
	assert.Equal(t, "\x00last\x00", string(data[ringSize-6:]))
}

func TestAFloorsWrongReplyIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ask := func(served, wanted []byte) error {
			near, far := net.Pipe()
			defer near.Close()
			go echo(far, served)
			conn, caller := &floorConn{Conn: near}, floorCaller{appendHeader(nil, 0, 0), make(chan bool, 1)}
			go conn.receive([]floorCaller{caller}, wanted)
			return conn.call(t.Context(), caller)
		}
		assert.NoError(t, ask(filler(256), filler(256)))
		assert.ErrorIs(t, ask(filler(64), filler(256)), errWrongReply)
	})
}

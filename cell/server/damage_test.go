package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/cell"
	"github.com/chubby/chubby/cell/storage/pebblestore"
	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/internal/core/incarnation"
	"github.com/chubby/chubby/internal/host/replicahost"
	"github.com/chubby/chubby/paxos"
)

var damageOffsets = flag.Int("damage-offsets", 3, "how many offsets to damage in each file of an aged store")

// storeFiles is the contents of a store's directory, by name.
type storeFiles map[string][]byte

func readFiles(t *testing.T, dir string) storeFiles {
	entries, err := os.ReadDir(replicahost.StoreDir(dir))
	require.NoError(t, err)
	files := storeFiles{}
	for _, entry := range entries {
		files[entry.Name()], err = os.ReadFile(filepath.Join(replicahost.StoreDir(dir), entry.Name()))
		require.NoError(t, err)
	}
	return files
}

// writeTo makes dir's store hold these files and no others.
func (files storeFiles) writeTo(t *testing.T, dir string) {
	require.NoError(t, os.RemoveAll(replicahost.StoreDir(dir)))
	require.NoError(t, os.Mkdir(replicahost.StoreDir(dir), 0o700))
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(replicahost.StoreDir(dir), name), data, 0o600))
	}
}

// agedStore returns the directory of a replica that has run many times. Each start
// flushes the log to a table and begins a MANIFEST, and each election raises the
// promise. After four starts there are enough tables for a compaction.
func agedStore(t *testing.T) string {
	dir := t.TempDir()
	label := cell.Label{Cell: identity, Replica: 1, Addr: "127.0.0.1:1"}
	label.Cell.MasterLease /= 2 // Each start waits for one.
	require.NoError(t, Create(dir, label, []paxos.Member{{ID: 1, Addr: label.Addr}}, nil))
	for run := range 7 {
		s, err := Open(dir, Options{CheckpointBytes: 2 << 10})
		require.NoError(t, err)
		require.NoError(t, s.host.Incarnations.Meet(paxos.ReplicaID(2+run), incarnation.Introduction{Mine: 12345}))
		if run == 6 {
			// The second write overflows the first memtable, so Pebble then needs two logs.
			for _, changes := range []int{1, 6000} {
				var w paxos.Write
				for i := range changes {
					w = append(w, paxos.Change{Key: fmt.Append(nil, "unused", i)})
				}
				require.NoError(t, s.host.Store.Apply(w))
				_, err := replicahost.ReadRows(s.host.Store, 1) // This moves the journal into Pebble.
				require.NoError(t, err)
			}
		}
		serveAndWrite(t, s, fmt.Sprint("/ls/local/run", run))
	}
	return dir
}

func serveAndWrite(t *testing.T, s *Server, prefix string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() { result <- s.Serve(ctx, listener) }()

	c, err := client.Dial(ctx, client.Config{Addrs: []string{listener.Addr().String()}, Principal: "alice"})
	require.NoError(t, err)
	session, err := c.NewSession(ctx, client.SessionOptions{NoCache: true})
	require.NoError(t, err)
	for i := range 8 {
		_, err = session.Put(ctx, fmt.Sprint(prefix, "-", i), bytes.Repeat([]byte{'x'}, 400))
		require.NoError(t, err)
	}
	c.Close()
	stop()
	require.NoError(t, <-result)
}

// memory is all that a replica must remember. Its promise is among the rows.
type memory struct {
	rows         []paxos.Row
	incarnations map[paxos.ReplicaID]uint64
}

func recall(t *testing.T, dir string) (memory, error) {
	s, err := Open(dir, Options{})
	if err != nil {
		return memory{}, err
	}
	rows, err := replicahost.ReadRows(s.host.Store, 0)
	require.NoError(t, errors.Join(err, s.Close()))
	return memory{rows, s.host.Incarnations.Known()}, nil
}

// damagedCopies returns ways to damage a file, by description. Nil is its deletion.
func damagedCopies(whole []byte) map[string][]byte {
	copies := map[string][]byte{"deleted": nil}
	// A file's last bytes are its newest record, or a table's index and footer.
	offsets := []int{len(whole) - 10}
	for i := range *damageOffsets {
		offsets = append(offsets, i*len(whole) / *damageOffsets, len(whole)-1-i)
	}
	for i, at := range offsets {
		if at < 0 || at >= len(whole) {
			continue
		}
		flipped := slices.Clone(whole)
		flipped[at] ^= 1 << (i / 2 % 8)
		copies[fmt.Sprintf("with byte %d changed to %#x", at, flipped[at])] = flipped
		if i%3 == 1 {
			copies[fmt.Sprintf("cut to %d bytes", at)] = whole[:at]
		}
	}
	return copies
}

func TestADamagedStoreIsRefusedUntouchedOrOpensWithEverything(t *testing.T) {
	t.Parallel()
	dir := agedStore(t)
	whole := readFiles(t, dir)
	want, err := recall(t, dir)
	require.NoError(t, err)

	refused := map[string]int{}
	for name, data := range whole {
		copies := damagedCopies(data)
		for how, damaged := range copies {
			files := maps.Clone(whole)
			files[name] = damaged
			if damaged == nil {
				delete(files, name)
			}
			files.writeTo(t, dir)
			got, err := recall(t, dir)
			if err == nil {
				require.Equal(t, want, got, "%s %s", name, how)
				continue
			}
			require.True(t, MustBeReplaced(err), "%s %s: %v", name, how, err)
			require.True(t, maps.EqualFunc(files, readFiles(t, dir), bytes.Equal), "%s %s: the store was changed", name, how)
			refused[strings.Trim(name, "-0123456789")]++
		}
		t.Logf("%s has %d bytes, and was damaged in %d ways", name, len(data), len(copies))
	}
	t.Log("refused:", refused)
	for _, kind := range []string{".log", ".sst", "MANIFEST", "LIVES"} {
		require.NotZero(t, refused[kind], kind)
	}
}

func TestAProgramThatKnowsOfNoJournalRefusesAStoreThatHasOne(t *testing.T) {
	dir, killed := t.TempDir(), t.TempDir()
	label := cell.Label{Cell: identity, Replica: 1, Addr: "127.0.0.1:1"}
	require.NoError(t, Create(dir, label, []paxos.Member{{ID: 1, Addr: label.Addr}}, nil))
	s, err := Open(dir, Options{})
	require.NoError(t, err)
	defer s.Close()
	readFiles(t, dir).writeTo(t, killed)

	db, err := pebble.Open(replicahost.StoreDir(killed), &pebble.Options{ReadOnly: true})
	require.NoError(t, err)
	defer db.Close()
	iter, err := db.NewIter(nil)
	require.NoError(t, err)
	defer iter.Close()
	var rows []paxos.Row
	for valid := iter.First(); valid; valid = iter.Next() {
		rows = append(rows, paxos.Row{Key: bytes.Clone(iter.Key()), Value: bytes.Clone(iter.Value())})
	}
	_, err = cell.Open(cell.Config{}, rows, 0)
	require.ErrorIs(t, err, paxos.ErrDamaged)
}

func TestAStoreWhoseRowsAreRefusedIsLeftAsItWas(t *testing.T) {
	dir := copyFixture(t)
	store, err := pebblestore.Open(replicahost.StoreDir(dir), pebblestore.Options{})
	require.NoError(t, err)
	require.NoError(t, store.Apply(paxos.Write{{Key: []byte("p")}}))
	require.NoError(t, errors.Join(store.Sync(), store.Close()))

	before := readFiles(t, dir)
	_, err = Open(dir, Options{})
	require.ErrorIs(t, err, paxos.ErrDamaged)
	require.Equal(t, before, readFiles(t, dir))
}

func TestTheFileOfIncarnationsIsStillSharedWithTheFirstRelease(t *testing.T) {
	dir := copyFixture(t)
	want, err := recall(t, dir)
	require.NoError(t, err)

	// This is what the first release does when it meets a peer.
	var known map[paxos.ReplicaID]uint64
	require.NoError(t, json.Unmarshal(readFiles(t, dir)["LIVES"], &known))
	require.Equal(t, want.incarnations[1], known[1])
	known[2], want.incarnations[2] = 7, 7
	data, err := json.Marshal(known)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(replicahost.StoreDir(dir), "LIVES"), data, 0o600))

	for range 2 {
		got, err := recall(t, dir)
		require.NoError(t, err)
		require.Equal(t, want.incarnations, got.incarnations)
	}
}

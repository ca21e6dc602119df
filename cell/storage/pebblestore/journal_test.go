package pebblestore

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/paxos"
)

// smallJournal makes the journal change files every few writes.
const smallJournal = 100 << 10

func createJournaled(t *testing.T, disk vfs.FS) *Store {
	s, err := Create("store", Options{FS: disk})
	require.NoError(t, err)
	s.journalBytes = smallJournal
	require.NoError(t, s.StartJournal())
	return s
}

// contents is a store's rows, by key.
type contents map[string]string

func (c contents) after(w paxos.Write) contents {
	c = maps.Clone(c)
	for _, change := range w {
		maps.DeleteFunc(c, func(key, _ string) bool {
			return key == string(change.Key) || string(change.Key) <= key && key < string(change.End)
		})
		if change.Value != nil {
			c[string(change.Key)] = string(change.Value)
		}
	}
	return c
}

func scanAll(s *Store) (contents, error) {
	c := contents{}
	return c, s.Scan(func(r paxos.Row) error {
		c[string(r.Key)] = string(r.Value)
		return nil
	})
}

func openAndScan(o Options) (contents, error) {
	s, err := Open("store", o)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return scanAll(s)
}

// randomWrite has values that span the record format's blocks, and a few that fill a whole file.
func randomWrite(r *rand.Rand) (w paxos.Write) {
	for range 1 + r.IntN(3) {
		key := []byte{byte('a' + r.IntN(12))}
		switch r.IntN(8) {
		case 0:
			w = append(w, paxos.Change{Key: key})
		case 1:
			w = append(w, paxos.Change{Key: key, End: []byte{key[0] + 3}})
		default:
			w = append(w, paxos.Change{Key: key, Value: bytes.Repeat(fmt.Append(nil, r.Uint32()), r.IntN(1<<r.IntN(15)))})
		}
	}
	return w
}

func write(t *testing.T, s *Store, w paxos.Write) {
	require.NoError(t, s.Apply(w))
	require.NoError(t, s.Sync())
}

// crash is a disk as a power cut left it, and the rows that it may hold.
type crash struct {
	disk    *vfs.MemFS
	allowed []contents
}

func TestAPowerCutAtAnyStepOfTheJournalLosesNothingSynced(t *testing.T) {
	var mu sync.Mutex // A fold writes in the background.
	var crashes []crash
	var allowed []contents
	disk, cuts := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 1))
	s := createJournaled(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if allowed != nil && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && cuts.IntN(12) == 0 {
			crashes = append(crashes, crash{disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: cuts.IntN(101), RNG: cuts}), allowed})
		}
		return nil
	})))
	allow := func(rows ...contents) {
		mu.Lock()
		defer mu.Unlock()
		allowed = rows
	}

	r, rows := rand.New(rand.NewPCG(2, 2)), contents{}
	for range 120 {
		w := randomWrite(r)
		allow(rows, rows.after(w))
		write(t, s, w)
		rows = rows.after(w)
		allow(rows)
	}
	require.NoError(t, s.Close())

	require.Greater(t, len(crashes), 25)
	for i, c := range crashes {
		got, err := openAndScan(Options{FS: c.disk, ReadOnly: i%2 == 0})
		require.NoError(t, err)
		require.True(t, slices.ContainsFunc(c.allowed, func(want contents) bool { return maps.Equal(want, got) }), "crash %d", i)
	}
}

func TestScanAndCloseLeavePebbleWithEveryRow(t *testing.T) {
	disk := vfs.NewMem()
	s, r, rows := createJournaled(t, disk), rand.New(rand.NewPCG(3, 3)), contents{}
	for i := range 100 {
		w := randomWrite(r)
		write(t, s, w)
		rows = rows.after(w)
		if i%30 == 0 {
			got, err := scanAll(s)
			require.NoError(t, err)
			require.True(t, maps.Equal(rows, got))
		}
	}
	require.NoError(t, s.Apply(paxos.Write{{Key: []byte("a"), End: []byte("z")}})) // never synced
	require.NoError(t, s.Close())

	for name := range readAll(t, disk) {
		require.NotContains(t, name, "JOURNAL")
	}
	got, err := openAndScan(Options{FS: disk})
	require.NoError(t, err)
	require.True(t, maps.Equal(rows, got))
}

// fillJournal writes entries as a replica does, and trims all but the last ten. It waits for each fold.
func fillJournal(t *testing.T, s *Store, entries int) contents {
	rows := contents{}
	key := func(i int) []byte { return fmt.Appendf(nil, "entry %05d", max(i, 0)) }
	for i := range entries {
		w := paxos.Write{{Key: key(i), Value: bytes.Repeat(key(i), 400)}, {Key: key(0), End: key(i - 10)}, {Key: fmt.Append(nil, "row ", i), Value: []byte("kept")}}
		write(t, s, w)
		rows = rows.after(w)
		if s.journal.folded != nil {
			<-s.journal.folded
		}
	}
	return rows
}

func TestEntriesThatAreSoonDeletedNeverReachPebble(t *testing.T) {
	s := createJournaled(t, vfs.NewMem())
	defer s.Close()
	fillJournal(t, s, 200)
	require.Less(t, s.db.Metrics().WAL.BytesIn, uint64(20<<10), "of nearly a megabyte")
	_, closer, err := s.db.Get([]byte("row 100"))
	require.NoError(t, err)
	require.NoError(t, closer.Close())
}

func readAll(t *testing.T, disk vfs.FS) map[string][]byte {
	names, err := disk.List("store")
	require.NoError(t, err)
	all := map[string][]byte{}
	for _, name := range names {
		file, err := disk.Open("store/" + name)
		require.NoError(t, err)
		all[name], err = io.ReadAll(file)
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	return all
}

// diskWith returns a disk that holds these files. One that is nil is left out.
func diskWith(t *testing.T, files map[string][]byte) vfs.FS {
	disk := vfs.NewMem()
	require.NoError(t, disk.MkdirAll("store", 0o700))
	for name, data := range files {
		if data != nil {
			file, err := disk.Create("store/"+name, vfs.WriteCategoryUnspecified)
			require.NoError(t, err)
			_, err = file.Write(slices.Clone(data))
			require.NoError(t, err)
			require.NoError(t, file.Close())
		}
	}
	return disk
}

// killedStore returns the files of a store whose process ended with both journal files in use.
func killedStore(t *testing.T) (files map[string][]byte, rows contents) {
	disk := vfs.NewMem()
	s := createJournaled(t, disk)
	defer s.Close()
	rows = fillJournal(t, s, 92)
	require.Nil(t, s.journal.folded)
	return readAll(t, disk), rows
}

func TestAKilledStoreThatIsDamagedIsRefusedUntouchedOrOpensWithEverything(t *testing.T) {
	whole, want := killedStore(t)
	refused := map[string]int{}
	for name, data := range whole {
		copies := [][]byte{nil}
		for at := 0; at < min(len(data), smallJournal); at += 1 + min(len(data), smallJournal)/12 {
			flipped := slices.Clone(data)
			flipped[at] ^= 1 << (at % 8)
			copies = append(copies, flipped, data[:at])
		}
		for i, damaged := range copies {
			files := maps.Clone(whole)
			files[name] = damaged
			disk := diskWith(t, files)
			before := readAll(t, disk)
			got, err := openAndScan(Options{FS: disk})
			if err == nil {
				require.True(t, maps.Equal(want, got), "%s, copy %d", name, i)
				continue
			}
			refused[name]++
			after := readAll(t, disk)
			delete(before, "LOCK")
			delete(after, "LOCK")
			require.True(t, maps.EqualFunc(before, after, bytes.Equal), "%s, copy %d: the store was changed", name, i)
			if strings.HasPrefix(name, "JOURNAL") {
				require.ErrorIs(t, err, ErrDamaged)
			}
		}
	}
	for _, name := range journalNames {
		require.Greater(t, refused[name], 5, name)
	}
}

func TestAGapInTheJournalIsRefusedThoughItsWitnessIsStale(t *testing.T) {
	for _, name := range journalNames {
		files, _ := killedStore(t)
		files[name][100] ^= 1
		files[journalWitnessName] = []byte{}
		_, err := openAndScan(Options{FS: diskWith(t, files)})
		require.ErrorIs(t, err, ErrDamaged, name)
	}
}

func TestAnUnsyncedRecordIsRecoveredWholeOrNotAtAll(t *testing.T) {
	var mu sync.Mutex
	var isFailing, isRecovering bool
	var crashes []vfs.FS
	disk := vfs.NewCrashableMem()
	watched := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if isRecovering && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			crashes = append(crashes, disk.CrashClone(vfs.CrashCloneCfg{}))
		}
		if isFailing && op.Kind == errorfs.OpFileSyncData {
			return syscall.EIO
		}
		return nil
	}))
	enter := func(failing, recovering bool) {
		mu.Lock()
		defer mu.Unlock()
		isFailing, isRecovering = failing, recovering
	}
	s := createJournaled(t, watched)
	s.journalBytes = journalBytes
	enter(true, false)
	require.NoError(t, s.Apply(paxos.Write{{Key: []byte("a"), Value: make([]byte, journalBytes/stepsPerFile+1)}, {Key: []byte("z"), Value: []byte{}}}))
	require.Error(t, s.Sync())
	require.Error(t, s.Close())

	enter(false, true)
	got, err := openAndScan(Options{FS: watched})
	require.NoError(t, err)
	require.Len(t, got, 2)
	for _, crashed := range crashes {
		got, err := openAndScan(Options{FS: crashed, ReadOnly: true})
		require.NoError(t, err)
		require.NotEqual(t, 1, len(got))
	}
}

func TestARecordMadeOfNewAndOldChunksIsNotWhole(t *testing.T) {
	disk := vfs.NewMem()
	s := createJournaled(t, disk)
	defer s.Close()
	name, large := journalNames[s.journal.current], func(b byte) paxos.Write {
		return paxos.Write{{Key: []byte("k"), Value: bytes.Repeat([]byte{b}, 60<<10)}}
	}
	write(t, s, large('a'))
	old := readAll(t, disk)[name]
	for _, b := range []byte("bc") {
		s.foldAll()
		s.journal.switchFiles()
		write(t, s, large(b))
	}

	torn := readAll(t, disk)
	copy(torn[name][32<<10:], old[32<<10:])
	torn[journalWitnessName] = []byte{}
	got, err := openAndScan(Options{FS: diskWith(t, torn)})
	require.NoError(t, err)
	require.True(t, maps.Equal(contents{}.after(large('b')), got))
}

func TestAFailingDiskIsReportedByTheJournalAndLosesNothingSynced(t *testing.T) {
	for name, c := range map[string]struct {
		file string
		op   errorfs.OpKind
	}{
		"sync of the journal":  {"JOURNAL-", errorfs.OpFileSyncData},
		"write to the journal": {"JOURNAL-", errorfs.OpFileWriteAt},
		"read for a fold":      {"JOURNAL-", errorfs.OpFileReadAt},
		"write of a fold":      {".log", errorfs.OpFileWrite},
	} {
		t.Run(name, func(t *testing.T) {
			var failing atomic.Bool
			disk := vfs.NewCrashableMem()
			s := createJournaled(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if failing.Load() && op.Kind == c.op && strings.Contains(op.Path, c.file) {
					return syscall.EIO
				}
				return nil
			})))
			var err error
			synced := -1
			for err == nil && synced < 1000 {
				synced++
				failing.Store(synced >= 30)
				err = put(s, synced, 10<<10)
				if s.journal.folded != nil {
					<-s.journal.folded
				}
			}
			require.ErrorIs(t, err, syscall.EIO)
			failing.Store(false)
			require.ErrorIs(t, s.Close(), syscall.EIO)

			for _, after := range []vfs.FS{disk.CrashClone(vfs.CrashCloneCfg{}), disk} {
				n, err := count("store", Options{FS: after})
				require.NoError(t, err)
				require.GreaterOrEqual(t, n, synced)
			}
		})
	}
}

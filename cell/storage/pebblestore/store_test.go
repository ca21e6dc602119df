package pebblestore

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/paxos"
)

func put(s *Store, i, size int) error {
	value := append(fmt.Appendf(nil, "value %05d", i), make([]byte, size)...)
	if err := s.Apply(paxos.Write{{Key: fmt.Appendf(nil, "%05d", i), Value: value}}); err != nil {
		return err
	}
	return s.Sync()
}

// count opens a store and counts its rows.
func count(dir string, o Options) (n int, err error) {
	s, err := Open(dir, o)
	if err != nil {
		return 0, err
	}
	err = s.Scan(func(paxos.Row) error { n++; return nil })
	_ = s.Close()
	return n, err
}

// filled returns a closed store whose rows are all in its write-ahead log.
func filled(t *testing.T, rows int) string {
	dir := t.TempDir()
	s, err := Create(dir, Options{})
	require.NoError(t, err)
	for i := range rows {
		require.NoError(t, put(s, i, 1000))
	}
	require.NoError(t, s.Close())
	return dir
}

func files(t *testing.T, dir, pattern string) map[string][]byte {
	names, err := filepath.Glob(filepath.Join(dir, pattern))
	require.NoError(t, err)
	require.NotEmpty(t, names)
	contents := map[string][]byte{}
	for _, name := range names {
		contents[name], err = os.ReadFile(name)
		require.NoError(t, err)
	}
	return contents
}

// flip damages one bit of row i.
func flip(t *testing.T, dir, pattern string, i int) {
	for name, data := range files(t, dir, pattern) {
		if at := bytes.Index(data, fmt.Appendf(nil, "value %05d", i)); at >= 0 {
			data[at] ^= 1
			require.NoError(t, os.WriteFile(name, data, 0o600))
			return
		}
	}
	require.Fail(t, "no file holds the row")
}

func TestOpenNeverCreatesAndCreateNeverOpens(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	_, err := Open(dir, Options{})
	require.ErrorIs(t, err, ErrNotFound)
	require.NoDirExists(t, dir)

	_, err = Create(filled(t, 1), Options{})
	require.ErrorIs(t, err, ErrExists)
}

func TestAStoreInUseOrOfANewerPebbleIsNotCalledDamaged(t *testing.T) {
	dir := filled(t, 1)
	s, err := Open(dir, Options{})
	require.NoError(t, err)
	_, err = Open(dir, Options{})
	require.ErrorContains(t, err, "lock")
	require.NotErrorIs(t, err, ErrDamaged)
	require.NoError(t, s.Close())

	for name := range files(t, dir, "marker.format-version.*") {
		require.NoError(t, os.Rename(name, strings.TrimSuffix(name, filepath.Ext(name))+".999"))
	}
	before := files(t, dir, "*")
	_, err = Open(dir, Options{})
	require.ErrorContains(t, err, "format major version")
	require.NotErrorIs(t, err, ErrDamaged)
	require.Equal(t, before, files(t, dir, "*"))
}

func TestReadOnlyLeavesTheStoreUntouched(t *testing.T) {
	dir := filled(t, 3)
	before := files(t, dir, "*")
	n, err := count(dir, Options{ReadOnly: true})
	require.NoError(t, err)
	require.Equal(t, 3, n)
	s, err := Open(dir, Options{ReadOnly: true})
	require.NoError(t, err)
	require.ErrorContains(t, put(s, 4, 0), "read-only")
	require.NoError(t, s.Close())
	require.Equal(t, before, files(t, dir, "*"))
}

func TestAFailingDiskIsReportedAndLosesNothingSynced(t *testing.T) {
	for name, c := range map[string]struct {
		file  string
		ops   []errorfs.OpKind
		cause error
	}{
		"sync of the log":      {".log", []errorfs.OpKind{errorfs.OpFileSync, errorfs.OpFileSyncData}, syscall.EIO},
		"full at the log":      {".log", []errorfs.OpKind{errorfs.OpFileWrite}, syscall.ENOSPC},
		"full at a new log":    {".log", []errorfs.OpKind{errorfs.OpCreate, errorfs.OpReuseForWrite}, syscall.ENOSPC},
		"full at a flush":      {".sst", []errorfs.OpKind{errorfs.OpFileWrite}, syscall.ENOSPC},
		"sync of the manifest": {"MANIFEST", []errorfs.OpKind{errorfs.OpFileSync, errorfs.OpFileSyncData}, syscall.EIO},
	} {
		t.Run(name, func(t *testing.T) {
			var failing atomic.Bool
			disk := vfs.NewCrashableMem()
			s, err := Create("store", Options{FS: errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
				for _, kind := range c.ops {
					if failing.Load() && op.Kind == kind && strings.Contains(op.Path, c.file) {
						return c.cause
					}
				}
				return nil
			}))})
			require.NoError(t, err)

			synced := 0
			for ; synced < 1000; synced++ {
				failing.Store(synced >= 2)
				if err = put(s, synced, 100<<10); err != nil {
					break
				}
			}
			require.ErrorIs(t, err, c.cause)
			failing.Store(false)
			require.ErrorIs(t, put(s, 0, 0), c.cause, "a retried sync may succeed without the data")
			require.ErrorIs(t, s.Close(), c.cause)

			for _, after := range []vfs.FS{disk.CrashClone(vfs.CrashCloneCfg{}), disk} {
				n, err := count("store", Options{FS: after})
				require.NoError(t, err)
				require.GreaterOrEqual(t, n, synced)
			}
		})
	}
}

func TestDamageAnywhereInTheSyncedLogIsRefused(t *testing.T) {
	for _, row := range []int{0, 50, 95, 99} {
		dir := filled(t, 100)
		flip(t, dir, "*.log", row)
		for _, o := range []Options{{ReadOnly: true}, {}, {}} {
			_, err := count(dir, o)
			require.ErrorIs(t, err, ErrDamaged, "row %d", row)
		}
	}
}

func TestWithoutTheWitnessDamageNearTheEndOfTheLogGoesUnnoticed(t *testing.T) {
	dir := filled(t, 100)
	flip(t, dir, "*.log", 97)
	require.NoError(t, os.Remove(filepath.Join(dir, witnessName)))
	n, err := count(dir, Options{})
	require.NoError(t, err)
	require.Equal(t, 97, n)
}

func TestAMissingLogIsRefused(t *testing.T) {
	dir := filled(t, 3)
	for name := range files(t, dir, "*.log") {
		require.NoError(t, os.Remove(name))
	}
	_, err := count(dir, Options{})
	require.ErrorIs(t, err, ErrDamaged)
}

func TestADamagedTableIsRefused(t *testing.T) {
	dir := filled(t, 100)
	_, err := count(dir, Options{}) // Opening moves the log into a table.
	require.NoError(t, err)
	flip(t, dir, "*.sst", 50)
	_, err = count(dir, Options{})
	require.ErrorIs(t, err, ErrDamaged)
}

func BenchmarkApplyAndSync(b *testing.B) {
	s, err := Create(b.TempDir(), Options{})
	require.NoError(b, err)
	for i := 0; b.Loop(); i++ {
		require.NoError(b, put(s, i, 256))
	}
	require.NoError(b, s.Close())
}

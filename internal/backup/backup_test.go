package backup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/paxos"
)

var (
	header = Header{Cell: wire.Identity{CellID: "c1", Name: "local"}, Voters: 3, Slot: 7, Taken: 1, Rows: 3}
	rows   = []paxos.Row{{Key: []byte("a"), Value: []byte("1")}, {Key: []byte("b")}, {Key: []byte("c"), Value: []byte("3")}}
)

// write saves the rows one to a page, but fails at the page numbered failAt.
func write(path string, failAt int) error {
	page := 0
	return Write(path, header, func() ([]paxos.Row, error) {
		if page++; page == failAt {
			return nil, errors.ErrUnsupported
		}
		return rows[page-1 : page], nil
	})
}

func saved(t *testing.T) (path string, data []byte) {
	path = filepath.Join(t.TempDir(), "backup")
	require.NoError(t, write(path, 0))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return path, data
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	_, data := saved(t)
	h, got, err := Read(bytes.NewReader(data))
	require.NoError(t, err)
	require.Equal(t, header, h)
	require.Equal(t, rows, got)
}

func TestAnyDamageIsRefused(t *testing.T) {
	_, data := saved(t)
	damaged := [][]byte{append(slices.Clone(data), 0)}
	for i := range data {
		flipped := slices.Clone(data)
		flipped[i] ^= 0x10
		damaged = append(damaged, flipped, data[:i])
	}
	for _, file := range damaged {
		_, got, err := Read(bytes.NewReader(file))
		require.Error(t, err, "%x", file)
		require.Empty(t, got)
	}
	for start, want := range map[string]error{"chubby backup 2\n": ErrNewerFormat, "chubby backup 1\r\n": ErrDamaged, "id = 'c1'": ErrNotBackup} {
		_, _, err := Read(bytes.NewReader(append([]byte(start), data[len(firstLine):]...)))
		require.ErrorIs(t, err, want)
	}
}

func TestAFailedBackupLeavesTheLastOne(t *testing.T) {
	path, before := saved(t)
	require.ErrorIs(t, write(path, 3), errors.ErrUnsupported)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, before, after)
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestOnlyABackupIsReplaced(t *testing.T) {
	path, _ := saved(t)
	require.NoError(t, write(path, 0))
	require.NoError(t, os.WriteFile(path, []byte("notes"), 0o600))
	require.ErrorIs(t, write(path, 0), ErrNotBackup)
	require.ErrorContains(t, write(filepath.Dir(path), 0), "not a regular file")
}

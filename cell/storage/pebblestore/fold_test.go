package pebblestore

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/paxos"
)

func TestWritesWaitForAFoldThatIsAWholeFileBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writes, writesPerFile = 100, 10
		mayFold := make(chan struct{})
		s := createJournaled(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpOpen && strings.Contains(op.Path, "JOURNAL") {
				<-mayFold
			}
			return nil
		})))
		var synced atomic.Int32
		go func() {
			for i := range byte(writes) {
				assert.NoError(t, s.Apply(paxos.Write{{Key: []byte{i}, Value: make([]byte, smallJournal/writesPerFile)}}))
				assert.NoError(t, s.Sync())
				synced.Add(1)
			}
		}()

		synctest.Wait()
		assert.Greater(t, int(synced.Load()), 2*writesPerFile, "a short delay holds up no write")
		assert.LessOrEqual(t, int(synced.Load()), 4*writesPerFile, "a file takes no more writes once it is twice its size")

		close(mayFold)
		synctest.Wait()
		rows, err := scanAll(s)
		require.NoError(t, err)
		assert.Len(t, rows, writes)
		require.NoError(t, s.Close())
	})
}

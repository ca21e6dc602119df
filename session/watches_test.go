package session

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/namespace"
)

const everything = ContentsModified | ChildChanged | HandleInvalid | LockAcquired | LockConflict

// Their sessions, in a [watched] namespace.
const ann, bob namespace.SessionID = 1, 2

// watched is a namespace whose master publishes what happens to it.
type watched struct {
	*master
	t       *testing.T
	state   *namespace.State
	watches *Watches
	number  uint64
}

func newWatched(t *testing.T) *watched {
	state, err := namespace.Load(namespace.FirstRows(), nil)
	require.NoError(t, err)
	w := &watched{t: t, state: state}
	w.failOver()
	w.do(0, &namespace.CreateSession{Principal: "ann", Lease: length})
	w.do(0, &namespace.CreateSession{Principal: "bob", Lease: length})
	w.do(bob, &namespace.Create{Path: "/d", Directory: true})
	w.put("/f")
	return w
}

func (w *watched) failOver() {
	w.master = newMaster()
	w.watches = NewWatches(w.Table)
	w.add(ann, "ann", false)
	w.add(bob, "bob", false)
}

func (w *watched) do(by namespace.SessionID, op namespace.Op) {
	w.t.Helper()
	w.number++
	result, effects := w.state.Apply(&namespace.Command{Session: by, Number: w.number, Unanswered: w.number, Op: op})
	require.NoError(w.t, result.Err())
	for _, effect := range effects {
		w.watches.Publish(w.state, effect)
	}
}

func (w *watched) put(path string) { w.do(bob, &namespace.SetContents{Path: path}) }

func (w *watched) watch(by namespace.SessionID, watch Watch) error {
	return w.watches.Set(w.state, w.Find(by), watch).Err()
}

// events returns what a session's next KeepAlive brings.
func (w *watched) events(id namespace.SessionID) (told []string) {
	l := w.Find(id)
	if reply := w.send(l, l.serial).reply; reply != nil {
		for _, e := range reply.Events {
			text := e.Kind.String()
			if e.Kind == ChildChanged {
				text = strings.TrimSpace(fmt.Sprint(e.Change, " ", e.Child))
			}
			told = append(told, text)
		}
	}
	return told
}

func TestWatcherHearsOnlyWhatItAskedFor(t *testing.T) {
	w := newWatched(t)
	require.NoError(t, w.watch(ann, Watch{Handle: 1, Path: "/d", Kinds: ChildChanged}))
	require.NoError(t, w.watch(ann, Watch{Handle: 2, Path: "/f", Kinds: LockAcquired}))
	w.put("/f")
	w.put("/d/a")
	w.do(bob, &namespace.Create{Path: "/d/sub", Directory: true})
	w.put("/d/sub/grandchild")
	w.do(bob, &namespace.Acquire{Path: "/f", Handle: 1, Mode: namespace.Shared})
	assert.Equal(t, []string{"added a", "added sub", "lock-acquired"}, w.events(ann))

	// Ending a watch drops what was queued for it.
	w.put("/d/a")
	require.NoError(t, w.watch(ann, Watch{Handle: 1}))
	w.put("/d/a")
	assert.Empty(t, w.events(ann))
}

func TestOnlyTheHolderHearsOfAConflict(t *testing.T) {
	w := newWatched(t)
	for _, who := range []namespace.SessionID{ann, bob} {
		require.NoError(t, w.watch(who, Watch{Handle: 1, Path: "/f", Kinds: LockConflict}))
		w.do(who, &namespace.Acquire{Path: "/f", Handle: 1, Mode: namespace.Exclusive})
	}
	assert.Equal(t, []string{"lock-conflict"}, w.events(ann))
	assert.Empty(t, w.events(bob))
}

func TestWatchEndsWithItsNodeOrItsSession(t *testing.T) {
	w := newWatched(t)
	require.NoError(t, w.watch(ann, Watch{Handle: 1, Path: "/f", Kinds: everything}))
	require.NoError(t, w.watch(ann, Watch{Handle: 2, Path: "/d", Kinds: everything}))
	w.do(bob, &namespace.Delete{Path: "/f"})
	w.put("/f")
	w.put("/f")
	assert.Equal(t, []string{"handle-invalid"}, w.events(ann), "the name is back, but it is another node")

	w.do(ann, &namespace.EndSession{})
	assert.Empty(t, w.watches.byPath)
	assert.Empty(t, w.watches.bySession)
}

func TestNewMasterMakesUpForWhatWasMissed(t *testing.T) {
	w := newWatched(t)
	w.put("/quiet")
	since := w.state.Revision()
	w.do(bob, &namespace.Acquire{Path: "/f", Handle: 1, Mode: namespace.Exclusive})
	w.put("/f")
	w.put("/d/a")

	w.failOver()
	for i, path := range []string{"/quiet", "/f", "/d"} {
		require.NoError(t, w.watch(ann, Watch{Handle: namespace.HandleID(i), Path: path, Kinds: everything, Since: since}))
	}
	assert.Equal(t, []string{"lock-acquired", "contents-modified", "several"}, w.events(ann))
}

func TestEventsKeepToTheACL(t *testing.T) {
	w := newWatched(t)
	require.NoError(t, w.watch(ann, Watch{Handle: 1, Path: "/d", Kinds: everything}))
	w.do(bob, &namespace.SetACL{Path: "/d", ACL: namespace.ACL{Read: "nobody"}})
	w.put("/d/secret")
	assert.Equal(t, []string{"several"}, w.events(ann), "she may not list it, so no child is named")

	w.do(bob, &namespace.SetACL{Path: "/f", ACL: namespace.ACL{Read: "nobody", Write: "nobody", Change: "nobody"}})
	assert.ErrorIs(t, w.watch(ann, Watch{Handle: 2, Path: "/f", Kinds: everything}), namespace.ErrDenied)
}

func TestWatchesAreBounded(t *testing.T) {
	w := newWatched(t)
	for handle := range namespace.HandleID(maxWatches) {
		require.NoError(t, w.watch(ann, Watch{Handle: handle, Path: "/f", Kinds: everything}))
	}
	assert.NoError(t, w.watch(ann, Watch{Handle: 0, Path: "/f", Kinds: everything}), "a retry takes no more room")
	assert.ErrorIs(t, w.watch(ann, Watch{Handle: maxWatches, Path: "/f", Kinds: everything}), namespace.ErrQuota)
}

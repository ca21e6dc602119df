package namespace

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCompareAndSwap(t *testing.T) {
	u := newCell(t).user("ann")
	swap := func(generation uint64, contents string) Op {
		return &SetContents{Path: "/f", Compare: true, Generation: generation, Contents: []byte(contents)}
	}
	u.refused(ErrGeneration, swap(1, "x"))
	first := u.do(swap(0, "a")).Stat
	u.refused(ErrGeneration, swap(0, "x"))
	second := u.do(swap(1, "abc")).Stat
	u.refused(ErrGeneration, swap(1, "x"))

	assert.Equal(t, "abc", u.read("/f"))
	assert.Equal(t, Stat{
		Instance: first.Instance, ContentGeneration: 2, ACLGeneration: 1, Size: 3, ACL: ACL{Everyone, Everyone, Everyone},
		Checksum: 0x44bc2cf5ad770999, // XXH64's published value for "abc"
	}, *second)
}

func TestHandleDoesNotFollowItsNameToANewNode(t *testing.T) {
	u := newCell(t).user("ann")
	old := u.do(put("/f", "old")).Stat.Instance
	u.do(&Delete{Path: "/f"})
	u.refused(ErrHandleInvalid, &SetContents{Path: "/f", Instance: old})
	assert.Greater(t, u.do(put("/f", "new")).Stat.Instance, old)
	for _, op := range []Op{
		&SetContents{Path: "/f", Instance: old}, &SetACL{Path: "/f", Instance: old}, &Delete{Path: "/f", Instance: old},
		&Open{Path: "/f", Instance: old}, &Acquire{Path: "/f", Instance: old, Mode: Shared},
	} {
		u.refused(ErrHandleInvalid, op)
	}
}

func TestTreeKeepsItsShape(t *testing.T) {
	u := newCell(t).user("ann")
	u.refused(ErrInvalid, &Delete{Path: "/"})
	u.do(mkdir("/d"))
	u.do(put("/d/f", ""))
	u.do(put("/d.sibling", ""))
	u.refused(ErrExists, mkdir("/"))
	u.refused(ErrExists, &Create{Path: "/d/f"})
	u.refused(ErrNotFound, put("/none/f", ""))
	u.refused(ErrNotFound, &Delete{Path: "/none"})
	u.refused(ErrNotDirectory, put("/d/f/g", ""))
	u.refused(ErrIsDirectory, put("/d", ""))
	u.refused(ErrNotEmpty, &Delete{Path: "/d"})
	u.do(&Delete{Path: "/d/f"})
	u.do(&Delete{Path: "/d"})
}

func TestEphemeralFileLastsUntilItsLastHandleGoes(t *testing.T) {
	c := newCell(t)
	ann, bob := c.user("ann"), c.user("bob")
	ann.do(&Create{Path: "/e", Handle: 1, Ephemeral: true})
	bob.do(&Open{Path: "/e", Handle: 1})
	bob.do(&Open{Path: "/e", Handle: 1})
	c.log(&Expire{Session: ann.id})
	assert.Empty(t, c.orphanPaths())
	bob.do(&Close{Handle: 1})
	assert.Equal(t, []string{"/e"}, c.orphanPaths())

	// It is opened again while the master is still invalidating.
	bob.do(&Open{Path: "/e", Handle: 2})
	c.log(&RemoveOrphan{Path: "/e"})
	assert.True(t, bob.exists("/e"))
	bob.do(&EndSession{})
	c.log(&RemoveOrphan{Path: "/e"})
	assert.False(t, bob.exists("/e"))
}

func TestEphemeralDirectoryAlsoWaitsToBeEmpty(t *testing.T) {
	u := newCell(t).user("ann")
	u.do(&Create{Path: "/d", Handle: 1, Ephemeral: true, Directory: true})
	u.do(put("/d/f", ""))
	u.do(&Close{Handle: 1})
	assert.Empty(t, u.orphanPaths())
	u.do(&Delete{Path: "/d/f"})
	assert.Equal(t, []string{"/d"}, u.orphanPaths())
}

func TestOldHandleDoesNotLetANewEphemeralGo(t *testing.T) {
	u := newCell(t).user("ann")
	u.do(&Create{Path: "/e", Handle: 1, Ephemeral: true})
	u.do(&Delete{Path: "/e"})
	u.do(&Create{Path: "/e", Handle: 2, Ephemeral: true})
	u.do(&Close{Handle: 1})
	assert.Empty(t, u.orphanPaths())
}

func TestListingsComeInPagesOfAnySize(t *testing.T) {
	u := newCell(t).user("ann")
	// These sort on either side of "a/", where a's own descendants are.
	want := []string{"a", "a b", "a.txt", "a0", "b", "é"}
	for _, dir := range []string{"", "/a", "/a b", "/a/a", "/a/é"} {
		for _, name := range want {
			u.do(mkdir(dir + "/" + name))
		}
	}
	for limit := 1; limit <= len(want)+1; limit++ {
		for _, dir := range []string{"/", "/a"} {
			var names []string
			for q, more := (Query{Kind: QueryChildren, Path: dir, Limit: limit}), true; more; q.After = names[len(names)-1] {
				a := u.ask(q)
				require.Len(t, a.Children, min(limit, len(want)-len(names)))
				for _, child := range a.Children {
					names = append(names, child.Name)
				}
				more = a.More
			}
			assert.Equal(t, want, names)
		}
	}
}

func TestPageIsNeverLongerThanTheLimit(t *testing.T) {
	u := newCell(t).user("ann")
	for i := range MaxPage + 1 {
		u.do(put(fmt.Sprint("/", i), ""))
	}
	for _, limit := range []int{-1, 0, 1 << 30} {
		a := u.ask(Query{Kind: QueryChildren, Path: "/", Limit: limit})
		assert.Len(t, a.Children, MaxPage)
		assert.True(t, a.More)
	}
}

func TestQuotas(t *testing.T) {
	c := newCell(t)
	u := c.user("ann")
	c.log(&SetQuota{Quota{Bytes: 10, Nodes: 3, Sessions: 1, Handles: 1}})
	u.do(put("/a", "123456"))
	u.refused(ErrQuota, put("/b", "1"))
	u.do(put("/b", ""))
	u.refused(ErrQuota, put("/a", "1234567"))

	c.log(&SetQuota{Quota{Bytes: 1}})
	u.do(put("/a", "12")) // a cell that is over its quota can still shrink
	c.log(&SetQuota{Quota{Bytes: 100}})
	u.refused(ErrQuota, put("/c", ""))

	u.do(acquire("/a", Shared))
	u.refused(ErrQuota, &Acquire{Path: "/b", Handle: 2, Mode: Shared})
	u.do(&Release{Handle: 1})
	u.do(&Acquire{Path: "/b", Handle: 2, Mode: Shared})

	assert.Equal(t, ErrQuota, c.log(&CreateSession{Principal: "ann", Nonce: 99}).Reason)
	c.user("bob")
	u.do(&EndSession{})
	c.user("ann")
	_, used := c.Usage()
	assert.Equal(t, Quota{Bytes: 6, Nodes: 3, Sessions: 2}, used)
}

func TestLimitsAreExact(t *testing.T) {
	path := func(n int) string { return strings.Repeat("/"+strings.Repeat("x", 99), 50)[:n] }
	for name, past := range map[string]func(by int) Op{
		"contents":  func(by int) Op { return &SetContents{Path: "/f", Contents: make([]byte, MaxContents+by)} },
		"creation":  func(by int) Op { return &Create{Path: "/f", Contents: make([]byte, MaxContents+by)} },
		"component": func(by int) Op { return mkdir("/" + strings.Repeat("x", MaxComponent+by)) },
		"path":      func(by int) Op { return mkdir(path(MaxPath + by)) },
		"ACL name":  func(by int) Op { return &SetACL{Path: "/", ACL: ACL{Write: strings.Repeat("x", MaxComponent+by)}} },
		"delay":     func(by int) Op { return &Acquire{Path: "/", Mode: Shared, Delay: MaxLockDelay + time.Duration(by)} },
		"long":      func(by int) Op { return &CreateSession{Lease: MaxLease + time.Duration(by)} },
		"short":     func(by int) Op { return &CreateSession{Lease: MinLease - time.Duration(by)} },
		"items":     func(by int) Op { return &Txn{Else: slices.Repeat([]Step{{Path: "/"}}, MaxTxnItems+by)} },
		"bytes": func(by int) Op {
			quarter := Step{Kind: StepPut, Path: "/f", Contents: make([]byte, MaxTxnBytes/4-3)}
			return &Txn{Then: slices.Repeat([]Step{quarter}, 4), Guards: []Guard{{Path: path(4 + by)}}}
		},
	} {
		assert.NoError(t, (&Command{Op: past(0)}).Check().Err(), name)
		assert.ErrorIs(t, (&Command{Op: past(1)}).Check().Err(), ErrLimit, name)
	}
}

func TestMalformedCommandsAreRefused(t *testing.T) {
	u := newCell(t).user("ann")
	for _, path := range []string{"", "a", "//", "/a/", "/a//b", "/.", "/a/..", "/a\x00", "/\xff"} {
		for _, command := range []Command{
			{Op: mkdir(path)}, {Op: put(path, "")}, {Op: &Open{Path: path}}, {Op: &Delete{Path: path}}, {Op: &SetACL{Path: path}},
			{Op: acquire(path, Shared)}, {Op: &Txn{Guards: []Guard{{Path: path}}}}, {Op: &Txn{Else: []Step{{Path: path}}}},
			{Op: &Close{}, Sequencer: &Sequencer{Path: path}},
		} {
			assert.Equal(t, ErrInvalid, command.Check().Reason, "%T %q", command.Op, path)
		}
		assert.Equal(t, ErrInvalid, u.ask(Query{Path: path}).Reason, "%q", path)
	}
	for _, op := range []Op{
		acquire("/", Free), &SetACL{Path: "/", ACL: ACL{Read: "../f"}},
		&Txn{Guards: []Guard{{Kind: 9, Path: "/"}}}, &Txn{Then: []Step{{Kind: 9, Path: "/"}}},
	} {
		assert.Equal(t, ErrInvalid, (&Command{Op: op}).Check().Reason, "%+v", op)
	}
	for _, op := range []Op{&Tick{}, &Return{}, &Expire{}, &RemoveOrphan{}, &SetLeaseFloor{}, &SetQuota{}, &Verify{}} {
		assert.Equal(t, ErrDenied, (&Command{Op: op}).Check().Reason, "%T", op)
	}
}

func TestRestoreKeepsNodesAndDropsSessionsAndLocks(t *testing.T) {
	u := newCell(t).user("ann")
	u.do(put("/f", "a"))
	before := u.do(put("/f", "kept")).Stat
	u.do(acquire("/f", Exclusive))
	u.do(&Create{Path: "/gone", Handle: 2, Ephemeral: true})
	u.do(&Create{Path: "/d", Handle: 3, Ephemeral: true, Directory: true})
	last := u.do(put("/d/f", "")).Stat.Instance

	for _, minFence := range []uint64{0, 1 << 50} {
		rows, err := RowsFromBackup(rowsOf(u.Snapshot()), minFence)
		require.NoError(t, err)
		c := loadCell(t, rows)
		checkInvariants(t, c.State)
		_, used := c.Usage()
		assert.Equal(t, Quota{Bytes: len("/f" + "kept" + "/d" + "/d/f"), Nodes: 4}, used)

		v := c.user("bob")
		assert.Greater(t, v.id, u.id)
		assert.Equal(t, *before, v.ask(Query{Path: "/f"}).Stat)
		assert.Equal(t, max(u.sequencer().Fence, minFence)+1, v.do(acquire("/f", Exclusive)).Granted.Fence)
		assert.Greater(t, v.do(mkdir("/gone")).Stat.Instance, last)
	}
}

func TestIncompleteBackupIsRefused(t *testing.T) {
	u := newCell(t).user("ann")
	u.do(mkdir("/d"))
	u.do(put("/d/f", ""))
	rows := rowsOf(u.Snapshot())
	for i, missing := range []string{"totals", "/", "/d"} {
		_, err := RowsFromBackup(slices.Delete(slices.Clone(rows), i, i+1), 0)
		assert.Error(t, err, "without %s", missing)
	}
	_, err := RowsFromBackup(nil, 0)
	assert.Error(t, err)
}

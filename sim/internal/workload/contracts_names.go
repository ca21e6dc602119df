package workload

import (
	"cmp"
	"context"

	"github.com/chubby/chubby/client"
)

// writeByName makes each conditional write both when it must succeed and when it must not.
func (t *trial) writeByName() error {
	s, ctx := t.s, t.ctx
	mismatch := func(call string, got error) error { return t.gives(call, client.ErrGeneration, got) }
	old, err := s.PutIf(ctx, t.file, []byte("old"), 0)
	err = cmp.Or(err, s.DeleteIfInstance(ctx, t.file, old.Instance))
	stat, putErr := s.Put(ctx, t.dir+"//f/", []byte("new"))
	err = cmp.Or(err, putErr,
		mismatch("PutIf of a file that should be absent", errorOf(s.PutIf(ctx, t.file, nil, 0))),
		mismatch("PutIfInstance of a deleted file", errorOf(s.PutIfInstance(ctx, t.file, nil, old.Instance, oneOf(t.worker, 0, old.ContentGeneration)))),
		mismatch("PutIfInstance of another generation", errorOf(s.PutIfInstance(ctx, t.file, nil, stat.Instance, stat.ContentGeneration+1))),
		mismatch("DeleteIfInstance of a deleted file", s.DeleteIfInstance(ctx, t.file, old.Instance)),
		t.gives("DeleteIfInstance of no instance", client.ErrInvalid, s.DeleteIfInstance(ctx, t.file, 0)),
		t.gives("Put under a context that has ended", context.Canceled, errorOf(s.Put(t.ended, t.file, nil))),
		t.gives("Put of a malformed name", client.ErrInvalid, errorOf(s.Put(ctx, t.dir+"/../f", nil))),
		t.holds("new"))
	return cmp.Or(err, errorOf(s.PutIfInstance(ctx, t.file, []byte("last"), stat.Instance, 0)), t.holds("last"))
}

// transactAlone gives a transaction one guard whose truth is known.
func (t *trial) transactAlone() error {
	stat, err := t.s.Put(t.ctx, t.file, []byte("old"))
	if err != nil {
		return err
	}
	absent := t.dir + "/absent"
	guards := map[bool][]client.Guard{
		true:  {client.Present(t.file), client.Absent(absent), client.Equal(t.file, []byte("old")), client.AtGeneration(t.file, stat.ContentGeneration)},
		false: {client.Present(absent), client.Absent(t.file), client.Equal(t.file, nil), client.AtGeneration(t.file, 0)},
	}
	if t.World.Version > 1 {
		guards[true] = append(guards[true], client.AtInstance(t.file, stat.Instance))
		guards[false] = append(guards[false], client.AtInstance(t.file, stat.Instance+1))
	}
	isTrue := t.chance(50)
	result, err := t.s.Txn(t.ctx, client.Txn{
		If:   []client.Guard{oneOf(t.worker, guards[isTrue]...), oneOf(t.worker, guards[true]...)},
		Then: []client.Step{client.Put(t.file, []byte("new")), client.Mkdir(t.dir + "/made"), client.Get(t.file)},
		Else: []client.Step{client.Get(t.file), client.Delete(t.file)},
	})
	var left []string
	for _, step := range result.Steps {
		switch {
		case step.Stat == nil:
			left = append(left, "absent")
		case step.Stat.Directory:
			left = append(left, "directory")
		default:
			left = append(left, "file "+string(step.Contents))
		}
	}
	want := map[bool][]string{true: {"file ", "directory", "file new"}, false: {"file old", "absent"}}
	return cmp.Or(err, t.equal("a transaction's success", isTrue, result.Succeeded), t.equal("what a transaction left", want[isTrue], left))
}

// limitHandle requires a handle to keep to its options, and to its one instance.
func (t *trial) limitHandle() error {
	ctx := t.ctx
	h, err := t.open(t.file, client.OpenOptions{
		Access: client.Write | client.ChangeACL, Create: client.MayCreate, Contents: []byte("first"), ACL: client.ACL{Read: "*", Write: "*", Change: "*"},
	})
	if err != nil {
		return err
	}
	reader, err := t.open(t.file, client.OpenOptions{Create: client.MayCreate, Contents: []byte("second")})
	if err != nil {
		return err
	}
	invalid := func(call string, got error) error {
		return t.gives(call+" of a deleted file", client.ErrHandleInvalid, got)
	}
	return cmp.Or(t.equal("which handles created the file", []bool{true, false}, []bool{h.Created(), reader.Created()}), t.holds("first"),
		t.gives("GetStat with no access to read", client.ErrDenied, errorOf(h.GetStat(ctx))),
		t.gives("Release with no access to write", client.ErrDenied, reader.Release(ctx)),
		t.gives("Open below a file", client.ErrNotDirectory, errorOf(reader.Open(ctx, "child", client.OpenOptions{}))),
		t.s.Delete(ctx, t.file), errorOf(t.s.Put(ctx, t.file, []byte("again"))),
		invalid("SetContents", errorOf(h.SetContents(ctx, nil))),
		invalid("SetACL", errorOf(h.SetACL(ctx, client.ACL{Write: "*"}))),
		invalid("Acquire", h.Acquire(ctx, client.Exclusive)),
		invalid("Delete", h.Delete(ctx)),
		invalid("GetLockState", errorOf(reader.GetLockState(ctx))),
		t.holds("again"))
}

// walkTree makes a tree, lists it page by page, and removes it.
func (t *trial) walkTree() error {
	ctx, want := t.ctx, []string{"a", "b", "c"}
	err := cmp.Or(errorOf(t.s.MkdirAll(ctx, t.file+"/b/deep")), errorOf(t.s.MkdirAll(ctx, t.file)),
		errorOf(t.s.Txn(ctx, client.Txn{Then: []client.Step{client.Put(t.file+"/a", nil), client.Put(t.file+"/c", nil)}})),
		t.gives("MkdirAll of a file", client.ErrExists, errorOf(t.s.MkdirAll(ctx, t.file+"/a"))))
	if err != nil {
		return err
	}
	dir, err := t.open(t.file, client.OpenOptions{})
	if err != nil {
		return err
	}
	var names []string
	for after, more := "", true; more && len(names) <= len(want); {
		var page []client.Child
		if page, more, err = dir.ReadDirPage(ctx, after); err != nil {
			return err
		}
		for _, child := range page {
			names, after = append(names, child.Name), child.Name
		}
		clear(page) // It is the caller's to change.
	}
	return cmp.Or(t.equal("a listing by pages", want, names), errorOf(t.List(ctx, t.s, t.file)),
		t.s.RemoveAll(ctx, t.file), t.s.RemoveAll(ctx, t.file),
		t.gives("Stat after RemoveAll", client.ErrNotFound, errorOf(t.s.Stat(ctx, t.file))),
		errorOf(t.s.MkdirAll(ctx, t.file+"/a")),
		t.gives("Open below a deleted directory", client.ErrHandleInvalid, errorOf(dir.Open(ctx, "a", client.OpenOptions{}))))
}

package namespace

import (
	"cmp"

	"github.com/cespare/xxhash/v2"

	"github.com/chubby/chubby/internal/rule"
)

type node struct {
	Stat     Stat
	Contents []byte
	// Modified is when a file's contents, or any of a directory's children, last
	// changed. A new master uses it to tell watchers what they have missed.
	Modified Revision
	Opens    int // handles that keep an ephemeral node

	listed map[string]bool // the lines of an ACL file; worked out from Contents, and not stored
}

func newStat(instance uint64, acl ACL, directory, ephemeral bool) Stat {
	return Stat{
		Instance: instance, ContentGeneration: 1, ACLGeneration: 1, Checksum: xxhash.Sum64(nil),
		Directory: directory, Ephemeral: ephemeral, ACL: acl,
	}
}

func (n *node) setContents(path string, contents []byte) {
	n.Contents, n.Stat.Size, n.Stat.Checksum = contents, len(contents), xxhash.Sum64(contents)
	n.parseIfACL(path)
}

// find looks a node up on behalf of a handle, or with no instance, by name alone.
func (s *State) find(by caller, path string, instance uint64, need Access) (*node, Failure) {
	n := s.nodes.get(path)
	switch {
	case instance != 0 && (n == nil || n.Stat.Instance != instance):
		return nil, ErrHandleInvalid.failure()
	case n == nil:
		return nil, ErrNotFound.failure()
	case !s.allows(by.principal, n.Stat.ACL, need):
		return nil, ErrDenied.failure()
	}
	return n, Failure{}
}

func (s *State) hasChildren(dir string) bool {
	prefix := childPrefix(dir)
	_, child := s.nodes.first(prefix, prefix+"\x00")
	return child != nil
}

// changed records a change to a node in its parent, and for the master.
func (s *State) changed(kind EffectKind, path string) {
	s.emit(Effect{Kind: kind, Path: path})
	if path != "/" {
		dir, _ := Split(path)
		s.nodes.edit(dir).Modified = s.totals.Revision
	}
}

func (op *Create) apply(s *State, by caller) Result {
	if f := op.refusal(s, by); f.Failed() {
		return failed(f)
	}
	dir, _ := Split(op.Path)
	s.totals.LastInstance++
	s.totals.Bytes += len(op.Path) + len(op.Contents)
	acl := op.ACL.or(s.nodes.get(dir).Stat.ACL)
	n := node{Stat: newStat(s.totals.LastInstance, acl, op.Directory, op.Ephemeral), Modified: s.totals.Revision}
	n.setContents(op.Path, op.Contents)
	if op.Ephemeral {
		n.Opens = 1
		s.putHandle(by.session, op.Handle, handle{Path: op.Path, Instance: n.Stat.Instance, Keeps: true})
	}
	s.nodes.put(op.Path, n)
	s.orphans.delete(dir)
	s.changed(NodeCreated, op.Path)
	return n.result()
}

func (op *Create) refusal(s *State, by caller) Failure {
	dir, _ := Split(op.Path)
	switch parent := s.nodes.get(dir); {
	case s.nodes.get(op.Path) != nil:
		return ErrExists.failure()
	case parent == nil:
		return ErrNotFound.Because("its parent directory does not exist")
	case !parent.Stat.Directory:
		return ErrNotDirectory.Because("its parent is a file")
	case !s.allows(by.principal, parent.Stat.ACL, Write):
		return ErrDenied.Because("creating a node takes write permission on its parent")
	case len(s.nodes.rows) >= s.totals.Quota.Nodes:
		return ErrQuota.Because("the cell may hold %d nodes", s.totals.Quota.Nodes)
	case op.Ephemeral:
		if _, f := s.handleFor(by.session, op.Handle, op.Path, 0); f.Failed() {
			return f
		}
	}
	return firstFailure(s.roomFor(len(op.Path)+len(op.Contents)), s.roomForACL(op.Path, nil, op.Contents))
}

// result copies the stat, so that the retry table does not keep old contents alive.
func (n *node) result() Result { return Result{Stat: new(n.Stat)} }

func (op *SetContents) apply(s *State, by caller) Result {
	old, f := s.find(by, op.Path, op.Instance, Write)
	switch {
	case f.Reason == ErrNotFound && op.Compare && op.Generation != 0:
		return failed(ErrGeneration.Because("the file does not exist"))
	case f.Reason == ErrNotFound:
		return (&Create{Path: op.Path, Contents: op.Contents}).apply(s, by)
	case f.Failed():
		return failed(f)
	case old.Stat.Directory:
		return failed(ErrIsDirectory.failure())
	case op.Compare && op.Generation != old.Stat.ContentGeneration:
		return failed(ErrGeneration.Because("it is %d, not %d", old.Stat.ContentGeneration, op.Generation))
	}
	growth := len(op.Contents) - len(old.Contents)
	if f := firstFailure(s.roomFor(growth), s.roomForACL(op.Path, old.Contents, op.Contents)); f.Failed() {
		return failed(f)
	}
	s.totals.Bytes += growth
	n := *old
	n.setContents(op.Path, op.Contents)
	n.Stat.ContentGeneration++
	n.Modified = s.totals.Revision
	s.nodes.put(op.Path, n)
	s.changed(ContentsChanged, op.Path)
	return n.result()
}

func (op *SetACL) apply(s *State, by caller) Result {
	old, f := s.find(by, op.Path, op.Instance, ChangeACL)
	if f.Failed() {
		return failed(f)
	}
	n := *old
	n.Stat.ACL = op.ACL.or(n.Stat.ACL)
	n.Stat.ACLGeneration++
	s.nodes.put(op.Path, n)
	s.changed(ACLChanged, op.Path)
	return n.result()
}

func (a ACL) or(b ACL) ACL {
	return ACL{Read: cmp.Or(a.Read, b.Read), Write: cmp.Or(a.Write, b.Write), Change: cmp.Or(a.Change, b.Change)}
}

func (op *Delete) apply(s *State, by caller) Result {
	_, f := s.find(by, op.Path, op.Instance, Write)
	switch {
	case f.Failed():
		return failed(f)
	case op.Path == "/":
		return failed(ErrInvalid.Because("the root cannot be deleted"))
	case s.hasChildren(op.Path):
		return failed(ErrNotEmpty.failure())
	case s.lockedByOther(op.Path, by.session, op.Handle):
		return failed(ErrBusy.Because("another handle holds it"))
	}
	s.removeNode(op.Path)
	return Result{}
}

func (s *State) removeNode(path string) {
	s.totals.Bytes -= len(path) + len(s.nodes.get(path).Contents)
	s.removeLock(path)
	s.nodes.delete(path)
	s.orphans.delete(path)
	s.changed(NodeDeleted, path)
	dir, _ := Split(path)
	s.noteIfOrphan(dir)
}

// noteIfOrphan lists an ephemeral node that nobody keeps. It is not deleted on
// the spot: clients may be caching it, and the master must tell them first.
func (s *State) noteIfOrphan(path string) {
	if n := s.nodes.get(path); n.Stat.Ephemeral && n.Opens == 0 && !s.hasChildren(path) {
		s.orphans.put(path, nothing{})
	}
}

// Orphans yields the paths for which the master should propose [RemoveOrphan].
func (s *State) Orphans(yield func(string) bool) {
	s.orphans.order.Scan(func(path string, _ any) bool { return yield(path) })
}

func (op *RemoveOrphan) apply(s *State, _ caller) Result {
	if s.orphans.get(op.Path) != nil {
		s.rules.Reach(rule.OrphanRemoved)
		s.removeNode(op.Path)
	}
	return Result{}
}

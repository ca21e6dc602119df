package model

import (
	"path"

	"github.com/cespare/xxhash/v2"

	"github.com/chubby/chubby/namespace"
)

// node is a file or a directory. It never changes: a write puts a changed copy in its place.
type node struct {
	instance, contentGeneration, aclGeneration uint64
	directory, ephemeral                       bool
	acl                                        namespace.ACL
	contents                                   string
}

func (n *node) stat() *namespace.Stat {
	return &namespace.Stat{
		Instance: n.instance, ContentGeneration: n.contentGeneration, ACLGeneration: n.aclGeneration,
		Checksum: xxhash.Sum64String(n.contents), Size: len(n.contents),
		Directory: n.directory, Ephemeral: n.ephemeral, ACL: n.acl,
	}
}

func (s *State) node(name string) *node { return s.nodes[name] }

// named is a node, or with nil an absence, at a path.
type named struct {
	path string
	node *node
}

// set is the only way in which a path changes its node.
func (s *State) set(name string, n *node) {
	old := s.nodes[name]
	s.replaced = append(s.replaced, named{name, old})
	if old != nil {
		delete(s.nodes, name)
		s.children[path.Dir(name)]--
		s.bytes -= len(name) + len(old.contents)
	}
	if n != nil {
		s.nodes[name] = n
		s.children[path.Dir(name)]++
		s.bytes += len(name) + len(n.contents)
	}
}

// find returns the node that an operation is for. An instance of zero stands for any.
func (s *State) find(by *session, name string, instance uint64, need namespace.Access) (*node, namespace.Error) {
	n := s.nodes[name]
	switch {
	case instance != 0 && (n == nil || n.instance != instance):
		return nil, namespace.ErrHandleInvalid
	case n == nil:
		return nil, namespace.ErrNotFound
	case access(s, by.principal, n)&need == 0:
		return nil, namespace.ErrDenied
	}
	return n, ok
}

func (s *State) create(by *session, op *namespace.Create) namespace.Result {
	if s.nodes[op.Path] != nil {
		return refusal(namespace.ErrExists)
	}
	parent := s.nodes[path.Dir(op.Path)]
	switch {
	case parent == nil:
		return refusal(namespace.ErrNotFound)
	case !parent.directory:
		return refusal(namespace.ErrNotDirectory)
	case access(s, by.principal, parent)&namespace.Write == 0:
		return refusal(namespace.ErrDenied)
	case len(s.nodes) >= s.quota.Nodes:
		return refusal(namespace.ErrQuota)
	}
	n := &node{
		instance: s.lastInstance + 1, contentGeneration: 1, aclGeneration: 1, directory: op.Directory, ephemeral: op.Ephemeral,
		acl: overlay(parent.acl, op.ACL), contents: string(op.Contents),
	}
	h, reason := s.handleOn(by, op.Handle, n)
	switch {
	case n.ephemeral && reason != ok:
		return refusal(reason)
	case !s.hasRoomFor(len(op.Path) + len(op.Contents)):
		return refusal(namespace.ErrQuota)
	case n.ephemeral:
		s.keep(by, op.Handle, h)
	}
	s.lastInstance++
	return s.put(namespace.NodeCreated, op.Path, n)
}

func (s *State) put(kind namespace.EffectKind, name string, n *node) namespace.Result {
	s.set(name, n)
	s.notePath(kind, name)
	return namespace.Result{Stat: n.stat()}
}

func (s *State) setContents(by *session, op *namespace.SetContents) namespace.Result {
	old, reason := s.find(by, op.Path, op.Instance, namespace.Write)
	switch {
	case reason == namespace.ErrNotFound && op.Compare && op.Generation != 0:
		return refusal(namespace.ErrGeneration)
	case reason == namespace.ErrNotFound:
		return s.create(by, &namespace.Create{Path: op.Path, Contents: op.Contents})
	case reason != ok:
		return refusal(reason)
	case old.directory:
		return refusal(namespace.ErrIsDirectory)
	case op.Compare && op.Generation != old.contentGeneration:
		return refusal(namespace.ErrGeneration)
	case !s.hasRoomFor(len(op.Contents) - len(old.contents)):
		return refusal(namespace.ErrQuota)
	}
	n := *old
	n.contents = string(op.Contents)
	n.contentGeneration++
	return s.put(namespace.ContentsChanged, op.Path, &n)
}

func (s *State) setACL(by *session, op *namespace.SetACL) namespace.Result {
	old, reason := s.find(by, op.Path, op.Instance, namespace.ChangeACL)
	if reason != ok {
		return refusal(reason)
	}
	n := *old
	n.acl = overlay(old.acl, op.ACL)
	n.aclGeneration++
	return s.put(namespace.ACLChanged, op.Path, &n)
}

func (s *State) delete(by *session, op *namespace.Delete) namespace.Error {
	_, reason := s.find(by, op.Path, op.Instance, namespace.Write)
	switch {
	case reason != ok:
		return reason
	case op.Path == "/":
		return namespace.ErrInvalid
	case s.children[op.Path] > 0:
		return namespace.ErrNotEmpty
	case s.isHeldByOther(op.Path, by, op.Handle):
		return namespace.ErrBusy
	}
	s.remove(op.Path)
	return ok
}

func (s *State) remove(name string) {
	s.set(name, nil)
	s.notePath(namespace.NodeDeleted, name)
}

// removeIfOrphan deletes an ephemeral node that has no children, and that no handle keeps.
func (s *State) removeIfOrphan(name string) {
	if s.isOrphan(name) {
		s.remove(name)
	}
}

func (s *State) isOrphan(name string) bool {
	n := s.nodes[name]
	return n != nil && n.ephemeral && s.children[name] == 0 && s.keepers[n.instance] == 0
}

// hasRoomFor reports whether the quota allows some more bytes. It always allows fewer.
func (s *State) hasRoomFor(growth int) bool {
	return growth <= 0 || s.bytesInQuota()+growth <= s.quota.Bytes
}

func (s *State) bytesInQuota() int {
	if s.version == 1 {
		return s.bytes + s.bytesInResults()
	}
	return s.bytes
}

// Ephemerals returns the paths of the ephemeral nodes that have no children, in no order.
func (s *State) Ephemerals() (names []string) {
	for name, n := range s.nodes {
		if n.ephemeral && s.children[name] == 0 {
			names = append(names, name)
		}
	}
	return names
}

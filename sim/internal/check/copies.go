package check

import (
	"path"
	"slices"
	"time"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/session"
	"github.com/chubby/chubby/sim/internal/model"
)

// Copy is the account of a watch by name: the nodes that its updates have described.
type Copy struct {
	checker *Checker
	top     Node
	subtree bool
	began   time.Duration
	nodes   map[string]namespace.Stat // by path
}

// Copy begins the account of a watch that is about to begin.
func (c *Checker) Copy(top Node, subtree bool) *Copy {
	return &Copy{c, top, subtree, c.freshSince(c.now(), wire.ReadLease), map[string]namespace.Stat{}}
}

// Updated checks one update. It must follow from the last, and say what has been so.
func (cp *Copy) Updated(at string, change session.Change, seen Seen) {
	c, who := cp.checker, cp.top.Client.Name()
	old, had := cp.nodes[at]
	_, hasParent := cp.nodes[path.Dir(at)]
	isCovered := at == cp.top.Path || hasParent && (cp.subtree || path.Dir(at) == cp.top.Path)
	leavesOrphan := change == session.Removed && slices.ContainsFunc(c.reference.Names(at), func(name string) bool { return cp.Has(path.Join(at, name)) })
	if !isCovered || leavesOrphan || had == (change == session.Added) || had && old.Instance != seen.Stat.Instance {
		c.Fail("watch", "%s was told that %q was %v, which does not follow from the watch's earlier updates", who, Full(at), change)
	}
	if change == session.Removed {
		delete(cp.nodes, at)
		isGone := func(m model.Moment) bool { return cp.stat(m, at).Instance > old.Instance || cp.isHidden(m, at) }
		if now := c.reference.At(c.reference.Revision()); cp.stat(now, at).Instance == old.Instance && !c.reference.wasEver(cp.began, isGone) {
			c.failOnGoodClocks("watch", "%s was told that %q was removed, though it is still there", who, Full(at))
		}
		return
	}
	if had && seen.Stat.ContentGeneration <= old.ContentGeneration {
		c.failOnGoodClocks("watch", "%s was told that %q was modified, though its generation had not risen", who, Full(at))
	}
	cp.nodes[at] = *seen.Stat
	c.Saw(Node{Client: cp.top.Client, Principal: cp.top.Principal, Path: at}, seen, cp.began)
}

// Owed describes a way in which the copy differs from the model, or returns "". It leaves
// out whatever an ACL has hidden since the watch began, as no event says when that ends.
func (cp *Copy) Owed() string { return cp.owedAt(cp.top.Path) }

func (cp *Copy) owedAt(at string) string {
	r := &cp.checker.reference
	copied, actual := cp.nodes[at], cp.stat(r.At(r.Revision()), at)
	if copied.Instance != actual.Instance || copied.ContentGeneration != actual.ContentGeneration {
		if r.wasEver(cp.began, func(m model.Moment) bool { return cp.isHidden(m, at) }) {
			return ""
		}
		return "the last change to " + Quote(Full(at))
	}
	if at != cp.top.Path && !cp.subtree {
		return ""
	}
	for _, name := range r.Names(at) {
		if owed := cp.owedAt(path.Join(at, name)); owed != "" {
			return owed
		}
	}
	return ""
}

// Has reports whether the copy has a node.
func (cp *Copy) Has(at string) bool {
	_, has := cp.nodes[at]
	return has
}

// stat is zero for an absent node.
func (cp *Copy) stat(m model.Moment, at string) namespace.Stat {
	return m.Answer(namespace.Administrator, namespace.Query{Kind: namespace.QueryStat, Path: at}).Stat
}

// isHidden reports whether the principal may not read a node, or a directory above it.
func (cp *Copy) isHidden(m model.Moment, at string) bool {
	a := m.Answer(cp.top.Principal, namespace.Query{Kind: namespace.QueryStat, Path: at})
	return a.Reason == 0 && a.Access&namespace.Read == 0 || at != "/" && cp.isHidden(m, path.Dir(at))
}

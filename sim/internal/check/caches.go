package check

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/sim/internal/model"
)

// This file follows, on the wire, what each client may be caching. A stale entry does harm only
// if it is read before the next flush. These checks need no such luck:
//
//   - Nothing changes an answer that a client may be caching.
//   - A client answers from its cache only what it may be caching.

// permit is a master's leave to cache an answer. It ends when the client acknowledges its
// revocation, or finds a master of a later epoch.
type permit struct {
	holder    *sessionAccount
	principal string
	query     namespace.Query
	revokedBy uint64 // the serial of the first reply to a KeepAlive that revoked it
}

// trackPermits takes a reply as it leaves a server.
func (d *Dialogue) trackPermits(request wire.Call, reply wire.Message) {
	conduct, h := d.checker.answers.clients[d.client], request.Head()
	if h.Epoch != conduct.epoch {
		return
	}
	switch reply := reply.(type) {
	case *wire.ReadReply:
		if read, isRead := request.(*wire.Read); isRead && reply.Cachable {
			conduct.permit(d.checker.session(h.Session), read.Query)
		}
	case *wire.KeepAliveReply:
		keys := reply.Reply.Invalidate
		if reply.Reply.Flush {
			keys = slices.Collect(maps.Keys(conduct.permits))
		}
		conduct.revoke(d.checker.session(h.Session), keys, reply.Reply.Serial)
	}
}

func (c *ClientConduct) permit(reader *sessionAccount, q namespace.Query) {
	given := permit{holder: reader, principal: reader.principal, query: q}
	if reader.proxy != nil && reader.proxy.client == c.client {
		given.holder = reader.proxy
	}
	key, _ := q.CacheKey()
	if !slices.Contains(c.permits[key], given) {
		c.permits[key] = append(c.permits[key], given)
	}
}

func (c *ClientConduct) revoke(holder *sessionAccount, keys []string, serial uint64) {
	for _, key := range keys {
		for i, p := range c.permits[key] {
			if p.holder == holder && p.revokedBy == 0 {
				c.permits[key][i].revokedBy = serial
				c.revoked[holder] = append(c.revoked[holder], key)
			}
		}
	}
}

// acknowledge ends the permits that were revoked by a reply, or by an earlier one.
func (c *ClientConduct) acknowledge(holder *sessionAccount, seen uint64) {
	isEnded := func(p permit) bool { return p.holder == holder && p.revokedBy != 0 && p.revokedBy <= seen }
	c.revoked[holder] = slices.DeleteFunc(c.revoked[holder], func(key string) bool {
		before := len(c.permits[key])
		c.permits[key] = slices.DeleteFunc(c.permits[key], isEnded)
		return len(c.permits[key]) < before
	})
}

// checkPermits follows each change to a node.
func (c *Checker) checkPermits(changed string) {
	if c.BadClocks || c.reference.lost {
		return
	}
	for _, conduct := range c.answers.conducts {
		keys := []string{changed, namespace.ListingKey(changed), namespace.ListingKey(path.Dir(changed))}
		if strings.HasPrefix(changed, "/acl/") {
			keys = slices.Sorted(maps.Keys(conduct.permits))
		}
		for _, key := range keys {
			if i := slices.IndexFunc(conduct.permits[key], c.isJustOutdated); i >= 0 {
				c.warn("cache", "a change to %q took effect while %s could still be caching what it had read of %q",
					Full(changed), conduct.client.Name(), Full(conduct.permits[key][i].query.Path))
			}
		}
	}
}

// isJustOutdated reports whether the last command changed an answer that may still be in use.
func (c *Checker) isJustOutdated(p permit) bool {
	r := &c.reference
	return p.holder.trusted() && !model.SameAnswer(r.At(r.Revision()-1).Answer(p.principal, p.query), r.At(r.Revision()).Answer(p.principal, p.query))
}

// ReadsSent returns how many reads the client has sent. One that adds none has come from a cache.
func (c *ClientConduct) ReadsSent() int { return c.readsSent }

// UsedCache checks a query that a session has answered without asking anyone.
func (c *ClientConduct) UsedCache(id namespace.SessionID, q namespace.Query) {
	c.checkCacheHit(c.checker.session(id), q)
}

func (c *ClientConduct) checkCacheHit(holder *sessionAccount, q namespace.Query) {
	key, _ := q.CacheKey()
	if !holder.trusted() || !slices.ContainsFunc(c.permits[key], func(p permit) bool { return p.holder == holder }) {
		c.checker.warn("cache", "%s answered a read of %q from its cache, though no master would have told it of a change", c.client.Name(), Full(q.Path))
	}
}

// checkProxysCache takes a reply as it leaves a server, which may be a proxy.
func (d *Dialogue) checkProxysCache(r *Request, reply wire.Message) {
	read, isRead := r.call.(*wire.Read)
	_, isAnswer := reply.(*wire.ReadReply)
	if d.proxy == nil || !isRead || !isAnswer || d.proxy.readsSent != r.readsRelayed {
		return
	}
	if holder := d.checker.session(read.Session).proxy; holder != nil {
		d.proxy.checkCacheHit(holder, read.Query)
	}
}

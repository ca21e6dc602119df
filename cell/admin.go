package cell

import (
	"errors"
	"strings"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

const (
	pageBytes     = 1 << 20 // of a backup, or of a list of sessions
	claimsPerItem = 256
)

// backup is a snapshot that an administrator is reading.
type backup struct {
	slot paxos.Slot
	paxos.Snapshot
}

func (m *master) administer(from caller, request wire.Call) error {
	switch request := request.(type) {
	case *wire.HandOver:
		var err error
		if self := m.label.Replica; request.From == self && request.To != self {
			_, err = m.node.HandOver(m.now, request.To)
		}
		from.done(refusal(err))
	case *wire.AddMember:
		from.done(refusal(m.node.Add(m.now, request.Member)))
	case *wire.RemoveMember:
		from.done(refusal(m.node.Remove(m.now, request.Member)))
	case *wire.ListSessions:
		from.reply(m.listSessions(request.After))
	case *wire.Evict:
		m.evict(from, request.Target)
	case *wire.Backup:
		m.sendBackupPage(from, request)
	case *wire.Verify:
		m.logAndReply(from, &namespace.Verify{}, func() wire.Call { return &wire.Verified{Digest: m.digests[m.label.Replica]} })
	case *wire.SetQuota:
		m.logAndReply(from, &namespace.SetQuota{Quota: request.Quota}, func() wire.Call {
			quota, used := m.state.Usage()
			return &wire.Usage{Quota: quota, Used: used}
		})
	default:
		return wire.NotARequest(request)
	}
	return nil
}

func refusal(err error) namespace.Failure {
	if errors.Is(err, paxos.ErrChange) {
		return namespace.ErrRefused.Because("%s", strings.TrimPrefix(err.Error(), paxos.ErrChange.Error()+": "))
	}
	if err != nil {
		return namespace.ErrOverloaded.Because("%v", err) // the client will try again
	}
	return namespace.Failure{}
}

func (m *master) logAndReply(from caller, op namespace.Op, reply func() wire.Call) {
	if m.admit(from, 0, reserve) {
		m.submit(&proposal{command: namespace.Command{Op: op}, from: from, then: func() { from.reply(reply()) }})
	}
}

func (m *master) listSessions(after namespace.SessionID) *wire.SessionList {
	list, size := &wire.SessionList{}, 0
	for id, record := range m.state.Sessions {
		if id <= after {
			continue
		}
		claims := m.state.Claims(id, claimsPerItem+1)
		list.Sessions = append(list.Sessions, wire.SessionInfo{
			ID: id, Principal: record.Principal, Caching: record.Caching, Handles: record.Handles, Via: record.Via,
			Remaining: max(m.leases.Find(id).Deadline().Sub(m.now), 0),
			Claims:    claims[:min(len(claims), claimsPerItem)], MoreClaims: len(claims) > claimsPerItem,
		})
		size += 128 + len(record.Principal)
		for _, claim := range claims {
			size += 16 + len(claim.Path)
		}
		if size > pageBytes {
			break
		}
	}
	return list
}

func (m *master) evict(from caller, id namespace.SessionID) {
	lease := m.leases.Find(id)
	if lease == nil {
		from.done(namespace.ErrNotFound.Because("there is no session %d", id))
		return
	}
	m.evicting[id] = from
	if held, ok := m.leases.Evict(lease).(caller); ok {
		held.done(expired)
	}
}

func (m *master) sendBackupPage(from caller, request *wire.Backup) {
	if request.Slot == 0 {
		from.conn.backup = &backup{m.node.Status().Applied, m.state.Snapshot()}
		request.Slot, request.Row = from.conn.backup.slot, 0
	}
	b := from.conn.backup
	if b == nil || b.slot != request.Slot || request.Row < 0 {
		from.done(namespace.ErrRefused.Because("the snapshot is gone; begin the backup again"))
		return
	}
	page := &wire.BackupPage{Slot: b.slot, Total: b.Len()}
	for i, size := request.Row, 0; i < page.Total && size < pageBytes; i++ {
		row := b.Row(i)
		page.Rows = append(page.Rows, row)
		size += 48 + len(row.Key) + len(row.Value)
	}
	from.reply(page)
}

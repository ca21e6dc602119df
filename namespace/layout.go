package namespace

import "github.com/chubby/chubby/internal/codec"

// This file is the byte layout of commands, queries and stored rows. Fields may
// be appended; none may move or go.

// Code lays the record out.
func (m *Failure) Code(c *codec.Coder) {
	codec.Uint(c, &m.Reason)
	codec.String(c, &m.Detail)
}

// Code lays the record out.
func (m *ACL) Code(c *codec.Coder) {
	codec.String(c, &m.Read)
	codec.String(c, &m.Write)
	codec.String(c, &m.Change)
}

// Code lays the record out.
func (m *Stat) Code(c *codec.Coder) {
	codec.Uint(c, &m.Instance)
	codec.Uint(c, &m.ContentGeneration)
	codec.Uint(c, &m.ACLGeneration)
	codec.Uint(c, &m.Checksum)
	codec.Int(c, &m.Size)
	codec.Bool(c, &m.Directory)
	codec.Bool(c, &m.Ephemeral)
	m.ACL.Code(c)
}

// Code lays the record out.
func (m *Child) Code(c *codec.Coder) {
	codec.String(c, &m.Name)
	codec.Nested(c, &m.Stat)
}

// Code lays the record out.
func (m *LockState) Code(c *codec.Coder) {
	codec.Uint(c, &m.Mode)
	codec.Uint(c, &m.Generation)
	codec.Uint(c, &m.Fence)
	codec.Int(c, &m.Holders)
	codec.Int(c, &m.Waiters)
	codec.Bool(c, &m.Delayed)
}

// Code lays the record out.
func (m *Sequencer) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Mode)
	codec.Uint(c, &m.Instance)
	codec.Uint(c, &m.Generation)
	codec.Uint(c, &m.Fence)
}

// Code lays the record out.
func (m *Quota) Code(c *codec.Coder) {
	codec.Int(c, &m.Bytes)
	codec.Int(c, &m.Nodes)
	codec.Int(c, &m.Sessions)
	codec.Int(c, &m.Handles)
}

// Code lays the record out.
func (m *ClaimInfo) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Mode)
	codec.Bool(c, &m.Waiting)
}

// Code lays the record out.
func (m *Query) Code(c *codec.Coder) {
	codec.Uint(c, &m.Kind)
	codec.String(c, &m.Path)
	codec.String(c, &m.After)
	codec.Int(c, &m.Limit)
	codec.Optional(c, &m.Sequencer)
}

// Code lays the record out.
func (m *Answer) Code(c *codec.Coder) {
	m.Failure.Code(c)
	codec.Uint(c, &m.Access)
	codec.Nested(c, &m.Stat)
	codec.Bytes(c, &m.Contents)
	codec.Records(c, &m.Children)
	codec.Bool(c, &m.More)
	codec.Optional(c, &m.Lock)
}

// Code lays the record out.
func (m *Command) Code(c *codec.Coder) {
	codec.Uint(c, &m.Session)
	codec.Uint(c, &m.Number)
	codec.Uint(c, &m.Unanswered)
	codec.Optional(c, &m.Sequencer)
	ops.Code(c, &m.Op)
	codec.Int(c, &m.Served)
}

// Code lays the record out.
func (m *Result) Code(c *codec.Coder) {
	m.Failure.Code(c)
	codec.Uint(c, &m.Session)
	codec.Optional(c, &m.Stat)
	codec.Optional(c, &m.Granted)
	codec.Bool(c, &m.Succeeded)
	codec.Records(c, &m.Steps)
}

// Code lays the record out.
func (m *CreateSession) Code(c *codec.Coder) {
	codec.String(c, &m.Principal)
	codec.Uint(c, &m.Nonce)
	codec.Int(c, &m.Lease)
	codec.Bool(c, &m.Caching)
	codec.Bool(c, &m.Proxy)
}

// Code lays the record out.
func (m *CreateProxied) Code(c *codec.Coder) {
	codec.String(c, &m.Principal)
}

// Code lays the record out.
func (m *ExpireProxied) Code(c *codec.Coder) {
	codec.Uint(c, &m.Session)
}

// Code lays the record out.
func (*EndSession) Code(*codec.Coder) {}

// Code lays the record out.
func (m *Create) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Handle)
	codec.Bool(c, &m.Directory)
	codec.Bool(c, &m.Ephemeral)
	codec.Bytes(c, &m.Contents)
	m.ACL.Code(c)
}

// Code lays the record out.
func (m *Open) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Instance)
	codec.Uint(c, &m.Handle)
}

// Code lays the record out.
func (m *Close) Code(c *codec.Coder) {
	codec.Uint(c, &m.Handle)
}

// Code lays the record out.
func (m *SetContents) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Instance)
	codec.Bool(c, &m.Compare)
	codec.Uint(c, &m.Generation)
	codec.Bytes(c, &m.Contents)
}

// Code lays the record out.
func (m *SetACL) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Instance)
	m.ACL.Code(c)
}

// Code lays the record out.
func (m *Delete) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Instance)
	codec.Uint(c, &m.Handle)
}

// Code lays the record out.
func (m *Acquire) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Instance)
	codec.Uint(c, &m.Handle)
	codec.Uint(c, &m.Mode)
	codec.Int(c, &m.Delay)
	codec.Bool(c, &m.Try)
}

// Code lays the record out.
func (m *Release) Code(c *codec.Coder) {
	codec.Uint(c, &m.Handle)
}

// Code lays the record out.
func (m *Txn) Code(c *codec.Coder) {
	codec.Records(c, &m.Guards)
	codec.Records(c, &m.Then)
	codec.Records(c, &m.Else)
}

// Code lays the record out.
func (m *Guard) Code(c *codec.Coder) {
	codec.Uint(c, &m.Kind)
	codec.String(c, &m.Path)
	codec.Bytes(c, &m.Contents)
	codec.Uint(c, &m.Generation)
}

// Code lays the record out.
func (m *Step) Code(c *codec.Coder) {
	codec.Uint(c, &m.Kind)
	codec.String(c, &m.Path)
	codec.Bytes(c, &m.Contents)
}

// Code lays the record out.
func (m *StepResult) Code(c *codec.Coder) {
	codec.Optional(c, &m.Stat)
	codec.Bytes(c, &m.Contents)
}

// Code lays the record out.
func (*Tick) Code(*codec.Coder) {}

// Code lays the record out.
func (m *Return) Code(c *codec.Coder) {
	codec.List(c, &m.Sessions, codec.Uint)
}

// Code lays the record out.
func (m *Expire) Code(c *codec.Coder) {
	codec.Uint(c, &m.Session)
}

// Code lays the record out.
func (m *RemoveOrphan) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
}

// Code lays the record out.
func (m *SetLeaseFloor) Code(c *codec.Coder) {
	codec.Int(c, &m.Floor)
}

// Code lays the record out.
func (m *SetQuota) Code(c *codec.Coder) {
	codec.Nested(c, &m.Quota)
}

// Code lays the record out.
func (*Verify) Code(*codec.Coder) {}

func (m *totals) Code(c *codec.Coder) {
	codec.Uint(c, &m.Revision)
	codec.Uint(c, &m.LastSession)
	codec.Uint(c, &m.LastInstance)
	codec.Uint(c, &m.LastFence)
	codec.Int(c, &m.Bytes)
	codec.Nested(c, &m.Quota)
	codec.Int(c, &m.Served)
	codec.Int(c, &m.ServedAtEpoch)
	codec.Int(c, &m.LeaseFloor)
}

func (*nothing) Code(*codec.Coder) {}

func (m *number) Code(c *codec.Coder) {
	codec.Uint(c, &m.N)
}

func (m *node) Code(c *codec.Coder) {
	codec.Nested(c, &m.Stat)
	codec.Bytes(c, &m.Contents)
	codec.Uint(c, &m.Modified)
	codec.Int(c, &m.Opens)
}

// Code lays the record out.
func (m *Session) Code(c *codec.Coder) {
	codec.String(c, &m.Principal)
	codec.Int(c, &m.Lease)
	codec.Bool(c, &m.Caching)
	codec.Int(c, &m.Handles)
	codec.Uint(c, &m.nonce)
	codec.Uint(c, &m.unanswered)
	codec.Bool(c, &m.silent)
	codec.Int(c, &m.silentUntil)
	codec.Bool(c, &m.Proxy)
	codec.Uint(c, &m.Via)
}

func (m *handle) Code(c *codec.Coder) {
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Instance)
	codec.Bool(c, &m.Keeps)
	codec.Uint(c, &m.Ticket)
	codec.Uint(c, &m.Mode)
	codec.Int(c, &m.Delay)
}

func (m *lock) Code(c *codec.Coder) {
	codec.Uint(c, &m.Mode)
	codec.Uint(c, &m.Generation)
	codec.Uint(c, &m.Fence)
	codec.Int(c, &m.Holders)
	codec.Int(c, &m.Waiters)
	codec.Uint(c, &m.LastTicket)
	codec.Uint(c, &m.Granted)
	codec.Int(c, &m.DelayUntil)
	codec.Uint(c, &m.Acquired)
	codec.Uint(c, &m.Contended)
}

func (m *claim) Code(c *codec.Coder) {
	codec.Uint(c, &m.Session)
	codec.Uint(c, &m.Handle)
}

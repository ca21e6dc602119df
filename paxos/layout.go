package paxos

import "github.com/chubby/chubby/internal/codec"

// This file is the byte layout of messages and stored rows. Fields may be
// appended; none may move or go.

// Code lays the record out.
func (m *Ballot) Code(c *codec.Coder) {
	codec.Uint(c, &m.Round)
	codec.Uint(c, &m.Replica)
}

// Code lays the record out.
func (m *Value) Code(c *codec.Coder) {
	codec.Uint(c, &m.Kind)
	codec.Uint(c, &m.Epoch)
	codec.List(c, &m.Commands, codec.Bytes)
	codec.Records(c, &m.Members)
}

// Code lays the record out.
func (m *Entry) Code(c *codec.Coder) {
	codec.Uint(c, &m.Slot)
	m.Ballot.Code(c)
	m.Value.Code(c)
}

// Code lays the record out.
func (m *Row) Code(c *codec.Coder) {
	codec.Bytes(c, &m.Key)
	codec.Bytes(c, &m.Value)
}

// Code lays the record out.
func (m *Member) Code(c *codec.Coder) {
	codec.Uint(c, &m.ID)
	codec.String(c, &m.Addr)
	codec.Uint(c, &m.Role)
	codec.Uint(c, &m.Replaces)
}

// Code lays the record out.
func (m *Membership) Code(c *codec.Coder) {
	codec.Uint(c, &m.From)
	codec.Records(c, &m.Members)
}

// Code lays the record out.
func (m *Checkpoint) Code(c *codec.Coder) {
	codec.Uint(c, &m.Applied)
	codec.Uint(c, &m.Epoch)
	codec.Records(c, &m.Memberships)
	codec.Uint(c, &m.HighestID)
}

// Code lays the record out.
func (m *Probe) Code(c *codec.Coder) {
	m.Released.Code(c)
}

// Code lays the record out.
func (m *ProbeReply) Code(c *codec.Coder) {
	codec.Bool(c, &m.Willing)
	m.Promise.Code(c)
	codec.Uint(c, &m.Chosen)
}

// Code lays the record out.
func (m *Prepare) Code(c *codec.Coder) {
	m.Ballot.Code(c)
	codec.Uint(c, &m.From)
}

// Code lays the record out.
func (m *Promise) Code(c *codec.Coder) {
	m.Ballot.Code(c)
	codec.Uint(c, &m.From)
	codec.Records(c, &m.Entries)
	codec.Uint(c, &m.Next)
}

// Code lays the record out.
func (m *Accept) Code(c *codec.Coder) {
	codec.Nested(c, &m.Entry)
	codec.Uint(c, &m.Chosen)
}

// Code lays the record out.
func (m *Accepted) Code(c *codec.Coder) {
	m.Ballot.Code(c)
	codec.Uint(c, &m.Slot)
}

// Code lays the record out.
func (m *Refusal) Code(c *codec.Coder) {
	m.Ballot.Code(c)
	m.Promise.Code(c)
	codec.Uint(c, &m.Trimmed)
}

// Code lays the record out.
func (m *Heartbeat) Code(c *codec.Coder) {
	m.Ballot.Code(c)
	codec.Uint(c, &m.Round)
	codec.Int(c, &m.Sent)
	codec.Uint(c, &m.Chosen)
}

// Code lays the record out.
func (m *Grant) Code(c *codec.Coder) {
	m.Ballot.Code(c)
	codec.Uint(c, &m.Round)
	codec.Int(c, &m.Sent)
	codec.Uint(c, &m.Stored)
}

// Code lays the record out.
func (m *Release) Code(c *codec.Coder) {
	m.Ballot.Code(c)
	codec.Uint(c, &m.Chosen)
	codec.Uint(c, &m.Successor)
}

// Code lays the record out.
func (m *Fetch) Code(c *codec.Coder) {
	codec.Uint(c, &m.From)
	codec.Uint(c, &m.Checkpoint)
	codec.Int(c, &m.Row)
}

// Code lays the record out.
func (m *Learn) Code(c *codec.Coder) {
	codec.Records(c, &m.Entries)
	codec.Uint(c, &m.Chosen)
}

// Code lays the record out.
func (m *Chunk) Code(c *codec.Coder) {
	codec.Nested(c, &m.Checkpoint)
	codec.Int(c, &m.First)
	codec.Int(c, &m.Total)
	codec.Records(c, &m.Rows)
	codec.Uint(c, &m.Checksum)
}

func (m *progress) Code(c *codec.Coder) {
	codec.Uint(c, &m.Chosen)
	codec.Uint(c, &m.Trimmed)
}

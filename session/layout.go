package session

import "github.com/chubby/chubby/internal/codec"

// This file is the byte layout of what crosses the wire. Fields may be appended;
// none may move or go.

func (m *Event) Code(c *codec.Coder) {
	codec.Uint(c, &m.Kind)
	codec.Uint(c, &m.Handle)
	codec.String(c, &m.Child)
	codec.Uint(c, &m.Change)
	codec.Uint(c, &m.Revision)
	codec.Uint(c, &m.Session)
}

func (m *Reply) Code(c *codec.Coder) {
	codec.Uint(c, &m.Serial)
	codec.Int(c, &m.Lease)
	codec.Bool(c, &m.Flush)
	codec.List(c, &m.Invalidate, codec.String)
	codec.Records(c, &m.Events)
	codec.List(c, &m.Evict, codec.Uint)
}

func (m *Watch) Code(c *codec.Coder) {
	codec.Uint(c, &m.Handle)
	codec.String(c, &m.Path)
	codec.Uint(c, &m.Instance)
	codec.Uint(c, &m.Kinds)
	codec.Uint(c, &m.Since)
}

package cell

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
	"github.com/chubby/chubby/paxos"
)

// format is the version of the rows in a store.
const format = 1

// labelKey sorts before every other key, so a scan meets the label first.
var labelKey = []byte("#")

// ErrNewerFormat reports a store written by a later version.
var ErrNewerFormat = errors.New("the store's format is newer than this program")

// Label says whose store it is.
type Label struct {
	Cell    wire.Identity
	Replica paxos.ReplicaID
	// Addr is where the replica listens. A newcomer has no membership to find it in.
	Addr string
}

// Code lays the label out. In a store it follows one byte of format version.
func (l *Label) Code(c *codec.Coder) {
	codec.Nested(c, &l.Cell)
	codec.Uint(c, &l.Replica)
	codec.String(c, &l.Addr)
}

// NewStore returns the write that makes an empty store a replica's. Founders pass
// the same members, and the same state or nil for an empty namespace. A replica
// to be added later passes neither. See [paxos.NewStore] for the one danger.
func NewStore(label Label, founders []paxos.Member, state []paxos.Row) paxos.Write {
	if len(founders) > 0 && state == nil {
		state = namespace.FirstRows()
	}
	value := new(codec.Coder).Append([]byte{format}, &label)
	return append(paxos.NewStore(founders, state), paxos.Change{Key: labelKey, Value: value})
}

// ReadLabel reads the label from a store's rows. The first row is enough.
func ReadLabel(rows []paxos.Row) (Label, error) {
	var label Label
	if len(rows) == 0 || !bytes.Equal(rows[0].Key, labelKey) || len(rows[0].Value) == 0 {
		return label, fmt.Errorf("%w: it has no label", paxos.ErrDamaged)
	}
	if version := rows[0].Value[0]; version > format {
		return label, fmt.Errorf("%w: it is version %d, and this program reads up to %d", ErrNewerFormat, version, format)
	}
	if err := codec.Decode(rows[0].Value[1:], &label); err != nil {
		return label, fmt.Errorf("%w: its label: %w", paxos.ErrDamaged, err)
	}
	return label, nil
}

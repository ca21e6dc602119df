package namespace

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/paxos"
)

const testLease = 10 * time.Second

// cell drives a State as a master would.
type cell struct {
	*State
	t       *testing.T
	served  time.Duration // in this epoch
	nonce   uint64
	effects []Effect // of the last command
}

func newCell(t *testing.T) *cell { return loadCell(t, FirstRows()) }

func loadCell(t *testing.T, rows []paxos.Row) *cell {
	s, err := Load(rows, nil)
	require.NoError(t, err)
	return &cell{State: s, t: t}
}

func rowsOf(snapshot paxos.Snapshot) (rows []paxos.Row) {
	for i := range snapshot.Len() {
		rows = append(rows, snapshot.Row(i))
	}
	return rows
}

func (c *cell) apply(command Command) Result {
	command.Served = c.served
	result, effects := c.Apply(&command)
	c.effects = slices.Clone(effects)
	return result
}

// log applies a command that belongs to no session.
func (c *cell) log(op Op) Result { return c.apply(Command{Op: op}) }

func (c *cell) serve(d time.Duration) {
	c.served += d
	c.log(&Tick{})
}

func (c *cell) failOver() {
	c.served = 0
	c.BeginEpoch()
}

func (c *cell) orphanPaths() []string { return slices.Collect(c.Orphans) }

// user is a session that waits for each answer before it asks again.
type user struct {
	*cell
	id        SessionID
	principal string
	number    uint64
	guard     *Sequencer
}

func (c *cell) user(principal string) *user {
	c.nonce++
	result := c.log(&CreateSession{Principal: principal, Nonce: c.nonce, Lease: testLease})
	require.NoError(c.t, result.Err())
	return &user{cell: c, id: result.Session, principal: principal}
}

func (u *user) try(op Op) Result {
	u.t.Helper()
	u.number++
	command := Command{Session: u.id, Number: u.number, Unanswered: u.number, Sequencer: u.guard, Op: op}
	require.NoError(u.t, command.Check().Err())
	return u.apply(command)
}

func (u *user) do(op Op) Result {
	u.t.Helper()
	result := u.try(op)
	require.NoError(u.t, result.Err())
	return result
}

func (u *user) refused(why Error, op Op) {
	u.t.Helper()
	require.ErrorIs(u.t, u.try(op).Err(), why)
}

func (u *user) ask(q Query) (a Answer) {
	u.Answer(u.principal, &q, &a)
	return a
}

func (u *user) read(path string) string {
	u.t.Helper()
	a := u.ask(Query{Path: path})
	require.NoError(u.t, a.Err())
	return string(a.Contents)
}

func (u *user) exists(path string) bool { return u.ask(Query{Path: path}).Reason != ErrNotFound }

// holds reports whether the user's handle 1 has its lock.
func (u *user) holds() bool { return u.sequencer() != nil }

func (u *user) sequencer() *Sequencer {
	granted, _ := u.Claim(u.id, 1)
	return granted
}

func put(path, contents string) *SetContents {
	return &SetContents{Path: path, Contents: []byte(contents)}
}

func mkdir(path string) *Create { return &Create{Path: path, Directory: true} }

func acquire(path string, mode Mode) *Acquire { return &Acquire{Path: path, Handle: 1, Mode: mode} }

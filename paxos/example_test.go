package paxos_test

import (
	"fmt"
	"time"

	"github.com/chubby/chubby/paxos"
)

// counter is the state machine. A command is one byte: how much to add.
type counter struct{ total byte }

func (c *counter) Apply(_ paxos.Slot, command []byte) { c.total += command[0] }
func (c *counter) BeginEpoch(paxos.Epoch)             {}

// Its whole state is one row, so a copy of it will do as a snapshot.
func (c *counter) Len() int                 { return 1 }
func (c *counter) Row(int) paxos.Row        { return paxos.Row{Key: []byte("total"), Value: []byte{c.total}} }
func (c *counter) Changes() []paxos.Row     { return []paxos.Row{c.Row(0)} }
func (c *counter) Snapshot() paxos.Snapshot { return &counter{c.total} }

func (c *counter) Restore(rows []paxos.Row) error {
	c.total = rows[0].Value[0]
	return nil
}

// Three nodes replicate a counter. The loop in run is their clock, network and disk.
func Example() {
	members := []paxos.Member{{ID: 1}, {ID: 2}, {ID: 3}}
	var store []paxos.Row
	for _, change := range paxos.NewStore(members, new(counter).Changes()) {
		store = append(store, paxos.Row{Key: change.Key, Value: change.Value})
	}

	var now paxos.Time
	nodes, counters := map[paxos.ReplicaID]*paxos.Node{}, map[paxos.ReplicaID]*counter{}
	for _, m := range members {
		counters[m.ID] = new(counter)
		node, err := paxos.New(paxos.Config{Self: m.ID}, counters[m.ID], store, now)
		if err != nil {
			panic(err)
		}
		nodes[m.ID] = node
	}

	run := func(d time.Duration) {
		for end := now.Add(d); now < end; now = now.Add(time.Millisecond) {
			for _, m := range members {
				out := nodes[m.ID].Flush(now)
				for _, e := range out.Messages {
					nodes[e.To].Receive(now, m.ID, e.Message)
				}
				if len(out.Write) > 0 {
					nodes[m.ID].Written(now) // a real driver syncs out.Write to disk first
				}
			}
		}
	}

	run(2 * time.Second) // long enough to elect a master
	master := nodes[nodes[1].Status().Master]
	for _, add := range []byte{20, 21, 1} {
		if err := master.Propose([]byte{add}); err != nil {
			panic(err)
		}
	}
	run(time.Second)
	fmt.Println(counters[1].total, counters[2].total, counters[3].total)
	// Output: 42 42 42
}

package paxos

// Row is a key and its value in a replica's store.
type Row struct {
	Key, Value []byte
}

// Change is one step of a [Write]. With an End it deletes every key from Key up
// to but not including End. Otherwise it sets Key, or deletes it if Value is nil.
type Change struct {
	Key, Value, End []byte
}

// Write is a list of changes that must reach the disk in order, and all or none.
type Write []Change

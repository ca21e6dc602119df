package namespace

import "time"

// Limits that are the same in every cell.
const (
	MaxContents  = 256 << 10 // bytes in a file
	MaxComponent = 255       // bytes in one part of a name, an ACL name or a principal
	MaxPath      = 4096      // bytes in a name
	MaxLockDelay = time.Minute
	MinLease     = 100 * time.Millisecond
	MaxLease     = time.Minute
	MaxPage      = 1000    // children in one page of a listing
	MaxTxnItems  = 128     // guards and steps in a transaction
	MaxTxnBytes  = 1 << 20 // bytes that a transaction carries, or returns
	// MaxUnanswered is how far a session's requests may run ahead of its oldest
	// unanswered one, and so bounds its share of the retry table.
	MaxUnanswered = 1 << 16
)

// SessionID names a session. A cell never uses one twice.
type SessionID uint64

// HandleID names a handle within its session. The client chooses it.
type HandleID uint64

// Revision counts the commands applied. It orders events across masters.
type Revision uint64

// Stat is a node's metadata. The lock's state is apart, in [LockState], because
// it is never cached.
type Stat struct {
	// Instance is greater than that of any earlier node of the same name.
	Instance uint64 `json:"instance"`
	// ContentGeneration is 1 at creation, and rises with each write.
	ContentGeneration uint64 `json:"content_generation"`
	// ACLGeneration is 1 at creation, and rises with each change of ACL names.
	ACLGeneration uint64 `json:"acl_generation"`
	// Checksum is the XXH64 of the contents.
	Checksum  uint64 `json:"checksum,string"`
	Size      int    `json:"size"`
	Directory bool   `json:"directory"`
	Ephemeral bool   `json:"ephemeral"`
	ACL       ACL    `json:"acl"`
}

// Child is one entry of a directory.
type Child struct {
	Name string `json:"name"`
	Stat Stat   `json:"stat"`
}

// ACL holds a node's three ACL names. Each is [Everyone], or names a file of
// principals in [ACLDirectory]. In a request, an empty name is inherited from
// the parent, or left as it was.
type ACL struct {
	Read   string `json:"read"`
	Write  string `json:"write"`
	Change string `json:"change"`
}

// Access is a set of things that may be done to a node.
type Access uint8

// The kinds of access. Locking, in either mode, needs Write.
const (
	Read Access = 1 << iota
	Write
	ChangeACL
)

// Mode is how a lock is held.
type Mode uint8

// The modes.
const (
	Free Mode = iota
	Exclusive
	Shared
)

func (m Mode) String() string {
	switch m {
	case Exclusive:
		return "exclusive"
	case Shared:
		return "shared"
	}
	return "free"
}

// LockState describes a node's lock.
type LockState struct {
	Mode Mode
	// Generation rises each time the lock goes from free to held.
	Generation uint64
	// Fence is the fencing number of the latest generation.
	Fence            uint64
	Holders, Waiters int
	// Delayed is set while a failed holder's lock-delay runs.
	Delayed bool
}

// Sequencer describes one generation of a held lock.
type Sequencer struct {
	Path       string
	Mode       Mode
	Instance   uint64
	Generation uint64
	// Fence is greater than that of every earlier generation of any lock in the
	// cell, even one of a node since deleted.
	Fence uint64
}

// Quota bounds what a cell holds. In a request, a zero field is left as it was.
type Quota struct {
	Bytes    int `json:"bytes"` // of names and contents, in the whole cell
	Nodes    int `json:"nodes"`
	Sessions int `json:"sessions"` // for each principal
	// Handles bounds, for each session, the handles that lock a node or keep an
	// ephemeral one.
	Handles int `json:"handles"`
}

var defaultQuota = Quota{Bytes: 1 << 30, Nodes: 1_000_000, Sessions: 200_000, Handles: 200_000}

// Effect is one consequence of a command, for the master to pass on to clients.
type Effect struct {
	Kind    EffectKind
	Path    string
	Session SessionID
	Handle  HandleID
}

// EffectKind says what happened.
type EffectKind uint8

// The first four change what a client may have cached, and set only Path.
const (
	NodeCreated EffectKind = iota
	ContentsChanged
	ACLChanged
	NodeDeleted
	LockGranted     // Path, Session, Handle
	LockContended   // Path: its holders stand in someone's way
	ClaimDropped    // Path, Session, Handle: it no longer holds or waits
	SessionBegan    // Session
	SessionReturned // Session
	SessionEnded    // Session
)

package rule

// Mark is a rare branch. A fuzzer that never reaches one has not tested it.
type Mark uint8

// The marks. Marks is their number.
const (
	HoleFilled Mark = iota
	ValueRecovered
	PromisePaged
	CandidateBehind
	BallotBoosted
	ProposalDisplaced
	StaleEpochSkipped
	EpochOvertaken
	LeaseLapsed
	MasterStalled
	HandedOver
	ValueFetched
	CheckpointPaged
	CheckpointInstalled
	MemberPromoted
	MemberDropped
	RetryAnswered
	TxnRolledBack
	LockDelayed
	OrphanRemoved
	KeepAliveRepeated
	SessionExpired
	LeaseLengthened
	EventCoalesced
	EventRecovered
	WriteWaited
	CacheFlushed
	CacheEvicted
	ReplyOvertaken
	Jeopardy
	GrantInJeopardy
	CallUndone
	SessionIdled
	Overloaded
	ProxyCacheHit
	ProxiedExpired
	ProxyExpired
	LearningResumed
	LearningAwaitsDisk
	FanOutResumed
	CommandQueued
	AcquireDeferred
	CommandContinued
	VersionRaised
	HolderRead
	HolderReadWaited
	ReadLeaseRecalled
	Marks
)

var markNames = [Marks]string{
	HolderRead:          "a holder of a read lease answered a read",
	HolderReadWaited:    "a holder kept a read waiting behind a write",
	ReadLeaseRecalled:   "a master recalled a read lease",
	HoleFilled:          "a new master filled a hole with a no-op",
	ValueRecovered:      "a new master proposed a recovered value",
	PromisePaged:        "a promise took more than one page",
	CandidateBehind:     "a candidate was behind an acceptor's trimmed log",
	BallotBoosted:       "a master raised its own ballot",
	ProposalDisplaced:   "a master found its proposal displaced",
	StaleEpochSkipped:   "a command from an old epoch was skipped",
	EpochOvertaken:      "an old epoch entry resurfaced after a master's own",
	LeaseLapsed:         "a master's lease lapsed",
	MasterStalled:       "a master gave up for lack of progress",
	HandedOver:          "a master handed over",
	ValueFetched:        "a replica fetched chosen values",
	CheckpointPaged:     "a checkpoint took more than one chunk",
	CheckpointInstalled: "a replica installed a checkpoint",
	MemberPromoted:      "a newcomer became a voter",
	MemberDropped:       "an old member left",
	RetryAnswered:       "a retry was answered from the retry table",
	TxnRolledBack:       "a transaction was rolled back",
	LockDelayed:         "a lock-delay began",
	OrphanRemoved:       "an ephemeral node was removed",
	KeepAliveRepeated:   "a KeepAlive reply was repeated",
	SessionExpired:      "a session ran out at the master",
	LeaseLengthened:     "session leases were lengthened under load",
	EventCoalesced:      "two events were coalesced",
	EventRecovered:      "an event missed in a fail-over was made up",
	WriteWaited:         "a write waited for a cacher",
	CacheFlushed:        "the master flushed a whole cache",
	CacheEvicted:        "a full cache evicted an entry",
	ReplyOvertaken:      "an invalidation overtook a reply",
	Jeopardy:            "a session entered jeopardy",
	GrantInJeopardy:     "a lock grant arrived in jeopardy",
	CallUndone:          "a cancelled call was undone",
	SessionIdled:        "an idle session was ended",
	Overloaded:          "a call was refused as overloaded",
	ProxyCacheHit:       "a proxy answered a read from its cache",
	ProxiedExpired:      "a session ran out at its proxy",
	ProxyExpired:        "a proxy lost its session, and began another",
	LearningResumed:     "a replica left chosen values for its next turn",
	LearningAwaitsDisk:  "a replica left chosen values until its disk caught up",
	FanOutResumed:       "a master left events or invalidations for its next turn",
	CommandQueued:       "a command waited for room among those in flight",
	AcquireDeferred:     "an Acquire behind other waiters was kept for the next batch",
	CommandContinued:    "a command's consequences were finished by another",
	VersionRaised:       "the cell's version was raised",
}

func (m Mark) String() string { return markNames[m] }

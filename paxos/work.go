package paxos

import "github.com/chubby/chubby/internal/rule"

// A node answers no heartbeat while it applies commands or takes a checkpoint. So it
// does only so much of either in one turn, which is the time from one Flush to the next.

// Budgets of work, in rows touched.
const (
	workPerTurn       = 4096
	workPerCheckpoint = 8192
	workPerCommand    = 4 // of a state machine that does not count them
)

// accountable is this module's own [StateMachine], which keeps two running totals.
type accountable interface {
	Work() int   // how many rows its commands have touched
	Sum() uint64 // the sum of its rows' hashes, by which damage to them is noticed
}

// turn is the work done since the last Flush, and what is left for the next turn.
type turn struct {
	commands int // applied since the node started
	began    int // the work done before this turn

	// What the node has not finished learning from: a leader's word, and a fetched page.
	news, page func()
}

func (n *Node) work() int {
	if machine, ok := n.machine.(accountable); ok {
		return machine.Work()
	}
	return workPerCommand * n.turn.commands
}

// mustPauseLearning reports whether to leave chosen values for a later turn.
func (n *Node) mustPauseLearning() bool {
	return n.work()-n.turn.began >= n.rules.Budget(workPerTurn) || n.nextWriteIsFull()
}

func (n *Node) isLearningPaused() bool { return n.turn.news != nil || n.turn.page != nil }

// resumeLearning goes on where an earlier turn stopped. That is as safe as a
// message arriving late.
func (n *Node) resumeLearning() {
	if n.isLearningPaused() && n.nextWriteIsFull() {
		n.rules.Reach(rule.LearningAwaitsDisk)
		return
	}
	unfinished := [...]func(){n.turn.page, n.turn.news}
	n.turn.page, n.turn.news = nil, nil
	for _, resume := range unfinished {
		if resume != nil {
			n.rules.Reach(rule.LearningResumed)
			resume()
		}
	}
}

package clientcore

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/wire"
	"github.com/chubby/chubby/namespace"
)

func sendGet(s *script, ann *Session) *wire.Mutate {
	ann.Mutate(&namespace.Txn{Then: []namespace.Step{{Kind: namespace.StepGet, Path: "/f"}}})
	return take[*wire.Mutate](s)
}

func gotten(bytes int) *wire.MutateReply {
	return &wire.MutateReply{Result: namespace.Result{Steps: []namespace.StepResult{{Contents: make([]byte, bytes)}}}}
}

// mutationsWithin lets time pass, and takes the mutations that have been sent by then.
func (s *script) mutationsWithin(d time.Duration) (sent []*wire.Mutate) {
	s.Tick(s.now.Add(d))
	s.requests = slices.DeleteFunc(s.requests, func(request wire.Call) bool {
		mutate, ok := request.(*wire.Mutate)
		if ok {
			sent = append(sent, mutate)
		}
		return ok
	})
	return sent
}

func TestIdleSessionFreesLargeResultsOnce(t *testing.T) {
	for name, sizes := range map[string][]int{"one large": {200_000}, "several that add up": {9000, 9000}} {
		t.Run(name, func(t *testing.T) {
			s, ann := withSession(t)
			var requests []*wire.Mutate
			for range sizes {
				requests = append(requests, sendGet(s, ann))
			}
			for i, size := range sizes {
				s.answer(requests[i], gotten(size))
			}
			sent := s.mutationsWithin(time.Second)
			require.Len(t, sent, 1)
			assert.Equal(t, &namespace.Close{}, sent[0].Command.Op)
			assert.EqualValues(t, len(sizes)+1, sent[0].Command.Unanswered)
			s.answer(sent[0], &wire.MutateReply{})
			assert.Empty(t, s.mutationsWithin(3*time.Second))
		})
	}
}

func TestNothingIsSentForResultsThatAreSmallOrAlreadyFreed(t *testing.T) {
	s, ann := withSession(t)
	s.answer(sendGet(s, ann), gotten(200_000))
	for range 100 {
		s.answer(sendGet(s, ann), gotten(1000))
	}
	assert.Empty(t, s.mutationsWithin(3*time.Second))
}

func TestLargeResultIsFreedOnceOlderRequestsAreAnswered(t *testing.T) {
	s, ann := withSession(t)
	slow := sendGet(s, ann)
	s.answer(sendGet(s, ann), gotten(200_000))
	assert.Empty(t, s.mutationsWithin(time.Second))
	s.answer(slow, &wire.MutateReply{})
	sent := s.mutationsWithin(time.Second)
	require.Len(t, sent, 1)
	assert.EqualValues(t, 3, sent[0].Command.Unanswered)
}

// The cell serves only the oldest request, as it does while it keeps too many results.
func TestRefusedRequestIsSentAgainAsSoonAsItIsTheOldest(t *testing.T) {
	const requests = 20
	s, ann := withSession(t)
	var queue []*wire.Mutate
	for range requests {
		queue = append(queue, sendGet(s, ann))
	}
	slices.Reverse(queue)
	sent := 0
	for ; len(queue) > 0; sent++ {
		reply := &wire.MutateReply{}
		if command := queue[0].Command; command.Number != command.Unanswered {
			reply.Result.Failure = namespace.Failure{Reason: namespace.ErrOverloaded}
		}
		s.answer(queue[0], reply)
		queue = append(queue[1:], s.mutationsWithin(0)...)
	}
	assert.EqualValues(t, requests+1, ann.numbers.lowest(), "all are answered, with no time spent backing off")
	assert.Equal(t, 2*requests-1, sent)
}

func TestRelayedRequestKeepsItsClientsNumbersAndItsRefusal(t *testing.T) {
	s, proxy := withSession(t)
	command := namespace.Command{Number: 9, Unanswered: 4, Op: &namespace.Delete{Path: "/f"}}
	call := proxy.Relay("bob", &wire.Mutate{Command: command}, func(*Call) {})
	request := take[*wire.Mutate](s)
	assert.Equal(t, command, request.Command)
	s.answer(request, &wire.MutateReply{Result: namespace.Result{Failure: namespace.Failure{Reason: namespace.ErrOverloaded}}})
	assert.ErrorIs(t, call.Err, namespace.ErrOverloaded)
	assert.NotNil(t, call.Reply, "the proxy's client must hear of it, and send newer numbers")
	assert.Empty(t, s.mutationsWithin(time.Second))
}

func TestRelayedRequestIsSentUntilItIsAnswered(t *testing.T) {
	s, proxy := withSession(t)
	command := namespace.Command{Number: 9, Unanswered: 4, Op: &namespace.Delete{Path: "/f"}}
	call := proxy.Relay("bob", &wire.Mutate{Command: command}, func(*Call) {})
	take[*wire.Mutate](s)

	again := s.mutationsWithin(s.leases(resendAfter))
	require.Len(t, again, 1)
	assert.Equal(t, command, again[0].Command)
	s.answer(again[0], &wire.MutateReply{})
	assert.NotNil(t, call.Reply)
}

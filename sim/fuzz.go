package sim

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/chubby/chubby/internal/rule"
)

// FuzzOptions say what to search. The zero value plays seeds 1 to 1,000.
type FuzzOptions struct {
	// First and Last are the seeds to play, both included.
	First, Last uint64
	// Break and Apps are as in [Options]. Apps take the built-in workloads' place.
	Break string
	Apps  map[string]App
	// Jobs is how many runs go on at once. The default is one for each core.
	Jobs int
	// Progress, if set, is called after each run, by one goroutine at a time.
	Progress func()
}

// FuzzResult is how a search went.
type FuzzResult struct {
	Runs        int
	VirtualTime time.Duration
	// Reached counts, for each rare branch of the code, the runs that took it.
	Reached map[string]int
	// Failed is the scenario of the lowest seed that failed, or nil if none did.
	// Pass it to [Shrink].
	Failed *Scenario
	// Failure is how its run went.
	Failure Result
}

// Fuzz plays the scenario that [Generate] writes for each seed, and stops at the
// first that fails. If the context ends first, it returns what it has, and why.
func Fuzz(ctx context.Context, opts FuzzOptions) (FuzzResult, error) {
	if opts.First == 0 && opts.Last == 0 {
		opts.First, opts.Last = 1, 1000
	}
	if opts.Last < opts.First || opts.Jobs < 0 {
		return FuzzResult{}, errors.New("the seeds must run upwards, and jobs cannot be negative")
	}
	if _, err := findRule(opts.Break); err != nil {
		return FuzzResult{}, err
	}
	s := &search{FuzzOptions: opts, next: opts.First, FuzzResult: FuzzResult{Reached: map[string]int{}}}
	for mark := range rule.Marks {
		s.Reached[mark.String()] = 0
	}
	var workers sync.WaitGroup
	for range cmp.Or(opts.Jobs, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for seed, ok := s.take(); ok && ctx.Err() == nil; seed, ok = s.take() {
				scenario := Generate(seed, opts.Apps)
				if result, err := Run(ctx, scenario, Options{Break: opts.Break, Apps: opts.Apps}); err == nil {
					s.add(scenario, result)
				}
			}
		})
	}
	workers.Wait()
	return s.FuzzResult, ctx.Err()
}

// search hands seeds out in order, and lets runs under way finish. So the failure
// that it reports is the same however many jobs there are.
type search struct {
	FuzzOptions
	mu   sync.Mutex
	next uint64
	over bool
	FuzzResult
}

func (s *search) take() (seed uint64, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seed, ok = s.next, !s.over
	s.next, s.over = seed+1, s.over || seed == s.Last
	return seed, ok
}

func (s *search) add(scenario *Scenario, result Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Runs++
	s.VirtualTime += result.VirtualTime
	for mark, times := range result.reached {
		s.Reached[rule.Mark(mark).String()] += min(times, 1)
	}
	if !result.OK() && (s.Failed == nil || result.Seed < s.Failure.Seed) {
		s.Failed, s.Failure, s.over = scenario, result, true
	}
	if s.Progress != nil {
		s.Progress()
	}
}

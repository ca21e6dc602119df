package sim

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/internal/words"
)

// shrinkBudget is how many runs a shrink may take.
const shrinkBudget = 1500

// Shrink takes steps and options out of a failing scenario for as long as the same
// check still fails, and returns the shortest that it finds, with how that fails.
// An unmet expectation must
// stay unmet in the same way. If the context ends, it returns the shortest so far.
func Shrink(ctx context.Context, s *Scenario, opts Options) (*Scenario, Result, error) {
	opts.Trace = false
	result, err := Run(ctx, s, opts)
	if err == nil && result.OK() {
		err = errors.New("the scenario does not fail")
	}
	if err != nil {
		return nil, result, err
	}
	k := &shrinker{best: s, result: result, run: func(s *Scenario) (Result, error) { return Run(ctx, s, opts) }}
	for before := ""; before != k.best.parsed.Source; {
		before = k.best.parsed.Source
		k.dropTail()
		k.dropSteps()
		k.dropWords()
		k.joinWaits()
	}
	return k.best, k.result, nil
}

type shrinker struct {
	best   *Scenario
	result Result
	runs   int
	run    func(*Scenario) (Result, error)
}

func (k *shrinker) lines() (lines []string) {
	for _, step := range k.best.parsed.Steps {
		lines = append(lines, step.Text)
	}
	return lines
}

// try adopts a candidate if it fails in the same way.
func (k *shrinker) try(lines []string) bool {
	s, err := Parse(k.best.parsed.Name, []byte(strings.Join(lines, "\n")+"\n"))
	if err != nil || k.runs >= shrinkBudget {
		return false
	}
	k.runs++
	result, err := k.run(s)
	if err != nil || kindOfFailure(result) != kindOfFailure(k.result) {
		return false
	}
	k.best, k.result = s, result
	return true
}

// stepPlace matches the time, file and line with which an unmet expectation begins.
var stepPlace = regexp.MustCompile(`^At [^,]*, (.*?:\d+: )?`)

// kindOfFailure is what a shorter scenario must keep. Taking out almost any step leaves some
// expectation unmet, so for that check it includes what was expected and what came instead.
func kindOfFailure(r Result) string {
	if r.Check == "expectation" {
		return stepPlace.ReplaceAllString(r.Violation, "")
	}
	return r.Check
}

// dropTail finds how few of the first steps are enough, given time to take effect.
func (k *shrinker) dropTail() {
	lines, wait := k.lines(), fmt.Sprint("wait ", 2*k.best.parsed.Settings.SessionLease)
	for low, high := 1, len(lines)-1; low < high; {
		if keep := (low + high) / 2; k.try(append(lines[:keep:keep], wait)) {
			high = keep
		} else {
			low = keep + 1
		}
	}
}

// dropSteps is delta debugging: out go long runs of steps, then ever shorter ones.
func (k *shrinker) dropSteps() {
	for size := len(k.best.parsed.Steps) / 2; size > 0; size = size * 2 / 3 {
		for end := len(k.best.parsed.Steps); end > size; {
			if k.try(slices.Delete(k.lines(), end-size, end)) {
				end -= size
			} else {
				end -= (size + 1) / 2
			}
		}
	}
}

// joinWaits makes one step of two waits in a row, which are left when the steps between them go.
func (k *shrinker) joinWaits() {
	for i := len(k.best.parsed.Steps) - 1; i > 0; i-- {
		lines := k.lines()
		first, firstErr := time.ParseDuration(strings.TrimPrefix(lines[i-1], "wait "))
		second, secondErr := time.ParseDuration(strings.TrimPrefix(lines[i], "wait "))
		if firstErr == nil && secondErr == nil {
			k.try(slices.Replace(lines, i-1, i+1, fmt.Sprint("wait ", first+second)))
		}
	}
}

// dropWords tries each step without each of its options, and each list of machines
// without each of its members.
func (k *shrinker) dropWords() {
	for i := range k.best.parsed.Steps {
		lines := k.lines()
		step, _ := words.Split(lines[i], words.Shell) // It has been parsed.
		if slices.ContainsFunc(step, func(w words.Word) bool { return w.Quoted }) {
			continue
		}
		kept := words.Texts(step)
		for j := len(kept) - 1; j > 0; j-- {
			fewer := slices.Delete(slices.Clone(kept), j, j+1)
			lines[i] = strings.Join(fewer, " ")
			if !strings.HasPrefix(kept[j], "seed=") && k.try(lines) {
				kept = fewer
			}
		}
	}
}

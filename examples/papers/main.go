// Papers prints figures from the Chubby paper and from Paxos Made Live beside what
// the simulator gives on their timings. It needs no cell.
//
//	go run ./examples/papers
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/sim"
)

// The papers give the leases. A data centre's round trip of 2006 is taken to be half
// a millisecond, and a sync 7 ms, the middle of what a write is said to add to a read.
const cell = "cell replicas=5 master-lease=4s session-lease=12s latency=250us sync=7ms\n"

const file = "/ls/local/file"

// timed plays some steps on each seed. In them, "C run timer" times one call by C.
func timed(seeds uint64, steps string, call func(context.Context, *client.Session) error) (took []time.Duration) {
	timer := func(ctx context.Context, env *sim.Env) error {
		s, err := env.Session(ctx)
		if began := env.Now(); err == nil {
			err = call(ctx, s)
			took = append(took, env.Now()-began)
		}
		return err
	}
	for seed := range seeds {
		play(seed, steps+"\nalice run timer\nwait 30s", map[string]sim.App{"timer": timer})
	}
	slices.Sort(took)
	return took
}

func play(seed uint64, steps string, apps map[string]sim.App) {
	scenario, err := sim.Parse("papers", []byte(cell+"client alice cache=off\nalice put "+file+" hello\n"+steps))
	if err != nil {
		log.Fatal(err)
	}
	result, err := sim.Run(context.Background(), scenario, sim.Options{Seed: &seed, Apps: apps})
	if err != nil || !result.OK() {
		log.Fatal(err, result.Violation)
	}
}

func read(ctx context.Context, s *client.Session) error {
	_, _, err := s.Get(ctx, file)
	return err
}

func write(ctx context.Context, s *client.Session) error {
	_, err := s.Put(ctx, file, []byte("hello"))
	return err
}

// creations returns how many 5-byte files some workers create in a second.
func creations(workers int) int {
	const seconds = 2
	created, names := 0, 0
	worker := func(ctx context.Context, env *sim.Env) error {
		s, err := env.Session(ctx)
		for ; err == nil; created++ {
			names++
			_, err = s.Put(ctx, fmt.Sprint(file, names), []byte("hello"))
		}
		return err
	}
	play(1, strings.Repeat("alice run worker\n", workers)+fmt.Sprintf("wait %ds", seconds), map[string]sim.App{"worker": worker})
	return created / seconds
}

func spread(took []time.Duration, unit time.Duration, name string) string {
	in := func(i int) float64 { return float64(took[i]) / float64(unit) }
	return fmt.Sprintf("%.1f %s (%.1f to %.1f)", in(len(took)/2), name, in(0), in(len(took)-1))
}

func report(w io.Writer, seeds uint64) {
	row := func(what, paper, ours string) { fmt.Fprintf(w, "| %s | %s | %s |\n", what, paper, ours) }
	row("What", "In the paper", "Simulated: median (least to most)")
	row("---", "---", "---")
	row("A read at the master", "under 1 ms", spread(timed(seeds, "", read), time.Millisecond, "ms"))
	row("A write", "5 to 10 ms more", spread(timed(seeds, "wait 1s", write), time.Millisecond, "ms"))
	row("A write behind a cacher that has just died", "tens of seconds",
		spread(timed(seeds, "client bob\nbob get "+file+"\nwait 3s\ncrash bob", write), time.Second, "s"))
	row("From a master's crash to the next write", "4 s and 6 s; up to 30 s", spread(timed(seeds, "wait 3s\ncrash master", write), time.Second, "s"))
	row("Files created a second by 1, 10 and 20 workers", "91, 490, 640", fmt.Sprintf("%d, %d, %d", creations(1), creations(10), creations(20)))
}

func main() { report(os.Stdout, 50) }

// Mutants measures how well the searches find bugs. It plants each bug of the catalogue in
// turn, and each small change that gremlins makes to the kernel. 'make mutants' runs it.
//
// A bug is planted with the compiler's -overlay flag, so no file of the checkout changes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
)

func main() {
	only := flag.String("only", "", "plant only the bugs whose set/name matches this pattern")
	seeds := flag.Int("seeds", 1500, "how many seeds the random search gets")
	kernel := flag.String("gremlins", "", "also plant the mutants that this report of gremlins lists as alive")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	missed, err := measure(ctx, *only, *seeds, *kernel)
	stop()
	if err != nil {
		log.Fatal(err)
	}
	if missed > 0 {
		os.Exit(1)
	}
}

// measure prints what finds each bug, and a score for each set. It returns how many were missed.
func measure(ctx context.Context, only string, seeds int, gremlinsReport string) (missed int, _ error) {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return 0, err
	}
	bugs, err := readCatalogue(".")
	if err != nil {
		return 0, err
	}
	if gremlinsReport != "" {
		if bugs, err = withSurvivors(bugs, ".", gremlinsReport); err != nil {
			return 0, err
		}
	}
	bugs = slices.DeleteFunc(bugs, func(b bug) bool { return !pattern.MatchString(b.set + "/" + b.Name) })
	if err := runControl(ctx, seeds); err != nil {
		return 0, err
	}
	var sets []string
	planted, found := map[string]int{}, map[string]int{}
	for _, b := range bugs {
		if b.Equivalent != "" {
			fmt.Printf("equivalent  %s/%s: %s\n", b.set, b.Name, b.Equivalent)
			continue
		}
		finding, err := hunt(ctx, b, seeds)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", b.Name, err)
		}
		if planted[b.set] == 0 {
			sets = append(sets, b.set)
		}
		planted[b.set]++
		if finding == "" {
			missed++
			fmt.Printf("MISSED      %s/%s: %s\n", b.set, b.Name, b.Harm)
		} else {
			found[b.set]++
			fmt.Printf("found       %s/%s: %s\n", b.set, b.Name, finding)
		}
	}
	for _, set := range sets {
		fmt.Printf("%s: the searches found %d of %d.\n", set, found[set], planted[set])
	}
	return missed, nil
}

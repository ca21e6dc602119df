package sim_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/chubby/chubby/client"
	"github.com/chubby/chubby/sim"
)

func ExampleRun() {
	scenario, err := sim.Parse("example", []byte(`
		cell replicas=3
		client alice
		alice put /ls/local/x 1 => ok
		crash master
		alice get /ls/local/x => 1
	`))
	if err != nil {
		log.Fatal(err)
	}
	result, err := sim.Run(context.Background(), scenario, sim.Options{})
	fmt.Println(result.OK(), err)
	// Output: true <nil>
}

const counter = "/ls/local/tickets"

// takeTicket returns a number that nobody else is given, if it is careful.
func takeTicket(ctx context.Context, s *client.Session, careful bool) (int, error) {
	h, err := s.Open(ctx, counter, client.OpenOptions{Access: client.Read | client.Write, Create: client.MayCreate})
	if err != nil {
		return 0, err
	}
	defer h.Close(ctx)
	text, stat, err := h.GetContentsAndStat(ctx)
	if err != nil {
		return 0, err
	}
	last, _ := strconv.Atoi(string(text)) // empty at first
	next := []byte(strconv.Itoa(last + 1))
	if careful {
		_, err = h.SetContentsIf(ctx, next, stat.ContentGeneration)
	} else {
		_, err = h.SetContents(ctx, next)
	}
	return last + 1, err
}

// dispenser is an application that takes tickets, and checks that none is given twice.
func dispenser(careful bool) sim.App {
	return func(ctx context.Context, env *sim.Env) error {
		for {
			s, err := env.Session(ctx)
			if err != nil {
				return err
			}
			switch ticket, err := takeTicket(ctx, s, careful); {
			case errors.Is(err, client.ErrGeneration), errors.Is(err, client.ErrExpired): // try again
			case err != nil:
				return err
			case env.Ledger()[ticket] != nil:
				return fmt.Errorf("ticket %d had already gone to %s", ticket, env.Ledger()[ticket])
			default:
				env.Ledger()[ticket] = env.Name()
			}
			if err := env.Sleep(ctx, time.Duration(env.Rand().Int64N(int64(time.Second)))); err != nil {
				return err
			}
		}
	}
}

// An application of your own, under random faults.
func ExampleFuzz() {
	for _, careful := range []bool{true, false} {
		apps := map[string]sim.App{"dispenser": dispenser(careful)}
		found, err := sim.Fuzz(context.Background(), sim.FuzzOptions{First: 1, Last: 20, Apps: apps})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("careful: %v, failed: %v\n", careful, found.Failed != nil)
	}
	// Output:
	// careful: true, failed: false
	// careful: false, failed: true
}

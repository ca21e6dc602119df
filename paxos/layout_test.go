package paxos

import (
	"testing"

	"github.com/chubby/chubby/internal/codec"
	"github.com/chubby/chubby/internal/codec/codectest"
)

// Package wire tests the messages.
func TestStoredLayouts(t *testing.T) {
	for _, row := range []codec.Record{&Ballot{}, &Entry{}, &Checkpoint{}, &progress{}} {
		codectest.Check(t, codectest.Fuzzer(1), row)
	}
}

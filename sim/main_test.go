package sim

import (
	"os"
	"runtime/debug"
	"testing"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // a run keeps little, and allocates much
	os.Exit(m.Run())
}

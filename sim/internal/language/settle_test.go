package language

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chubby/chubby/internal/rule"
)

func TestHolderThatGetsNoLeaseFailsTheRun(t *testing.T) {
	steps := goSteps{"settle-without-healing": func(r *runner) error {
		r.settle()
		return nil
	}}
	steps.pass(t, "cell replicas=3 master=r1 read-leases=all\nsay settle-without-healing")

	violation, _ := steps.play(t, "cell replicas=3 master=r1 read-leases=all\ndrop r1 -> r3 LeaseGrant\nwait 2s\nsay settle-without-healing", rule.None, false)
	require.NotNil(t, violation)
	assert.Contains(t, violation.Text, "r3 has no read lease")
}

func TestCellThatIsNeverUpgradedFailsTheRun(t *testing.T) {
	steps := goSteps{"only-claim-an-upgrade": func(r *runner) error {
		r.Replicas[0].Version = 2
		return nil
	}}
	violation, _ := steps.play(t, "cell replicas=1 version=1\nsay only-claim-an-upgrade\nsettle", rule.None, false)
	require.NotNil(t, violation)
	assert.Contains(t, violation.Text, "still at version 1")
}

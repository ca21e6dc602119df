package sim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Jeopardy would show as alice's first event.
const quietProxy = `
	cell replicas=1 drift=%d%%
	proxy relay lease=%s
	client alice via=relay lease=%s
	clock r1 %+d%%
	clock relay %+d%%
	clock alice %+d%%
	wait 3s
	alice put /ls/local/x v => ok
	alice watch /ls/local/x contents-modified => ok
	wait 2m
	alice put /ls/local/x w => ok
	alice event => contents-modified`

func TestNoClockWithinTheBoundPutsAProxysClientInJeopardy(t *testing.T) {
	for _, drift := range []int{1, 5, 10, 20} {
		for _, leases := range [][2]string{{"12s", "12s"}, {"12s", "8s"}, {"12s", "5s"}, {"12s", "2s"}, {"4s", "12s"}} {
			for fast := range 1 << 3 {
				rate := func(clock int) int { return drift * (2*(fast>>clock&1) - 1) }
				text := fmt.Sprintf(quietProxy, drift, leases[0], leases[1], rate(0), rate(1), rate(2))
				assert.Empty(t, playText(t, text, Options{}).Violation, text)
			}
		}
	}
}

// Bob's write waits for the cache of alice, who is cut off, until her lease ends.
const heldWrite = `
	cell replicas=1 drift=20%% session-lease=60s
	proxy relay
	client alice lease=%ds
	client bob via=relay
	clock relay +20%%
	clock bob -20%%
	alice put /ls/local/x v => ok
	alice get /ls/local/x => v
	isolate alice
	bob put /ls/local/x w &
	client carol cache=off
	carol put /ls/local/x z => ok
	await bob within 1s => ok`

func TestAProxyWithAFastClockStillPassesOnALateAnswer(t *testing.T) {
	for lease := 20; lease <= 60; lease += 2 {
		text := fmt.Sprintf(heldWrite, lease)
		assert.Empty(t, playText(t, text, Options{}).Violation, text)
	}
}

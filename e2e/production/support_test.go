// Package production tests what a cache goes through in service: start, edits, load, faults and shutdown.
package production

import (
	"fmt"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const mib = 1 << 20

// site is a Stratum 1, and the start of a spec for a cache in front of it.
func site(t *testing.T, memory string) (*sim.Stratum1, string) {
	t.Helper()
	origin := sim.NewStratum1()
	return origin, fmt.Sprintf("cvmfs: {origins: [{url: %q}]}\nstorage: {memory: %s}\n", sim.Start(t, origin).URL, memory)
}

// eachEngineInTurn is for the tests that keep the machine busy by themselves.
func eachEngineInTurn(t *testing.T, test func(*testing.T, harness.Engine)) {
	t.Helper()
	for _, engine := range harness.Engines {
		t.Run(string(engine), func(t *testing.T) { test(t, engine) })
	}
}

package production

import (
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestCheckReadsStandardInput(t *testing.T) {
	t.Parallel()
	check := exec.CommandContext(t.Context(), harness.Binary(t), "check", "-f", "-")
	check.Stdin = strings.NewReader(harness.Document("frontier: {}"))
	if output, err := check.CombinedOutput(); err != nil || !strings.Contains(string(output), "valid: serves [frontier]") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestSIGHUPChangesNothing(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	cache.Get(sim.ManifestPath)
	cache.Signal(syscall.SIGHUP)
	cache.Apply(spec + "\nsite: After")
	if !cache.Get(sim.ManifestPath).Hit() {
		t.Error("the cache was emptied")
	}
}

func TestADrainOutlastsItsDelayWhileClientsKeepComingButNotForEver(t *testing.T) {
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		const delay = 2 * time.Second
		_, spec := site(t, "64Mi")
		cache := harness.Start(t, engine.Spec(spec), "--drain-delay", delay.String())
		cache.Get(sim.ManifestPath)
		start := time.Now()
		cache.Signal(syscall.SIGTERM)
		// A busy machine can make a lull of its own, after which the cache may go.
		var longestGap time.Duration
		last := start
		harness.Eventually(t, "a client is refused", func() bool {
			_, err := harness.Fetch(t.Context(), &http.Client{Transport: &http.Transport{}}, cache.URL+sim.ManifestPath)
			// Squid's reload at the start of a drain holds a client up.
			if time.Since(start) > delay {
				longestGap = max(longestGap, time.Since(last))
			}
			last = time.Now()
			return err != nil
		})
		if served := last.Sub(start); served < 4*delay && longestGap < 500*time.Millisecond {
			t.Errorf("clients were served for %v", served)
		}
		if code := cache.Wait(); code != 0 {
			t.Errorf("exit code %d", code)
		}
	})
}

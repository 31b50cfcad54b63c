package production

import (
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

func TestServeOnlyWarnsOfRedundantEntryThatCheckRejects(t *testing.T) {
	t.Parallel()
	const expected = "spec.access.clients[1]: " + stranger + " has no effect"
	origin, spec := site(t, "64Mi")
	spec += "access: {clients: [127.0.0.0/8, " + stranger + "]}\n"

	check := exec.CommandContext(t.Context(), harness.Binary(t), "check", "-f", "-")
	check.Stdin = strings.NewReader(harness.Document(spec))
	if output, err := check.CombinedOutput(); err == nil || !strings.Contains(string(output), expected) {
		t.Errorf("check: %v\n%s", err, output)
	}

	cache := harness.Start(t, spec)
	if status := strangerGets(t, cache, harness.AddObjects(origin, 1, 1000)[0].Path); status != http.StatusOK {
		t.Errorf("status %d, expected 200", status)
	}
	harness.Eventually(t, "the warning is logged", func() bool { return strings.Contains(cache.Log(), expected) })
}

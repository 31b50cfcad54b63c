//go:build e2e

package cluster_test

import (
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

func run(t *testing.T, args ...string) string {
	t.Helper()
	output, err := kube.Run(args...)
	must(t, err)
	return output
}

// undoLater runs a command when the test ends.
func undoLater(t *testing.T, args ...string) {
	t.Helper()
	t.Cleanup(func() { run(t, args...) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	must(t, kube.Await(t.Context(), check))
}

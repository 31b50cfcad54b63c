package varnish

import (
	"path/filepath"
	"strings"
	"testing"

	"gotest.tools/v3/golden"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func loadPlan(t *testing.T, file string) *plan.Plan {
	t.Helper()
	content, err := document.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	cache, err := document.Parse(content)
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.New(cache)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestTheVCLMatchesItsGoldenFileAndCompiles(t *testing.T) {
	for _, name := range []string{"cvmfs", "everything", "gateway"} {
		t.Run(name, func(t *testing.T) {
			p := loadPlan(t, filepath.Join("testdata", name+".yaml"))
			got, err := Render(p, "/run/cacheproxy")
			if err != nil {
				t.Fatal(err)
			}
			golden.Assert(t, got, name+".golden")
			if err := Check(t.Context(), p); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAStateDirectoryCannotBreakOutOfItsString(t *testing.T) {
	if _, err := Render(loadPlan(t, "testdata/cvmfs.yaml"), `/tmp/a"; }`); err == nil || !strings.Contains(err.Error(), "cannot be written in VCL") {
		t.Error(err)
	}
}

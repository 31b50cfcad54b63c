package alerts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestEachAlertFiresOnItsFaultAndOnlyThen(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	rules, err := yaml.Marshal(map[string]any{"groups": []any{Group("grid", "site")}})
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", filepath.Join(dir, "cases.yaml")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestEachAlertHasCasesAndARunbookEntry(t *testing.T) {
	cases, casesErr := os.ReadFile("testdata/cases.yaml")
	runbook, runbookErr := os.ReadFile("../../../docs/alerts.md")
	if err := errors.Join(casesErr, runbookErr); err != nil {
		t.Fatal(err)
	}
	for _, a := range alerts {
		if !strings.Contains(string(cases), "alertname: "+a.name+"\n") {
			t.Errorf("no case makes %s fire", a.name)
		}
		entry := fmt.Sprintf(`(?m)^\| \[%s\].* \| %s \| .* \| %sin \|$(?s:.*)^## %[1]s\n\n[^#]`, a.name, a.severity, strings.Replace(string(a.wait), "m", " m", 1))
		if !regexp.MustCompile(entry).Match(runbook) {
			t.Errorf("the runbook lacks a section on %s, or a row with its severity and its wait", a.name)
		}
	}
	if sections := strings.Count(string(runbook), "\n## "); sections != len(alerts) {
		t.Errorf("the runbook has %d sections for %d alerts", sections, len(alerts))
	}
}

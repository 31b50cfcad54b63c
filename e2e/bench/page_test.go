package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

func TestARerunReplacesItsOwnResultsAndKeepsTheOthersInTheSummary(t *testing.T) {
	original, err := os.ReadFile("../../docs/benchmarks.md")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "page.md")
	if err := os.WriteFile(file, original, 0o600); err != nil {
		t.Fatal(err)
	}
	measure := func(ratio float64, names ...string) string {
		p := &page{file: file}
		for _, name := range names {
			table := rig.NewTable("a")
			table.Score(name, "A & B", ratio, 2)
			if err := p.publish(name, table.Finish("once")); err != nil {
				t.Fatal(err)
			}
		}
		if err := p.summarize(); err != nil {
			t.Fatal(err)
		}
		return p.text
	}
	measure(3, append(rowNames(), "machine")...)
	text := measure(0, "hits")
	if !strings.Contains(text, "| hits | A & B | 0.00 | 2 | **no** |") || strings.Count(text, "| 3.00 | 2 | yes |") != len(rows) {
		t.Errorf("the summary is wrong:\n%s", text)
	}
	if strings.Count(text, "\n#") != strings.Count(string(original), "\n#") {
		t.Error("a heading was lost")
	}
	chart, _ := os.ReadFile(strings.TrimSuffix(file, "md") + "svg")
	var svg struct {
		Bars []struct{} `xml:"g"`
	}
	if err := xml.Unmarshal(chart, &svg); err != nil || len(svg.Bars) != len(rows)+1 {
		t.Errorf("the chart has %d bars: %v", len(svg.Bars), err)
	}
	if (&page{file: file}).publish("absent", "") == nil {
		t.Error("a result with no place was dropped in silence")
	}
}

func TestAFailedJobScoresNothing(t *testing.T) {
	waits := [][]rig.Wait{{{Seconds: 1}}, {{Seconds: 8}}, {{Seconds: 4, Failed: 1}}}
	score := func() float64 { return addWaits(newWaitTable(), "", make([]rig.Contender, 3), waits, 1).over(1, 2) }
	if got := score(); got != 4 {
		t.Errorf("against the quickest peer: %v, want 4", got)
	}
	waits[0][0].Failed = 1
	if got := score(); got != 0 {
		t.Errorf("with a failed job: %v, want 0", got)
	}
}

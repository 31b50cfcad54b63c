package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cacheproxy.dev/cacheproxy/e2e/bench/rig"
)

// A page takes results. They are printed and, if it has a file, also put there.
type page struct {
	file string
	// text is the file as it now stands or, with no file, this run's results.
	text string
}

func (p *page) publish(name, result string) error {
	fmt.Printf("## %s\n\n%s\n", name, result)
	if p.file == "" {
		p.text += result
		return nil
	}
	content, err := os.ReadFile(p.file)
	if err != nil {
		return err
	}
	if p.text, err = replaceSection(string(content), name, result); err != nil {
		return fmt.Errorf("%s: %w", p.file, err)
	}
	return os.WriteFile(p.file, []byte(p.text), 0o644)
}

func replaceSection(page, name, result string) (string, error) {
	begin, end := "<!-- "+name+" -->\n", "<!-- /"+name+" -->\n"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("no line %q with a line %q after it", begin, end)
	}
	return before + begin + "\n" + result + "\n" + end + after, nil
}

// summarize sets every score beside its target, and draws them next to the file.
func (p *page) summarize() error {
	scores := rig.Scores(p.text)
	if len(scores) == 0 {
		return nil
	}
	t := rig.NewTable("Work", "Against", "Times as fast", "Target", "Met")
	for _, s := range scores {
		met := "**no**"
		if s.Ratio >= s.Target {
			met = "yes"
		}
		t.Add(s.Work, s.Against, rig.Figure(s.Ratio), fmt.Sprint(s.Target), met)
	}
	if p.file == "" {
		return p.publish("summary", t.String())
	}
	chart := strings.TrimSuffix(p.file, ".md") + ".svg"
	if err := writeChart(chart, scores); err != nil {
		return err
	}
	return p.publish("summary", fmt.Sprintf("![The table below, as a chart](%s)\n\n%s", filepath.Base(chart), t))
}

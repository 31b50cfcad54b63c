package rig

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Table is a Markdown table that is being written.
type Table struct {
	rows, scores strings.Builder
}

// NewTable starts a table.
func NewTable(headings ...string) *Table {
	t := &Table{}
	t.Add(headings...)
	t.rows.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	return t
}

// Add adds a row.
func (t *Table) Add(cells ...string) {
	t.rows.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func (t *Table) String() string { return t.rows.String() }

// Finish returns the table, over a line that says when and how it was measured.
func (t *Table) Finish(how string) string {
	return fmt.Sprintf("%s\nMeasured on %s: %s.\n%s", t, time.Now().Format(time.DateOnly), how, &t.scores)
}

// A Score is a line of the summary and its chart: how many times better CacheProxy did, and how many
// times better it is meant to.
type Score struct {
	Work, Against string
	Ratio, Target float64
}

// Score adds a score. It is kept as a comment, so that a page's summary can be made again from the
// page when only some rows are measured.
func (t *Table) Score(work, against string, ratio, target float64) {
	fmt.Fprintf(&t.scores, "<!-- score: %s; %s; %.3f; %g -->\n", work, against, ratio, target)
}

var scoreComment = regexp.MustCompile(`(?m)^<!-- score: (.+); (.+); ([0-9.]+); ([0-9.]+) -->$`)

// Scores reads the scores in some Markdown.
func Scores(markdown string) []Score {
	return Each(scoreComment.FindAllStringSubmatch(markdown, -1), func(match []string) Score {
		ratio, _ := strconv.ParseFloat(match[3], 64)
		target, _ := strconv.ParseFloat(match[4], 64)
		return Score{match[1], match[2], ratio, target}
	})
}

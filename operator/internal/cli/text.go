package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"k8s.io/apimachinery/pkg/util/duration"
)

// printable escapes all that a terminal might act on, and all that would start a line of its own.
func printable(text string) string {
	var clean strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			clean.WriteRune(r)
		} else {
			clean.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return clean.String()
}

// writeJSON also escapes what JSON allows raw but a terminal acts on, such as C1 controls.
func writeJSON[T any](w io.Writer, value T, indent string) error {
	var encoded, clean strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range encoded.String() {
		if r == '\n' || unicode.IsPrint(r) {
			clean.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&clean, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, clean.String())
	return err
}

// A page is text for a terminal. Whatever is put on it is made printable.
type page struct{ text strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.text.WriteString(printable(fmt.Sprintf(format, args...)) + "\n")
}

// gap starts a paragraph.
func (p *page) gap() {
	if p.text.Len() > 0 {
		p.text.WriteString("\n")
	}
}

// quote indents text of several lines, such as a compiler's.
func (p *page) quote(text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		p.linef("    %s", strings.ReplaceAll(line, "\t", " "))
	}
}

// table is a paragraph of aligned columns under their headings. With no rows it is nothing.
func (p *page) table(headings []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{headings}, rows...) {
		cells := make([]string, len(headings))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	columns.Flush()
	p.gap()
	for line := range strings.Lines(aligned.String()) {
		p.text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

// show prints a command's result in the format that was asked for.
func show[T any](w io.Writer, format formatFlag, result T, describe func(T, *page)) error {
	if format == formatJSON {
		return writeJSON(w, result, "  ")
	}
	var p page
	describe(result, &p)
	_, err := io.WriteString(w, p.text.String())
	return err
}

const unknown = "-"

type number interface{ uint64 | float64 }

// scaled prints about three digits, in the largest unit that fits.
func scaled(value, step float64, units ...string) string {
	unit := 0
	for ; value >= 999.5 && unit < len(units)-1; unit++ {
		value /= step
	}
	if value >= 99.95 || (unit == 0 && value == float64(int(value))) {
		return fmt.Sprintf("%.0f%s", value, units[unit])
	}
	return fmt.Sprintf("%.1f%s", value, units[unit])
}

func count[N number](n N) string { return scaled(float64(n), 1000, "", "k", "M", "G", "T") }
func size[N number](n N) string  { return scaled(float64(n), 1024, "B", "Ki", "Mi", "Gi", "Ti", "Pi") }

func share[N number](part, whole N) string {
	if whole == 0 {
		return unknown
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

func latency(d time.Duration) string {
	if d == 0 {
		return unknown
	}
	return scaled(d.Seconds()*1000, 1000, "ms", "s")
}

func age(d time.Duration) string { return duration.HumanDuration(d) }

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

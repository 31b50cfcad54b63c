package varnish

import (
	"strconv"
	"strings"
	"testing"
)

func FuzzAnyTextStaysOneWordOfACommand(f *testing.F) {
	for _, seed := range []string{"/cvmfs/a b", "x\"\nstop\n", `\042`, "é\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" {
			return
		}
		word := quoteWord(text)
		// Go reads octal escapes as Varnish does.
		read, err := strconv.Unquote(`"` + word + `"`)
		if err != nil || read != text || strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Errorf("%q became %s", text, word)
		}
	})
}

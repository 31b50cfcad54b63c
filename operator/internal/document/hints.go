package document

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// pasteArtifacts are what text gains when it is copied from a web page, a chat or a word processor.
// The group of each pattern is the artifact.
var pasteArtifacts = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile("^ *(```|~~~)"), "is a Markdown code fence: remove the line"},
	{regexp.MustCompile(`([\x{A0}\x{2007}\x{202F}])`), "is a no-break space: replace it with an ordinary space"},
	{regexp.MustCompile(`([^\P{Zs} ]|\p{Cf})`), "is an invisible character: remove it, or replace it with an ordinary space"},
	{regexp.MustCompile(`([\x{2010}-\x{2015}\x{2018}-\x{201F}])`), "is a typographic dash or quote: replace it with -, ' or \""},
}

// findPasteArtifact returns the probable cause of an invalid file's errors, or nil. The errors
// themselves do not show it: a no-break space, for one, makes an unknown field of a known one.
func findPasteArtifact(text []byte) error {
	lineNumber := 0
	for line := range bytes.Lines(text) {
		lineNumber++
		line, _, _ = bytes.Cut(line, []byte("#"))
		// The patterns are slow on a large file.
		if !bytes.ContainsFunc(line, func(character rune) bool { return character == '`' || character >= '~' }) {
			continue
		}
		for _, artifact := range pasteArtifacts {
			if match := artifact.pattern.FindSubmatchIndex(line); match != nil {
				return fmt.Errorf("line %d, column %d: %+q %s", lineNumber, 1+utf8.RuneCount(line[:match[2]]), line[match[2]:match[3]], artifact.cause)
			}
		}
	}
	return nil
}

// addCause adds the usual cause to the more cryptic errors about a text.
func addCause(err error, text []byte) error {
	if artifact := findPasteArtifact(text); artifact != nil {
		return errors.Join(artifact, err)
	}
	for symptom, hint := range map[string]string{
		"expected alphabetic or numeric character": "put a value that starts with * in quotes",
		"unknown anchor":         "put a value that starts with * in quotes",
		"cannot start any token": "indent with spaces, not tabs",
		"UTF-8":                  "save the file as UTF-8",
	} {
		if strings.Contains(err.Error(), symptom) {
			return fmt.Errorf("%w: %s", err, hint)
		}
	}
	return err
}

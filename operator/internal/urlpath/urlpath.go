// Package urlpath holds the pieces of regular expression from which the protocols' paths are built.
// Go and PCRE read them alike. No path made of them can climb out of its directory on any server:
// none has a segment of dots, a semicolon, a backslash, or an escaped dot, slash or control character.
package urlpath

import (
	"regexp"
	"strings"
)

const (
	plain  = `A-Za-z0-9_~:@+,=&!$'()*\[\]`
	escape = `%(?:[346-9A-Fa-f][0-9A-Fa-f]|2[0-9A-Da-d]|5[0-9ABD-Fabd-f])`

	// Name is a repository's or a servlet's name.
	Name = `[A-Za-z0-9_][A-Za-z0-9_.-]*`
	// Text is the rest of a segment that has begun. It repeats a group only for each escape, because
	// PCRE spends stack on every repeat.
	Text = `[` + plain + `.-]*(?:` + escape + `[` + plain + `.-]*)*`
	// Segment is a slash and what follows it up to the next.
	Segment = `/\.*(?:[` + plain + `-]|` + escape + `)` + Text
	// Base is the directories above a repository's files or a servlet, such as an S3 bucket. It matches
	// as few as possible.
	Base = `(?:/[A-Za-z0-9_~@][A-Za-z0-9_~@:+=.-]*){0,9}?`

	// RepeatedSlashPattern is replaced by its two groups to merge slashes. A Frontier query is
	// preserved, since it can contain a file name.
	RepeatedSlashPattern = `(type=.*)|(/)/+`
)

var repeatedSlashExpression = regexp.MustCompile(RepeatedSlashPattern)

// MergeSlashes merges repeated slashes, as Apache and Tomcat do.
func MergeSlashes(uri string) string {
	if !strings.Contains(uri, "//") {
		return uri
	}
	return repeatedSlashExpression.ReplaceAllString(uri, "$1$2")
}

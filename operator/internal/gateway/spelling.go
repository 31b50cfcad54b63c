package gateway

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
)

var hostHeader = regexp.MustCompile(`^([A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*)\.?(:[0-9]{0,5})?$`)

// splitHost returns the name in a Host header as routes spell it, and the port with its colon. The
// name is empty if no route could have it.
func splitHost(header string) (name, port string) {
	parts := hostHeader.FindStringSubmatch(header)
	if parts == nil || len(parts[1]) > 253 {
		return "", ""
	}
	return strings.ToLower(parts[1]), strings.TrimSuffix(parts[2], ":")
}

// escapePath escapes the bytes that a path may not hold, and changes nothing else. Left to itself,
// net/url would spell such a path anew, and turn its %2F into slashes.
func escapePath(path string) string {
	var escaped strings.Builder
	for i := range len(path) {
		if c := path[i]; c <= ' ' || c >= 0x7f || strings.IndexByte("\"#<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// maxDecodings is how many times over an origin and the proxies before it are assumed to unescape a path.
const maxDecodings = 3

var pathParameters = regexp.MustCompile(`;[^/]*`)

// looseReadings are what the most lenient of origins could take a path for: unescaped again and
// again, with its parameters dropped at any stage, backslashes as slashes, no empty segments, and
// in any case. It returns false if one of them climbs, since where that leads depends on the origin.
func looseReadings(path string) ([]string, bool) {
	stages := []string{path}
	for range maxDecodings {
		if next := unescape(stages[len(stages)-1]); next != stages[len(stages)-1] {
			stages = append(stages, next)
		}
	}
	last := stages[len(stages)-1]
	spellings := []string{last}
	for _, stage := range stages {
		if strings.Contains(stage, ";") {
			stage = pathParameters.ReplaceAllString(stage, "")
			for range maxDecodings {
				stage = unescape(stage)
			}
			spellings = append(spellings, stage)
		}
	}
	for i, spelling := range spellings {
		var climbs bool
		if spellings[i], climbs = fold(spelling); climbs {
			return nil, false
		}
	}
	return spellings, unescape(last) == last
}

// fold reduces an unescaped path to the segments that every origin tells apart.
func fold(path string) (folded string, climbs bool) {
	var out strings.Builder
	path = strings.ToLower(strings.ToUpper(norm.NFKC.String(path)))
	for segment := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '/' || c == '\\' }) {
		if end := strings.IndexAny(segment, ";?#\x00"); end >= 0 {
			segment = segment[:end]
		}
		segment = strings.TrimFunc(segment, func(c rune) bool { return c <= ' ' })
		if strings.TrimRight(segment, " ") == ".." {
			return "", true
		}
		// Windows ignores dots and spaces at the end of a name.
		if segment = strings.TrimRight(segment, ". "); segment != "" {
			out.WriteString("/" + segment)
		}
	}
	return out.String(), false
}

// unescape decodes each well-formed escape, and leaves the others.
func unescape(path string) string {
	if !strings.Contains(path, "%") {
		return path
	}
	decoded := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		if path[i] == '%' && i+2 < len(path) {
			if longer, err := hex.AppendDecode(decoded, []byte(path[i+1:i+3])); err == nil {
				decoded, i = longer, i+2
				continue
			}
		}
		decoded = append(decoded, path[i])
	}
	return string(decoded)
}

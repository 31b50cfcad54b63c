package engine

import (
	"regexp"
	"strings"
)

// CompilePurge returns the expression for the request paths that a purge drops: target or, with prefix,
// those that start with it. A repository or servlet also matches under any other base path. Go and
// PCRE read the expression alike.
func CompilePurge(target string, prefix bool) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(target, "?"))
	switch rest, isCVMFS := strings.CutPrefix(quoted, "/cvmfs/"); {
	case !prefix:
		quoted = "^" + quoted + "$"
	case isCVMFS && strings.Contains(rest, "/"):
		quoted = "/" + rest
	case !strings.HasSuffix(quoted, "/Frontier"):
		quoted = "^" + quoted
	}
	return regexp.MustCompile(quoted)
}

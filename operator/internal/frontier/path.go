// Package frontier knows Frontier's paths, and what the end of a response says about it.
package frontier

import (
	"regexp"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/urlpath"
)

// HeaderID names the user. Without it the servlet responds to any query with a cacheable error.
const HeaderID = "X-Frontier-Id"

const servlet = `(` + urlpath.Base + `/` + urlpath.Name + `)/Frontier`

// The request paths, as regular expressions that Go and PCRE read alike.
const (
	// QueryPattern is the queries. Slashes occur in the names of files that a query fetches.
	QueryPattern = `^` + servlet + `[/?]type=` + urlpath.Text + `(?:/*` + urlpath.Segment + `)*/*$`
	// ProbePattern is the paths without a query, by which monitoring tests a cache.
	ProbePattern = `^(?:` + servlet + `|(/atlr))/?$`
	// SignedPattern is, of the queries, those whose response belongs to the server that the client named.
	SignedPattern = `&sec=sig|[/?]type=cert_request`
)

var (
	queryExpression  = regexp.MustCompile(QueryPattern)
	probeExpression  = regexp.MustCompile(ProbePattern)
	signedExpression = regexp.MustCompile(SignedPattern)
)

// Path is a parsed request path.
type Path struct {
	// Root is the servlet's path, such as /atlr, and Servlet its last segment.
	Root, Servlet string
	// Query and Signed say whether it matches QueryPattern and SignedPattern.
	Query, Signed bool
}

// ParsePath parses a request's path and query. It is false unless QueryPattern or ProbePattern matches.
func ParsePath(uri string) (Path, bool) {
	var path Path
	if match := queryExpression.FindStringSubmatch(uri); match != nil {
		path = Path{Root: match[1], Query: true, Signed: IsSigned(uri)}
	} else if match := probeExpression.FindStringSubmatch(uri); match != nil {
		path.Root = match[1] + match[2]
	} else {
		return path, false
	}
	path.Servlet = path.Root[strings.LastIndexByte(path.Root, '/')+1:]
	return path, true
}

// IsSigned reports whether a query matches SignedPattern.
func IsSigned(uri string) bool {
	// The substring tests spare nearly every request the regular expression.
	return (strings.Contains(uri, "sec=sig") || strings.Contains(uri, "cert_request")) && signedExpression.MatchString(uri)
}

package gateway

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// addedHeaderBytes and addedHeaderLines are reserved for what this package and Varnish add to a response.
	addedHeaderBytes = 1<<10 + maxStateBytes
	addedHeaderLines = 28
	// requestWorkspaceBytes is the part of workspace_backend that the request and the log may take.
	requestWorkspaceBytes = 60 << 10
)

// HeaderParameters are the defaults of the varnishd parameters that limit a response's headers.
var HeaderParameters = map[string]string{
	"http_resp_size":    "18k",
	"http_resp_hdr_len": "18k",
	"http_max_hdr":      "128",
	"workspace_backend": "96k",
}

// headerLimits are the most that Varnish accepts of an origin's headers. A response with more is piped.
type headerLimits struct{ byteCount, lineCount int }

// sizePattern matches varnishd's syntax for sizes.
var sizePattern = regexp.MustCompile(`^([0-9.]+) *([kmg]?)b?$`)

func newHeaderLimits(p *plan.Plan) headerLimits {
	getParameter := func(name string) int {
		text := HeaderParameters[name]
		if value, isSet := p.Varnish.Parameters[name]; isSet {
			text = value.String()
		}
		match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
		if match == nil {
			match = sizePattern.FindStringSubmatch(HeaderParameters[name])
		}
		number, _ := strconv.ParseFloat(match[1], 64)
		return int(number * map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}[match[2]])
	}
	// A smaller workspace relies on small requests, so it does not lower the limit.
	workspaceBytes := max(getParameter("workspace_backend")-requestWorkspaceBytes, 18<<10)
	return headerLimits{
		byteCount: min(getParameter("http_resp_size"), getParameter("http_resp_hdr_len"), workspaceBytes) - addedHeaderBytes,
		lineCount: getParameter("http_max_hdr") - addedHeaderLines,
	}
}

func (l headerLimits) allowsHeader(header http.Header) bool {
	for name, values := range header {
		for _, value := range values {
			l.byteCount -= len(name) + len(value) + len(": \r\n")
			l.lineCount--
		}
	}
	return l.byteCount >= 0 && l.lineCount >= 0
}

// allowsMerge is for a stored page and for its 304, whose lines must fit in Varnish together.
func (l headerLimits) allowsMerge(header http.Header) bool {
	l.lineCount /= 2
	return l.allowsHeader(header)
}

package relay

import (
	"net/http"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// Bypasses reports whether a request's answer goes straight to the client, and is not stored.
func Bypasses(r *http.Request) bool { return r.Header.Get(engine.HeaderBypass) != "" }

// DescribeBypass tells the client what the engine cannot, since it does not look at such an answer.
func DescribeBypass(header http.Header) { header.Set("Cache-Status", "cacheproxy; fwd=bypass") }

// DescribeObject sets a CVMFS object's headers. None is the origin's: all hosts share the key, and
// only the body can be checked.
func DescribeObject(header http.Header) {
	header["Content-Type"] = []string{"application/octet-stream"}
	header["Cache-Control"] = []string{"max-age=31536000"}
}

// CopyHeaders copies those of the named headers that are there.
func CopyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if values := from[name]; values != nil {
			to[name] = values
		}
	}
}

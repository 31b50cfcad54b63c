package unixhttp

import (
	"net/url"
	"strings"
)

// Target returns a URL that is sent as uri byte for byte, which a cache key needs. Connections are
// shared among the requests of one pool.
func Target(pool, host, uri string) *url.URL {
	if strings.HasPrefix(uri, "//") {
		// That would be read as a host, so the request goes in the absolute form.
		uri = "//" + host + uri
	}
	return &url.URL{Scheme: "http", Host: pool, Opaque: uri}
}

package gateway

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// forgeable are the request headers by which proxies speak to origins. Many origins read an
// underscore in a name as a hyphen.
var forgeable = regexp.MustCompile(`(?i)^(cacheproxy[-_].*|x[-_]forwarded([-_].*)?|forwarded|x[-_]real[-_]ip|x[-_](original|rewrite)[-_]ur[il]|x-varnish|x-vinyl|proxy|expect)$`)

// rewrite makes the request to the origin, but for which origin that is.
func (x *exchange) rewrite(r *httputil.ProxyRequest) {
	out := r.Out
	out.URL, out.Host, out.Trailer = x.target, x.host, nil
	if x.table.plan.Proxy != nil {
		// A parent proxy goes where Host says.
		out.Host = ""
	}
	maps.DeleteFunc(out.Header, func(name string, _ []string) bool { return forgeable.MatchString(name) || x.copies(name) })
	if MayStore(r.In) {
		// On a miss these are Varnish's, and fetchResponse decides whether the origin gets them.
		out.Header.Del("If-None-Match")
		out.Header.Del("If-Modified-Since")
	}
	// The VCL has replaced the client's own.
	out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
	out.Header["X-Forwarded-Proto"] = r.In.Header["X-Forwarded-Proto"]
	out.Header.Set("X-Forwarded-Host", x.host)
	copied, _ := url.ParseQuery(x.identity)
	maps.Copy(out.Header, copied)
}

// copies reports whether an origin could take a header for one that the route's guard copies.
func (x *exchange) copies(name string) bool {
	return x.route.guard != nil && slices.ContainsFunc(x.route.guard.CopyHeaders, func(copied string) bool {
		return strings.EqualFold(strings.ReplaceAll(copied, "_", "-"), strings.ReplaceAll(name, "_", "-"))
	})
}

func eventStream(answer http.Header) bool {
	return strings.HasPrefix(strings.ToLower(answer.Get("Content-Type")), "text/event-stream")
}

// withoutPeerText drops the quotations from an error of net/http, which cites a malformed answer.
func withoutPeerText(err error) error {
	if text, _, cites := strings.Cut(err.Error(), `"`); cites {
		return errors.New(strings.TrimRight(text, ": "))
	}
	return err
}

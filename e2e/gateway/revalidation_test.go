package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	etag         = `ETag:"1"`
	lastModified = "Last-Modified:Wed, 01 Jan 2020 00:00:00 GMT"
	forOneSecond = "Cache-Control:public, max-age=1"
)

// validatingOrigin responds with 304 to every conditional request.
type validatingOrigin struct {
	url string
	mu  sync.Mutex
	// conditions has the If-None-Match and If-Modified-Since of each request, by path.
	conditions map[string][]string
}

// page is what a validatingOrigin sends for a path. Headers are NAME:VALUE.
type page struct {
	headers, notModifiedHeaders []string
	body                        string
}

func newValidatingOrigin(t *testing.T, pages map[string]page) *validatingOrigin {
	o := &validatingOrigin{conditions: map[string][]string{}}
	o.url = serve(t, func(w http.ResponseWriter, r *http.Request) {
		condition := r.Header.Get("If-None-Match") + r.Header.Get("If-Modified-Since")
		o.mu.Lock()
		o.conditions[r.URL.Path] = append(o.conditions[r.URL.Path], condition)
		o.mu.Unlock()
		p := pages[r.URL.Path]
		headers, status := p.headers, http.StatusOK
		if condition != "" {
			headers, status = p.notModifiedHeaders, http.StatusNotModified
		}
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ":")
			w.Header().Add(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, p.body)
	}).URL
	return o
}

func (o *validatingOrigin) getConditions(path string) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(o.conditions[path], "|")
}

func waitForExpiry() { time.Sleep(1100 * time.Millisecond) }

func TestExpiredPagesAreRevalidated(t *testing.T) {
	t.Parallel()
	const date = "Wed, 01 Jan 2020 00:00:00 GMT"
	body := strings.Repeat("x", 100_000)
	cases := map[string]struct {
		headers, notModifiedHeaders []string
		// expectedConditions are those of the origin's requests, after two client requests and an expiry between them.
		expectedConditions string
		staysFresh         bool
	}{
		"/etag":          {[]string{forOneSecond, etag}, []string{public}, `|"1"`, true},
		"/date":          {[]string{forOneSecond, lastModified}, []string{public}, "|" + date, true},
		"/both":          {[]string{forOneSecond, etag, lastModified}, []string{public, `ETag:W/"1"`}, `|"1"` + date, true},
		"/no-validator":  {[]string{forOneSecond}, nil, "|", false},
		"/other-etag":    {[]string{forOneSecond, etag}, []string{public, `ETag:"2"`}, `|"1"|`, false},
		"/stored-ttl":    {[]string{forOneSecond, etag}, nil, `|"1"`, false},
		"/stored-cdn":    {[]string{"CDN-Cache-Control:public, max-age=1", etag}, []string{public}, `|"1"`, false},
		"/now-private":   {[]string{forOneSecond, etag}, []string{forAnHour + ", private"}, `|"1"`, false},
		"/now-cookie":    {[]string{forOneSecond, etag}, []string{public, "Set-Cookie:a=1"}, `|"1"`, false},
		"/body-encoding": {[]string{forOneSecond, etag}, []string{public, "Content-Encoding:gzip"}, `|"1"`, true},
		"/large-304":     {[]string{forOneSecond, etag}, []string{public, "X-Large:" + body[:20_000]}, `|"1"|`, false},
	}
	pages := map[string]page{}
	for path, c := range cases {
		pages[path] = page{append(c.headers, "X-Stored:1"), c.notModifiedHeaders, body}
	}
	for name, fields := range map[string][]string{"open": nil, "guarded": {newTokens(t).auth("30s")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newValidatingOrigin(t, pages)
			g := start(t, route("www.test", o.url, fields...))
			getPage := func(path string) answer { return g.get(t, "www.test"+path, bearer("good-ann")) }
			etags := map[string]string{}
			for path := range cases {
				etags[path] = fmt.Sprint(getPage(path).Header["Etag"])
			}
			expect(t, "ETag", etags["/etag"]+etags["/date"], `["1"][]`)
			waitForExpiry()
			for path, c := range cases {
				got := getPage(path)
				expect(t, path+": conditions", o.getConditions(path), c.expectedConditions)
				expect(t, path+": ETag", fmt.Sprint(got.Header["Etag"]), etags[path])
				if got.Status != http.StatusOK || string(got.Body) != body || got.Header.Get("X-Stored") != "1" || got.Header["Content-Encoding"] != nil {
					t.Errorf("%s: %v", path, got)
				}
			}
			expect(t, "a cookie from a 304 is shared", getPage("/now-cookie").Header.Get("Set-Cookie"), "")
			waitForExpiry()
			for path, c := range cases {
				expect(t, path+": hit", getPage(path).Hit(), c.staysFresh)
			}
			expect(t, "second revalidation", o.getConditions("/stored-ttl"), `|"1"|"1"`)
			expect(t, "client's condition", g.get(t, "www.test/etag", bearer("good-ann"), `If-None-Match: "1"`).Status, http.StatusNotModified)
		})
	}
}

func TestChangedRouteDoesNotRevalidateOldPages(t *testing.T) {
	t.Parallel()
	newOriginWith := func(body string) *validatingOrigin {
		return newValidatingOrigin(t, map[string]page{"/": {headers: []string{forOneSecond, etag}, body: body}})
	}
	first, second := newOriginWith("first"), newOriginWith("second")
	g := start(t, route("www.test", first.url))
	// A client's condition is not the state of a stored page.
	g.get(t, "www.test/", `If-None-Match: "0"Cacheproxy-State:Cacheproxy-Edition=1`)
	waitForExpiry()
	g.Apply(spec(route("www.test", second.url)))
	expect(t, "body", string(g.get(t, "www.test/").Body), "second")
	expect(t, "conditions", first.getConditions("/")+second.getConditions("/"), "")
}

func TestPagesTooLargeToHoldTwiceAreFetchedAgain(t *testing.T) {
	t.Parallel()
	// The store has 48 MiB.
	body := strings.Repeat("x", 30<<20)
	o := newValidatingOrigin(t, map[string]page{
		"/chunked": {headers: []string{forOneSecond, etag}, body: body},
		"/length":  {headers: []string{forOneSecond, etag, fmt.Sprint("Content-Length:", len(body))}, body: body},
	})
	g := start(t, route("www.test", o.url))
	for _, path := range []string{"/chunked", "/length"} {
		for range 3 {
			expect(t, path+": length", len(g.get(t, "www.test"+path).Body), len(body))
			// Varnish frees an expired page within a second.
			time.Sleep(2500 * time.Millisecond)
		}
		expect(t, path+": conditions", o.getConditions(path), "||")
	}
}

package gateway

import (
	"crypto/sha256"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// Varnish keeps an expired page, and merges a 304 into it. All that it tells a backend about that page
// is its validators, so the VCL appends the page's state to the stored ETag: the route's edition and
// the headers in stateHeaders. The state returns in If-None-Match, and reaches no origin or client.

// stateHeaders decide whether and for how long a page is stored. A 304 may omit any of them.
var stateHeaders = []string{"Cache-Control", headerCDNCacheControl, "Expires", "Vary"}

const (
	// maxStateBytes bounds the state, which takes workspace in Varnish.
	maxStateBytes = 2 << 10
	// largePageCount is the capacity of Gateway.largePages.
	largePageCount = 1024
)

// stalePage describes the expired page that Varnish requests to have revalidated.
type stalePage struct {
	etag, lastModified string
	state              url.Values
}

// findStalePage returns nil unless the request is a miss on an expired page of the route's current edition.
func (x *exchange) findStalePage() *stalePage {
	condition := x.in.Header.Get("If-None-Match")
	index := strings.LastIndex(condition, stateMarker)
	if !MayStore(x.in) || index < 0 {
		return nil
	}
	state, err := url.ParseQuery(condition[index+len(stateMarker):])
	if err != nil || state.Get(headerEdition) != x.route.edition {
		return nil
	}
	return &stalePage{etag: condition[:index], lastModified: x.in.Header.Get("If-Modified-Since"), state: state}
}

func (s *stalePage) addConditions(request *http.Request) *http.Request {
	conditional := request.Clone(request.Context())
	if s.etag != "" {
		conditional.Header.Set("If-None-Match", s.etag)
	}
	if s.lastModified != "" {
		conditional.Header.Set("If-Modified-Since", s.lastModified)
	}
	return conditional
}

// matchesETag reports whether a 304 with this ETag, which may be empty, is about the page.
func (s *stalePage) matchesETag(etag string) bool {
	return etag == "" || s.etag == "" || strings.TrimPrefix(etag, "W/") == strings.TrimPrefix(s.etag, "W/")
}

// completeHeader makes the header of a 304 the one that decides on the revalidated page.
func (s *stalePage) completeHeader(header http.Header) {
	for _, name := range stateHeaders {
		if header[name] == nil && s.state[name] != nil {
			header[name] = s.state[name]
		}
	}
	if s.etag != "" {
		header.Set("ETag", s.etag)
	}
	if header["Last-Modified"] == nil && s.lastModified != "" {
		header.Set("Last-Modified", s.lastModified)
	}
	// These describe the stored body, which does not change.
	for _, name := range []string{"Content-Encoding", "Content-Length", "Content-Range", "Content-Type"} {
		header.Del(name)
	}
}

// enableRevalidation makes Varnish keep a storable response after it expires, if it has a validator.
//
// An expired page cannot be evicted while its successor is fetched or copied, so a large one is not
// kept. One that proves large only while it streams is dropped, and stored without a state next time.
func (x *exchange) enableRevalidation(response *http.Response) {
	header := response.Header
	if (response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotModified) ||
		(header.Get("ETag") == "" && header.Get("Last-Modified") == "") || !x.table.headerLimits.allowsMerge(header) {
		return
	}
	state := url.Values{headerEdition: {x.route.edition}}
	for _, name := range stateHeaders {
		state[name] = header[name]
	}
	encoded, maxBodyBytes := state.Encode(), x.table.plan.Sizing.HTTP/8
	if len(encoded) > maxStateBytes || response.ContentLength > maxBodyBytes {
		return
	}
	if response.ContentLength < 0 {
		key := sha256.Sum256([]byte(x.in.Host + x.in.RequestURI))
		if _, isLarge := x.gateway.largePages.Get(key); isLarge {
			return
		}
		response.Body = &thresholdReader{ReadCloser: response.Body, remainingBytes: maxBodyBytes, onThreshold: func() {
			x.gateway.largePages.Add(key, struct{}{})
			x.forget(x.in.Context())
		}}
	}
	header.Set(headerState, encoded)
}

// thresholdReader calls onThreshold once, when more than remainingBytes have been read.
type thresholdReader struct {
	io.ReadCloser
	remainingBytes int64
	onThreshold    func()
}

func (r *thresholdReader) Read(buffer []byte) (int, error) {
	n, err := r.ReadCloser.Read(buffer)
	if r.remainingBytes >= 0 && int64(n) > r.remainingBytes {
		r.onThreshold()
	}
	r.remainingBytes -= int64(n)
	return n, err
}

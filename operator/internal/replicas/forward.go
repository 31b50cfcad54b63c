package replicas

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// An owner that is silent for this long may have lost its uplink, so this replica fetches too. The
// delays end before the clients' default timeouts, and a servlet that runs a query is never silent so long.
const (
	cvmfsHedgeDelay    = 3 * time.Second
	frontierHedgeDelay = 9 * time.Second
)

var errOwnerRefused = errors.New("the owner replica responded with 403")

// The headers that cross from one replica to another.
var (
	requestHeaders = []string{
		"User-Agent", "Cache-Control", "Pragma", "X-Frontier-Id", "Cvmfs-Info", "Cdn-Loop", "Range", "If-Range", engine.HeaderPrefetch,
	}
	answerHeaders = []string{"Content-Type", "Content-Length", "Content-Range", "Cache-Control", "Expires", "Date", "Age", "Last-Modified", "Location"}
)

// Forward sends each miss to the replica that owns it, and to next if that is this one or fails.
func (g *Group) Forward(next http.Handler) http.Handler {
	next = g.noteRefreshes(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if source := r.Header.Get(engine.HeaderSource); source != "" {
			g.copyFrom(source, w, r)
			return
		}
		owner := r.Header.Get(engine.HeaderOwner)
		if owner == "" {
			if r.Method == http.MethodGet && !relay.Bypasses(r) && r.RequestURI != engine.ReadyPath {
				g.holdings.add(r.RequestURI, r.Host)
			}
			next.ServeHTTP(w, r)
			return
		}
		answer, isServed, err := g.raceOwner(owner, w, r, next)
		if isServed || err != nil {
			g.fallbacks.Add(1)
			if !isServed {
				next.ServeHTTP(w, r)
			}
			return
		}
		defer answer.Body.Close()
		g.fetches.Add(1)
		describeBorrowed(w.Header(), answer, relay.Bypasses(r))
		sent, err := pass(w, r, answer)
		if err == nil {
			return
		}
		g.fallbacks.Add(1)
		if sent != nil {
			sent.Finish(next)
			return
		}
		clear(w.Header())
		next.ServeHTTP(w, r)
	})
}

// requestOwner also fails when the owner sends its client to the next proxy, since this replica may
// reach the origins. An origin's own error is a valid response.
func (g *Group) requestOwner(id string, r *http.Request) (*http.Response, error) {
	response, err := g.ask(id, r, nil)
	if err == nil && response.StatusCode == http.StatusForbidden {
		_ = response.Body.Close()
		return nil, errOwnerRefused
	}
	return response, err
}

// raceOwner returns the owner's response, unless the owner is slow and a local fetch has served the request.
func (g *Group) raceOwner(id string, w http.ResponseWriter, r *http.Request, next http.Handler) (_ *http.Response, isServed bool, _ error) {
	type result struct {
		response *http.Response
		err      error
	}
	ownerCtx, cancelOwner := context.WithCancel(r.Context())
	// The response's body outlives this function.
	context.AfterFunc(r.Context(), cancelOwner)
	localCtx, cancelLocal := context.WithCancelCause(r.Context())
	defer cancelLocal(nil)
	var isDecided atomic.Bool
	results := make(chan result, 1)
	go func() {
		response, err := g.requestOwner(id, r.WithContext(ownerCtx)) //nolint:bodyclose // The caller does, or cancelOwner.
		if err == nil && isDecided.CompareAndSwap(false, true) {
			cancelLocal(engine.ErrOvertaken)
		}
		results <- result{response, err}
	}()
	delay := frontierHedgeDelay
	if isCVMFS(r) {
		delay = cvmfsHedgeDelay
	}
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case owner := <-results:
		return owner.response, false, owner.err
	case <-timer.C:
	}
	isServed = relay.ServeIf(next, w, r.WithContext(localCtx), func(status int) bool {
		if status == http.StatusForbidden || !isDecided.CompareAndSwap(false, true) {
			return false
		}
		cancelOwner()
		return true
	})
	if isServed {
		return nil, true, nil
	}
	owner := <-results
	return owner.response, false, owner.err
}

func isCVMFS(r *http.Request) bool {
	_, ok := cvmfs.ParsePath(r.URL.RequestURI())
	return ok
}

// ask sends a request to a replica. The request ends as soon as that replica stops answering pings.
func (g *Group) ask(id string, r *http.Request, header http.Header) (*http.Response, error) {
	replica, ok := g.Members.byID(id)
	if !ok {
		return nil, errors.New("the replica does not answer")
	}
	ctx, cancel := context.WithCancel(r.Context())
	stop := context.AfterFunc(replica.alive, cancel)
	context.AfterFunc(ctx, func() { stop() })
	if header == nil {
		header = http.Header{}
	}
	relay.CopyHeaders(header, r.Header, requestHeaders)
	target := *r.URL
	target.Scheme, target.Host = "http", replica.address.String()
	return g.Members.RoundTrip((&http.Request{Method: r.Method, URL: &target, Host: r.Host, Header: header}).WithContext(ctx))
}

// describeBorrowed tells the engine what the owner's answer is, as the fetcher would have.
func describeBorrowed(header http.Header, answer *http.Response, bypass bool) {
	relay.CopyHeaders(header, answer.Header, answerHeaders)
	switch {
	case bypass:
		relay.DescribeBypass(header)
		return
	case answer.StatusCode >= http.StatusBadRequest && answer.Header.Get("Cache-Control") == "no-store":
		_, reason, _ := strings.Cut(answer.Status, " ")
		header.Set(engine.HeaderFailed, reason)
	case answer.ContentLength < 0 && !isCVMFS(answer.Request):
		// It is still being fetched, and only the owner will learn if it ends in an error.
		header.Set(engine.HeaderUnsettled, "1")
	}
	// One of unknown size might not fit among the borrowed.
	if answer.ContentLength >= 0 {
		header.Set(engine.HeaderBorrowed, "1")
	}
	if strings.HasSuffix(answer.Header.Get("Cache-Status"), "; hit") {
		header.Set(engine.HeaderTier, "peer")
	}
}

// pass sends a replica's answer on, the headers with the first bytes. If it breaks off, sent is what
// has gone out, or nil if nothing has.
func pass(w http.ResponseWriter, r *http.Request, answer *http.Response) (sent *relay.Answer, err error) {
	buffer := unixhttp.Buffers.Get()
	defer unixhttp.Buffers.Put(buffer)
	for ended := false; !ended; {
		n, err := answer.Body.Read(buffer)
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return sent, err
		}
		if sent == nil {
			sent = relay.Begin(w, r, answer.StatusCode)
		}
		sent.Send(buffer[:n])
	}
	return sent, nil
}

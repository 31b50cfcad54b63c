package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// exchange is one request that has a route and may use it.
type exchange struct {
	gateway *Gateway
	table   *table
	route   *route
	in      *http.Request
	client  *http.ResponseController
	// host and target are what the origin is asked for.
	host     string
	target   *url.URL
	identity string
	// requestTime is when the first request to an origin began.
	requestTime time.Time

	// end breaks off all that the exchange has asked of origins.
	end context.CancelFunc
	// detach keeps the end of the request from ending the exchange.
	detach func() bool
}

// RoundTrip gets the origin's answer, and returns what Varnish is to be given for it.
func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	// This context has none of the proxy's hooks, which would pass on the 1xx that Varnish cannot read.
	var ctx context.Context
	ctx, x.end = context.WithCancel(context.Background())
	x.detach = context.AfterFunc(x.in.Context(), x.end)
	x.requestTime = time.Now()
	original, err := x.fetchResponse(ctx, request)
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, errOverload) {
			x.gateway.hooks.Observe(plan.HTTP, time.Since(x.requestTime), failure(err).status)
		}
		return nil, err
	}
	x.gateway.hooks.Observe(plan.HTTP, time.Since(x.requestTime), original.StatusCode)
	// Nor can it read trailers, which go to the original.
	answer := *original
	answer.Trailer = nil
	maps.DeleteFunc(answer.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, headerPrefix) })
	if answer.StatusCode == http.StatusSwitchingProtocols {
		return &answer, nil
	}
	if !safe(request.Method) && answer.StatusCode < http.StatusBadRequest {
		x.forget(ctx)
	}
	if piped(x.in) {
		return &answer, nil
	}
	return x.forVarnish(&answer)
}

// fetchResponse revalidates Varnish's expired page if there is one. A 304 that cannot update that
// page causes a second, unconditional request.
func (x *exchange) fetchResponse(ctx context.Context, request *http.Request) (*http.Response, error) {
	stale := x.findStalePage()
	if stale == nil {
		return x.ask(ctx, request)
	}
	response, err := x.ask(ctx, stale.addConditions(request))
	if err != nil || response.StatusCode != http.StatusNotModified {
		return response, err
	}
	if stale.matchesETag(response.Header.Get("ETag")) {
		stale.completeHeader(response.Header)
		if x.table.headerLimits.allowsMerge(response.Header) {
			return response, nil
		}
	}
	_ = response.Body.Close()
	return x.ask(ctx, request)
}

// forVarnish marks an answer that may be stored. Varnish reads the others without waiting for the
// client, so those that are large or slow are held here until the client is piped to them.
func (x *exchange) forVarnish(answer *http.Response) (*http.Response, error) {
	if !x.table.headerLimits.allowsHeader(answer.Header) || eventStream(answer.Header) {
		return x.handOver(answer)
	}
	fresh, hasExpiry := computeFreshness(answer.Header, x.requestTime, time.Now())
	whole := x.in.Method == http.MethodHead || answer.ContentLength == 0
	if !whole && answer.ContentLength < SmallBody {
		content, rest, err := readSmall(answer.Body)
		if err != nil {
			return nil, err
		}
		if whole = rest == nil; whole {
			answer.ContentLength = int64(len(content))
			answer.Header.Set("Content-Length", strconv.Itoa(len(content)))
			answer.Body = readCloser{bytes.NewReader(content), answer.Body}
		} else {
			answer.Body = readCloser{io.MultiReader(bytes.NewReader(content), rest), answer.Body}
		}
	}
	// A stale response is marked too, since spec.varnish.vcl may give it a TTL.
	if hasExpiry && x.mayStoreResponse(answer) {
		x.markStorable(answer, fresh)
	} else if !whole {
		return x.handOver(answer)
	}
	if !whole {
		answer.Body = delayedAbortBody{answer.Body, x.client, answer.ContentLength >= 0}
	}
	if contentRange := answer.Header["Content-Range"]; contentRange != nil {
		answer.Header[headerContentRange] = contentRange
		answer.Header.Del("Content-Range")
	}
	return answer, nil
}

func (x *exchange) mayStoreResponse(response *http.Response) bool {
	// On a miss, a 304 stands for the 200 that it revalidates.
	return MayStore(x.in) && x.in.Header.Get(headerEdition) == x.keyEdition() &&
		(response.StatusCode == http.StatusNotModified || slices.Contains(storableStatuses, response.StatusCode)) &&
		isStorable(x.in.Header, response.Header, x.route.guard != nil)
}

func (x *exchange) markStorable(response *http.Response, fresh freshness) {
	x.enableRevalidation(response)
	header := response.Header
	header.Set(headerEdition, x.route.edition)
	// Varnish stores age plus TTL as a float32, which could round a stale response up to a fresh one.
	roundingMargin := fresh.age>>23 + fresh.ttl>>23 + time.Millisecond
	header.Set(headerLifetime, formatVCLDuration(fresh.ttl-roundingMargin))
	header.Set("Age", strconv.Itoa(int(fresh.age.Seconds())))
	// When Varnish looks a page up, it has the copied headers only in this form.
	if slices.ContainsFunc(slices.Collect(maps.Keys(parseDirectives(header, "Vary"))), x.copies) {
		header.Add("Vary", headerIdentity)
	}
}

// keyEdition is the edition in the key of the route's pages. Only guarded ones have it there, and
// the VCL puts it in a key only after a good verdict.
func (x *exchange) keyEdition() string {
	if x.route.guard == nil {
		return ""
	}
	return x.route.edition
}

// forget drops the stored page that this request has changed, as RFC 9111, section 4.4, demands.
func (x *exchange) forget(ctx context.Context) {
	request := &http.Request{
		Method: http.MethodGet, URL: unixhttp.Target("varnish", x.in.Host, x.in.RequestURI), Host: x.in.Host,
		Header: http.Header{headerStep: {stepForget}, "X-Forwarded-Proto": x.in.Header["X-Forwarded-Proto"]},
	}
	if edition := x.keyEdition(); edition != "" {
		request.Header.Set(headerEdition, edition)
	}
	response, err := x.gateway.hooks.Ask(request.WithContext(context.WithoutCancel(ctx)))
	if err != nil {
		slog.Warn("a page that was changed may stay cached", "error", err)
		return
	}
	_ = response.Body.Close()
}

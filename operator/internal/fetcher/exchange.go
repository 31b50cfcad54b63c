package fetcher

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
	"cacheproxy.dev/cacheproxy/operator/internal/version"
)

const (
	// maxOwnDelay is the age of a request after which the cache adds no delay of its own, to verify or
	// to compare responses. The shortest default timeout of a client is 5 s.
	maxOwnDelay = 3500 * time.Millisecond
	// minHold is how long a body is still buffered then.
	minHold = 20 * time.Millisecond
)

// The request headers that cross the fetcher.
var (
	requestHeaders     = []string{"User-Agent", "Cache-Control", "Pragma", "X-Frontier-Id", "Cvmfs-Info"}
	conditionalHeaders = []string{"If-Modified-Since"}
	rangeHeaders       = []string{"Range", "If-Range"}
)

// exchange is one request of the engine.
type exchange struct {
	*Fetcher
	w        http.ResponseWriter
	r        *http.Request
	uri      string
	start    time.Time
	isBypass bool
	status   int

	service       plan.Service
	pool          *origin.Pool
	isDestination bool

	request origin.Request
	targets []origin.Target
	// negativeKey identifies the request in the negative cache. It is empty if a failure must not be shared.
	negativeKey string
	// acceptsAnyVerdict returns any server's error status to the client, and not only the named one's.
	acceptsAnyVerdict bool
}

// serve calls fetch, which sends the response unless it returns a failure.
func (x *exchange) serve(service plan.Service, pool *origin.Pool, fetch func() *origin.Failure) {
	defer func() {
		if !x.isPrefetch() && !errors.Is(context.Cause(x.r.Context()), engine.ErrOvertaken) {
			x.options.Observe(service, time.Since(x.start), x.status)
		}
	}()
	x.service, x.pool = service, pool
	x.isDestination = x.r.Header.Get(engine.HeaderDestination) != "" && !x.isKnownOwnName()
	failure := fetch()
	if failure != nil && x.isDestination && x.detectOwnName(failure) {
		x.isDestination = false
		failure = fetch()
	}
	if failure != nil {
		x.sendFailure(failure)
	}
}

// route selects the targets, and prepares the request to them. It returns the completed lookup.
func (x *exchange) route(lookup origin.Lookup) origin.Lookup {
	lookup.Host, lookup.IsDestination = x.r.Host, x.isDestination
	x.targets = x.pool.Route(lookup)
	if x.isDestination && (len(x.targets) == 0 || !x.targets[0].IsDirect) {
		// The engine has a newer plan, and would store a mirror's response under the destination's key.
		x.targets = nil
	}

	relativeURL := *x.r.URL
	relativeURL.Path, relativeURL.RawPath = strings.TrimPrefix(relativeURL.Path, lookup.Root), strings.TrimPrefix(relativeURL.RawPath, lookup.Root)
	x.request = origin.Request{
		Pool: x.pool, Method: x.r.Method, URL: &relativeURL, Header: http.Header{"User-Agent": {"cacheproxy/" + version.Version}},
		LoopMarks: x.r.Header["Cdn-Loop"], Timeout: x.pool.GetTimeout(), IsOverloaded: x.isOverloaded,
	}
	x.forwardHeaders(requestHeaders)
	x.negativeKey = x.uri
	if len(x.targets) > 0 && (x.targets[0].IsDirect || lookup.Scope == origin.PerServer) {
		x.negativeKey = x.r.Host + x.uri
	}
	return lookup
}

func (x *exchange) forwardHeaders(names []string) {
	relay.CopyHeaders(x.request.Header, x.r.Header, names)
}

// withHeader returns a request with one header changed. Attempts that lost can still read the old one.
func withHeader(request origin.Request, name, value string) origin.Request {
	request.Header = request.Header.Clone()
	request.Header.Set(name, value)
	return request
}

// limitDelay shortens a delay that would make a slow origin's response miss the client's timeout.
func (x *exchange) limitDelay(delay time.Duration) time.Duration {
	return max(min(delay, maxOwnDelay-time.Since(x.start)), minHold)
}

// relayFirst sends on the first response with an expected status, without inspecting its body.
func (x *exchange) relayFirst(isExpected func(status int) bool) *origin.Failure {
	request := x.request
	response, failure := origin.Race(x.r.Context(), &request, x.targets, func(response *origin.Response) (*bufferedResponse, error) {
		if !isExpected(response.Status) && !origin.IsNotFound(origin.StatusError(response.Status)) {
			return nil, origin.StatusError(response.Status)
		}
		return bufferBody(response, x.buffers, x.limitDelay(objectHold), !request.IsCostly)
	})
	if failure != nil {
		return failure
	}
	defer response.Close()
	if !isExpected(response.Status) {
		x.targets, failure = []origin.Target{response.Target}, &origin.Failure{}
		failure.Add(response.Target, origin.StatusError(response.Status))
		return failure
	}
	x.relayResponse(response)
	return nil
}

// getNamedTarget returns the target that the client named. Its Server is nil if that host may not be contacted.
func (x *exchange) getNamedTarget() origin.Target {
	for _, target := range x.targets {
		if target.IsNamed {
			return target
		}
	}
	return origin.Target{}
}

// isPrefetch reports whether no client waits for the response.
func (x *exchange) isPrefetch() bool { return x.r.Header.Get(engine.HeaderPrefetch) != "" }

func isOKOrNotModified(status int) bool {
	return status == http.StatusOK || status == http.StatusNotModified
}

func isSuccessOrRedirect(status int) bool {
	return status < http.StatusBadRequest || status == http.StatusRequestedRangeNotSatisfiable
}

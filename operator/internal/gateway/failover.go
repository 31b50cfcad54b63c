package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

var (
	errTimeout  = errors.New("no answer within the route's timeout")
	errOverload = errors.New("the gateway is overloaded")
	errUpload   = errors.New("the request's body was cut short")
)

func safe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == http.MethodTrace
}

func idempotent(method string) bool {
	return safe(method) || method == http.MethodPut || method == http.MethodDelete
}

// ask tries the route's origins in turn. A request that may have reached one goes to the next only
// if it is idempotent and its body was small enough to keep.
func (x *exchange) ask(ctx context.Context, request *http.Request) (response *http.Response, err error) {
	body, kept, err := x.replayable(request)
	if err != nil {
		return nil, err
	}
	if kept && request.Body != nil {
		// This lets the transport start again on a kept connection that proves closed before it has written.
		request.GetBody = func() (io.ReadCloser, error) { return body(), nil }
	}
	repeatable := kept && idempotent(request.Method)
	servers := inTurn(x.route.servers)
	for i, s := range servers {
		var connected bool
		response, connected, err = x.try(ctx, request, s, body())
		switch {
		case i == len(servers)-1 || ctx.Err() != nil:
			return response, err
		case err == nil && repeatable && unavailable(response.StatusCode):
			_ = response.Body.Close()
		case err == nil || (connected && !repeatable):
			return response, err
		}
		s.tally.update(func(o *snapshot.Origin) { o.Failovers++ })
	}
	return response, err
}

func unavailable(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}

// try sends the request to one server. The exchange's end releases what it holds.
func (x *exchange) try(ctx context.Context, request *http.Request, s *server, body io.ReadCloser) (*http.Response, bool, error) {
	defer s.waiting.Add(-1)
	// One origin that hangs must leave some of Varnish's connections to the others.
	if s.waiting.Add(1) > int64(x.table.plan.Sizing.Fetches)*3/4 && len(x.table.servers) > 1 {
		return nil, false, errOverload
	}
	attempt, cancel := context.WithCancelCause(ctx)
	var connected, returned atomic.Bool
	timer := time.AfterFunc(x.route.Timeout, func() {
		if !returned.Load() {
			cancel(errTimeout)
		}
	})
	defer timer.Stop()
	defer returned.Store(true)
	// The origin's time runs whenever we wait for it, and not while we wait for the client's body.
	wait := func() {
		if !returned.Load() {
			timer.Reset(x.route.Timeout)
		}
	}
	if u, ok := body.(*upload); ok {
		u.waitForClient, u.waitForOrigin = func() { timer.Stop() }, wait
	}
	out := request.WithContext(httptrace.WithClientTrace(attempt, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) {
			connected.Store(true)
			wait()
		},
		WroteRequest: func(httptrace.WroteRequestInfo) { wait() },
	}))
	target := *request.URL
	target.Scheme, target.Host = s.url.Scheme, s.url.Host
	out.URL, out.Body = &target, body

	start := time.Now()
	response, err := x.table.transport.RoundTrip(out)
	if err == nil {
		if err = x.validateStatus(out, response.StatusCode); err != nil {
			_ = response.Body.Close()
		}
	}
	if err == nil {
		s.recordResponse(response.StatusCode, time.Since(start), request.ContentLength)
		if response.StatusCode != http.StatusSwitchingProtocols {
			response.Body = countedBody{response.Body, s.tally, eventStream(response.Header)}
		}
		return response, true, nil
	}
	if u, ok := body.(*upload); ok && u.broken.Load() {
		return nil, true, errUpload
	}
	if ctx.Err() == nil {
		if attempt.Err() != nil {
			err = errTimeout
		}
		s.failed(withoutPeerText(err))
	}
	return nil, connected.Load(), err
}

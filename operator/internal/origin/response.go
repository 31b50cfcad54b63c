package origin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Request is what to send to whichever target.
type Request struct {
	Pool   *Pool
	Method string
	// URL has the path below the target's Root, and the query.
	URL    *url.URL
	Header http.Header
	// LoopMarks is the CDN-Loop header for a destination, which can be this cache under another name.
	LoopMarks []string
	// Timeout limits the time until a response is accepted.
	Timeout time.Duration

	// IsCostly marks a database query, which must not run on two servers.
	IsCostly bool
	// IsSingleAttempt sends at most one request to each target.
	IsSingleAttempt bool
	// ReturnsRedirects hands a redirect to the validator, and does not follow it.
	ReturnsRedirects bool
	// ReturnsNotFound hands a 404 to the validator.
	ReturnsNotFound bool

	// OnMissing, unless nil, is called for each target that lacks the resource.
	OnMissing func(Target)
	// IsOverloaded, unless nil, reports whether a request that has waited long must release its capacity.
	IsOverloaded func() bool
}

// The states of a costly request's connection.
const (
	connecting int32 = iota
	connected
	canceled
)

// Response is one target's response to a request. Whoever accepts it must close it.
type Response struct {
	Target Target
	Status int
	Header http.Header
	// Length is the body's, or -1.
	Length int64
	// Start is when the request was started, and Latency the time from then to the headers.
	Start   time.Time
	Latency time.Duration

	ctx       context.Context
	cancel    context.CancelCauseFunc
	transport *http.Transport
	body      io.ReadCloser
	state     atomic.Int32
	// lastProgress and readStart are durations since Start. readStart is 0 unless a Read is blocked.
	lastProgress, readStart atomic.Int64
	// readTime is the time spent in completed Reads, and readBytes what they returned.
	readTime, readBytes atomic.Int64
}

func newResponse(ctx context.Context, target Target) *Response {
	r := &Response{Target: target, Start: time.Now(), transport: target.route.current()}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	target.lastUsed.Store(r.Start.UnixNano())
	return r
}

// send returns when the headers have arrived. It follows redirects, and fails on an error status.
func (r *Response) send(request *Request) error {
	location := *request.URL
	location.Scheme, location.Host, location.User = r.Target.url.Scheme, r.Target.url.Host, nil
	location.Path = r.Target.Root + location.Path
	if location.RawPath != "" {
		location.RawPath = r.Target.Root + location.RawPath
	}
	transport := r.transport
	for redirectCount := 0; ; redirectCount++ {
		if err := r.roundTrip(request, transport, &location); err != nil {
			return err
		}
		next, err := location.Parse(r.Header.Get("Location"))
		if request.ReturnsRedirects || !slices.Contains(redirectStatuses, r.Status) || err != nil {
			break
		}
		r.discardBody()
		if transport = request.Pool.getRedirectTransport(next); transport == nil || redirectCount == maxRedirects {
			return &RedirectError{r.Status, next.String()}
		}
		location = *next
		r.state.Store(connecting)
	}
	if r.Status == http.StatusLoopDetected && strings.HasPrefix(r.Header.Get("Cache-Status"), "cacheproxy;") {
		return fmt.Errorf("%w: %w", ErrLoop, StatusError(r.Status))
	}
	if status := StatusError(r.Status); r.Status < http.StatusOK || status.isServerFault() || IsNotFound(status) && !request.ReturnsNotFound {
		r.discardBody()
		return status
	}
	return nil
}

func (r *Response) roundTrip(request *Request, transport *http.Transport, location *url.URL) error {
	ctx, server, header := r.ctx, r.Target.Server, request.Header
	if request.IsCostly {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: r.handleGetConn, GotConn: r.handleGotConn})
	} else if server.isDown() {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: r.handleGotConn})
	}
	if transport == request.Pool.guard.transport && request.LoopMarks != nil {
		header = header.Clone()
		header["Cdn-Loop"] = request.LoopMarks
	}
	server.requests.Add(1)
	server.bytesOut.Add(getHeaderSize(header, len(request.Method)+len(location.RequestURI())+len("  HTTP/1.1\r\nHost: \r\n")+len(location.Host)))
	target := *location
	outgoing := (&http.Request{Method: request.Method, URL: &target, Header: header}).WithContext(ctx)
	response, err := transport.RoundTrip(outgoing) //nolint:bodyclose // Close does.
	if err != nil {
		return r.getCause(err)
	}
	r.body = response.Body
	if err := checkParentProxy(transport, outgoing, response); err != nil {
		return err
	}
	r.Status, r.Header, r.Length, r.Latency = response.StatusCode, response.Header, response.ContentLength, time.Since(r.Start)
	r.recordProgress(getHeaderSize(r.Header, len("HTTP/1.1 \r\n")+len(response.Status)))
	server.recordResponse(r.Latency)
	return nil
}

// checkParentProxy fails if a response is the parent proxy's own report that it reached no server.
func checkParentProxy(transport *http.Transport, request *http.Request, response *http.Response) error {
	cause := response.Header.Get("X-Squid-Error")
	if cause == "" || response.StatusCode < http.StatusInternalServerError {
		return nil
	}
	if proxy, _ := transport.Proxy(request); proxy == nil {
		return nil
	}
	return fmt.Errorf("%w: the parent proxy reports %.100q", errUnreachable, cause)
}

// discardBody reads a short body first, so that the connection can be reused.
func (r *Response) discardBody() {
	const maxBytes = 4 << 10
	if r.Status >= http.StatusOK && r.Length > 0 && r.Length <= maxBytes {
		r.Target.bytesIn.Add(uint64(r.Length))
		drainBody(r.body, maxBytes+1)
	}
	_ = r.body.Close()
}

// handleGetConn is called again when a reused connection closes without a response, since net/http
// then repeats the request. A costly one starts afresh, unless it has already run for long.
func (r *Response) handleGetConn(string) {
	if time.Since(r.Start) <= SlowQuery {
		r.state.CompareAndSwap(connected, connecting)
	} else if r.state.Load() == connected {
		r.cancel(errDropped)
	}
}

// handleGotConn keeps a request from being sent if it was canceled or dropped.
func (r *Response) handleGotConn(got httptrace.GotConnInfo) {
	if r.state.Swap(connected) == canceled || r.ctx.Err() != nil {
		_ = got.Conn.Close()
	}
	if !got.Reused {
		r.Target.markConnected()
	}
	r.lastProgress.Store(int64(time.Since(r.Start)))
}

func getHeaderSize(header http.Header, size int) uint64 {
	for name, values := range header {
		for _, value := range values {
			size += len(name) + len(": \r\n") + len(value)
		}
	}
	return uint64(size + len("\r\n"))
}

func (r *Response) recordProgress(byteCount uint64) {
	now := time.Now()
	r.lastProgress.Store(int64(now.Sub(r.Start)))
	r.Target.lastReceived.Store(now.UnixNano())
	r.Target.bytesIn.Add(byteCount)
}

// getIdleTime returns the time since the last byte, or since the request was sent.
func (r *Response) getIdleTime() time.Duration {
	return time.Since(r.Start) - time.Duration(r.lastProgress.Load())
}

func (r *Response) getCause(err error) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	return err
}

// Read reads the body.
func (r *Response) Read(p []byte) (int, error) {
	start := time.Since(r.Start)
	r.readStart.Store(int64(start))
	n, err := r.body.Read(p)
	r.readStart.Store(0)
	r.readTime.Add(int64(time.Since(r.Start) - start))
	if n > 0 {
		r.readBytes.Add(int64(n))
		r.recordProgress(uint64(n))
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = r.getCause(err)
	}
	return n, err
}

// Progress measures a body's transfer. It excludes the time in which the reader was not reading.
type Progress struct {
	Bytes int64
	// ReadTime is the time spent in Read, and IdleTime the part of it in the Read that is blocked now.
	ReadTime, IdleTime time.Duration
}

// GetProgress can be called from any goroutine.
func (r *Response) GetProgress() Progress {
	progress := Progress{Bytes: r.readBytes.Load(), ReadTime: time.Duration(r.readTime.Load())}
	if start := r.readStart.Load(); start != 0 {
		progress.IdleTime = time.Since(r.Start) - time.Duration(start)
		progress.ReadTime += progress.IdleTime
	}
	return progress
}

// IsPrompt reports whether the headers arrived without the queueing delay of a congested link.
func (r *Response) IsPrompt() bool {
	r.Target.mu.Lock()
	defer r.Target.mu.Unlock()
	return r.Latency < minHedgeDelay/2+2*r.Target.probeRTT
}

// Interrupt makes a blocked Read fail with a timeout. It can be called from any goroutine.
func (r *Response) Interrupt() { r.cancel(errTimeout) }

// Close can be called while a Read is blocked, and more than once.
func (r *Response) Close() {
	r.cancel(ErrCanceled)
	if r.body != nil {
		_ = r.body.Close()
	}
}

// RecordFailure records that a response failed after it was accepted, so that a retry goes elsewhere.
func (r *Response) RecordFailure(err error) {
	if !errors.Is(err, context.Canceled) {
		r.recordError(err)
		r.Target.Demote(ShortDemotion)
	}
}

func (r *Response) recordSuccess() {
	r.Target.markHealthy()
	if r.Status < http.StatusMultipleChoices {
		r.Target.setPresence(present)
	}
	r.Target.mu.Lock()
	defer r.Target.mu.Unlock()
	r.Target.overtakenCount = 0
}

func (r *Response) recordError(err error) {
	server := r.Target.Server
	if IsNotFound(err) {
		server.markHealthy()
		return
	}
	server.errors.Add(1)
	switch {
	case isServerFault(err):
		server.markUnhealthy(err)
		server.route.abandon(r.transport)
		if errors.Is(err, errUnreachable) && !server.hasReceivedSince(r.Start) {
			server.markDown(time.Now(), true)
		}
	case errors.Is(err, ErrCorrupt):
		server.setLastError(err)
		server.badHashes.Add(1)
		r.Target.Demote(longDemotion)
		server.route.abandon(r.transport)
	default:
		server.setLastError(err)
	}
}

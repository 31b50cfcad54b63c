package origin

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// An unhealthy origin is probed after firstProbeDelay, and then half as often each time.
	firstProbeDelay = 2 * time.Second
	maxProbeDelay   = 30 * time.Second
	// healthyProbeDelay keeps the RTT and the health of an idle origin current.
	healthyProbeDelay = 5 * time.Minute
	// demandProbeDelay separates the probes of an origin that is down while clients need it.
	demandProbeDelay = time.Second
	// presetIdleTimeout is how long a preset is probed after a request was last routed to it.
	presetIdleTimeout = time.Hour

	probeAgent = "cacheproxy-probe"
)

// getProbePath returns a path to which a server responds without reading a repository or a database.
func getProbePath(service plan.Service, origin plan.Origin) string {
	if service == plan.CVMFS {
		return origin.GetRoot("/cvmfs", "info") + "/v1/repositories.json"
	}
	for _, servlet := range origin.Patterns {
		if !strings.Contains(servlet, "*") {
			return origin.GetRoot("", servlet)
		}
	}
	return origin.Path + "/"
}

// Probe starts, in the group, a probe of each origin that is due one. An earlier probe can still be waiting.
func (p *Pool) Probe(ctx context.Context, group *sync.WaitGroup) {
	for _, m := range p.mirrors {
		isInUse := !m.Preset || time.Since(time.Unix(0, m.server.lastUsed.Load())) < presetIdleTimeout
		if isInUse && m.server.claimProbe() {
			group.Go(func() { m.server.runProbe(ctx, getProbePath(p.service, m.Origin), p.plan.Timeout) })
		}
	}
}

func (r *record) getProbeDelay() time.Duration {
	return min(firstProbeDelay<<min(r.consecutiveFailures, 8), maxProbeDelay)
}

func (r *record) claimProbe() bool {
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Before(r.nextProbe) {
		return false
	}
	r.lastProbe, r.nextProbe = now, now.Add(healthyProbeDelay)
	if r.isUnhealthy {
		r.nextProbe = now.Add(r.getProbeDelay())
		r.consecutiveFailures++
	}
	return true
}

// requestProbe moves the next probe forward, so that a recovery is noticed while clients wait.
func (r *record) requestProbe() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if due := r.lastProbe.Add(demandProbeDelay); due.Before(r.nextProbe) {
		r.nextProbe = due
	}
}

func (s *Server) runProbe(ctx context.Context, path string, timeout time.Duration) {
	start, transport := time.Now(), s.route.current()
	roundTrip, err := s.sendProbe(ctx, transport, path, timeout)
	if ctx.Err() != nil {
		return
	}
	if !s.recordProbe(start, roundTrip, err) {
		return
	}
	s.route.abandon(transport)
	if isUnreachable := errors.Is(err, errUnreachable); isUnreachable || errors.Is(err, errTimeout) {
		s.markDown(time.Now(), isUnreachable)
	}
}

func (s *Server) sendProbe(ctx context.Context, transport *http.Transport, path string, timeout time.Duration) (time.Duration, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	// Connecting is left out, so that a server with open connections does not seem nearer.
	start := time.Now()
	var connectTime atomic.Int64
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connectTime.Store(int64(time.Since(start))) },
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url.String()+path, nil)
	if err != nil {
		return 0, err
	}
	// A parent proxy must not respond for the origin.
	request.Header = http.Header{"User-Agent": {probeAgent}, "Cache-Control": {"no-cache"}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	roundTrip := time.Since(start) - time.Duration(connectTime.Load())
	if err := checkParentProxy(transport, request, response); err != nil {
		return 0, err
	}
	if status := StatusError(response.StatusCode); status.isServerFault() {
		return 0, status
	}
	drainBody(response.Body, 256<<10)
	return roundTrip, nil
}

// drainBody reads a body for at most a second, so that its connection can be reused.
func drainBody(body io.ReadCloser, limitBytes int64) {
	timer := time.AfterFunc(time.Second, func() { _ = body.Close() })
	defer timer.Stop()
	_, _ = io.CopyN(io.Discard, body, limitBytes)
}

// recordProbe reports whether the probe counts as a failure. It does not if the server has responded since its start.
func (r *record) recordProbe(start time.Time, roundTrip time.Duration, err error) (isFailure bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil || IsVerdict(err) {
		r.downAt, r.lastProbeResponse = time.Time{}, time.Now()
	}
	switch {
	case err == nil:
		r.probeRTT = updateAverage(r.probeRTT, roundTrip, 2)
		if r.latency == 0 {
			r.latency = roundTrip
		}
		// A client's request that failed during the probe counts for more.
		if !r.isUnhealthy || r.lastFailure.Before(start) {
			r.nextProbe = time.Now().Add(healthyProbeDelay)
			r.clearFailure()
		}
		return false
	case r.hasReceivedSince(start) && !r.isUnhealthy, !IsVerdict(err) && (r.hasReceivedSince(start) || r.lastProbeResponse.After(start)):
		return false
	}
	r.lastError = err.Error()
	if !r.isUnhealthy {
		r.countFailure()
	}
	return true
}

package origin

import (
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// warningInterval keeps a server that fails every other request from filling the log.
const warningInterval = 10 * time.Second

// Server is an origin or a destination.
type Server struct {
	url   *url.URL
	route route
	*record
}

// GetHost returns the Host header that names the server.
func (s *Server) GetHost() string { return plan.Origin{URL: s.url}.Address() }

// record is what is known of a server. It outlives changes of the plan. All destinations share one,
// which has counters and no health.
type record struct {
	service plan.Service
	address string

	requests, errors, bytesIn, bytesOut, failovers, badHashes atomic.Uint64
	// lastReceived is when a byte last arrived for any request, and lastUsed when a request was last
	// routed to the server. Both are Unix nanoseconds.
	lastReceived, lastUsed atomic.Int64

	mu sync.Mutex
	// isUnhealthy ranks the server last. It is set from a failure until the next response.
	isUnhealthy bool
	// downAt is when the server became unreachable, or when its silence reaches upstream.timeout.
	// It is zero after any response.
	downAt        time.Time
	isUnreachable bool
	lastError     string
	lastFailure   time.Time
	// consecutiveFailures is not reset by a probe, so a server that passes probes and fails clients
	// stays unhealthy for longer each time.
	consecutiveFailures          int
	lastProbe, lastProbeResponse time.Time
	nextProbe                    time.Time
	performance
	// roots is by the path of a repository or servlet.
	roots *simplelru.LRU[string, rootState]

	isWarned    bool // the log says that it is unhealthy
	lastWarning time.Time
}

func newRecord(service plan.Service, address string) *record {
	roots, _ := simplelru.NewLRU[string, rootState](maxRoots, nil)
	return &record{service: service, address: address, roots: roots}
}

func (r *record) isDestination() bool { return r.address == snapshot.Destinations }

// CountFailover records that a request continued on another server after this one.
func (r *record) CountFailover() { r.failovers.Add(1) }

// Healthy is false from a failure until the next response, to a client or a probe.
func (r *record) Healthy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.isUnhealthy
}

// isDown reports whether the server is unreachable, or has been silent for upstream.timeout.
func (r *record) isDown() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.isDownAt(time.Now())
}

func (r *record) isDownAt(now time.Time) bool { return !r.downAt.IsZero() && !now.Before(r.downAt) }

// hasReceivedSince reports whether the server has sent a byte, for any request, after a time.
func (r *record) hasReceivedSince(start time.Time) bool {
	return r.lastReceived.Load() > start.UnixNano()
}

// isSilent reports whether the server has sent nothing at all while a request waited for it. The first
// half of the wait is ignored, since bytes that were in flight when it failed prove nothing.
func (r *record) isSilent(waited time.Duration) bool {
	return !r.hasReceivedSince(time.Now().Add(-waited / 2))
}

// markDown records that the server is down from downAt on, unless it responds.
func (r *record) markDown(downAt time.Time, isUnreachable bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isDestination() && (r.downAt.IsZero() || downAt.Before(r.downAt)) {
		r.downAt, r.isUnreachable = downAt, isUnreachable
	}
}

// markConnected records a new connection. A silent server also accepts those, so it stays down.
func (r *record) markConnected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isUnreachable {
		r.downAt, r.isUnreachable = time.Time{}, false
	}
}

func (r *record) markHealthy() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.consecutiveFailures = 0
	r.clearFailure()
}

func (r *record) clearFailure() {
	if r.isWarned {
		slog.Info("origin has recovered", "service", r.service, "origin", r.address)
	}
	r.isUnhealthy, r.isWarned = false, false
}

func (r *record) markUnhealthy(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastError, r.lastFailure = err.Error(), time.Now()
	if !r.isUnhealthy && !r.isDestination() {
		r.countFailure()
	}
}

// countFailure makes the server unhealthy and schedules its next probe.
func (r *record) countFailure() {
	if !r.isWarned && time.Since(r.lastWarning) > warningInterval {
		r.isWarned, r.lastWarning = true, time.Now()
		slog.Warn("origin fails", "service", r.service, "origin", r.address, "error", r.lastError)
	}
	r.isUnhealthy = true
	r.nextProbe = time.Now().Add(r.getProbeDelay())
	r.consecutiveFailures++
}

func (r *record) setLastError(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastError = err.Error()
}

func (r *record) snapshot() snapshot.Origin {
	r.mu.Lock()
	defer r.mu.Unlock()
	return snapshot.Origin{
		Service: r.service, Address: r.address, Healthy: !r.isUnhealthy, Latency: r.latency, LastError: r.lastError,
		Requests: r.requests.Load(), Errors: r.errors.Load(), BytesIn: r.bytesIn.Load(), BytesOut: r.bytesOut.Load(),
		Failovers: r.failovers.Load(), BadHashes: r.badHashes.Load(),
	}
}

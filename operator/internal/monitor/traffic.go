package monitor

import (
	"maps"
	"net/http"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// traffic counts clients' requests. Its lock is held only to add or to copy a few numbers.
type traffic struct {
	mu       sync.Mutex
	services map[plan.Service]*snapshot.Traffic
	refusals map[engine.Result]uint64
}

func newTraffic() *traffic {
	return &traffic{
		services: map[plan.Service]*snapshot.Traffic{},
		// A series that starts at 0 lets Prometheus see its first rise.
		refusals: map[engine.Result]uint64{
			engine.RefusedClient: 0, engine.RefusedMethod: 0, engine.RefusedPath: 0,
			engine.RefusedOverload: 0, engine.RefusedRequest: 0, engine.RefusedToken: 0,
		},
	}
}

func (t *traffic) of(service plan.Service) *snapshot.Traffic {
	counts := t.services[service]
	if counts == nil {
		counts = &snapshot.Traffic{}
		t.services[service] = counts
	}
	return counts
}

func (t *traffic) record(request engine.Transaction) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if request.Result != engine.Hit && request.Result != engine.Miss && request.Result != engine.Pass {
		t.refusals[request.Result]++
		return
	}
	counts := t.of(request.Service)
	counts.Requests++
	counts.BytesIn += request.BytesIn
	counts.BytesOut += request.BytesOut
	switch request.Result {
	case engine.Hit:
		counts.Hits++
		counts.HitBytes += request.BytesOut
	case engine.Miss:
		counts.Misses++
	default:
		counts.Passes++
	}
	if request.Status == 0 || request.Status >= http.StatusInternalServerError {
		counts.Errors++
	}
}

func (t *traffic) observeFetch(service plan.Service, elapsed time.Duration, status int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.of(service)
	counts.Fetches.Observe(elapsed)
	if status == http.StatusNotModified {
		counts.Revalidations.Observe(elapsed)
	}
}

func (t *traffic) read(on []plan.Service) (map[plan.Service]snapshot.Traffic, map[engine.Result]uint64) {
	services := map[plan.Service]snapshot.Traffic{}
	for _, service := range on {
		services[service] = snapshot.Traffic{}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for service, counts := range t.services {
		services[service] = *counts
	}
	return services, maps.Clone(t.refusals)
}

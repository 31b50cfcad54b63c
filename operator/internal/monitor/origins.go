package monitor

import (
	"slices"
	"sync"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// origins keeps the origins' counters from falling when a reload replaces or removes an origin.
type origins struct {
	mu       sync.Mutex
	known    map[originKey]originCounters
	upstream snapshot.Upstream
}

type originKey struct {
	service plan.Service
	address string
}

type originCounters struct {
	requests, errors, bytesIn, bytesOut, failovers, badHashes rising
}

func (o *origins) read(source func() []snapshot.Origin) ([]snapshot.Origin, snapshot.Upstream) {
	// The source is read under the lock: an older reading after a newer one would look like a reset.
	o.mu.Lock()
	defer o.mu.Unlock()
	list := slices.Clone(source())
	known := make(map[originKey]originCounters, len(list))
	for i := range list {
		origin := &list[i]
		key := originKey{origin.Service, origin.Address}
		c := o.known[key]
		o.upstream.Requests += steady(&c.requests, &origin.Requests)
		o.upstream.Errors += steady(&c.errors, &origin.Errors)
		o.upstream.BytesIn += steady(&c.bytesIn, &origin.BytesIn)
		o.upstream.BytesOut += steady(&c.bytesOut, &origin.BytesOut)
		steady(&c.failovers, &origin.Failovers)
		steady(&c.badHashes, &origin.BadHashes)
		known[key] = c
	}
	o.known = known
	return list, o.upstream
}

// steady replaces a value by its total, and returns the step.
func steady(counter *rising, value *uint64) uint64 {
	step := counter.advance(*value)
	*value = counter.total
	return step
}

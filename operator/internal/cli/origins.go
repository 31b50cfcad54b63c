package cli

import (
	"cmp"
	"fmt"
	"slices"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// A mergedOrigin is an origin as all replicas see it: their counts summed, and the worst latency.
type mergedOrigin struct {
	snapshot.Origin
	up, down int // replicas
}

func sameOrigin(a, b *snapshot.Origin) bool { return a.Service == b.Service && a.Address == b.Address }

// mergeOrigins keeps the order in which the replicas list them.
func mergeOrigins(snapshots []*snapshot.Snapshot) []mergedOrigin {
	var merged []mergedOrigin
	for _, s := range snapshots {
		for _, origin := range s.Origins {
			i := slices.IndexFunc(merged, func(m mergedOrigin) bool { return sameOrigin(&m.Origin, &origin) })
			if i < 0 {
				i = len(merged)
				merged = append(merged, mergedOrigin{Origin: snapshot.Origin{Service: origin.Service, Address: origin.Address}})
			}
			merged[i].add(&origin)
		}
	}
	return merged
}

func (m *mergedOrigin) add(origin *snapshot.Origin) {
	m.Requests += origin.Requests
	m.Errors += origin.Errors
	m.BytesIn += origin.BytesIn
	m.BadHashes += origin.BadHashes
	m.Latency = max(m.Latency, origin.Latency)
	if origin.Healthy {
		m.up++
		m.LastError = cmp.Or(m.LastError, origin.LastError)
	} else {
		m.down++
		m.LastError = cmp.Or(origin.LastError, m.LastError)
	}
}

func (m *mergedOrigin) health() string {
	switch {
	case m.down == 0:
		return "up"
	case m.up == 0:
		return "down"
	}
	return fmt.Sprintf("down for %d of %d", m.down, m.up+m.down)
}

// Package origin reaches the servers behind the cache. It selects the servers for a request, tracks
// their health and speed, and fails over between them. It does not interpret response bodies.
package origin

import (
	"net/url"
	"reflect"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// Pool is the servers of one service under one plan. It is not changed once made.
type Pool struct {
	plan    *plan.Plan
	service plan.Service
	servers map[url.URL]*Server
	// mirrors has one entry for each origin of the plan. Several can share a server.
	mirrors []mirror
	// Budget is shared by the pool's requests.
	Budget *Budget

	guard        guard
	destinations *record
}

type mirror struct {
	plan.Origin
	server *Server
}

// NewPool makes a service's pool. It takes over from the previous one, which may be nil, what is
// known of the servers that stay and their connections. Requests in flight are not disturbed.
func NewPool(p *plan.Plan, service plan.Service, upstreams *plan.Upstreams, previous *Pool) *Pool {
	if previous == nil {
		previous = &Pool{plan: p, Budget: &Budget{}, destinations: newRecord(service, snapshot.Destinations)}
	}
	pool := &Pool{
		plan: p, service: service, servers: map[url.URL]*Server{}, Budget: previous.Budget,
		guard: newGuard(p), destinations: previous.destinations,
	}
	hasSameTransport := p.CABundle == previous.plan.CABundle && reflect.DeepEqual(p.Proxy, previous.plan.Proxy)
	for _, origin := range upstreams.Origins {
		key := getIdentity(origin.URL)
		if pool.servers[key] == nil {
			server := previous.servers[key]
			if server == nil {
				server = &Server{origin.URL, newLink(p, origin.URL.Hostname()), newRecord(service, origin.Address())}
			} else if !hasSameTransport {
				server = &Server{origin.URL, newLink(p, origin.URL.Hostname()), server.record}
			}
			pool.servers[key] = server
		}
		pool.mirrors = append(pool.mirrors, mirror{origin, pool.servers[key]})
	}
	previous.closeUnused(pool)
	return pool
}

// getIdentity is equal for two spellings of one server.
func getIdentity(server *url.URL) url.URL {
	return url.URL{Scheme: server.Scheme, Host: plan.Origin{URL: server}.Address()}
}

func (p *Pool) closeUnused(next *Pool) {
	for key, server := range p.servers {
		if next.servers[key] != server {
			server.route.current().CloseIdleConnections()
		}
	}
	if p.guard.transport != nil {
		p.guard.transport.CloseIdleConnections()
	}
}

// GetTimeout returns upstream.timeout.
func (p *Pool) GetTimeout() time.Duration { return p.plan.Timeout }

// Snapshot lists the spec's origins, then the presets that have been used, then the destinations if
// the plan has any.
func (p *Pool) Snapshot() []snapshot.Origin {
	var origins []snapshot.Origin
	for _, m := range p.mirrors {
		// Two schemes on one port are a mistake, but must not give two series of one name.
		isListed := slices.ContainsFunc(origins, func(other snapshot.Origin) bool { return other.Address == m.server.address })
		if !isListed && (!m.Preset || m.server.lastUsed.Load() != 0) {
			origins = append(origins, m.server.snapshot())
		}
	}
	if p.plan.Destinations.Expression() != "" || p.destinations.requests.Load() > 0 {
		origins = append(origins, p.destinations.snapshot())
	}
	return origins
}

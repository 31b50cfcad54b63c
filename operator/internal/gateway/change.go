package gateway

import (
	"fmt"
	"net/http"
	"reflect"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// Prepare builds a plan's routes, and returns the function that makes them live. Calls must not overlap.
func (g *Gateway) Prepare(p *plan.Plan) (commit func(), err error) {
	old := g.table.Load()
	next := g.newTable(p, old)
	if err := g.assignEditions(next, old); err != nil {
		return nil, fmt.Errorf("recording the routes: %w", err)
	}
	return func() {
		// In this order, no page of the old routes is served once any request has met the new ones.
		g.editions.keepOnly(next.routes)
		g.table.Store(next)
	}, nil
}

func (g *Gateway) newTable(p *plan.Plan, old *table) *table {
	t := &table{plan: p, sites: map[string]*site{}, guards: map[string]*guard{}, servers: map[string]*server{}, transport: old.transport}
	t.headerLimits = newHeaderLimits(p)
	if old.plan == nil || p.CABundle != old.plan.CABundle || !reflect.DeepEqual(p.Proxy, old.plan.Proxy) {
		transport := origin.NewClient(p).Transport.(*http.Transport)
		transport.MaxResponseHeaderBytes = plan.MaxGatewayResponseHeaders
		t.transport = transport
	}
	for i := range p.Routes {
		r := &route{Route: &p.Routes[i]}
		for _, origin := range r.Origins {
			r.servers = append(r.servers, t.server(origin, old, &g.others))
		}
		if r.Auth != nil {
			id := guardID(r.Auth)
			if t.guards[id] == nil {
				t.guards[id] = &guard{Auth: r.Auth, id: id}
			}
			r.guard = t.guards[id]
		}
		t.add(r)
	}
	return t
}

// assignEditions lets a route keep its edition, and so its cache, unless it changed or another now
// has a say in some of its requests.
func (g *Gateway) assignEditions(next, old *table) (err error) {
	displaced := map[*route]bool{}
	for _, r := range next.routes {
		if was := old.at(r.Host, r.Prefix); was == nil || !reflect.DeepEqual(was.Auth, r.Auth) {
			for other := range old.displacedBy(r) {
				displaced[other] = true
			}
		}
	}
	for _, r := range next.routes {
		if was := old.at(r.Host, r.Prefix); was != nil && !displaced[was] && reflect.DeepEqual(was.Route, r.Route) {
			r.edition = was.edition
		} else if r.edition, err = g.editions.issue(); err != nil {
			return err
		}
	}
	return nil
}

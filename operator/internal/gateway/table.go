package gateway

import (
	"errors"
	"iter"
	"net/http"
	"slices"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

var (
	errNoRoute   = errors.New("no route has this host and path")
	errAmbiguous = errors.New("origins do not agree on what this path means: spell it plainly")
)

// maxPrefix is the API's limit on a path prefix.
const maxPrefix = 255

// route is a plan's route with what it needs to run.
type route struct {
	*plan.Route
	// edition names the route until it changes. What was cached under another is not served.
	edition string
	servers []*server
	guard   *guard // nil when the route is open
	// folded is the prefix as the loosest origin would read it.
	folded string
}

// site is the routes of one host or wildcard.
type site struct {
	routes map[string]*route // by prefix
	// guarded are the routes with a guard, by their folded prefix.
	guarded map[string][]*route
}

// table is one plan's routes. It is not changed once in use.
type table struct {
	plan      *plan.Plan
	routes    []*route
	sites     map[string]*site
	guards    map[string]*guard
	servers   map[string]*server
	transport http.RoundTripper

	headerLimits headerLimits
}

func (t *table) add(r *route) {
	s := t.sites[r.Host]
	if s == nil {
		s = &site{routes: map[string]*route{}}
		t.sites[r.Host] = s
	}
	s.routes[r.Prefix] = r
	r.folded, _ = fold(r.Prefix)
	if r.guard != nil {
		if s.guarded == nil {
			s.guarded = map[string][]*route{}
		}
		s.guarded[r.folded] = append(s.guarded[r.folded], r)
	}
	t.routes = append(t.routes, r)
}

// sitesOf yields the sites that a host belongs to, the most specific first.
func (t *table) sitesOf(host string) iter.Seq[*site] {
	return func(yield func(*site) bool) {
		for name, more := host, true; more; name = "*." + name {
			if s := t.sites[name]; s != nil && !yield(s) {
				return
			}
			_, name, more = strings.Cut(strings.TrimPrefix(name, "*."), ".")
		}
	}
}

// prefixesOf yields a path and the directories above it, the longest first and the root last.
func prefixesOf(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		path := path[:min(len(path), maxPrefix+1)]
		for yield(path) && path != "" {
			path = path[:max(strings.LastIndexByte(path, '/'), 0)]
		}
	}
}

func under(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}

func (s *site) longest(path string) *route {
	for prefix := range prefixesOf(path) {
		if r := s.routes[prefix]; r != nil {
			return r
		}
	}
	return nil
}

// find chooses the route by the path as it is spelt, which is how the origin gets it. It refuses a
// path that an origin could take for one under another guard.
func (t *table) find(host, path string) (*route, error) {
	readings, plain := looseReadings(path)
	if !plain {
		return nil, errAmbiguous
	}
	var chosen *route
	var lookalikes []*route
	for s := range t.sitesOf(host) {
		for _, reading := range readings {
			for prefix := range prefixesOf(reading) {
				lookalikes = append(lookalikes, s.guarded[prefix]...)
			}
		}
		if chosen = s.longest(path); chosen != nil {
			break
		}
	}
	if chosen == nil {
		return nil, errNoRoute
	}
	if slices.ContainsFunc(lookalikes, func(r *route) bool { return r.guard != chosen.guard && !under(path, r.Prefix) }) {
		return nil, errAmbiguous
	}
	return chosen, nil
}

// at returns the route with this very host and prefix, or nil.
func (t *table) at(host, prefix string) *route {
	if s := t.sites[host]; s != nil {
		return s.routes[prefix]
	}
	return nil
}

// displacedBy yields the routes that may have cached what is now a newcomer's to serve or to refuse.
func (t *table) displacedBy(newcomer *route) iter.Seq[*route] {
	return func(yield func(*route) bool) {
		for s := range t.sitesOf(newcomer.Host) {
			if r := s.longest(newcomer.Prefix); r != nil && !yield(r) {
				return
			}
			if newcomer.guard == nil && s == t.sites[newcomer.Host] {
				continue
			}
			for _, r := range s.routes {
				if (under(r.folded, newcomer.folded) || under(newcomer.folded, r.folded)) && !yield(r) {
					return
				}
			}
		}
	}
}

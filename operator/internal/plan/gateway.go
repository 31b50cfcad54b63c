package plan

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/acl"
)

// MaxGatewayResponseHeaders limits the status line and all headers of an origin's response, in bytes.
const MaxGatewayResponseHeaders = 256 << 10

// Route is one of a gateway's routes.
type Route struct {
	// Host is in lower case with no dot at the end. A wildcard starts with "*.".
	Host string
	// Prefix has no slash at the end, so that of the root is empty.
	Prefix  string
	Origins []Origin
	Timeout time.Duration
	Auth    *Auth // nil when the route is open
	// TrustedProxies is the same list in all routes. Changing it changes each route, and so drops the
	// pages that were cached for addresses and schemes which are no longer trusted.
	TrustedProxies acl.List
}

// GetTrustedProxies returns the proxies whose X-Forwarded-For and X-Forwarded-Proto a gateway accepts.
func (p *Plan) GetTrustedProxies() acl.List {
	if len(p.Routes) == 0 {
		return nil
	}
	return p.Routes[0].TrustedProxies
}

// Auth is a token check.
type Auth struct {
	URL         string
	CopyHeaders []string // in canonical form
	CacheFor    time.Duration
}

// ownHeaders frame a request, or are the gateway's to set.
var ownHeaders = regexp.MustCompile(`(?i)^(host|connection|content-length|transfer-encoding|te|trailer|upgrade|expect|x-forwarded-(for|host|proto)|cacheproxy-.*)$`)

func (p *Plan) resolveGateway(spec *v1alpha1.CacheProxySpec) error {
	if spec.TLS != nil {
		for _, secret := range spec.TLS.Certificates {
			p.Certificates = append(p.Certificates, string(secret.Name))
		}
	}
	if spec.HTTP == nil {
		return nil
	}
	trustedProxies, err := acl.Parse(spec.HTTP.TrustedProxies)
	if err != nil {
		return fmt.Errorf("spec.http.trustedProxies: %w", err)
	}
	p.Routes = make([]Route, len(spec.HTTP.Routes))
	seen := make(map[string]int, len(p.Routes))
	for i := range p.Routes {
		route, err := newRoute(&spec.HTTP.Routes[i])
		if err != nil {
			return fmt.Errorf("spec.http.routes[%d].%w", i, err)
		}
		if first, taken := seen[route.Host+route.Prefix]; taken {
			return fmt.Errorf("spec.http.routes[%d]: has the same host and pathPrefix as routes[%d]", i, first)
		}
		route.TrustedProxies = trustedProxies
		seen[route.Host+route.Prefix], p.Routes[i] = i, route
	}
	return nil
}

func newRoute(spec *v1alpha1.Route) (route Route, err error) {
	route.Host = strings.TrimSuffix(strings.ToLower(spec.Host), ".")
	route.Prefix = strings.TrimSuffix(spec.PathPrefix, "/")
	for i, origin := range spec.Origins {
		server, err := serverURL(origin.URL)
		if err != nil {
			return route, fmt.Errorf("origins[%d].url: %w", i, err)
		}
		route.Origins = append(route.Origins, Origin{URL: server})
	}
	route.Timeout, err = time.ParseDuration(string(cmp.Or(spec.Timeout, "60s")))
	if err != nil || route.Timeout <= 0 || route.Timeout > MaxRouteTimeout {
		return route, fmt.Errorf("timeout: %q must be more than 0s and at most 10m", spec.Timeout)
	}
	if spec.Auth != nil {
		route.Auth, err = newAuth(spec.Auth)
	}
	return route, err
}

func newAuth(spec *v1alpha1.Auth) (auth *Auth, err error) {
	auth = &Auth{URL: spec.URL}
	if _, err := serverURL(spec.URL); err != nil {
		return nil, fmt.Errorf("auth.url: %w", err)
	}
	for i, name := range spec.CopyHeaders {
		if ownHeaders.MatchString(name) {
			return nil, fmt.Errorf("auth.copyHeaders[%d]: %s is set by the gateway itself", i, name)
		}
		auth.CopyHeaders = append(auth.CopyHeaders, http.CanonicalHeaderKey(name))
	}
	if auth.CacheFor, err = time.ParseDuration(string(cmp.Or(spec.CacheFor, "30s"))); err != nil {
		return nil, fmt.Errorf("auth.cacheFor: %w", err)
	}
	return auth, nil
}

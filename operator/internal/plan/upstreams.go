package plan

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// Service is a protocol that is cached.
type Service string

// The services.
const (
	CVMFS    Service = "cvmfs"
	Frontier Service = "frontier"
	HTTP     Service = "http"
)

// DefaultUpstreamTimeout applies when a spec has no upstream.timeout.
const DefaultUpstreamTimeout = 2 * time.Minute

// aliasPorts are the ports on which clients name one and the same server.
var aliasPorts = []string{"80", "8000", "8080"}

// Upstreams are the mirrors of one service: the spec's origins in their order, then the presets.
type Upstreams struct{ Origins []Origin }

// Origin is one server.
type Origin struct {
	// URL has a scheme and a lower-case host, and nothing else.
	URL *url.URL
	// Path is the path of the URL in the spec, without a trailing slash.
	Path string
	// Patterns are the repositories or servlets that it has. Empty: all, unless it is a preset.
	Patterns []string

	// The other fields are set only for a preset, and are described in presets.yaml.
	Preset, CatchAll, NamedOnly bool
	Aliases                     []string
}

// Address is the origin's host and port, by which monitoring names it.
func (o Origin) Address() string {
	port := o.URL.Port()
	switch {
	case port != "":
	case o.URL.Scheme == "https":
		port = "443"
	default:
		port = "80"
	}
	return net.JoinHostPort(o.URL.Hostname(), port)
}

// GetRoot returns the path at which the origin has a repository or servlet. defaultBase is the
// protocol's directory for an origin without a Path.
func (o Origin) GetRoot(defaultBase, name string) string {
	switch {
	case strings.Contains(o.Path, "@fqrn@") || strings.Contains(o.Path, "@org@"):
		organization, _, _ := strings.Cut(name, ".")
		return strings.ReplaceAll(strings.ReplaceAll(o.Path, "@fqrn@", name), "@org@", organization)
	case strings.HasSuffix(o.Path, "/"+name):
		// The URL was copied from a client's configuration.
		return o.Path
	default:
		return cmp.Or(o.Path, defaultBase) + "/" + name
	}
}

// HasAlias reports whether address has one of the origin's host names and one of the usual ports.
func (o Origin) HasAlias(address string) bool {
	host, port, _ := net.SplitHostPort(address)
	return (host == o.URL.Hostname() || slices.Contains(o.Aliases, host)) && slices.Contains(aliasPorts, port)
}

// Matches reports whether the origin's patterns cover a repository or servlet.
func (o Origin) Matches(name string) bool {
	name = strings.ToLower(name)
	return len(o.Patterns) == 0 && !o.Preset || slices.ContainsFunc(o.Patterns, func(pattern string) bool {
		// The API lets no special character but "*" into a pattern.
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// Eligible lists, in order, the origins whose patterns cover a repository or servlet. If no preset's
// do, the catch-all presets follow.
func (u *Upstreams) Eligible(name string) []Origin {
	var matching, catchAll []Origin
	for _, origin := range u.Origins {
		if origin.Matches(name) {
			matching = append(matching, origin)
		} else if origin.CatchAll {
			catchAll = append(catchAll, origin)
		}
	}
	if slices.ContainsFunc(matching, func(origin Origin) bool { return origin.Preset }) {
		return matching
	}
	return append(matching, catchAll...)
}

func resolveCVMFS(spec *v1alpha1.CVMFS) (*Upstreams, error) {
	if spec == nil {
		return nil, nil
	}
	return newUpstreams(CVMFS, spec.Presets, spec.Origins, func(origin v1alpha1.CVMFSOrigin) (Origin, error) {
		return newOrigin(string(origin.URL), origin.Repositories)
	})
}

func resolveFrontier(spec *v1alpha1.Frontier) (*Upstreams, error) {
	if spec == nil {
		return nil, nil
	}
	return newUpstreams(Frontier, spec.Presets, spec.Origins, func(origin v1alpha1.FrontierOrigin) (Origin, error) {
		return newOrigin(string(origin.URL), origin.Servlets)
	})
}

func newUpstreams[T v1alpha1.CVMFSOrigin | v1alpha1.FrontierOrigin](service Service, presets *bool, origins []T, resolve func(T) (Origin, error)) (*Upstreams, error) {
	upstreams := &Upstreams{}
	for i, entry := range origins {
		origin, err := resolve(entry)
		if err != nil {
			return nil, fmt.Errorf("spec.%s.origins[%d].url: %w", service, i, err)
		}
		upstreams.Origins = append(upstreams.Origins, origin)
	}
	if ptr.Deref(presets, len(origins) == 0) {
		upstreams.Origins = append(upstreams.Origins, loadPresets()[service]...)
	}
	return upstreams, nil
}

func newOrigin[S ~string](originURL string, patterns []S) (Origin, error) {
	server, err := serverURL(originURL)
	if err != nil {
		return Origin{}, err
	}
	// The path keeps its case.
	origin := Origin{URL: server, Path: strings.TrimSuffix(originURL[len(server.String()):], "/")}
	for _, pattern := range patterns {
		origin.Patterns = append(origin.Patterns, strings.ToLower(string(pattern)))
	}
	return origin, nil
}

// serverURL keeps a URL's scheme and host, in lower case.
func serverURL[S ~string](server S) (*url.URL, error) {
	parsed, err := url.Parse(strings.ToLower(string(server)))
	if err != nil {
		return nil, err
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "80"), 10, 16); err != nil || port == 0 {
		return nil, fmt.Errorf("the port of %q must be between 1 and 65535", server)
	}
	return &url.URL{Scheme: parsed.Scheme, Host: parsed.Host}, nil
}

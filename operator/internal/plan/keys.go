package plan

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

// KeyRules decide whether the host that a request names is part of its cache key. It is, unless the
// host is no destination, the path matches MirroredPaths, and the request is no signed query.
// The fields are regular expressions that Go and PCRE read alike.
type KeyRules struct {
	// A request names a destination if its host matches Destinations, and its host followed by its path
	// does not match Mirrors. An empty expression matches nothing.
	Destinations, Mirrors string
	MirroredPaths         string
}

// GetKeyRules returns the plan's rules.
func (p *Plan) GetKeyRules() KeyRules {
	rules := KeyRules{Destinations: p.Destinations.Expression(), MirroredPaths: cvmfs.MirroredPattern}
	if mirrors := slices.Concat(p.listMirrorPatterns(p.CVMFS, cvmfs.DefaultBase, "/"), p.listMirrorPatterns(p.Frontier, "", "/Frontier")); mirrors != nil {
		rules.Mirrors = `(?i)^(?:` + joinAlternatives(mirrors) + `)`
	}
	var servlets []string
	for _, origin := range cmp.Or(p.Frontier, &Upstreams{}).Origins {
		servlets = append(servlets, listNamePatterns(origin)...)
	}
	if len(servlets) > 0 {
		rules.MirroredPaths += `|^/(?i:` + joinAlternatives(servlets) + `)/Frontier[/?]`
	}
	return rules
}

// listMirrorPatterns returns patterns for the start of the URLs that name a mirror whose host also
// matches access.destinations. Outside its own repositories or servlets, such a host is a destination.
func (p *Plan) listMirrorPatterns(upstreams *Upstreams, defaultBase, suffix string) (patterns []string) {
	const placeholder = "\x00"
	for _, origin := range cmp.Or(upstreams, &Upstreams{}).Origins {
		hosts, names := p.listOverlappingHosts(origin), `[^/]*`
		if hosts == nil {
			continue
		}
		if !origin.Preset {
			names = joinAlternatives(listNamePatterns(origin))
		}
		roots := joinAlternatives([]string{regexp.QuoteMeta(defaultBase + "/" + placeholder), regexp.QuoteMeta(origin.GetRoot(defaultBase, placeholder))})
		patterns = append(patterns, `(?:`+joinAlternatives(hosts)+`)(?:`+strings.ReplaceAll(roots, placeholder, `(?:`+names+`)`)+`)`+suffix)
	}
	return patterns
}

// listOverlappingHosts returns patterns for the Host headers that name origin and also match access.destinations.
func (p *Plan) listOverlappingHosts(origin Origin) (patterns []string) {
	_, ownPort, _ := net.SplitHostPort(origin.Address())
	ports := []string{ownPort}
	if origin.Preset {
		ports = append(ports, aliasPorts...)
	}
	portPattern := `(?::(?:` + joinAlternatives(ports) + `))`
	if slices.Contains(ports, "80") {
		portPattern += "?"
	}
	for _, host := range append([]string{origin.URL.Hostname()}, origin.Aliases...) {
		if p.Destinations.Match(host) {
			patterns = append(patterns, regexp.QuoteMeta(host)+`\.?`+portPattern)
		}
	}
	return patterns
}

func listNamePatterns(origin Origin) (patterns []string) {
	if len(origin.Patterns) == 0 && !origin.Preset {
		return []string{`[^/]*`}
	}
	for _, pattern := range origin.Patterns {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `[^/]*`))
	}
	return patterns
}

func joinAlternatives(patterns []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(patterns))), "|")
}

// NormalizeHost returns the lower-case host and port that a Host header names.
func NormalizeHost(host string) string {
	parsed := url.URL{Host: strings.ToLower(host)}
	return net.JoinHostPort(strings.TrimSuffix(parsed.Hostname(), "."), cmp.Or(parsed.Port(), "80"))
}

package plan

import (
	"regexp"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// Hosts matches Host headers against a list of host patterns. The zero value matches none.
type Hosts struct {
	expression *regexp.Regexp
}

func newHosts(patterns []v1alpha1.HostPattern) Hosts {
	if len(patterns) == 0 {
		return Hosts{}
	}
	names := make([]string, len(patterns))
	for i, pattern := range patterns {
		domain, wildcard := strings.CutPrefix(strings.ToLower(string(pattern)), "*.")
		names[i] = regexp.QuoteMeta(strings.TrimSuffix(domain, "."))
		if wildcard {
			names[i] = `[a-z0-9_.-]+\.` + names[i]
		}
	}
	return Hosts{regexp.MustCompile(`(?i)^(?:` + strings.Join(names, "|") + `)\.?(?::[0-9]{1,5})?$`)}
}

// Match reports whether a Host header, with or without a port, names one of the hosts.
func (h Hosts) Match(host string) bool {
	return h.expression != nil && h.expression.MatchString(host)
}

// Expression is Match as a regular expression that Go and PCRE read alike, or "" for no hosts.
func (h Hosts) Expression() string {
	if h.expression == nil {
		return ""
	}
	return h.expression.String()
}

package origin

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// maxRedirects is the limit of the CVMFS client too.
const maxRedirects = 4

var redirectStatuses = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

// getRedirectTransport returns the transport for a redirect's location, or nil if it may not be contacted.
func (p *Pool) getRedirectTransport(location *url.URL) *http.Transport {
	if location.Scheme != "http" && location.Scheme != "https" || location.User != nil {
		return nil
	}
	identity := getIdentity(&url.URL{Scheme: location.Scheme, Host: strings.ToLower(location.Host)})
	if server := p.servers[identity]; server != nil {
		return server.route.current()
	}
	isMirrorHost := slices.ContainsFunc(p.mirrors, func(m mirror) bool {
		isUsualPort := m.HasAlias(identity.Host) || location.Scheme == "https" && strings.HasSuffix(identity.Host, ":443")
		return isUsualPort && m.URL.Hostname() == identity.Hostname()
	})
	if isMirrorHost || p.plan.Destinations.Match(location.Host) {
		return p.guard.transport
	}
	return nil
}

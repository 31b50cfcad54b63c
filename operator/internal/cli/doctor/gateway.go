package doctor

import (
	"context"
	"fmt"
	"io"
	"net/url"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// maxGatewayServers bounds the connections that one exam opens at once.
const maxGatewayServers = 200

// examineGateway asks each origin and token service for "/". Any answer will do, since nothing is
// known of what they serve.
func examineGateway(ctx context.Context, routes []plan.Route, via server) []Finding {
	type use struct {
		server plan.Origin
		role   string
	}
	var uses []use
	seen := map[url.URL]bool{}
	add := func(address *url.URL, role string) {
		if base := (url.URL{Scheme: address.Scheme, Host: address.Host}); !seen[base] {
			seen[base] = true
			uses = append(uses, use{plan.Origin{URL: &base}, role})
		}
	}
	for _, route := range routes {
		for _, o := range route.Origins {
			add(o.URL, "origin of "+route.Host+route.Prefix)
		}
		if route.Auth == nil {
			continue
		}
		if address, err := url.Parse(route.Auth.URL); err == nil {
			add(address, "token service of "+route.Host+route.Prefix)
		}
	}
	findings := inParallel(uses[:min(len(uses), maxGatewayServers)], func(u use) Finding {
		s := via
		s.subject, s.url = u.server.Address(), u.server.URL.String()
		a, err := s.get(ctx, "/", 0, io.Discard)
		f := Finding{Level: OK, Subject: s.subject, Message: fmt.Sprintf("answers, in %s", a.took())}
		if a.wait == 0 {
			f = s.failure("", err)
		}
		f.Message = u.role + ": " + f.Message
		return f
	})
	if rest := len(uses) - maxGatewayServers; rest > 0 {
		findings = append(findings, Finding{Level: Warning, Subject: subjectCache, Message: fmt.Sprintf("has %d more servers, which were not checked", rest)})
	}
	return findings
}

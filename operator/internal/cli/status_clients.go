package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// clientSettings are what to paste into clients' configuration.
type clientSettings struct {
	Proxies  []string `json:"proxies"`
	CVMFS    string   `json:"cvmfs,omitempty"`
	Frontier string   `json:"frontier,omitempty"`
	Note     string   `json:"note,omitempty"`
}

// clientSettings gives a fault as the note, since the rest of a status is still worth having.
func (t *target) clientSettings(ctx context.Context, services []plan.Service) *clientSettings {
	addresses, note, err := t.clientAddresses(ctx)
	if err != nil {
		addresses, note = nil, "The address is not known: "+err.Error()
	}
	settings := &clientSettings{Proxies: []string{}, Note: note}
	if len(addresses) == 0 {
		return settings
	}
	for _, address := range addresses {
		settings.Proxies = append(settings.Proxies, "http://"+address)
	}
	if slices.Contains(services, plan.CVMFS) {
		settings.CVMFS = fmt.Sprintf(`CVMFS_HTTP_PROXY="%s"`, strings.Join(settings.Proxies, "|"))
	}
	if slices.Contains(services, plan.Frontier) {
		proxies := "(proxyurl=" + strings.Join(settings.Proxies, ")(proxyurl=") + ")"
		if len(addresses) > 1 {
			proxies += "(loadbalance=proxies)"
		}
		settings.Frontier = fmt.Sprintf(`export FRONTIER_SERVER="${FRONTIER_SERVER}%s"`, proxies)
	}
	return settings
}

func (t *target) clientAddresses(ctx context.Context) (addresses []string, note string, err error) {
	if t.cache != nil {
		return t.kubectl.Addresses(ctx, t.cache)
	}
	listen, err := t.control.Listen(ctx)
	if err != nil {
		return nil, "", err
	}
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return nil, "", err
	}
	switch ip := net.ParseIP(host); {
	case host == "" || ip.IsUnspecified():
		host, err = os.Hostname()
	case host == "localhost" || ip.IsLoopback():
		note = "This address works only on this machine. See --listen for others."
	}
	return []string{net.JoinHostPort(host, port)}, note, err
}

func (s *clientSettings) describe(p *page) {
	p.gap()
	p.linef("Client settings")
	if s.CVMFS != "" {
		p.linef("  # /etc/cvmfs/default.local")
		p.linef("  %s", s.CVMFS)
	}
	if s.Frontier != "" {
		p.linef("  # Jobs' environment, once FRONTIER_SERVER has the experiment's (serverurl=...)")
		p.linef("  %s", s.Frontier)
	}
	if s.CVMFS == "" && s.Frontier == "" && len(s.Proxies) > 0 {
		p.linef("  %s", strings.Join(s.Proxies, " "))
	}
	if s.Note != "" {
		p.linef("  # %s", s.Note)
	}
}

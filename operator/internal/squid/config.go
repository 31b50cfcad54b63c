package squid

import (
	_ "embed"
	"net/netip"
	"strconv"
	"strings"
	"text/template"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// maxDescriptors is Squid's limit, unless ours is lower. It is the only bound on the requests that
// Squid works on at once, and those must fit in the memory that the stores leave. Near the limit
// Squid closes each connection after its answer, and new ones wait.
func maxDescriptors(sizing plan.Sizing) uint64 {
	const requestCost = 32 << 10
	return uint64(min((48*plan.MiB+sizing.Memory()/4)/requestCost, 1<<16))
}

//go:embed squid.conf.tmpl
var configText string

var configTemplate = template.Must(template.New("squid.conf").Parse(configText))

// instance is what sets one running cache's configuration apart from another's on the same plan.
type instance struct {
	Ports ports
	// Secret is how Squid and we know each other on the loopback ports.
	Secret string
	// Identity is this cache's mark in CDN-Loop.
	Identity       string
	MaxDescriptors uint64
	Draining       bool
}

// ports are as squid.conf has them. Proxy may be empty.
type ports struct {
	Cache, Proxy     string
	Private, Fetcher netip.AddrPort
}

// configInput is what the template reads.
type configInput struct {
	instance
	Plan                   *plan.Plan
	HasDestinations        bool
	Clients, LoadBalancers []string
	Retired                string

	HelperCommand string
	Headers       headerNames
	Hidden        []string
	Outcomes      []outcome
	Descriptors   descriptors

	CacheMem, LargestObject int64
	MaxRequestSize          int
}

type headerNames struct{ Secret, Host, Outcome, Unstored string }

// Render returns the squid.conf for a plan, with stand-ins for what is chosen at each start.
func Render(p *plan.Plan) (string, error) {
	return render(p, instance{
		Ports:  ports{strconv.Itoa(plan.CachePort), strconv.Itoa(plan.ProxyPort), netip.MustParseAddrPort("127.0.0.1:49152"), netip.MustParseAddrPort("127.0.0.1:49153")},
		Secret: "CHOSEN-AT-EACH-START", Identity: "cacheproxy-chosen-at-each-start", MaxDescriptors: maxDescriptors(p.Sizing),
	})
}

func render(p *plan.Plan, running instance) (string, error) {
	var config strings.Builder
	err := configTemplate.Execute(&config, configInput{
		instance:        running,
		Plan:            p,
		HasDestinations: p.Destinations.Expression() != "",
		Clients:         allowedRanges(p.Clients),
		LoadBalancers:   allowedRanges(p.LoadBalancers),
		Retired:         retiredPaths(p),
		HelperCommand:   helperCommand,
		Headers:         headerNames{headerSecret, headerHost, headerOutcome, headerUnstored},
		Hidden:          []string{headerOutcome, headerUnstored, "Cache-Status"},
		Outcomes:        outcomes,
		Descriptors:     inherited,
		CacheMem:        p.Sizing.Memory() + p.Sizing.Memory()/32,
		LargestObject:   largestObject(p.Sizing),
		MaxRequestSize:  plan.MaxRequestSize,
	})
	return config.String(), err
}

// retiredPaths matches the paths of a service that was on at the start and is off now, if there is one.
func retiredPaths(p *plan.Plan) string {
	switch {
	case p.CVMFS == nil && p.Sizing.CVMFS > 0:
		return `^/+cvmfs/|/\.cvmfs|/data/[0-9a-f]{2}/[0-9a-f]{38}`
	case p.Frontier == nil && p.Sizing.Frontier > 0:
		return "/Frontier/*[/?]type="
	}
	return ""
}

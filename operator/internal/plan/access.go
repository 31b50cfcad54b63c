package plan

import (
	"fmt"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/acl"
)

// privateRanges are loopback, RFC 1918, RFC 6598 (which some clusters give to pods) and RFC 4193.
var privateRanges = []v1alpha1.AddressRule{
	"127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "::1", "fc00::/7",
}

// wlcgPollers are the ranges at CERN from which WLCG's MRTG polls site caches.
var wlcgPollers = []v1alpha1.AddressRule{
	"128.142.0.0/16", "188.184.128.0/17", "188.185.48.0/20", "188.185.128.0/17", "2001:1458::/31",
}

func (p *Plan) resolveAccess(spec *v1alpha1.CacheProxySpec) (err error) {
	if p.Clients, err = addresses("spec.access.clients", spec.Access.Clients, privateRanges); err != nil {
		return err
	}
	denied, err := acl.Parse(spec.Access.Deny)
	if err != nil {
		return fmt.Errorf("spec.access.deny: %w", err)
	}
	p.Clients = p.Clients.Subtract(denied)
	if proxy := spec.Expose.ProxyProtocol; proxy != nil {
		p.LoadBalancers, err = addresses("spec.expose.proxyProtocol.from", proxy.From, nil)
	}
	return err
}

func addresses(field string, rules, defaults []v1alpha1.AddressRule) (acl.List, error) {
	if len(rules) == 0 {
		rules = defaults
	}
	list, err := acl.Parse(rules)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return list, nil
}

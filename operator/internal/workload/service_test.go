package workload_test

import (
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

func TestServiceLimitsLoadBalancerToAdmittedAddresses(t *testing.T) {
	const (
		clients      = "access: {clients: [192.0.2.0/24]}, "
		loadBalancer = "expose: {type: LoadBalancer}"
	)
	for fields, expected := range map[string]string{
		`access: {clients: [10.1.2.3/8, "2001:DB8::1"]}, ` + loadBalancer:                                                           "10.0.0.0/8 2001:db8::1/128",
		`access: {clients: [192.0.2.0/24, "!192.0.2.0/26"], deny: [192.0.2.192/26]}, ` + loadBalancer:                               "192.0.2.64/26 192.0.2.128/26",
		`access: {clients: [192.0.2.1], deny: [192.0.2.0/24]}, ` + loadBalancer:                                                     "0.0.0.0/32",
		clients + "monitoring: {snmp: {sources: [192.0.2.1, 203.0.113.0/24]}}, " + loadBalancer:                                     "192.0.2.0/24 203.0.113.0/24",
		clients + "expose: {type: LoadBalancer, proxyProtocol: {from: [198.51.100.1]}}":                                             "192.0.2.0/24 198.51.100.1/32",
		clients + "expose: {type: NodePort}":                                                                                        "",
		clients + "expose: {type: LoadBalancer, annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 10.0.0.0/8}}": "",
	} {
		cache := parse("cvmfs: {}, " + fields)
		if ranges := workload.Service(cache, must(plan.New(cache))).Spec.LoadBalancerSourceRanges; !slices.Equal(ranges, strings.Fields(expected)) {
			t.Errorf("%s: got %q, expected %q", fields, ranges, expected)
		}
	}
}

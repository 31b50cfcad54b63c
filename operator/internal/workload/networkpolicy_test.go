package workload_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	networkingv1ac "k8s.io/client-go/applyconfigurations/networking/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// admits reads a policy as a network plugin does, for an address outside the cluster.
func admits(policy *networkingv1ac.NetworkPolicyApplyConfiguration, port int32, addr netip.Addr) bool {
	holds := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(addr) }
	for _, rule := range policy.Spec.Ingress {
		if rule.Ports[0].Port.IntVal != port {
			continue
		}
		if len(rule.From) == 0 {
			return true
		}
		for _, peer := range rule.From {
			if block := peer.IPBlock; block != nil && holds(*block.CIDR) && !slices.ContainsFunc(block.Except, holds) {
				return true
			}
		}
	}
	return false
}

func TestTheNetworkPolicyAdmitsExactlyWhomTheACLAllows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cache := parse("cvmfs: {}, networkPolicy: {}")
	for range 300 {
		cache.Spec.Access.Clients = nil
		for range 1 + random.IntN(8) {
			rule := fmt.Sprintf("%s192.0.2.%d/%d", []string{"", "!"}[random.IntN(2)], random.IntN(64), 25+random.IntN(8))
			cache.Spec.Access.Clients = append(cache.Spec.Access.Clients, v1alpha1.AddressRule(rule))
		}
		resolved := must(plan.New(cache))
		policy := workload.NetworkPolicy(cache, resolved, "operator")
		for last := range 130 {
			addr := netip.AddrFrom4([4]byte{192, 0, 2, byte(last)})
			if got := admits(policy, plan.CachePort, addr); got != resolved.Clients.Allows(addr) {
				t.Fatalf("%q: admits %s = %t", cache.Spec.Access.Clients, addr, got)
			}
			for _, port := range []int32{plan.ProxyPort, plan.AdminPort, plan.PeerPort, plan.SNMPPort} {
				if admits(policy, port, addr) {
					t.Fatalf("%q: admits %s to port %d", cache.Spec.Access.Clients, addr, port)
				}
			}
		}
	}
}

package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	networkingv1ac "k8s.io/client-go/applyconfigurations/networking/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/acl"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

type peer = *networkingv1ac.NetworkPolicyPeerApplyConfiguration

// NetworkPolicy admits to each port only those who have business there. The spec must ask for one.
func NetworkPolicy(cache *v1alpha1.CacheProxy, resolved *plan.Plan, operatorNamespace string) *networkingv1ac.NetworkPolicyApplyConfiguration {
	spec := networkingv1ac.NetworkPolicySpec().
		WithPodSelector(podSelector(cache)).
		WithPolicyTypes(networkingv1.PolicyTypeIngress)
	admit := func(port int32, protocol corev1.Protocol, peers ...peer) {
		// A rule with no peers would admit everyone.
		if len(peers) > 0 {
			spec.WithIngress(networkingv1ac.NetworkPolicyIngressRule().
				WithPorts(networkingv1ac.NetworkPolicyPort().WithPort(intstr.FromInt32(port)).WithProtocol(protocol)).
				WithFrom(peers...))
		}
	}

	clients := ipBlocks(resolved.Clients)
	if len(cache.Spec.Access.Clients) == 0 {
		// Some network plugins match no pod by its address.
		clients = append(clients, anyPod())
	}
	admit(plan.CachePort, corev1.ProtocolTCP, clients...)
	if cache.Spec.TLS != nil {
		// This port takes the PROXY protocol itself.
		admit(plan.TLSPort, corev1.ProtocolTCP, slices.Concat(clients, ipBlocks(resolved.LoadBalancers))...)
	}
	admit(plan.ProxyPort, corev1.ProtocolTCP, ipBlocks(resolved.LoadBalancers)...)
	admit(plan.AdminPort, corev1.ProtocolTCP, monitors(cache, operatorNamespace))
	admit(plan.PeerPort, corev1.ProtocolTCP, networkingv1ac.NetworkPolicyPeer().WithPodSelector(podSelector(cache)))
	if resolved.SNMP != nil {
		admit(plan.SNMPPort, corev1.ProtocolUDP, ipBlocks(resolved.SNMP.Sources)...)
	}
	return networkingv1ac.NetworkPolicy(cache.Name, cache.Namespace).
		WithLabels(objectLabels(cache)).
		WithAnnotations(plain(cache.Spec.ExtraAnnotations)).
		WithSpec(spec)
}

// ipBlocks admit exactly what the list allows: each allowed range less the denied ones inside it.
// A range that is allowed again within a denied one is a block of its own.
func ipBlocks(list acl.List) []peer {
	var peers []peer
	for _, allowed := range list {
		// The API server refuses IPv4-mapped ranges, which match no client anyway.
		if allowed.Deny || allowed.Prefix.Addr().Is4In6() {
			continue
		}
		block := networkingv1ac.IPBlock().WithCIDR(allowed.Prefix.String())
		for _, rule := range list {
			inside := rule.Prefix.Bits() > allowed.Prefix.Bits() && allowed.Prefix.Contains(rule.Prefix.Addr())
			if rule.Deny && inside && !rule.Prefix.Addr().Is4In6() {
				block.WithExcept(rule.Prefix.String())
			}
		}
		peers = append(peers, networkingv1ac.NetworkPolicyPeer().WithIPBlock(block))
	}
	return peers
}

func monitors(cache *v1alpha1.CacheProxy, operatorNamespace string) peer {
	listed := cache.Spec.NetworkPolicy.MonitoringNamespaces
	if len(listed) == 0 {
		return anyPod()
	}
	namespaces := []string{cache.Namespace, operatorNamespace}
	for _, name := range listed {
		namespaces = append(namespaces, string(name))
	}
	slices.Sort(namespaces)
	return networkingv1ac.NetworkPolicyPeer().WithNamespaceSelector(metav1ac.LabelSelector().WithMatchExpressions(
		metav1ac.LabelSelectorRequirement().
			WithKey(corev1.LabelMetadataName).
			WithOperator(metav1.LabelSelectorOpIn).
			WithValues(slices.Compact(namespaces)...)))
}

func anyPod() peer {
	return networkingv1ac.NetworkPolicyPeer().WithNamespaceSelector(metav1ac.LabelSelector())
}

package workload

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/acl"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// Service is the clients' way in. With HostPort it serves only those inside the cluster.
func Service(cache *v1alpha1.CacheProxy, resolved *plan.Plan) *corev1ac.ServiceApplyConfiguration {
	expose := &cache.Spec.Expose
	clients := servicePort(PortCache, clientPort(expose), corev1.ProtocolTCP)
	spec := corev1ac.ServiceSpec().
		WithType(corev1.ServiceTypeClusterIP).
		WithSelector(SelectorLabels(cache)).
		WithIPFamilyPolicy(corev1.IPFamilyPolicyPreferDualStack)
	if expose.Type == v1alpha1.ExposeNodePort || expose.Type == v1alpha1.ExposeLoadBalancer {
		// Under the policy Cluster the ACL would see a node's address in place of the client's.
		spec.WithType(corev1.ServiceType(expose.Type)).WithExternalTrafficPolicy(corev1.ServiceExternalTrafficPolicyLocal)
		clients.WithTargetPort(intstr.FromString(exposedTarget(expose)))
		if expose.NodePort != 0 {
			clients.WithNodePort(expose.NodePort)
		}
	}
	annotations := plain(cache.Spec.ExtraAnnotations)
	maps.Copy(annotations, plain(expose.Annotations))
	// The field would override the ranges in the user's annotation.
	if expose.Type == v1alpha1.ExposeLoadBalancer && annotations[corev1.AnnotationLoadBalancerSourceRangesKey] == "" {
		spec.WithLoadBalancerSourceRanges(listSourceRanges(resolved)...)
	}
	spec.WithPorts(clients)
	if tls := cache.Spec.TLS; tls != nil {
		spec.WithPorts(servicePort(PortTLS, tlsPort(tls), corev1.ProtocolTCP))
	}
	if snmp := cache.Spec.Monitoring.SNMP; snmp != nil {
		spec.WithPorts(servicePort(PortSNMP, snmpPort(snmp), corev1.ProtocolUDP))
	}
	return corev1ac.Service(cache.Name, cache.Namespace).
		WithLabels(objectLabels(cache)).
		WithAnnotations(annotations).
		WithSpec(spec)
}

// listSourceRanges returns the fewest CIDRs that hold exactly the addresses that some port admits.
// A load balancer that replaces the client's address is the only component that can filter by it.
func listSourceRanges(resolved *plan.Plan) []string {
	lists := []acl.List{resolved.Clients, resolved.LoadBalancers}
	if resolved.SNMP != nil {
		lists = append(lists, resolved.SNMP.Sources)
	}
	var ranges []string
	for _, prefix := range acl.MergeAllowed(lists...).Prefixes() {
		// The API server rejects IPv4-mapped ranges, which match no client anyway.
		if !prefix.Addr().Is4In6() {
			ranges = append(ranges, prefix.String())
		}
	}
	if len(ranges) == 0 {
		// An empty list would admit every address. No client has this one.
		return []string{"0.0.0.0/32"}
	}
	return ranges
}

// HeadlessService lets replicas find each other. It has one address family, so that a pod is found
// once, and lists pods that are starting or draining, whose counters still count.
func HeadlessService(cache *v1alpha1.CacheProxy) *corev1ac.ServiceApplyConfiguration {
	return corev1ac.Service(headlessName(cache), cache.Namespace).
		WithLabels(objectLabels(cache)).
		WithAnnotations(plain(cache.Spec.ExtraAnnotations)).
		WithSpec(corev1ac.ServiceSpec().
			WithType(corev1.ServiceTypeClusterIP).
			WithClusterIP(corev1.ClusterIPNone).
			WithPublishNotReadyAddresses(true).
			WithSelector(SelectorLabels(cache)).
			WithPorts(
				servicePort(PortAdmin, plan.AdminPort, corev1.ProtocolTCP),
				servicePort(PortPeer, plan.PeerPort, corev1.ProtocolTCP)))
}

func clientPort(expose *v1alpha1.Expose) int32 {
	return cmp.Or(expose.Port, plan.CachePort)
}

func tlsPort(tls *v1alpha1.TLS) int32 {
	return cmp.Or(tls.Port, plan.TLSPort)
}

func snmpPort(snmp *v1alpha1.SNMP) int32 {
	return cmp.Or(snmp.Port, plan.SNMPPort)
}

// exposedTarget names the container's port that traffic from outside the cluster goes to.
func exposedTarget(expose *v1alpha1.Expose) string {
	if expose.ProxyProtocol != nil {
		return PortProxy
	}
	return PortCache
}

func headlessName(cache *v1alpha1.CacheProxy) string {
	return cache.Name + "-pods"
}

func servicePort(name string, port int32, protocol corev1.Protocol) *corev1ac.ServicePortApplyConfiguration {
	return corev1ac.ServicePort().WithName(name).WithPort(port).WithProtocol(protocol).WithTargetPort(intstr.FromString(name))
}

package cluster

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// The names of the ports for clients, without and with the PROXY protocol.
const (
	portCache = "cache"
	portProxy = "proxy"
)

const behindBalancer = "This cache expects the PROXY protocol. Give clients the address of your load balancer."

// Addresses returns the hosts and ports to give to clients, and what else they need to know.
func (k Kubectl) Addresses(ctx context.Context, cache *Cache) (addresses []string, note string, err error) {
	service, err := get[corev1.Service](ctx, k, "service", cache.Name)
	if err != nil {
		return nil, "", err
	}
	addresses, note = clientAddresses(service, cache.Pods)
	slices.Sort(addresses)
	return slices.Compact(addresses), note, nil
}

func clientAddresses(service *corev1.Service, pods []corev1.Pod) (addresses []string, note string) {
	var port corev1.ServicePort
	for _, candidate := range service.Spec.Ports {
		if candidate.Name == portCache {
			port = candidate
		}
	}
	switch {
	case service.Spec.Type == corev1.ServiceTypeLoadBalancer:
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			addresses = append(addresses, join(cmp.Or(ingress.Hostname, ingress.IP), port.Port))
		}
		if len(addresses) == 0 {
			note = "The load balancer has no address yet."
		}
		return addresses, note
	case port.TargetPort.StrVal == portProxy || hostPort(&pods[0], portProxy) != 0:
		return nil, behindBalancer
	case service.Spec.Type == corev1.ServiceTypeNodePort:
		return onNodes(pods, port.NodePort)
	case hostPort(&pods[0], portCache) != 0:
		return onNodes(pods, hostPort(&pods[0], portCache))
	}
	return []string{join(service.Name+"."+service.Namespace+".svc", port.Port)}, "This address works only inside the cluster. See expose.type for others."
}

// onNodes lists the nodes that run a pod. No other node answers, since one that passed a request on
// would hide the client's address.
func onNodes(pods []corev1.Pod, port int32) (addresses []string, note string) {
	for _, pod := range pods {
		if pod.Status.HostIP != "" {
			addresses = append(addresses, join(pod.Status.HostIP, port))
		}
	}
	return addresses, "Only nodes that run a replica answer. Keep the replicas there with placement.nodeSelector."
}

func hostPort(pod *corev1.Pod, name string) int32 {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Name == name {
				return port.HostPort
			}
		}
	}
	return 0
}

func join(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

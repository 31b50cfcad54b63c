//go:build e2e

package cluster_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

func expose(kind string, port int32) string {
	return fmt.Sprintf("expose: {type: %s, port: %d}", kind, port)
}

// clientAndCluster lists the outside client, and every address that Kubernetes might put in place of
// a stranger's. So a stranger is refused only if its own address reaches the ACL.
func clientAndCluster(t *testing.T) string {
	t.Helper()
	addresses := []string{outsideClient.ip, "10.244.0.0/16"}
	for _, node := range kube.Nodes {
		ip, err := kube.ContainerIP(node)
		must(t, err)
		addresses = append(addresses, ip)
	}
	return clients(addresses...)
}

func checkOnlyTheClientIsServed(t *testing.T, url string) {
	t.Helper()
	outsideStranger.awaitAnswer(t, url, http.StatusForbidden)
	outsideClient.read(t, "cvmfs", url, "any", "hit")
}

// service returns the clients' Service, which must expose the cache's port and no other.
func (c cache) service(t *testing.T) *corev1.Service {
	t.Helper()
	var service corev1.Service
	must(t, c.Get(t.Context(), &service))
	if len(service.Spec.Ports) != 1 || service.Spec.Ports[0].Name != "cache" {
		t.Fatalf("the Service has the ports %+v, want the cache's alone", service.Spec.Ports)
	}
	return &service
}

func TestClusterIPRefusesAStranger(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.apply(t, cvmfs, "access: {clients: [10.0.0.0/8, 172.16.0.0/12], deny: ['"+podStranger.ip+"']}")
		podStranger.awaitAnswer(t, c.url(), http.StatusForbidden)
		podClient.read(t, "cvmfs", c.url(), "miss", "hit")
	})
}

func TestNodePortRefusesAStranger(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.apply(t, cvmfs, clientAndCluster(t), expose("NodePort", 6081))
		pod, port := c.awaitPods(t, 1)[0], c.service(t).Spec.Ports[0].NodePort
		checkOnlyTheClientIsServed(t, httpURL(pod.Status.HostIP, port))

		// A node without a pod could pass the request on only under its own address.
		other, err := kube.ContainerIP(kube.Workers[1-slices.Index(kube.Workers, pod.Spec.NodeName)])
		must(t, err)
		if response, err := outsideStranger.get(httpURL(other, port)); err == nil {
			t.Errorf("a node without a pod answered:\n%s", response)
		}
	})
}

func TestHostPortRefusesAStranger(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.allowHostAccess(t)
		port := map[way]int32{operator: 7081, v4cvmfs: 7082}[c.way]
		c.apply(t, cvmfs, clientAndCluster(t), expose("HostPort", port))
		node := c.awaitPods(t, 1)[0].Status.HostIP
		checkOnlyTheClientIsServed(t, httpURL(node, port))

		_, err := outsideClient.get(httpURL(node, kube.AdminPort) + "/status")
		must(t, kube.Contains(fmt.Sprint(err), "connection refused"))
	})
}

// kind has no load balancer, so the test does what one in MetalLB's manner would: it gives the
// Service an address, and routes that to a node that has a pod.
func TestLoadBalancerRefusesAStranger(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.apply(t, cvmfs, clientAndCluster(t), "expose: {type: LoadBalancer, annotations: {example.org/pool: grid}}")
		node, service := c.awaitPods(t, 1)[0].Status.HostIP, c.service(t)
		if got := service.Annotations["example.org/pool"]; got != "grid" {
			t.Errorf("the Service's annotation is %q, want grid", got)
		}

		// An address that is free in the nodes' network, so that no packet for it can leave.
		octets := netip.MustParseAddr(node).As4()
		octets[3] = map[way]byte{operator: 201, v4cvmfs: 202}[c.way]
		address := netip.AddrFrom4(octets).String()
		run(t, c.Kubectl("patch", "service", c.Name, "--subresource=status",
			"-p", `{"status": {"loadBalancer": {"ingress": [{"ip": "`+address+`"}]}}}`)...)
		for _, outsider := range []host{outsideClient, outsideStranger} {
			run(t, outsider.command("ip", "route", "replace", address, "via", node)...)
		}
		// Until kube-proxy has the address, the node would redirect the outsiders away from itself.
		eventually(t, func() error {
			return kube.Contains(run(t, "docker", "exec", c.pods(t)[0].Spec.NodeName, "iptables-save", "-t", "nat"), address+"/32")
		})
		outsideClient.awaitAnswer(t, httpURL(address, 6081), http.StatusOK)
		// kube-proxy drops what is outside loadBalancerSourceRanges, before the ACL could send a 403.
		if response, err := outsideStranger.get(httpURL(address, 6081)); err == nil {
			t.Errorf("an address outside loadBalancerSourceRanges %v got a response:\n%s", service.Spec.LoadBalancerSourceRanges, response)
		}
		// The node port is not filtered, so there the ACL must reject the stranger.
		checkOnlyTheClientIsServed(t, httpURL(node, service.Spec.Ports[0].NodePort))

		if c.way == operator {
			run(t, c.Kubectl("wait", "--for=jsonpath={.status.endpoint}="+httpURL(address, 6081), "cacheproxy/"+c.Name, kube.TimeoutFlag)...)
		}
	})
}

func TestProxyProtocolIsTakenOnlyFromListedBalancers(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		balancer := outsideClient
		c.apply(t, cvmfs, clients("192.0.2.10"), "expose: {type: NodePort, proxyProtocol: {from: ['"+balancer.ip+"']}}")
		url := httpURL(c.awaitPods(t, 1)[0].Status.HostIP, c.service(t).Spec.Ports[0].NodePort)
		balancer.awaitAnswer(t, url, http.StatusOK, "--on-behalf-of=192.0.2.10")
		balancer.awaitAnswer(t, url, http.StatusForbidden, "--on-behalf-of=192.0.2.11")
		outsideStranger.awaitAnswer(t, url, http.StatusForbidden, "--on-behalf-of=192.0.2.10")
	})
}

package cluster

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// They are not imported, since that would link the operator's builders into the cache's program.
func TestTheNamesAreThoseOfThePods(t *testing.T) {
	got := [...]string{selector, labelName, container, portCache, portProxy}
	want := [...]string{workload.LabelName + "=" + workload.AppName, workload.LabelInstance, workload.Container, workload.PortCache, workload.PortProxy}
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClientsGetTheAddressesOfTheWayIn(t *testing.T) {
	balancers := []corev1.LoadBalancerIngress{{IP: "192.0.2.80"}, {Hostname: "lb.example.org"}}
	for _, c := range []struct {
		name             string
		kind             corev1.ServiceType
		target, hostPort string
		ingress          []corev1.LoadBalancerIngress
		want, note       string
	}{
		{"ClusterIP", corev1.ServiceTypeClusterIP, portCache, "", nil, "site.grid.svc:3128", "inside the cluster"},
		{"NodePort", corev1.ServiceTypeNodePort, portCache, "", nil, "192.0.2.1:30001 [2001:db8::2]:30001", "Only nodes"},
		{"HostPort", corev1.ServiceTypeClusterIP, portCache, portCache, nil, "192.0.2.1:8080 [2001:db8::2]:8080", "Only nodes"},
		{"LoadBalancer", corev1.ServiceTypeLoadBalancer, portProxy, "", balancers, "192.0.2.80:3128 lb.example.org:3128", ""},
		{"a pending LoadBalancer", corev1.ServiceTypeLoadBalancer, portCache, "", nil, "", "no address yet"},
		{"NodePort behind a balancer", corev1.ServiceTypeNodePort, portProxy, "", nil, "", "PROXY protocol"},
		{"HostPort behind a balancer", corev1.ServiceTypeClusterIP, portCache, portProxy, nil, "", "PROXY protocol"},
	} {
		var service corev1.Service
		service.Name, service.Namespace, service.Spec.Type, service.Status.LoadBalancer.Ingress = "site", "grid", c.kind, c.ingress
		service.Spec.Ports = []corev1.ServicePort{
			{Name: portCache, Port: 3128, NodePort: 30001, TargetPort: intstr.FromString(c.target)},
			{Name: "snmp", Port: 3401, NodePort: 30002},
		}
		var pods []corev1.Pod
		for _, node := range []string{"192.0.2.1", "", "2001:db8::2"} {
			pods = append(pods, corev1.Pod{
				Spec:   corev1.PodSpec{Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: c.hostPort, HostPort: 8080}}}}},
				Status: corev1.PodStatus{HostIP: node},
			})
		}
		addresses, note := clientAddresses(&service, pods)
		if got := strings.Join(addresses, " "); got != c.want || !strings.Contains(note, c.note) {
			t.Errorf("%s: got %q and %q, want %q and %q", c.name, got, note, c.want, c.note)
		}
	}
}

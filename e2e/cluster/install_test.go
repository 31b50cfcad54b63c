//go:build e2e

package cluster_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// itemsOf is the number of objects or queries that a client reads of each service.
var itemsOf = map[string]int{"cvmfs": len(sim.Objects()), "frontier": 50}

func TestEverythingIsFetchedOnceAndThenHit(t *testing.T) {
	t.Parallel()
	tests := []struct {
		way      way
		engine   string
		services []string
	}{
		{v4cvmfs, "Varnish", []string{"cvmfs"}},
		{v4cvmfs, "Squid", []string{"cvmfs"}},
		{v4a, "Varnish", []string{"frontier"}},
		{operator, "Varnish", []string{"cvmfs", "frontier"}},
		{operator, "Squid", []string{"cvmfs", "frontier"}},
	}
	for _, test := range tests {
		t.Run(string(test.way)+"-"+test.engine, func(t *testing.T) {
			t.Parallel()
			c := newCache(t, test.way)
			origin := c.startOrigin(t)
			spec := []string{"engine: " + test.engine}
			for _, service := range test.services {
				spec = append(spec, origin.of(service))
			}
			c.apply(t, spec...)
			for _, service := range test.services {
				before := origin.served(t)
				podClient.read(t, service, c.url(), "miss", "hit")
				after := origin.served(t)
				if got := after.Objects + after.Queries - before.Objects - before.Queries; got != itemsOf[service] {
					t.Errorf("the origin got %d requests for %s, want %d", got, service, itemsOf[service])
				}
			}
			if test.way == operator {
				must(t, kube.Contains(run(t, c.Kubectl("get", "cacheproxies")...), "True", "CVMFS", "Frontier", c.Name+"."+c.Namespace+".svc"))
			} else {
				run(t, c.Helm("test", c.Name)...)
			}
		})
	}
}

func TestOperatorChartPassesItsHelmTest(t *testing.T) {
	t.Parallel()
	must(t, kube.Contains(run(t, "helm", "test", kube.OperatorRelease, "-n", kube.OperatorNamespace), "Succeeded"))
}

func TestChartsInstallWithNoValues(t *testing.T) {
	t.Parallel()
	checkNoWayOut(t)
	for way, setting := range map[way]string{v4cvmfs: "CVMFS_HTTP_PROXY=", v4a: "FRONTIER_SERVER="} {
		t.Run(string(way), func(t *testing.T) {
			t.Parallel()
			c := newCache(t, way)
			notes := run(t, c.Helm("install", c.Name, "charts/"+string(way), "--wait")...)
			must(t, kube.Contains(notes, setting, c.Name+"."+c.Namespace+".svc"))
			// No origin can be reached, and readiness must not depend on one.
			c.awaitPods(t, 1)
			must(t, kube.Contains(run(t, c.Helm("test", c.Name)...), "Succeeded"))
		})
	}
}

// checkNoWayOut must pass before a cache is started on the presets, which name public servers.
func checkNoWayOut(t *testing.T) {
	t.Helper()
	corefile := run(t, "kubectl", "-n", "kube-system", "get", "configmap", "coredns", "-o", "jsonpath={.data.Corefile}")
	if strings.Contains(corefile, "forward") {
		t.Fatalf("the cluster's DNS forwards queries:\n%s", corefile)
	}
	for _, node := range kube.Workers {
		run(t, "docker", "exec", node, "iptables", "--wait", "-t", "mangle", "-C", "FORWARD", "-m", "conntrack", "--ctstate", "NEW", "-j", "DROP")
	}

	// The rule works: a server just outside the cluster answers its neighbour, and no pod.
	run(t, outsideStranger.command("setsid", "--fork", "sh", "-c", "/sim origin :8000 >/dev/null 2>&1 </dev/null")...)
	outside := httpURL(outsideStranger.ip, 8000)
	outsideClient.awaitAnswer(t, outside, http.StatusOK)
	_, err := podClient.get(outside + sim.ManifestPath)
	must(t, kube.Contains(fmt.Sprint(err), "i/o timeout"))
}

// A user's values file for SLATE's charts, with its origin, its client and two host ports left open.
const slateValues = `
Instance: slate01
Site: "EXAMPLE-T2"
varnish_size: "128M"
varnish_transient_mem: "16M"
monitoring: {es: false, snmp: true}
ports:
  varnish_container_port: "80"
  varnish_port: "%d"
  snmp_container_port: 3401
  snmp_port: %d
nodeSelector:
  kubernetes.io/hostname: %s
acl: |-
  "localhost";
  "%s"/32;  // the worker node
backends:
  - {name: near, host: %s, port: 8000}
resources:
  requests: {cpu: "100m", memory: 256Mi}
  limits: {memory: 512Mi}
`

func TestSLATEInstallsWithRightsInOneNamespace(t *testing.T) {
	t.Parallel()
	tests := []struct {
		way            way
		service        string
		port, snmpPort int32
	}{
		{v4cvmfs, "cvmfs", 6081, 3401},
		{v4a, "frontier", 6082, 3402},
	}
	for _, test := range tests {
		t.Run(string(test.way), func(t *testing.T) {
			t.Parallel()
			c := newCache(t, test.way)
			c.Name += "-slate01"
			c.allowHostAccess(t)
			user := "slate-" + c.Namespace
			run(t, c.Kubectl("create", "rolebinding", "slate", "--clusterrole=edit", "--user", user)...)
			eventually(t, func() error {
				_, err := kube.Run(c.Kubectl("auth", "can-i", "create", "deployments", "--as", user)...)
				return err
			})

			values := fmt.Sprintf(slateValues, test.port, test.snmpPort, kube.Workers[0], outsideClient.ip, originHost)
			_, err := kube.RunWithInput(values, "helm3", "install", c.Name, "charts/"+string(test.way), "-n", c.Namespace,
				"--kube-as-user", user, "--values=-",
				"--set", "SLATE.Logging.Enabled=false,SLATE.Cluster.Name=example,SLATE.Cluster.DNSName=example.example.org",
				"--set", "SLATE.Cluster.ClusterID=cluster_abc,SLATE.Instance.ID=instance_Xy-Z",
				"--set", "SLATE.Metadata.Group=example,SLATE.Metadata.GroupEmail=ops@example.org")
			must(t, err)
			pod := c.awaitPods(t, 1)[0]

			found := run(t, c.Kubectl("get", "deployments,pods,services", "-o", "name", "--as", user, "--selector", "release="+c.Name)...)
			must(t, kube.Contains(found, "deployment.apps/"+c.Name, "pod/"+pod.Name, "service/"+c.Name))
			if got := pod.Labels["instanceID"]; got != "instance_Xy-Z" || pod.Spec.NodeName != kube.Workers[0] {
				t.Errorf("the pod has instanceID %q and is on %s", got, pod.Spec.NodeName)
			}
			node := httpURL(pod.Status.HostIP, test.port)
			outsideClient.read(t, test.service, node, "miss", "hit")
			outsideClient.awaitPoll(t, fmt.Sprintf("%s:%d", pod.Status.HostIP, test.snmpPort), "public", 2*itemsOf[test.service])
			outsideStranger.awaitAnswer(t, node, http.StatusForbidden)

			run(t, "helm3", "uninstall", c.Name, "-n", c.Namespace, "--kube-as-user", user)
			c.awaitPods(t, 0)
		})
	}
}

func TestWrongSpecsAreRefusedWithTheField(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		for field, spec := range map[string][]string{
			"replicas":      {cvmfs, "replicas: -1"},
			"replcias":      {cvmfs, "replcias: 2"},
			"url":           {"cvmfs: {origins: [{url: 'ftp://" + originHost + "'}]}"},
			"clients":       {cvmfs, "expose: {type: NodePort}"},
			"site":          {cvmfs, `site: 'x"; return (pipe); #'`},
			"limits.memory": {cvmfs, "storage: {memory: 2Gi}", "resources: {limits: {memory: 1Gi}}"},
			"parameters":    {cvmfs, "varnish: {parameters: {cc_command: 'true'}}"},
		} {
			if err := kube.Contains(fmt.Sprint(c.Submit(spec...)), field); err != nil {
				t.Errorf("%q: %v", spec, err)
			}
		}
		if left := run(t, c.Kubectl("get", "cacheproxies,deployments,services", "-o", "name")...); left != "" {
			t.Errorf("the refused specs left %s", left)
		}
	})
}

// OpenShift gives each namespace's pods a UID of its own, with no entry in /etc/passwd.
func TestImagesRunUnderAnyUID(t *testing.T) {
	t.Parallel()
	const uid = 1000730000
	runAsUID := func(namespace, deploymentName string) *corev1.Pod {
		var deployment appsv1.Deployment
		must(t, api.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: deploymentName}, &deployment))
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "any-uid"}, Spec: deployment.Spec.Template.Spec}
		pod.Spec.TopologySpreadConstraints = nil
		security := pod.Spec.Containers[0].SecurityContext
		security.RunAsUser, security.RunAsGroup = new(int64(uid)), new(int64(0))
		must(t, api.Create(t.Context(), pod))
		undoLater(t, "kubectl", "-n", namespace, "delete", "pod", pod.Name, "--wait=false")
		run(t, "kubectl", "-n", namespace, "wait", "--for=condition=Ready", "pod/"+pod.Name, kube.TimeoutFlag)
		must(t, api.Get(t.Context(), client.ObjectKeyFromObject(pod), pod))
		return pod
	}
	runAsUID(kube.OperatorNamespace, kube.OperatorRelease)

	for _, engine := range []string{"Varnish", "Squid"} {
		c := newCache(t, v4cvmfs)
		c.apply(t, cvmfs, "engine: "+engine, "replicas: 0")
		pod := runAsUID(c.Namespace, c.Name)
		podClient.read(t, "cvmfs", podURL(*pod), "miss", "hit")
		inside := run(t, "kubectl", "-n", c.Namespace, "exec", pod.Name, "--", "sh", "-c",
			"grep -E '^(Uid|CapEff)' /proc/1/status; touch /tmp/file /run/secrets/kubernetes.io/serviceaccount/token 2>&1; true")
		must(t, kube.Contains(inside, "Uid:\t"+strconv.Itoa(uid), "CapEff:\t0000000000000000", "file': Read-only file system", "token': No such file"))
	}
}

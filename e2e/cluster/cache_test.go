//go:build e2e

package cluster_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// cvmfs is a whole spec, on the origin that tests share.
var cvmfs = origin(originURL).of("cvmfs")

func clients(addresses ...string) string {
	return "access: {clients: ['" + strings.Join(addresses, "', '") + "']}"
}

// way is how a cache is installed: by the operator, or by the chart of that name.
type way string

const (
	operator way = "operator"
	v4cvmfs  way = "v4cvmfs"
	v4a      way = "v4a"
)

// cache is one cache in a namespace of its own. Its objects are named after its way.
type cache struct {
	kube.Cache
	way way
}

func newCache(t *testing.T, way way) cache {
	t.Helper()
	made, err := api.NewCache(string(way))
	must(t, err)
	if way != operator {
		made.Chart = "charts/" + string(way)
	}
	undoLater(t, "kubectl", "delete", "namespace", made.Namespace, "--wait=false")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(made.Describe())
		}
	})
	return cache{made, way}
}

// bothWays runs a test in parallel on the operator's cache and on a chart's.
func bothWays(t *testing.T, test func(t *testing.T, c cache)) {
	t.Helper()
	t.Parallel()
	for _, way := range []way{operator, v4cvmfs} {
		t.Run(string(way), func(t *testing.T) {
			t.Parallel()
			test(t, newCache(t, way))
		})
	}
}

// allowHostAccess lifts Pod Security, whose other levels refuse host ports and host paths.
func (c cache) allowHostAccess(t *testing.T) {
	t.Helper()
	run(t, "kubectl", "label", "--overwrite", "namespace", c.Namespace, "pod-security.kubernetes.io/enforce=privileged")
}

// apply submits a spec and waits for its pods.
func (c cache) apply(t *testing.T, spec ...string) {
	t.Helper()
	must(t, c.Submit(spec...))
	c.awaitRollout(t)
}

func (c cache) awaitRollout(t *testing.T) {
	t.Helper()
	if c.way == operator {
		c.awaitCondition(t, v1alpha1.ConditionReady, metav1.ConditionTrue)
	}
	run(t, c.Kubectl("rollout", "status", "deployments,statefulsets", kube.TimeoutFlag)...)
}

// awaitCondition waits for a condition that describes the present spec, with every part in its message.
func (c cache) awaitCondition(t *testing.T, kind string, status metav1.ConditionStatus, parts ...string) v1alpha1.CacheProxyStatus {
	t.Helper()
	found, err := c.AwaitCondition(t.Context(), kind, status, parts...)
	must(t, err)
	return found
}

func (c cache) url() string { return httpURL(c.Name+"."+c.Namespace+".svc", 6081) }

// pods lists the cache's pods, those that are draining included.
func (c cache) pods(t *testing.T) []corev1.Pod {
	t.Helper()
	pods, err := c.Pods().List(t.Context())
	must(t, err)
	return pods
}

// awaitPods waits until the cache has just so many pods, all ready, and none of the old ones.
func (c cache) awaitPods(t *testing.T, count int, old ...corev1.Pod) []corev1.Pod {
	t.Helper()
	pods, err := c.Pods().Await(t.Context(), count, old...)
	must(t, err)
	return pods
}

// checkNeverRestarted fails unless that pod is still the cache's only one, in its first container.
func (c cache) checkNeverRestarted(t *testing.T, before corev1.Pod) {
	t.Helper()
	now := c.awaitPods(t, 1)[0]
	if restarts := now.Status.ContainerStatuses[0].RestartCount; now.UID != before.UID || restarts != 0 {
		t.Errorf("pod %s has %d restarts, want %s with none", now.Name, restarts, before.Name)
	}
}

// hurryKubelet does as the charts' notes advise. Otherwise a changed ConfigMap or Secret takes over a
// minute to reach the pod.
func (c cache) hurryKubelet(t *testing.T, pod corev1.Pod) {
	t.Helper()
	run(t, c.Kubectl("annotate", "pod", pod.Name, "cacheproxy.dev/helm-revision=2")...)
}

// snapshot is the part of /status that tests read.
type snapshot struct {
	Version  string
	Engine   struct{ Name string }
	Replicas struct{ Owners int }
}

func snapshotOf(t *testing.T, pod corev1.Pod) (s snapshot) {
	t.Helper()
	podClient.getJSON(t, httpURL(pod.Status.PodIP, kube.AdminPort)+"/status", &s)
	return s
}

func podURL(pod corev1.Pod) string { return httpURL(pod.Status.PodIP, 6081) }

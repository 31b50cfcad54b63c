//go:build e2e

package cluster_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

// resized is a setting that only a restart applies.
const resized = "storage: {memory: 96Mi}"

// roll applies a spec that needs new pods, and waits until every old one has gone.
func (c cache) roll(t *testing.T, spec ...string) []corev1.Pod {
	t.Helper()
	old := c.pods(t)
	c.apply(t, spec...)
	return c.awaitPods(t, len(old), old...)
}

func TestRolloutUnderLoadLosesNoRequest(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.apply(t, cvmfs)
		stop := podClient.load(t, "cvmfs", c.url())
		c.roll(t, cvmfs, resized)
		stop()
	})
}

func TestChangingTheEngineUnderLoadLosesNoRequest(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.apply(t, cvmfs, clients(podClient.ip))
		stop := podClient.load(t, "cvmfs", c.url())
		for _, engine := range []string{"Squid", "Varnish"} {
			pod := c.roll(t, cvmfs, clients(podClient.ip), "engine: "+engine)[0]
			if got := snapshotOf(t, pod).Engine.Name; !strings.EqualFold(got, engine) {
				t.Errorf("the engine is %q, want %s", got, engine)
			}
			podStranger.awaitAnswer(t, c.url(), http.StatusForbidden)
		}
		stop()
	})
}

func TestHostPortRolloutCompletesWithNoSpareNode(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.allowHostAccess(t)
		port := map[way]int32{operator: 7091, v4cvmfs: 7092}[c.way]
		spec := []string{cvmfs, "replicas: 2", clients(outsideClient.ip), expose("HostPort", port)}
		c.apply(t, spec...)
		for _, pod := range c.roll(t, append(spec, resized)...) {
			outsideClient.read(t, "cvmfs", httpURL(pod.Status.HostIP, port), "any")
		}
	})
}

// This test is not parallel, since it takes a node away.
func TestDrainUnderLoadLosesNoRequestAndIsNotBlocked(t *testing.T) {
	pairs := []cache{newCache(t, operator), newCache(t, v4cvmfs)}
	singles := []cache{newCache(t, operator), newCache(t, v4cvmfs)}
	node := kube.Workers[0]
	for i := range pairs {
		must(t, pairs[i].Submit(cvmfs, "replicas: 2"))
		must(t, singles[i].Submit(cvmfs, "placement: {nodeSelector: {kubernetes.io/hostname: "+node+"}}"))
	}
	var stops []func()
	for i, c := range pairs {
		singles[i].awaitPods(t, 1)
		if !slices.ContainsFunc(c.awaitPods(t, 2), func(pod corev1.Pod) bool { return pod.Spec.NodeName == node }) {
			t.Fatalf("%s has no replica on %s", c.way, node)
		}
		stops = append(stops, podClient.load(t, "cvmfs", c.url()))
	}

	undoLater(t, "kubectl", "uncordon", node)
	// With --force it also removes the finished pods of `helm test`, which have no controller.
	run(t, "kubectl", "drain", node, "--ignore-daemonsets", "--delete-emptydir-data", "--force", kube.TimeoutFlag)
	for i, c := range pairs {
		c.awaitPods(t, 2)
		stops[i]()
	}
}

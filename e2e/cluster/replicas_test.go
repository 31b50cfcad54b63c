//go:build e2e

package cluster_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// awaitSharing waits until so many replicas are ready, and each knows the others.
func (c cache) awaitSharing(t *testing.T, count int) []corev1.Pod {
	t.Helper()
	pods := c.awaitPods(t, count)
	for _, pod := range pods {
		eventually(t, func() error {
			if owners := snapshotOf(t, pod).Replicas.Owners; owners != count {
				return fmt.Errorf("%s shares its keys among %d replicas, want %d", pod.Name, owners, count)
			}
			return nil
		})
	}
	return pods
}

func TestReplicasShareOneCacheAndAllComeBack(t *testing.T) {
	repositoryBytes := 0
	for _, path := range sim.Objects() {
		repositoryBytes += len(sim.File(path))
	}
	bothWays(t, func(t *testing.T, c cache) {
		origin := c.startOrigin(t)
		c.apply(t, origin.of("cvmfs"), "replicas: 3")
		checkShared := func() []corev1.Pod {
			t.Helper()
			pods, before := c.awaitSharing(t, 3), origin.served(t)
			for _, pod := range pods {
				podClient.read(t, "cvmfs", podURL(pod), "any")
			}
			times := float64(origin.served(t).CVMFSBytes-before.CVMFSBytes) / float64(repositoryBytes)
			t.Logf("each byte came from the origin %.2f times", times)
			if times > 1.1 {
				t.Error("want 1.1 at most")
			}
			return pods
		}
		pods := checkShared()

		stop := podClient.load(t, "cvmfs", podURL(pods[0]))
		run(t, c.Kubectl("delete", "pod", pods[1].Name, "--now")...)
		c.awaitSharing(t, 3)
		stop()

		run(t, c.Kubectl("delete", "pods", "--selector=app.kubernetes.io/name=cacheproxy", "--now")...)
		checkShared()
	})
}

func TestImageChangeUnderLoadKeepsTheHotSet(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		origin := c.startOrigin(t)
		c.apply(t, origin.of("cvmfs"))
		next := "localhost/cacheproxy:" + c.Namespace
		image := c.awaitPods(t, 1)[0].Spec.Containers[0].Image
		for _, node := range kube.Workers {
			run(t, "docker", "exec", node, "ctr", "--namespace=k8s.io", "images", "tag", image, next)
		}
		podClient.read(t, "cvmfs", c.url(), "miss", "hit")
		before := origin.served(t)

		stop := podClient.load(t, "cvmfs", c.url())
		if got := c.roll(t, origin.of("cvmfs"), "image: "+next)[0].Spec.Containers[0].Image; got != next {
			t.Errorf("the image is %s, want %s", got, next)
		}
		stop()
		podClient.read(t, "cvmfs", c.url(), "any")
		origin.checkRefetched(t, before, 5)
	})
}

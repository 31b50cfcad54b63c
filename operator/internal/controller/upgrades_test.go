package controller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/controller"
)

func upgraded(options *controller.Options) { options.CacheImage = "example.org/cache:2" }

// runningCaches are built by an operator that has since stopped.
func runningCaches(s site, names ...string) []string {
	s.Helper()
	old := s.startOperator()
	for _, name := range names {
		s.apply(name, "cvmfs: {}")
		s.finishRollout(name)
	}
	old.stop()
	return names
}

func (s site) hasNewImage(name string) bool {
	s.Helper()
	return get[appsv1.Deployment](s, name).Spec.Template.Spec.Containers[0].Image == "example.org/cache:2"
}

// awaitTurn waits until one of the caches rolls and the others say that they wait, and returns both.
func (s site) awaitTurn(names []string) (string, []string) {
	s.Helper()
	var turn int
	s.eventually(func() error {
		if turn = slices.IndexFunc(names, s.hasNewImage); turn < 0 {
			return fmt.Errorf("none of %q rolls", names)
		}
		return nil
	})
	await(s, names[turn], "has its turn", func(cache *v1alpha1.CacheProxy) bool { return !cache.Status.UpgradeStartTime.IsZero() })
	waiting := slices.Delete(slices.Clone(names), turn, turn+1)
	for _, name := range waiting {
		s.awaitCondition(name, progressing, true, "UpgradeQueued")
	}
	if slices.ContainsFunc(waiting, s.hasNewImage) {
		s.Fatalf("%s does not roll alone", names[turn])
	}
	return names[turn], waiting
}

func TestAnUpgradeRollsOneCacheAtATime(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	names := runningCaches(s, "a", "b", "c", "d")
	first := s.startOperator(upgraded)
	rolling, waiting := s.awaitTurn(names)

	first.stop()
	s.startOperator(upgraded)
	s.catchUp()
	if slices.ContainsFunc(waiting, s.hasNewImage) {
		t.Fatal("a restart of the operator lost the turn")
	}

	s.finishRollout(rolling)
	await(s, rolling, "has given up its turn", func(cache *v1alpha1.CacheProxy) bool { return cache.Status.UpgradeStartTime.IsZero() })
	rolling, waiting = s.awaitTurn(waiting)
	s.apply(rolling, "cvmfs: {}, suspend: true")
	rolling, waiting = s.awaitTurn(waiting)
	s.must(admin.Delete(t.Context(), get[v1alpha1.CacheProxy](s, rolling)))
	s.awaitTurn(waiting)
}

func TestAQueuedCacheStillFollowsItsSpec(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	names := runningCaches(s, "a", "b")
	s.startOperator(upgraded)
	_, waiting := s.awaitTurn(names)
	name := waiting[0]

	s.apply(name, "cvmfs: {}, replicas: 3", clients)
	s.awaitCondition(name, progressing, true, "UpgradeQueued")
	if !strings.Contains(get[corev1.ConfigMap](s, name).Data["cacheproxy.yaml"], "192.0.2.0/24") {
		t.Error("a live change waits for the upgrade")
	}
	if *get[appsv1.Deployment](s, name).Spec.Replicas != 3 || s.hasNewImage(name) {
		t.Error("scaling must work, and must not jump the queue")
	}

	s.apply(name, "cvmfs: {}, storage: {memory: 1Gi}")
	if !s.hasNewImage(name) {
		t.Error("a restart that the spec asks for waits for the upgrade")
	}
}

func TestAStuckCacheHoldsUpTheOthersOnlyUntilTheTimeout(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	names := runningCaches(s, "a", "b", "c")
	s.startOperator(upgraded, func(options *controller.Options) { options.UpgradeTimeout = time.Second })
	for _, name := range names {
		await(s, name, "is upgraded", func(*appsv1.Deployment) bool { return s.hasNewImage(name) })
	}
}

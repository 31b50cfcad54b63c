//go:build e2e

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// earlierDir is what earlier.sh has built.
const earlierDir = "bin/earlier/"

// This test is not parallel, since the others need today's operator.
func TestUpgradeUnderLoadKeepsRequestsDisksAndSpecs(t *testing.T) {
	content, err := os.ReadFile(earlierDir + "version")
	must(t, err)
	earlier := strings.TrimSpace(string(content))
	run(t, "e2e/kind/cluster.sh", "load", "cacheproxy:"+earlier, "cacheproxy-operator:"+earlier)
	t.Cleanup(func() { must(t, kube.InstallOperator(kube.OperatorChart)) })
	must(t, kube.InstallOperator(earlierDir+"cacheproxy-operator-"+earlier+".tgz"))

	caches := []*diskCache{newDiskCache(t, operator), newDiskCache(t, v4cvmfs)}
	chart := caches[1]
	today := chart.Chart
	chart.Chart = earlierDir + "v4cvmfs-" + earlier + ".tgz"
	shelf := newCache(t, operator)
	stored := shelf.storeSpecs(t, earlierDir+"specs/*")

	// Only the disks hold these objects from here on, and the load reads others.
	scaleAll(t, caches, 2)
	for _, c := range caches {
		podClient.read(t, "cvmfs", podURL(c.awaitSharing(t, 2)[0]), "miss")
		c.filled = c.origin.served(t).Objects
	}
	scaleAll(t, caches, 0)
	scaleAll(t, caches, 2)

	var stops []func()
	for _, c := range caches {
		c.old = c.checkVersion(t, earlier, true)
		stops = append(stops, podClient.load(t, "generated", c.url()), podClient.load(t, "frontier", c.url()))
	}
	chart.Chart = today
	must(t, chart.Submit(chart.spec(2)...))
	must(t, kube.InstallOperator(kube.OperatorChart))
	for _, c := range caches {
		c.awaitPods(t, 2, c.old...)
	}
	for _, stop := range stops {
		stop()
	}

	for _, c := range caches {
		podClient.read(t, "cvmfs", podURL(c.checkVersion(t, earlier, false)[1]), "hit")
		if again := c.origin.served(t).Objects - c.filled; again != 0 {
			t.Errorf("%s's cache fetched %d of %d objects again", c.way, again, c.filled)
		}
	}
	caches[0].awaitCondition(t, v1alpha1.ConditionProgressing, metav1.ConditionFalse)
	caches[0].awaitCondition(t, v1alpha1.ConditionDegraded, metav1.ConditionFalse)
	for _, object := range stored {
		shelf.checkOpensWhole(t, object)
	}
}

// diskCache has a claim for each replica, and an origin of its own.
type diskCache struct {
	cache
	origin origin
	// filled is the origin's count of objects when the disks were full.
	filled int
	old    []corev1.Pod
}

func newDiskCache(t *testing.T, way way) *diskCache {
	t.Helper()
	c := newCache(t, way)
	c.makeVolumes(t, kube.Workers...)
	return &diskCache{cache: c, origin: c.startOrigin(t)}
}

func (c *diskCache) spec(replicas int) []string {
	return []string{
		c.origin.of("cvmfs"), c.origin.of("frontier"), fmt.Sprint("replicas: ", replicas),
		"storage: {memory: 64Mi, disk: {size: 64Mi, claimPerReplica: {storageClassName: " + c.Namespace + "}}}",
	}
}

func scaleAll(t *testing.T, caches []*diskCache, replicas int) {
	t.Helper()
	for _, c := range caches {
		must(t, c.Submit(c.spec(replicas)...))
	}
	for _, c := range caches {
		c.awaitSharing(t, replicas)
	}
}

// checkVersion returns the pods, and fails unless they all run that version, or else none does.
func (c *diskCache) checkVersion(t *testing.T, version string, want bool) []corev1.Pod {
	t.Helper()
	pods := c.awaitSharing(t, 2)
	for _, pod := range pods {
		if got := snapshotOf(t, pod).Version; (got == version) != want {
			t.Fatalf("%s runs %s, and the earlier version is %s", pod.Name, got, version)
		}
	}
	return pods
}

// storeSpecs creates the CacheProxies in some files, with no pods, and returns them as they were stored.
func (c cache) storeSpecs(t *testing.T, pattern string) (stored []*unstructured.Unstructured) {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if len(files) == 0 {
		t.Fatalf("no %s: %v", pattern, err)
	}
	for i, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		object := new(unstructured.Unstructured)
		must(t, yaml.Unmarshal(content, object))
		object.SetNamespace(c.Namespace)
		object.SetName(fmt.Sprint(object.GetName(), "-", i))
		must(t, unstructured.SetNestedField(object.Object, int64(0), "spec", "replicas"))
		must(t, api.Create(t.Context(), object))
		stored = append(stored, object)
	}
	return stored
}

// checkOpensWhole wants today's CRD to keep and accept every field, and today's operator to know and use them.
func (c cache) checkOpensWhole(t *testing.T, stored *unstructured.Unstructured) {
	t.Helper()
	c.Name = stored.GetName()
	now := new(unstructured.Unstructured)
	now.SetGroupVersionKind(stored.GroupVersionKind())
	must(t, c.Get(t.Context(), now))
	if !holds(now.Object["spec"], stored.Object["spec"]) {
		t.Errorf("%s was stored as\n%v\nand reads as\n%v", c.Name, stored.Object["spec"], now.Object["spec"])
	}
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(now.Object, new(v1alpha1.CacheProxy), true))

	// An update would let an unchanged field through, whatever the rules now say of it.
	now.SetName("copy")
	now.SetResourceVersion("")
	must(t, api.Create(t.Context(), now, client.DryRunAll))

	run(t, c.Kubectl("patch", "cacheproxy", c.Name, "--type=merge", "-p", `{"spec": {"site": "UPGRADED"}}`)...)
	c.awaitCondition(t, v1alpha1.ConditionDegraded, metav1.ConditionFalse)
}

// holds reports whether a value has all that another has. It may have more fields, such as new defaults.
func holds(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		fields, ok := whole.(map[string]any)
		for name, value := range part {
			ok = ok && holds(fields[name], value)
		}
		return ok
	case []any:
		items, ok := whole.([]any)
		ok = ok && len(items) == len(part)
		for i, value := range part {
			ok = ok && holds(items[i], value)
		}
		return ok
	}
	return reflect.DeepEqual(whole, part)
}

package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// What the operator's pods and the charts' have in common.
const (
	selector     = "app.kubernetes.io/name=cacheproxy"
	labelName    = "app.kubernetes.io/instance"
	labelRelease = "release" // only the charts'
	container    = "cache"
)

// Cache is one cache's pods.
type Cache struct {
	Name, Namespace string
	Pods            []corev1.Pod
}

// Caches lists the namespace's caches by name. It leaves out pods that have ended or are ending.
func (k Kubectl) Caches(ctx context.Context) ([]Cache, error) {
	list, err := get[corev1.PodList](ctx, k, "pods", "--selector="+selector)
	if err != nil {
		return nil, err
	}
	byName := map[string][]corev1.Pod{}
	for _, pod := range list.Items {
		ended := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if name := pod.Labels[labelName]; name != "" && !ended {
			byName[name] = append(byName[name], pod)
		}
	}
	var caches []Cache
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		caches = append(caches, Cache{Name: name, Namespace: byName[name][0].Namespace, Pods: byName[name]})
	}
	return caches, nil
}

// Find returns the cache with a name or, failing that, the Helm release. With no name it returns
// the namespace's only cache.
func (k Kubectl) Find(ctx context.Context, name string) (*Cache, error) {
	caches, err := k.Caches(ctx)
	if err != nil {
		return nil, err
	}
	if len(caches) == 0 {
		where := "the current namespace; choose another with -n"
		if k.Namespace != "" {
			where = "namespace " + k.Namespace
		}
		return nil, fmt.Errorf("no cache has pods in %s", where)
	}
	var names []string
	var release *Cache
	for _, cache := range caches {
		if cache.Name == name || (name == "" && len(caches) == 1) {
			return &cache, nil
		}
		if name != "" && cache.Pods[0].Labels[labelRelease] == name {
			release = &cache
		}
		names = append(names, cache.Name)
	}
	switch {
	case release != nil:
		return release, nil
	case name == "":
		return nil, fmt.Errorf("namespace %s has several caches, so name one: %s", caches[0].Namespace, strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("no cache or Helm release called %q has pods in namespace %s, which has: %s", name, caches[0].Namespace, strings.Join(names, ", "))
}

func containerStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == container {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// whyNotRunning is empty for a pod whose cache runs.
func whyNotRunning(pod *corev1.Pod) string {
	status := containerStatus(pod)
	if status.State.Running != nil {
		return ""
	}
	var reasons []string
	if waiting := status.State.Waiting; waiting != nil {
		reasons = append(reasons, waiting.Reason, waiting.Message)
	}
	if end := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated); end != nil {
		reasons = append(reasons, fmt.Sprintf("it ended with code %d (%s)", end.ExitCode, end.Reason), strings.TrimSpace(end.Message))
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			reasons = append(reasons, condition.Reason, condition.Message)
		}
	}
	reasons = slices.DeleteFunc(reasons, func(reason string) bool { return reason == "" })
	return cmp.Or(strings.Join(reasons, ": "), string(pod.Status.Phase))
}

// RanOutOfMemory reports whether the pod's cache was last ended by its memory limit.
func RanOutOfMemory(pod *corev1.Pod) bool {
	end := containerStatus(pod).LastTerminationState.Terminated
	return end != nil && end.Reason == "OOMKilled"
}

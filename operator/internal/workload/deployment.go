package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	"k8s.io/utils/ptr"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	// minReadySeconds lets a load balancer notice a new pod's node before the next old pod goes.
	minReadySeconds = 5
	revisionHistory = 2
)

// Replicas is the number of pods that are wanted.
func Replicas(cache *v1alpha1.CacheProxy) int32 {
	return ptr.Deref(cache.Spec.Replicas, 1)
}

// Deployment runs the pods, unless the cache IsStateful.
func Deployment(cache *v1alpha1.CacheProxy, image string) *appsv1ac.DeploymentApplyConfiguration {
	return appsv1ac.Deployment(cache.Name, cache.Namespace).
		WithLabels(objectLabels(cache)).
		WithAnnotations(plain(cache.Spec.ExtraAnnotations)).
		WithSpec(appsv1ac.DeploymentSpec().
			WithReplicas(Replicas(cache)).
			WithSelector(podSelector(cache)).
			WithMinReadySeconds(minReadySeconds).
			WithRevisionHistoryLimit(revisionHistory).
			WithStrategy(strategy(&cache.Spec)).
			WithTemplate(PodTemplate(cache, image)))
}

// strategy starts a new pod before an old one goes, unless it would wait for ever for a port, a
// directory or a claim that the old one holds.
func strategy(spec *v1alpha1.CacheProxySpec) *appsv1ac.DeploymentStrategyApplyConfiguration {
	disk := ptr.Deref(spec.Storage.Disk, v1alpha1.Disk{})
	if disk.ExistingClaim != "" {
		return appsv1ac.DeploymentStrategy().WithType(appsv1.RecreateDeploymentStrategyType)
	}
	surge, unavailable := int32(1), int32(0)
	if spec.Expose.Type == v1alpha1.ExposeHostPort || disk.HostPath != "" {
		surge, unavailable = 0, 1
	}
	return appsv1ac.DeploymentStrategy().
		WithType(appsv1.RollingUpdateDeploymentStrategyType).
		WithRollingUpdate(appsv1ac.RollingUpdateDeployment().
			WithMaxSurge(intstr.FromInt32(surge)).
			WithMaxUnavailable(intstr.FromInt32(unavailable)))
}

package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// IsStateful reports whether a StatefulSet runs the pods, in place of a Deployment.
func IsStateful(cache *v1alpha1.CacheProxy) bool {
	return cache.Spec.Storage.Disk != nil && cache.Spec.Storage.Disk.ClaimPerReplica != nil
}

// StatefulSet runs the pods of a cache that IsStateful, each with a claim that outlives it.
func StatefulSet(cache *v1alpha1.CacheProxy, image string) *appsv1ac.StatefulSetApplyConfiguration {
	disk := cache.Spec.Storage.Disk
	claim := (&corev1ac.PersistentVolumeClaimApplyConfiguration{}).
		WithName(diskVolume).
		WithSpec(corev1ac.PersistentVolumeClaimSpec().
			WithAccessModes(corev1.ReadWriteOnce).
			WithResources(corev1ac.VolumeResourceRequirements().WithRequests(corev1.ResourceList{corev1.ResourceStorage: claimSize(disk.Size)})))
	if class := disk.ClaimPerReplica.StorageClassName; class != "" {
		claim.Spec.WithStorageClassName(string(class))
	}
	return appsv1ac.StatefulSet(cache.Name, cache.Namespace).
		WithLabels(objectLabels(cache)).
		WithAnnotations(plain(cache.Spec.ExtraAnnotations)).
		WithSpec(appsv1ac.StatefulSetSpec().
			WithReplicas(Replicas(cache)).
			WithSelector(podSelector(cache)).
			WithServiceName(headlessName(cache)).
			// No pod waits for another to come back.
			WithPodManagementPolicy(appsv1.ParallelPodManagement).
			WithMinReadySeconds(minReadySeconds).
			WithRevisionHistoryLimit(revisionHistory).
			WithTemplate(PodTemplate(cache, image)).
			WithVolumeClaimTemplates(claim))
}

// claimSize adds an eighth for the file system's own needs, and rounds up to whole GiB.
func claimSize(tier resource.Quantity) resource.Quantity {
	const gib = 1 << 30
	size := tier.Value() + tier.Value()/8
	return *resource.NewQuantity((size+gib-1)/gib*gib, resource.BinarySI)
}

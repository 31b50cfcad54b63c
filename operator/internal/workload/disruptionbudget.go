package workload

import (
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	policyv1ac "k8s.io/client-go/applyconfigurations/policy/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// DisruptionBudget lets drains take one pod at a time. Neither a single replica nor a broken one
// ever blocks a drain.
func DisruptionBudget(cache *v1alpha1.CacheProxy) *policyv1ac.PodDisruptionBudgetApplyConfiguration {
	return policyv1ac.PodDisruptionBudget(cache.Name, cache.Namespace).
		WithLabels(objectLabels(cache)).
		WithAnnotations(plain(cache.Spec.ExtraAnnotations)).
		WithSpec(policyv1ac.PodDisruptionBudgetSpec().
			WithSelector(podSelector(cache)).
			WithMaxUnavailable(intstr.FromInt32(1)).
			WithUnhealthyPodEvictionPolicy(policyv1.AlwaysAllow))
}

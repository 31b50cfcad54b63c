package controller

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
)

// findSpecWarning returns a probable mistake that the CRD's rules did not see, or nil. The spec is
// still delivered, so that a running cache keeps running.
func findSpecWarning(cache *v1alpha1.CacheProxy) *problemError {
	// Client-side `kubectl apply` removes nulls from the object, and keeps them in this annotation.
	if paths := document.FindNullFeatures([]byte(cache.Annotations[corev1.LastAppliedConfigAnnotation])); len(paths) > 0 {
		return &problemError{reasonNullFeature, fmt.Sprintf("In the last `kubectl apply`, %s %s", strings.Join(paths, ", "), document.NullFeatureMessage)}
	}
	if err := document.CheckAddressLists(&cache.Spec); err != nil {
		return &problemError{reasonRedundantAddress, err.Error()}
	}
	return nil
}

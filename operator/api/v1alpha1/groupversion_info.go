// Package v1alpha1 holds the CacheProxy API: its types, defaults and validation rules.
//
// +kubebuilder:object:generate=true
// +groupName=cacheproxy.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a CacheProxy object.
const Kind = "CacheProxy"

// GroupVersion names this API.
var GroupVersion = schema.GroupVersion{Group: "cacheproxy.dev", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &CacheProxy{}, &CacheProxyList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

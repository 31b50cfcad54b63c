// Package workload builds the Kubernetes objects of a CacheProxy. The builders are pure functions
// of the spec, and the charts' templates produce the same pod.
package workload

import (
	"encoding/json"
	"maps"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// The labels of a cache's objects. The first two select its pods.
const (
	LabelName      = "app.kubernetes.io/name"
	LabelInstance  = "app.kubernetes.io/instance"
	LabelManagedBy = "app.kubernetes.io/managed-by"

	// AppName is the value of LabelName.
	AppName = "cacheproxy"
	// Manager is the value of LabelManagedBy, and the operator's field manager.
	Manager = "cacheproxy-operator"
)

// The names of the container's ports.
const (
	PortCache = "cache"
	PortProxy = "proxy"
	PortTLS   = "tls"
	PortAdmin = "admin"
	PortPeer  = "peer"
	PortSNMP  = "snmp"
)

// SelectorLabels select a cache's pods.
func SelectorLabels(cache *v1alpha1.CacheProxy) map[string]string {
	return map[string]string{LabelName: AppName, LabelInstance: cache.Name}
}

func podSelector(cache *v1alpha1.CacheProxy) *metav1ac.LabelSelectorApplyConfiguration {
	return metav1ac.LabelSelector().WithMatchLabels(SelectorLabels(cache))
}

// objectLabels puts the user's labels first, so that they cannot replace those that select.
func objectLabels(cache *v1alpha1.CacheProxy, more ...v1alpha1.Labels) map[string]string {
	labels := plain(cache.Spec.ExtraLabels)
	for _, set := range more {
		maps.Copy(labels, plain(set))
	}
	maps.Copy(labels, SelectorLabels(cache))
	labels[LabelManagedBy] = Manager
	return labels
}

func plain[V ~string](values map[string]V) map[string]string {
	converted := make(map[string]string, len(values))
	for key, value := range values {
		converted[key] = string(value)
	}
	return converted
}

// configuration converts an API type to its apply configuration, which has the same JSON.
func configuration[Configuration, Value any](value Value) *Configuration {
	encoded, err := json.Marshal(value)
	utilruntime.Must(err)
	var converted *Configuration
	utilruntime.Must(json.Unmarshal(encoded, &converted))
	return converted
}

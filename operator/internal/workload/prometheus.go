package workload

import (
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/alerts"
)

// PodMonitor has Prometheus scrape every pod, and name the cache in the label that the alerts select by.
func PodMonitor(cache *v1alpha1.CacheProxy) *monitoringv1.PodMonitor {
	return &monitoringv1.PodMonitor{
		TypeMeta:   metav1.TypeMeta{APIVersion: monitoringv1.SchemeGroupVersion.String(), Kind: monitoringv1.PodMonitorsKind},
		ObjectMeta: monitorMeta(cache),
		Spec: monitoringv1.PodMonitorSpec{
			Selector: metav1.LabelSelector{MatchLabels: SelectorLabels(cache)},
			PodMetricsEndpoints: []monitoringv1.PodMetricsEndpoint{{
				Port:     new(PortAdmin),
				Path:     "/metrics",
				Interval: monitoringv1.Duration(cache.Spec.Monitoring.Prometheus.Interval),
				RelabelConfigs: []monitoringv1.RelabelConfig{
					{Action: "replace", TargetLabel: "cacheproxy", Replacement: new(cache.Name)},
				},
			}},
		},
	}
}

// PrometheusRule holds the cache's alerts.
func PrometheusRule(cache *v1alpha1.CacheProxy) *monitoringv1.PrometheusRule {
	return &monitoringv1.PrometheusRule{
		TypeMeta:   metav1.TypeMeta{APIVersion: monitoringv1.SchemeGroupVersion.String(), Kind: monitoringv1.PrometheusRuleKind},
		ObjectMeta: monitorMeta(cache),
		Spec:       monitoringv1.PrometheusRuleSpec{Groups: []monitoringv1.RuleGroup{alerts.Group(cache.Namespace, cache.Name)}},
	}
}

func monitorMeta(cache *v1alpha1.CacheProxy) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        cache.Name,
		Namespace:   cache.Namespace,
		Labels:      objectLabels(cache, cache.Spec.Monitoring.Prometheus.Labels),
		Annotations: plain(cache.Spec.ExtraAnnotations),
	}
}

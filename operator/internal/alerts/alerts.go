// Package alerts holds the Prometheus alerts of one cache. docs/alerts.md says what to do about each.
package alerts

import (
	"fmt"
	"strings"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// alert is a rule for any cache. In expr, CACHE stands for the label matchers that select one.
type alert struct {
	name, severity       string
	expr                 string
	wait                 monitoringv1.Duration
	summary, description string
}

var alerts = []alert{
	{
		name: "CacheProxyDown", severity: "critical", wait: "2m",
		expr:        `absent(cacheproxy_ready{CACHE} == 1)`,
		summary:     "The cache serves no clients.",
		description: "No replica is ready, or none can be scraped. Clients are on their backup proxies, or failing.",
	},
	{
		name: "CacheProxyAllOriginsDown", severity: "critical", wait: "5m",
		expr:        `max by (pod, service, pattern) (cacheproxy_healthy_origins{CACHE}) == 0`,
		summary:     "A replica can reach no origin for some repositories or servlets.",
		description: "Every {{ $labels.service }} origin for {{ $labels.pattern }} fails from {{ $labels.pod }}, which can serve only what it has stored.",
	},
	{
		name: "CacheProxyOriginServingBadData", severity: "warning", wait: "1m",
		expr:        `sum by (origin) (increase(cacheproxy_origin_bad_hashes_total{CACHE}[30m])) > 0`,
		summary:     "An origin sends corrupt data.",
		description: "In the last 30 minutes {{ $labels.origin }} sent answers that do not match their hashes. None was stored.",
	},
	{
		name: "CacheProxyHitRateCollapsed", severity: "warning", wait: "30m",
		expr: `sum by (service) (rate(cacheproxy_hits_total{CACHE}[15m]))
  / (sum by (service) (rate(cacheproxy_requests_total{CACHE}[15m])) > 1)
< 0.5 * sum by (service) (rate(cacheproxy_hits_total{CACHE}[1d]))
  / sum by (service) (rate(cacheproxy_requests_total{CACHE}[1d]))`,
		summary:     "The hit rate is under half of what is usual.",
		description: "Only {{ $value | humanizePercentage }} of {{ $labels.service }} requests are hits, under half of the last day's rate.",
	},
	{
		name: "CacheProxyEvictingYoungObjects", severity: "warning", wait: "30m",
		// In a full store, objects over evictions a second is how long an unused object stays.
		expr:        `sum by (pod) (cacheproxy_objects{CACHE}) / sum by (pod) (rate(cacheproxy_evictions_total{CACHE}[15m])) < 3600`,
		summary:     "The cache is too small for its working set.",
		description: "{{ $labels.pod }} evicts objects after about {{ $value | humanizeDuration }}.",
	},
	{
		name: "CacheProxyOverloaded", severity: "warning", wait: "5m",
		expr:        `sum by (pod) (rate(cacheproxy_refusals_total{CACHE, reason="overload"}[5m])) > 0.1`,
		summary:     "A replica turns requests away.",
		description: "{{ $labels.pod }} closes {{ $value | humanize }} requests a second, because too many wait on origins.",
	},
	{
		name: "CacheProxyConfigurationRejected", severity: "warning", wait: "5m",
		expr:        `max by (pod) (cacheproxy_config_rejected{CACHE}) == 1`,
		summary:     "A replica refused the newest configuration.",
		description: "{{ $labels.pod }} runs an earlier configuration. Its log and its /status say why.",
	},
	{
		name: "CacheProxyDiskErrors", severity: "warning", wait: "5m",
		expr:        `sum by (pod) (increase(cacheproxy_disk_errors_total{CACHE}[30m])) > 0 or min by (pod) (cacheproxy_disk_up{CACHE}) == 0`,
		summary:     "A replica's disk tier fails, or is off.",
		description: "{{ $labels.pod }} has had disk errors, or cannot use its volume. It serves from RAM and the origins instead.",
	},
	{
		name: "CacheProxyBadCertificate", severity: "warning", wait: "5m",
		expr: `min by (secret) (cacheproxy_certificate_valid{CACHE}) == 0
or min by (secret) (cacheproxy_certificate_expiry_time_seconds{CACHE}) - time() < 3 * 86400`,
		summary:     "A TLS certificate cannot be used, or is about to expire.",
		description: "The Secret {{ $labels.secret }} holds no usable certificate, or the one in use has under three days left.",
	},
}

// Group returns the alerts of one cache, whose series carry the labels namespace and cacheproxy.
func Group(namespace, name string) monitoringv1.RuleGroup {
	matchers := fmt.Sprintf(`namespace="%s", cacheproxy="%s"`, namespace, name)
	group := monitoringv1.RuleGroup{Name: "cacheproxy"}
	for _, a := range alerts {
		group.Rules = append(group.Rules, monitoringv1.Rule{
			Alert:       a.name,
			Expr:        intstr.FromString(strings.ReplaceAll(a.expr, "CACHE", matchers)),
			For:         &a.wait,
			Labels:      map[string]string{"severity": a.severity, "namespace": namespace, "cacheproxy": name},
			Annotations: map[string]string{"summary": a.summary, "description": a.description},
		})
	}
	return group
}

{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- $prometheus := dig "monitoring" "prometheus" dict $cache.spec -}}
{{- $metadata := include "cacheproxy.metadata" (dict "cache" $cache "labels" $prometheus.labels) -}}
{{- if and (not $prometheus.disabled) (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ $metadata }}
spec:
  selector:
    matchLabels: {{ toJson $cache.selector }}
  podMetricsEndpoints:
  - port: admin
    path: /metrics
    {{- with $prometheus.interval }}
    interval: {{ . }}
    {{- end }}
    relabelings:
    - action: replace
      targetLabel: cacheproxy
      replacement: {{ toJson $cache.name }}
{{- end }}
{{- /* A cache that is meant to have no pods is not down. */}}
{{- if and (not $prometheus.disabled) $cache.spec.replicas (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ $metadata }}
spec:
  groups:
  - {{ include "cacheproxy.generated.alerts" . | fromYaml | toJson | replace "@NAMESPACE@" $cache.namespace | replace "@NAME@" $cache.name }}
{{- end }}

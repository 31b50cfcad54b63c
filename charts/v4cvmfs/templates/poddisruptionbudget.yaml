{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- /* Chart.yaml's kubeVersion would also stop Helm 3's `helm template`, which knows no kinds and assumes an old cluster. */ -}}
{{- if and (.Capabilities.APIVersions.Has "apps/v1/Deployment") (semverCompare "<1.21.0-0" .Capabilities.KubeVersion.Version) -}}
  {{- fail (printf "this chart needs Kubernetes 1.21 or later, and this is %s" .Capabilities.KubeVersion.Version) -}}
{{- end -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ include "cacheproxy.metadata" (dict "cache" $cache) }}
spec:
  selector:
    matchLabels: {{ toJson $cache.selector }}
  maxUnavailable: 1
  {{- if $cache.since127 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}

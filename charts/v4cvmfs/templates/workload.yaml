{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- $disk := dig "storage" "disk" dict $cache.spec -}}
apiVersion: apps/v1
kind: {{ $cache.kind }}
metadata: {{ include "cacheproxy.metadata" (dict "cache" $cache) }}
spec:
  {{- /* Left out, it stays as `kubectl scale` or an autoscaler set it. */}}
  {{- if not (kindIs "invalid" (.Values.spec | default dict).replicas) }}
  replicas: {{ $cache.spec.replicas }}
  {{- end }}
  selector:
    matchLabels: {{ toJson $cache.selector }}
  {{- if or (eq $cache.kind "Deployment") (semverCompare ">=1.22.0-0" .Capabilities.KubeVersion.Version) }}
  minReadySeconds: 5
  {{- end }}
  revisionHistoryLimit: 2
  {{- if eq $cache.kind "StatefulSet" }}
  serviceName: {{ $cache.name }}-pods
  podManagementPolicy: Parallel
  volumeClaimTemplates:
  - metadata:
      name: disk
    spec: {{ include "cacheproxy.claim" $cache }}
  {{- else if $disk.existingClaim }}
  strategy:
    type: Recreate
  {{- else }}
  {{- /* A further pod would wait for ever for the port or the directory that the old one holds. */}}
  {{- $holdsNode := or (eq $cache.expose.type "HostPort") (hasKey $disk "hostPath") }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: {{ ternary 0 1 $holdsNode }}
      maxUnavailable: {{ ternary 1 0 $holdsNode }}
  {{- end }}
  template: {{- include "cacheproxy.pod" $cache | nindent 4 }}

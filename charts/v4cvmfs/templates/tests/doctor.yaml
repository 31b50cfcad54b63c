{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- $spec := $cache.spec -}}
{{- /* With the selector's labels, the Service would send clients to this pod. */ -}}
{{- $labels := omit $cache.labels "release" | merge (dict "app.kubernetes.io/name" "cacheproxy-test") -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ $cache.name }}-test
  namespace: {{ toJson $cache.namespace }}
  labels: {{ toJson $labels }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  {{- with $cache.image.pullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  {{- range $field, $value := pick ($spec.placement | default dict) "nodeSelector" "tolerations" }}
  {{ $field }}: {{ toJson $value }}
  {{- end }}
  containers:
  - name: doctor
    image: {{ toJson $cache.image.name }}
    imagePullPolicy: {{ $cache.image.pullPolicy }}
    {{- /* The headless Service also names old pods, which drain for up to 65 s after a rollout. */}}
    command: [bash, -c, 'until cacheproxy "$@"; do ((SECONDS < 70)) || exit 1; sleep 5; done', bash]
    args:
    - doctor
    - --admin=http://{{ $cache.name }}-pods:{{ $cache.ports.admin }}
    {{- if $spec.http }}
    {{- /* A gateway answers only for its routes' hosts. */}}
    {{- else if and (hasKey $spec "networkPolicy") (dig "access" "clients" list $spec) }}
    {{- /* The NetworkPolicy may keep this pod from the clients' port. */}}
    {{- else if eq $cache.expose.target "proxy" }}
    {{- /* The Service may expect the PROXY protocol. */}}
    - --url=http://{{ $cache.name }}-pods:{{ $cache.ports.cache }}
    {{- else }}
    - --url=http://{{ $cache.name }}:{{ $cache.expose.port }}
    {{- end }}
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {cpu: 500m, memory: 128Mi}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]

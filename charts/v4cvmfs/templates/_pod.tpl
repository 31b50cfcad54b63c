{{/* The pod template. Takes the cache. */}}
{{- define "cacheproxy.pod" -}}
{{- $cache := . -}}
{{- $spec := $cache.spec -}}
{{- $ports := $cache.ports -}}
{{- $placement := $spec.placement | default dict -}}
{{- $disk := dig "storage" "disk" dict $spec -}}
{{- $secrets := include "cacheproxy.secretFiles" $spec | fromJsonArray -}}

{{- $hostPorts := dict -}}
{{- if eq $cache.expose.type "HostPort" -}}
  {{- $hostPorts = dict $cache.expose.target $cache.expose.port "tls" $cache.expose.tlsPort "snmp" $cache.expose.snmpPort -}}
{{- end -}}

{{- $resources := $spec.resources | default dict -}}
{{- if dig "limits" "memory" "" $resources -}}
{{- else if not (dig "storage" "memory" "" $spec) -}}
  {{- $limit := (include "cacheproxy.generated.constants" . | fromYaml).sizing.defaultLimit -}}
  {{- $_ := set $resources "limits" (set ($resources.limits | default dict) "memory" $limit) -}}
{{- else if not (hasKey ($resources.requests | default dict) "memory") -}}
  {{- $request := include "cacheproxy.neededMemory" $spec | float64 | include "cacheproxy.mebibytes" | printf "%sMi" -}}
  {{- $_ := set $resources "requests" (set ($resources.requests | default dict) "memory" $request) -}}
{{- end -}}

{{- /* The settings that only a restart applies, and that the pod shows nowhere else. */ -}}
{{- $restart := printf "engine=%s cvmfs=%t frontier=%t memory=%s transient=%s" $spec.engine (hasKey $spec "cvmfs") (hasKey $spec "frontier")
      (dig "storage" "memory" "auto" $spec | include "cacheproxy.text")
      (dig "storage" "transient" "auto" $spec | include "cacheproxy.text") -}}
metadata:
  labels: {{ toJson $cache.podLabels }}
  annotations: {{ set ($spec.extraAnnotations | default dict) "cacheproxy.dev/restart-inputs" $restart | toJson }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: 65
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
    {{- if pick $disk "existingClaim" "claimPerReplica" }}
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    {{- end }}
  {{- with $cache.image.pullSecrets }}
  imagePullSecrets: {{ toJson . }}
  {{- end }}
  containers:
  - name: cache
    image: {{ toJson $cache.image.name }}
    imagePullPolicy: {{ $cache.image.pullPolicy }}
    args:
    - serve
    - -f
    - /etc/cacheproxy/config/cacheproxy.yaml
    - --fallback-file
    - /etc/cacheproxy/config/fallback.yaml
    - --secrets-dir
    - /etc/cacheproxy/secrets
    - --state-dir
    - /run/cacheproxy
    - --proxy-listen
    - ":{{ $ports.proxy }}"
    - --peer-listen
    - ":{{ $ports.peer }}"
    - --peers
    - {{ $cache.name }}-pods.{{ $cache.namespace }}.svc:{{ $ports.peer }}
    - --peer-secret-file
    - /etc/cacheproxy/peers/secret
    ports:
    {{- range $name := list "cache" "proxy" "tls" "admin" "peer" "snmp" }}
    - name: {{ $name }}
      containerPort: {{ get $ports $name }}
      protocol: {{ eq $name "snmp" | ternary "UDP" "TCP" }}
      {{- with get $hostPorts $name }}
      hostPort: {{ . }}
      {{- end }}
    {{- end }}
    resources: {{ toJson $resources }}
    startupProbe:
      httpGet: {path: /readyz, port: admin}
      periodSeconds: 1
      timeoutSeconds: 5
      failureThreshold: 180
    readinessProbe:
      httpGet: {path: /readyz, port: admin}
      periodSeconds: 5
      timeoutSeconds: 5
      failureThreshold: 3
    livenessProbe:
      httpGet: {path: /livez, port: admin}
      periodSeconds: 10
      timeoutSeconds: 5
      failureThreshold: 6
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    volumeMounts:
    - {name: config, mountPath: /etc/cacheproxy/config, readOnly: true}
    - {name: state, mountPath: /run/cacheproxy}
    - {name: scratch, mountPath: /run/cacheproxy/scratch}
    - {name: peers, mountPath: /etc/cacheproxy/peers, readOnly: true}
    {{- if $secrets }}
    - {name: secrets, mountPath: /etc/cacheproxy/secrets, readOnly: true}
    {{- end }}
    {{- if $disk }}
    - {name: disk, mountPath: /run/cacheproxy/disk}
    {{- end }}
  volumes:
  - name: config
    configMap:
      name: {{ toJson $cache.name }}
  - name: state
    emptyDir:
      medium: Memory
  - name: scratch
    emptyDir: {}
  - name: peers
    secret:
      secretName: {{ $cache.name }}-peers
  {{- with $secrets }}
  - name: secrets
    projected:
      sources:
      {{- range . }}
      - secret:
          name: {{ dir . | toJson }}
          items:
          - key: {{ base . | toJson }}
            path: {{ toJson . }}
      {{- end }}
  {{- end }}
  {{- /* A StatefulSet adds the disk's volume itself. */}}
  {{- if and $disk (ne $cache.kind "StatefulSet") }}
  - name: disk
    {{- if $disk.existingClaim }}
    persistentVolumeClaim:
      claimName: {{ toJson $disk.existingClaim }}
    {{- else if $disk.hostPath }}
    hostPath:
      path: {{ toJson $disk.hostPath }}
      type: Directory
    {{- else }}
    emptyDir: {}
    {{- end }}
  {{- end }}
  {{- range $field, $value := pick $placement "nodeSelector" "tolerations" "priorityClassName" }}
  {{ $field }}: {{ toJson $value }}
  {{- end }}
  {{- with include "cacheproxy.affinity" $cache | fromJson }}
  affinity: {{ toJson . }}
  {{- end }}
  topologySpreadConstraints: {{ include "cacheproxy.spread" $cache }}
{{- end }}

{{/* The values of Secrets that the pod reads, as a sorted JSON list of NAME/KEY. Takes the spec. */}}
{{- define "cacheproxy.secretFiles" -}}
{{- $files := list -}}
{{- range list (dig "monitoring" "snmp" "communitySecretRef" dict .) (dig "storage" "disk" "encryption" "keySecretRef" dict .) | compact -}}
  {{- $files = append $files (print .name "/" .key) -}}
{{- end -}}
{{- range dig "tls" "certificates" list . -}}
  {{- $files = concat $files (list (print .name "/tls.crt") (print .name "/tls.key")) -}}
{{- end -}}
{{- uniq $files | sortAlpha | toJson -}}
{{- end }}

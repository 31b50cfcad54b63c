{{/* Helm's usual full name. It also names a Service, so it starts with a letter and has no dots. */}}
{{- define "operator.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (regexMatch "^[a-z]" $name) -}}
  {{- $name = print .Chart.Name "-" $name -}}
{{- else if not (contains .Chart.Name $name) -}}
  {{- $name = print $name "-" .Chart.Name -}}
{{- end -}}
{{- .Values.fullnameOverride | default $name | trunc 58 | trimSuffix "-" -}}
{{- end }}

{{- define "operator.selector" -}}
app.kubernetes.io/name: cacheproxy-operator
app.kubernetes.io/instance: {{ toJson .Release.Name }}
{{- end }}

{{- define "operator.labels" -}}
{{ include "operator.selector" . }}
app.kubernetes.io/version: {{ toJson .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes a list: the root, and image or cacheImage. */}}
{{- define "operator.image" -}}
{{- $image := last . -}}
{{- trimSuffix "/" $image.repository }}:{{ $image.tag | default (first .).Chart.AppVersion -}}
{{- end }}

{{/* What Pod Security's restricted level asks of a pod, and where the pod may run. */}}
{{- define "operator.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with index $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "operator.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* A role and its binding to the operator. Takes root, name, rules and, unless it is a ClusterRole, namespace. */}}
{{- define "operator.role" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{- $metadata := dict "name" .name "labels" (include "operator.labels" .root | fromYaml) | merge (pick . "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 0 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ toJson .name }}
subjects:
- kind: ServiceAccount
  name: {{ include "operator.name" .root | toJson }}
  namespace: {{ toJson .root.Release.Namespace }}
{{- end }}

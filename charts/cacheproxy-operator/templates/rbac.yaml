{{- $name := include "operator.name" . -}}
{{- $rules := .Files.Get "generated/rules.yaml" | fromYaml -}}
{{- /* Roles outside the release's namespace carry its name, so that two releases never share one. */ -}}
{{- $wide := printf "%s:%s" .Release.Namespace $name -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ toJson $name }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{- include "operator.labels" . | nindent 4 }}
{{- include "operator.role" (dict "root" . "name" (print $name "-leader-election") "namespace" .Release.Namespace "rules" $rules.leaderElection) }}
{{- range .Values.namespaces }}
{{- include "operator.role" (dict "root" $ "name" $wide "namespace" . "rules" $rules.namespaced) }}
{{- end }}
{{- if not .Values.namespaces }}
{{- include "operator.role" (dict "root" . "name" $wide "rules" (concat $rules.namespaced $rules.nodes)) }}
{{- else if .Values.listNodes }}
{{- include "operator.role" (dict "root" . "name" $wide "rules" $rules.nodes) }}
{{- end }}

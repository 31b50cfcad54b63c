{{- /*
A template and not a file in crds/, which Helm never upgrades. It is kept on uninstall, since
deleting it would delete every cache.
*/ -}}
{{- if .Values.installCRD -}}
{{- /* Chart.yaml's kubeVersion would also stop Helm 3's `helm template`, which knows no kinds and assumes an old cluster. */ -}}
{{- if and (.Capabilities.APIVersions.Has "apps/v1/Deployment") (semverCompare "<1.31.0-0" .Capabilities.KubeVersion.Version) -}}
  {{- fail (printf "the CRD's rules need Kubernetes 1.31 or later, and this is %s. The charts v4cvmfs and v4a need no CRD." .Capabilities.KubeVersion.Version) -}}
{{- end -}}
{{- $crd := .Files.Get "generated/crd.yaml" | fromYaml -}}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" -}}
{{- $_ := set $crd.metadata "labels" (include "operator.labels" . | fromYaml) -}}
{{ toYaml $crd }}
{{- end }}

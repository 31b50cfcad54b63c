{{/* The spec of each replica's claim, as JSON. Takes the cache. */}}
{{- define "cacheproxy.claim" -}}
{{- $disk := .spec.storage.disk -}}
{{- /* An eighth more for the file system's own needs, rounded up to whole GiB. */ -}}
{{- $tier := include "cacheproxy.amount" $disk.size | ceil | int64 -}}
{{- $gib := div (add $tier (div $tier 8) 0x3fffffff) 0x40000000 -}}
{{- $size := printf "%dGi" $gib -}}
{{- $claim := dict "accessModes" (list "ReadWriteOnce") "resources" (dict "requests" (dict "storage" $size)) | merge (pick $disk.claimPerReplica "storageClassName") -}}

{{- /* The API server would refuse the change only after Helm had told the pods that they have more room. */ -}}
{{- range lookup "apps/v1" "StatefulSet" .namespace .name | dig "spec" "volumeClaimTemplates" list -}}
  {{- $sameSize := eq (include "cacheproxy.amount" .spec.resources.requests.storage) (include "cacheproxy.amount" $size) -}}
  {{- if not (and $sameSize (eq (get .spec "storageClassName") (get $claim "storageClassName"))) -}}
    {{- fail (printf "spec.storage.disk: a StatefulSet's claim size and class cannot be edited. Resize the existing claims to %s if they are smaller, run `kubectl --namespace %s delete statefulset %s --cascade=orphan`, which keeps the pods, and upgrade again." $size $.namespace $.name) -}}
  {{- end -}}
{{- end -}}
{{- toJson $claim -}}
{{- end }}

{{/* The user's own affinity with the choice of processor added, as JSON. Takes the cache. */}}
{{- define "cacheproxy.affinity" -}}
{{- $affinity := dig "placement" "affinity" dict .spec -}}
{{- $cpu := dig "placement" "cpu" dict .spec -}}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
{{- with include "cacheproxy.cpuTerms" $cpu | fromJsonArray -}}
  {{- $node := $affinity.nodeAffinity | default dict -}}
  {{- $preferred := "preferredDuringSchedulingIgnoredDuringExecution" -}}
  {{- $_ := set $node $preferred (concat (get $node $preferred | default list) .) -}}
  {{- if $cpu.required -}}
    {{- $terms := include "cacheproxy.narrow" (dict "own" (dig $required "nodeSelectorTerms" list $node) "cpus" .) -}}
    {{- $_ := set $node $required (dict "nodeSelectorTerms" (fromJsonArray $terms)) -}}
  {{- end -}}
  {{- $_ := set $affinity "nodeAffinity" $node -}}
{{- end -}}
{{- if dig "storage" "disk" "hostPath" "" .spec -}}
  {{- /* Only one pod can lock a node's directory. A successor with another volume must not be kept off. */ -}}
  {{- $alike := merge (pick .podLabels "cacheproxy.dev/disk") .selector -}}
  {{- $apart := $affinity.podAntiAffinity | default dict -}}
  {{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" $alike) -}}
  {{- $_ := set $affinity "podAntiAffinity" (set $apart $required (append (get $apart $required | default list) $term)) -}}
{{- end -}}
{{- toJson $affinity -}}
{{- end }}

{{/* A preferred scheduling term for each model that spec.placement.cpu accepts, oldest first. */}}
{{- define "cacheproxy.cpuTerms" -}}
{{- $table := include "cacheproxy.generated.cpus" . | fromYaml -}}
{{- $terms := list -}}
{{- $reached := empty .minGeneration -}}
{{- range $model := $table.models -}}
  {{- $names := $model.generations | default list -}}
  {{- $reached = or $reached (has $.minGeneration $names) -}}
  {{- if and (eq $model.type ($.type | default "Xeon")) $reached (or (empty $.generation) (has $.generation $names)) -}}
    {{- $expressions := list
          (dict "key" $table.vendorLabel "operator" "In" "values" (list $model.vendor))
          (dict "key" $table.familyLabel "operator" "In" "values" (list $model.family))
          (dict "key" $table.idLabel "operator" "In" "values" $model.ids) -}}
    {{- $terms = append $terms (dict "weight" $model.weight "preference" (dict "matchExpressions" $expressions)) -}}
  {{- end -}}
{{- end -}}
{{- toJson $terms -}}
{{- end }}

{{/*
Narrows the user's own required terms to the cpus. A node needs to match only one term, so appending
terms would widen the choice: each of the user's terms is paired with each processor instead.
*/}}
{{- define "cacheproxy.narrow" -}}
{{- $terms := list -}}
{{- range $term := .own | default (list dict) -}}
  {{- if and $.own (not (or $term.matchExpressions $term.matchFields)) -}}
    {{- /* An empty term matches no node, and must not start to. */ -}}
    {{- $terms = append $terms $term -}}
  {{- else -}}
    {{- range $.cpus -}}
      {{- $expressions := concat ($term.matchExpressions | default list) .preference.matchExpressions -}}
      {{- $terms = append $terms (set (pick $term "matchFields") "matchExpressions" $expressions) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $terms -}}
{{- end }}

{{/* The pod's topology spread constraints, as JSON. Takes the cache. */}}
{{- define "cacheproxy.spread" -}}
{{- $constraints := dig "placement" "topologySpreadConstraints" list .spec -}}
{{- $pods := dict "matchLabels" .selector -}}
{{- $overNodes := false -}}
{{- range $constraints -}}
  {{- if not (hasKey . "labelSelector") }}{{ $_ := set . "labelSelector" $pods }}{{ end -}}
  {{- $overNodes = or $overNodes (eq .topologyKey "kubernetes.io/hostname") -}}
{{- end -}}
{{- if not $overNodes -}}
  {{- $own := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" $pods -}}
  {{- if .since127 }}{{ $_ := set $own "matchLabelKeys" (list "pod-template-hash") }}{{ end -}}
  {{- $constraints = append $constraints $own -}}
{{- end -}}
{{- toJson $constraints -}}
{{- end }}

{{/*
Does to .value what the API server does to a CacheProxy: drops or rejects nulls, fills in defaults and
checks the CRD's rules. It also turns quoted integers into numbers. It prints each problem on a line.
values.schema.json has already checked the types, but not what _slate.tpl translated.

  value    is replaced by the result
  field    its entry in cacheproxy.generated.spec
  path     its name in messages
  sources  maps a path to the SLATE key that it came from
*/}}
{{- define "cacheproxy.check" -}}
{{- $problems := "" -}}
{{- if kindIs "map" .value -}}
  {{- $problems = include "cacheproxy.check.map" . -}}
{{- else if kindIs "slice" .value -}}
  {{- $problems = include "cacheproxy.check.list" . -}}
{{- else -}}
  {{- $problems = include "cacheproxy.check.scalar" . -}}
{{- end -}}
{{- /* The coded rules count on well-formed parts. */ -}}
{{- if $problems -}}
  {{- $problems -}}
{{- else -}}
  {{- range $rule := .field.coded -}}
    {{- with include (print "cacheproxy.rule." $rule.name) (dict "self" $.value "message" $rule.message "source" (get $.sources $.path)) -}}
      {{- include "cacheproxy.problem" (list (dict "path" (print $.path ($rule.fieldPath | default "")) "sources" $.sources) .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{- define "cacheproxy.check.map" -}}
{{- $fields := .field.fields | default dict -}}
{{- range $key, $value := .value -}}
  {{- if kindIs "invalid" $value -}}
    {{- $_ := unset $.value $key -}}
    {{- with dig $key "ifNull" "" $fields -}}
      {{- include "cacheproxy.problem" (list (dict "path" (print $.path "." $key) "sources" $.sources) .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $key, $field := $fields -}}
  {{- if and (hasKey $field "default") (not (hasKey $.value $key)) }}{{ $_ := set $.value $key $field.default }}{{ end -}}
{{- end -}}
{{- range $key := .field.required -}}
  {{- if not (hasKey $.value $key) -}}
    {{- include "cacheproxy.problem" (list (dict "path" (print $.path "." $key) "sources" $.sources) "is required") -}}
  {{- end -}}
{{- end -}}
{{- include "cacheproxy.check.size" (list . (len .value) "entries") -}}
{{- range $key, $value := .value -}}
  {{- range $rule := $.field.keys -}}
    {{- if eq (regexMatch $rule.pattern $key) ($rule.refuse | default false) -}}
      {{- include "cacheproxy.problem" (list $ (printf "%q: %s" $key $rule.message)) -}}
    {{- end -}}
  {{- end -}}
  {{- $field := get $fields $key | default $.field.each | default dict -}}
  {{- $part := dict "value" $value "field" $field "path" (print $.path "." $key) "sources" $.sources -}}
  {{- include "cacheproxy.check" $part -}}
  {{- $_ := set $.value $key $part.value -}}
{{- end -}}
{{- end }}

{{- define "cacheproxy.check.list" -}}
{{- include "cacheproxy.check.size" (list . (len .value) "entries") -}}
{{- $items := list -}}
{{- range $i, $value := .value -}}
  {{- $part := dict "value" $value "field" ($.field.each | default dict) "path" (printf "%s[%d]" $.path $i) "sources" $.sources -}}
  {{- include "cacheproxy.check" $part -}}
  {{- /* Other items change in place or not at all, and each append copies the whole list. */ -}}
  {{- if $part.field.integer }}{{ $items = append $items $part.value }}{{ end -}}
{{- end -}}
{{- with $items }}{{ $_ := set $ "value" . }}{{ end -}}
{{- end }}

{{- define "cacheproxy.check.scalar" -}}
{{- if .field.integer -}}
  {{- $number := float64 .value -}}
  {{- $_ := set . "value" $number -}}
  {{- $least := dig "minimum" $number .field -}}
  {{- $most := dig "maximum" $number .field -}}
  {{- if or (lt $number $least) (gt $number $most) -}}
    {{- include "cacheproxy.problem" (list . (printf "%.0f: must be between %.0f and %.0f" $number $least $most)) -}}
  {{- end -}}
{{- end -}}
{{- $problems := "" -}}
{{- if kindIs "string" .value -}}
  {{- if .field.maxSize }}{{ include "cacheproxy.check.size" (list . (splitList "" .value | len) "characters") }}{{ end -}}
  {{- range $rule := .field.matches -}}
    {{- if not (regexMatch $rule.pattern $.value) -}}
      {{- $problems = include "cacheproxy.problem" (list $ (printf "%q: %s" (abbrev 80 $.value) $rule.message)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $problems -}}
{{- with and (not $problems) .field.amount -}}
  {{- $amount := include "cacheproxy.amount" $.value | float64 -}}
  {{- if or (lt $amount .minimum) (gt $amount .maximum) -}}
    {{- include "cacheproxy.problem" (list $ (printf "%s: %s" (toJson $.value) .message)) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Takes a list: what cacheproxy.check takes, the value's size, and the size's unit. */}}
{{- define "cacheproxy.check.size" -}}
{{- $part := first . -}}
{{- with $part.field.maxSize -}}
  {{- if gt (index $ 1) (int .) -}}
    {{- include "cacheproxy.problem" (list $part (printf "has %d %s, and may have at most %d" (index $ 1) (last $) (int .))) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Takes a list: a dict with path and sources, and the reason. */}}
{{- define "cacheproxy.problem" -}}
{{- $part := first . -}}
{{- "\n  " }}{{ $part.path }}{{ with get $part.sources $part.path }} (from {{ . }}){{ end }}: {{ last . -}}
{{- end }}

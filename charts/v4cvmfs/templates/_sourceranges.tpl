{{/* The fewest CIDRs that hold exactly the addresses that some port of a spec admits, as a YAML list. */}}
{{- define "cacheproxy.sourceRanges" -}}
{{- $allowed := dict -}}
{{- range include "cacheproxy.admitted" . | fromJson -}}
  {{- include "cacheproxy.addAllowedRanges" (dict "rules" . "ranges" $allowed) -}}
{{- end -}}
{{- $merged := dict -}}
{{- $outer := "none" -}}
{{- range $range, $_ := $allowed -}}
  {{- if not (hasPrefix $outer $range) -}}
    {{- $outer = $range -}}
    {{- include "cacheproxy.mergeRange" (dict "range" $range "ranges" $merged) -}}
  {{- end -}}
{{- end -}}
{{- /* The API server rejects IPv4-mapped ranges, which match no client anyway. */ -}}
{{- $mapped := include "cacheproxy.range" "::ffff:0:0/96" -}}
{{- $_ := unset $merged $mapped -}}
{{- range $range, $_ := $merged }}
- {{ include "cacheproxy.cidr" $range | quote }}
{{- else }}
{{- /* An empty list would admit every address. No client has this one. */}}
- 0.0.0.0/32
{{- end }}
{{- end }}

{{/* Adds what the addressRules in .rules allow to the keys of .ranges, with no exceptions. Prints nothing. */}}
{{- define "cacheproxy.addAllowedRanges" -}}
{{- /* A range with a denied one inside it is split into its halves. */ -}}
{{- $split := dict -}}
{{- range $range, $isAllowed := .rules -}}
  {{- if not $isAllowed -}}
    {{- range untilStep 1 (len $range) 1 }}{{ $_ := set $split (trunc . $range) true }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- /* A half with no rule of its own is allowed if the range that it was split from is. */ -}}
{{- range $range, $_ := $split -}}
  {{- range $half := list (print $range "0") (print $range "1") -}}
    {{- if not (hasKey $.rules $half) }}{{ $_ := set $.rules $half (dig $range false $.rules) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- range $range, $isAllowed := .rules -}}
  {{- if and $isAllowed (not (hasKey $split $range)) }}{{ $_ := set $.ranges $range true }}{{ end -}}
{{- end -}}
{{- end }}

{{/* Adds .range to the keys of .ranges, which all sort before it, and joins two halves. Prints nothing. */}}
{{- define "cacheproxy.mergeRange" -}}
{{- $parent := trimSuffix "1" .range -}}
{{- $lowerHalf := print $parent "0" -}}
{{- if and (ne $parent .range) (hasKey .ranges $lowerHalf) -}}
  {{- $_ := unset .ranges $lowerHalf -}}
  {{- include "cacheproxy.mergeRange" (dict "range" $parent "ranges" .ranges) -}}
{{- else -}}
  {{- $_ := set .ranges .range true -}}
{{- end -}}
{{- end }}

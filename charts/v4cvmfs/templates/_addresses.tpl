{{/*
A list of address rules as a JSON object, which maps each range to whether it is allowed. The longest
range that holds an address decides. Takes entries, and optionally deny, which overrides them.

A range is held as its family and then its prefix's bits, so that one range is inside another if it
starts with it. A template visits keys in sorted order: each range, and then those inside it.
*/}}
{{- define "cacheproxy.addressRules" -}}
{{- $rules := dict -}}
{{- range .entries -}}
  {{- $range := include "cacheproxy.range" (trimPrefix "!" . | trim) -}}
  {{- $_ := set $rules $range (and (not (hasPrefix "!" .)) (dig $range true $rules)) -}}
{{- end -}}
{{- $denied := dict -}}
{{- range .deny }}{{ $_ := set $denied (include "cacheproxy.range" .) false }}{{ end -}}
{{- $outer := "none" -}}
{{- range $range, $_ := merge dict $rules $denied -}}
  {{- if hasPrefix $outer $range -}}
    {{- $_ := unset $rules $range -}}
  {{- else if hasKey $denied $range -}}
    {{- $outer = $range -}}
  {{- end -}}
{{- end -}}
{{- range $range, $_ := $denied }}{{ $_ := set $rules $range false }}{{ end -}}
{{- toJson $rules -}}
{{- end }}

{{/* The addressRules of a spec's clients, loadBalancers and snmp sources, as a JSON object with those keys. */}}
{{- define "cacheproxy.admitted" -}}
{{- $defaults := (include "cacheproxy.generated.constants" . | fromYaml).addresses -}}
{{- $lists := dict
      "clients" (dict "entries" (dig "access" "clients" $defaults.clients .) "deny" (dig "access" "deny" list .))
      "loadBalancers" (dict "entries" (dig "expose" "proxyProtocol" "from" list .))
      "snmp" dict -}}
{{- if hasKey (.monitoring | default dict) "snmp" -}}
  {{- $_ := set $lists.snmp "entries" (.monitoring.snmp.sources | default $defaults.snmp) -}}
{{- end -}}
{{- range $name, $list := $lists }}{{ $_ := set $lists $name (include "cacheproxy.addressRules" $list | fromJson) }}{{ end -}}
{{- toJson $lists -}}
{{- end }}

{{/*
NetworkPolicy peers, as JSON, that admit exactly what addressRules allow: each allowed range less
the denied ones inside it.
*/}}
{{- define "cacheproxy.ipBlocks" -}}
{{- $allowed := dict -}}
{{- $denied := dict -}}
{{- range $range, $isAllowed := . -}}
  {{- $_ := set (ternary $allowed $denied $isAllowed) $range (include "cacheproxy.cidr" $range) -}}
{{- end -}}
{{- $peers := list -}}
{{- range $range, $cidr := $allowed -}}
  {{- $block := dict "cidr" $cidr -}}
  {{- range $inner, $innerCIDR := $denied -}}
    {{- if hasPrefix $range $inner }}{{ $_ := set $block "except" (append ($block.except | default list) $innerCIDR) }}{{ end -}}
  {{- end -}}
  {{- $peers = append $peers (dict "ipBlock" $block) -}}
{{- end -}}
{{- toJson $peers -}}
{{- end }}

{{/* A valid address or CIDR as "4" or "6" and its prefix's bits: 10.1.2.3/8 is 400001010. */}}
{{- define "cacheproxy.range" -}}
{{- $address := regexFind "^[^/]+" . -}}
{{- $range := "4" -}}
{{- if contains ":" $address -}}
  {{- $range = "6" -}}
  {{- range include "cacheproxy.expandIPv6" $address | splitList ":" -}}
    {{- $range = printf "%s%016b" $range (print "0x" . | int64) -}}
  {{- end -}}
{{- else -}}
  {{- range splitList "." $address }}{{ $range = printf "%s%08b" $range (atoi .) }}{{ end -}}
{{- end -}}
{{- trunc (regexFind "/.*" . | trimPrefix "/" | default "128" | atoi | add1 | int) $range -}}
{{- end }}

{{/* A range as a CIDR in the canonical form that Kubernetes asks for. */}}
{{- define "cacheproxy.cidr" -}}
{{- $bits := print (substr 1 -1 .) (repeat 128 "0") -}}
{{- $parts := list -}}
{{- if hasPrefix "4" . -}}
  {{- range regexFindAll ".{8}" $bits 4 }}{{ $parts = append $parts (print "0b" . | int64) }}{{ end -}}
  {{- join "." $parts -}}
{{- else -}}
  {{- range regexFindAll ".{16}" $bits 8 }}{{ $parts = append $parts (print "0b" . | int64 | printf "%x") }}{{ end -}}
  {{- $address := printf ":%s:" (join ":" $parts) -}}
  {{- /* The first of the longest runs of zeros becomes "::". */ -}}
  {{- range list 8 7 6 5 4 3 2 -}}
    {{- if not (contains "::" $address) -}}
      {{- $address = regexSplit (printf ":(0:){%d}" .) $address 2 | join "::" -}}
    {{- end -}}
  {{- end -}}
  {{- regexReplaceAll "^:([^:])|([^:]):$" $address "$1$2" -}}
{{- end -}}
/{{ sub (len .) 1 -}}
{{- end }}

{{/* An IPv6 address with its "::" filled with the zeros that make eight groups. */}}
{{- define "cacheproxy.expandIPv6" -}}
{{- $missing := sub 8 (regexFindAll "[^:]+" . -1 | len) | int -}}
{{- if gt $missing 0 }}{{ replace "::" (print ":" (repeat $missing "0:")) . | trimAll ":" }}{{ else }}{{ . }}{{ end -}}
{{- end }}

{{/*
The CRD's rules that are more than a pattern or a range. The generator attaches each to its fields,
and fails on a rule that has no template here. Each takes the rule's self, its message and as source
the SLATE key that self came from, and prints the message if the rule is broken.
*/}}

{{- define "cacheproxy.rule.service" -}}
{{- if not (or (hasKey .self "cvmfs") (hasKey .self "frontier") (hasKey .self "http")) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.gatewayAlone" -}}
{{- if and .self.http (pick .self "cvmfs" "frontier") }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.gatewayDestinations" -}}
{{- if and .self.http (hasKey (.self.access | default dict) "destinations") }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.diskService" -}}
{{- if and (dig "storage" "disk" dict .self) (not (hasKey .self "cvmfs")) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.oneVolume" -}}
{{- if gt (pick .self "existingClaim" "hostPath" "claimPerReplica" | len) 1 }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.claimReplicas" -}}
{{- if and (dig "storage" "disk" "existingClaim" "" .self) (gt (int .self.replicas) 1) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.squidVarnish" -}}
{{- if and (ne .self.engine "Varnish") .self.varnish }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.squidTransient" -}}
{{- if and (ne .self.engine "Varnish") (dig "storage" "transient" "" .self) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.squidGateway" -}}
{{- if and (ne .self.engine "Varnish") .self.http }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.squidTLS" -}}
{{- if and (ne .self.engine "Varnish") .self.tls }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.weights" -}}
{{- $broken := false -}}
{{- range .self -}}
  {{- range .preferredDuringSchedulingIgnoredDuringExecution -}}
    {{- $broken = or $broken (lt .weight 1.0) (gt .weight 100.0) -}}
  {{- end -}}
{{- end -}}
{{- if $broken }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.spread" -}}
{{- $broken := false -}}
{{- range .self -}}
  {{- range pick . "maxSkew" "minDomains" }}{{ $broken = or $broken (lt . 1.0) (gt . 1000.0) }}{{ end -}}
{{- end -}}
{{- if $broken }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.clients" -}}
{{- if and (ne (dig "expose" "type" "ClusterIP" .self) "ClusterIP") (not (dig "access" "clients" list .self)) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.memoryFit" -}}
{{- if hasKey (dig "resources" "limits" dict .self) "memory" -}}
  {{- $needed := include "cacheproxy.neededMemory" .self | float64 -}}
  {{- if lt (include "cacheproxy.amount" .self.resources.limits.memory | float64) $needed -}}
    {{- printf .message (include "cacheproxy.mebibytes" $needed | int64) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{- define "cacheproxy.rule.memoryRequest" -}}
{{- $limit := dig "resources" "limits" "memory" "" .self -}}
{{- if not (or $limit (dig "storage" "memory" "" .self)) -}}
  {{- $limit = (include "cacheproxy.generated.constants" . | fromYaml).sizing.defaultLimit -}}
{{- end -}}
{{- $request := dig "resources" "requests" "memory" 0 .self | include "cacheproxy.amount" | float64 -}}
{{- if and $limit (gt $request (include "cacheproxy.amount" $limit | float64)) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.transient" -}}
{{- $storage := .self.storage | default dict -}}
{{- if and $storage.transient (not (or $storage.memory (dig "resources" "limits" "memory" "" .self))) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.parameterValues" -}}
{{- $broken := false -}}
{{- range .self -}}
  {{- if kindIs "string" . -}}
    {{- $broken = or $broken (gt (splitList "" . | len) 256) -}}
  {{- else -}}
    {{- $broken = or $broken (lt (int64 .) -2147483648) (gt (int64 .) 2147483647) -}}
  {{- end -}}
{{- end -}}
{{- if $broken }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.nodePort" -}}
{{- if and (hasKey .self "nodePort") (not (has .self.type (list "NodePort" "LoadBalancer"))) }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.proxyProtocol" -}}
{{- if and (hasKey .self "proxyProtocol") (eq .self.type "ClusterIP") }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.community" -}}
{{- if and (hasKey .self "community") (hasKey .self "communitySecretRef") }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.oneGeneration" -}}
{{- if and (hasKey .self "generation") (hasKey .self "minGeneration") }}{{ .message }}{{ end -}}
{{- end }}

{{- define "cacheproxy.rule.xeonGeneration" -}}
{{- if and (ne .self.type "Xeon") (or (hasKey .self "generation") (hasKey .self "minGeneration")) }}{{ .message }}{{ end -}}
{{- end }}

{{/* CEL's isIP: eight groups once "::" is filled with zeros, and not an IPv4-mapped address. */}}
{{- define "cacheproxy.rule.ipv6" -}}
{{- if contains ":" .self -}}
  {{- $address := regexFind "[0-9a-f:]+" (lower .self) -}}
  {{- $wellFormed := regexMatch "^(::|(::)?[0-9a-f]+(::?[0-9a-f]+)*(::)?)$" $address -}}
  {{- $full := include "cacheproxy.expandIPv6" $address -}}
  {{- if or (not $wellFormed) (not (regexMatch "^([0-9a-f]+:){7}[0-9a-f]+$" $full)) (regexMatch "^(0+:){5}ffff:" $full) -}}
    {{- printf "%q %s" .self .message -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* SLATE's acl is one string, in which YAML removes no "!". */}}
{{- define "cacheproxy.rule.redundantAddress" -}}
{{- if ne .source "acl" -}}
  {{- $rules := include "cacheproxy.addressRules" (dict "entries" .self) | fromJson -}}
  {{- $lengths := dict -}}
  {{- range $range, $_ := $rules }}{{ $_ := set $lengths (printf "%03d" (len $range)) (len $range) }}{{ end -}}
  {{- $redundant := list -}}
  {{- range $range, $isAllowed := $rules -}}
    {{- /* The lengths ascend, so the longest wider range is the last to assign. */ -}}
    {{- $wider := "" -}}
    {{- range $lengths -}}
      {{- if and (lt . (len $range)) (hasKey $rules (trunc . $range)) }}{{ $wider = trunc . $range }}{{ end -}}
    {{- end -}}
    {{- if and $isAllowed (get $rules $wider) -}}
      {{- $redundant = append $redundant (printf "%s is in %s" (include "cacheproxy.cidr" $range) (include "cacheproxy.cidr" $wider)) -}}
    {{- end -}}
  {{- end -}}
  {{- with $redundant }}{{ join ", " . | abbrev 400 }}: {{ $.message }}{{ end -}}
{{- end -}}
{{- end }}

{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- $spec := $cache.spec -}}

{{- /* Only what a pod reads, so that scaling or moving the cache is no new revision. */ -}}
{{- $delivered := pick $spec "site" "cvmfs" "frontier" "http" "upstream" "access" "storage" "varnish" -}}
{{- if ne $spec.engine "Varnish" }}{{ $_ := set $delivered "engine" $spec.engine }}{{ end -}}
{{- with $spec.tls }}{{ $_ := set $delivered "tls" (omit . "port") }}{{ end -}}
{{- with dig "storage" "disk" dict $spec }}{{ $_ := set $delivered.storage "disk" (pick . "size" "encryption") }}{{ end -}}
{{- with dig "resources" "limits" "memory" "" $spec -}}
  {{- $_ := set $delivered "resources" (dict "limits" (dict "memory" .)) -}}
{{- end -}}
{{- with pick ($spec.monitoring | default dict) "snmp" "elasticsearch" "accessLog" -}}
  {{- with .snmp }}{{ $_ := unset . "port" }}{{ end -}}
  {{- $_ := set $delivered "monitoring" . -}}
{{- end -}}
{{- if eq $cache.expose.target "proxy" -}}
  {{- $_ := set $delivered "expose" (pick $spec.expose "type" "proxyProtocol") -}}
{{- end -}}
{{- $document := dict "apiVersion" "cacheproxy.dev/v1alpha1" "kind" "CacheProxy" "metadata" (dict "name" $cache.name) "spec" $delivered -}}

{{- /* A chart cannot see which varnish block worked, so a starting pod gets the last few to try. */ -}}
{{- $earlier := list -}}
{{- with (lookup "v1" "ConfigMap" $cache.namespace $cache.name).data -}}
  {{- $last := get . "cacheproxy.yaml" | fromYaml | dig "spec" "varnish" dict -}}
  {{- $earlier = without (prepend (get . "fallback.yaml" | fromYamlArray) $last | uniq) ($spec.varnish | default dict) -}}
{{- end -}}
{{- $earlier = chunk 5 $earlier | first | default list -}}

{{- /* toYaml hides its errors, and Helm removes its own mark for a missing value from all output. */ -}}
{{- $yaml := print (toYaml $document) "\n" -}}
{{- if or (ne (fromYaml $yaml | toJson) (toJson $document)) (contains "<no value>" $yaml) -}}
  {{- fail "spec holds text that Helm would change: a control character, or the words \"no value\" in angle brackets" -}}
{{- end -}}
{{- $fallback := print (toYaml $earlier) "\n" -}}
{{- $size := add (len $yaml) (len $fallback) -}}
{{- if gt $size 1048576 -}}
  {{- fail (printf "spec comes to %d bytes, and a ConfigMap holds 1048576. Split it over several releases, or use the operator, which compresses it." $size) -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
{{ dict "data" (dict "cacheproxy.yaml" $yaml "fallback.yaml" $fallback) | toYaml }}
metadata: {{ include "cacheproxy.metadata" (dict "cache" $cache) }}

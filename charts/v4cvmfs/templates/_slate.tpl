{{/*
Translates the keys of SLATE's v4cvmfs and v4a charts into .spec, and notes in .sources where each
field came from. Takes values, service, spec and sources, and prints nothing.
*/}}
{{- define "cacheproxy.slate" -}}
{{- $values := .values -}}
{{- with include "cacheproxy.slate.name" (list . "Site" $values.Site) -}}
  {{- include "cacheproxy.slate.set" (list $ "Site" (list "site") .) -}}
{{- end -}}

{{- range $key, $field := dict "varnish_mem" "memory" "varnish_size" "memory" "varnish_transient_mem" "transient" -}}
  {{- with include "cacheproxy.slate.given" (index $values $key) -}}
    {{- $size := include "cacheproxy.varnishSize" (dict "key" $key "value" .) -}}
    {{- include "cacheproxy.slate.set" (list $ $key (list "storage" $field) $size) -}}
  {{- end -}}
{{- end -}}

{{- range $kind, $amounts := $values.resources -}}
  {{- range $name, $amount := $amounts -}}
    {{- with include "cacheproxy.slate.given" $amount -}}
      {{- include "cacheproxy.slate.set" (list $ (printf "resources.%s.%s" $kind $name) (list "resources" $kind $name) .) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- range $label, $value := $values.nodeSelector -}}
  {{- if not (kindIs "invalid" $value) -}}
    {{- $key := print "nodeSelector." $label -}}
    {{- include "cacheproxy.slate.set" (list $ $key (list "placement" "nodeSelector" $label) (include "cacheproxy.slate.name" (list $ $key $value))) -}}
  {{- end -}}
{{- end -}}

{{- if kindIs "string" $values.acl -}}
  {{- $clients := list -}}
  {{- range $i, $entry := (include "cacheproxy.acl" $values.acl | fromJson).entries -}}
    {{- $clients = append $clients $entry.rule -}}
    {{- $_ := set $.sources (printf "spec.access.clients[%d]" $i) (printf "acl, line %d" (int $entry.line)) -}}
  {{- end -}}
  {{- include "cacheproxy.slate.set" (list . "acl" (list "access" "clients") $clients) -}}
{{- end -}}

{{- include "cacheproxy.slate.backends" . -}}
{{- include "cacheproxy.slate.monitoring" . -}}
{{- include "cacheproxy.slate.ports" . -}}
{{- end }}

{{- define "cacheproxy.slate.backends" -}}
{{- $origins := list -}}
{{- range $i, $backend := .values.backends -}}
  {{- $key := printf "backends[%d]" $i -}}
  {{- $host := trim $backend.host | trimSuffix "/" -}}
  {{- if regexMatch `^[^[]*:.*:` $host }}{{ $host = printf "[%s]" $host }}{{ end -}}
  {{- $port := include "cacheproxy.slate.given" $backend.port -}}
  {{- /* Varnish lets the host carry the port. */ -}}
  {{- $ownPort := regexFind `:[0-9]+$` $host -}}
  {{- if and $ownPort $port (ne $ownPort (print ":" $port)) -}}
    {{- fail (printf "%s: host %q and port %s name different ports. Keep one of them." $key $host $port) -}}
  {{- end -}}
  {{- if and $port (not $ownPort) }}{{ $host = print $host ":" $port }}{{ end -}}
  {{- $origins = append $origins (dict "url" (print "http://" $host)) -}}
  {{- $_ := set $.sources (printf "spec.%s.origins[%d].url" $.service $i) $key -}}
{{- end -}}
{{- with $origins }}{{ include "cacheproxy.slate.set" (list $ "backends" (list $.service "origins") .) }}{{ end -}}
{{- end }}

{{- define "cacheproxy.slate.monitoring" -}}
{{- range $key, $field := dict "es" "elasticsearch" "snmp" "snmp" -}}
  {{- $switch := index ($.values.monitoring | default dict) $key | include "cacheproxy.slate.given" | lower -}}
  {{- $inSpec := kindIs "map" (index ($.spec.monitoring | default dict) $field) -}}
  {{- if and (eq $switch "false") $inSpec -}}
    {{- fail (printf "monitoring.%s is false, but spec.monitoring.%s turns it on. Keep one of them." $key $field) -}}
  {{- else if and (eq $switch "true") (not $inSpec) -}}
    {{- include "cacheproxy.slate.set" (list $ (print "monitoring." $key) (list "monitoring" $field) dict) -}}
  {{- end -}}
  {{- if and (eq $key "es") (eq $switch "true") -}}
    {{- $collector := $.spec.monitoring.elasticsearch -}}
    {{- $_ := set $collector "url" ($collector.url | default "http://varnish.atlas-ml.org:80/") -}}
  {{- end -}}
{{- end -}}
{{- /* Instance also names a SLATE release, so a different name for monitoring is no conflict. */ -}}
{{- $collector := (.spec.monitoring | default dict).elasticsearch | default dict -}}
{{- if and $collector (not $collector.instance) -}}
  {{- with include "cacheproxy.slate.name" (list . "Instance" .values.Instance) -}}
    {{- include "cacheproxy.slate.set" (list $ "Instance" (list "monitoring" "elasticsearch" "instance") .) -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* The ports are the node's. The container's own are fixed, so that none of them needs root. */}}
{{- define "cacheproxy.slate.ports" -}}
{{- $ports := .values.ports | default dict -}}
{{- $fields := dict "varnish_port" (list "expose" "port") -}}
{{- if kindIs "map" (.spec.monitoring | default dict).snmp -}}
  {{- $_ := set $fields "snmp_port" (list "monitoring" "snmp" "port") -}}
{{- end -}}
{{- range $key, $field := $fields -}}
  {{- with include "cacheproxy.slate.given" (index $ports $key) -}}
    {{- include "cacheproxy.slate.set" (list $ (print "ports." $key) $field .) -}}
    {{- include "cacheproxy.slate.set" (list $ (print "ports." $key) (list "expose" "type") "HostPort") -}}
    {{- if not ($.spec.access | default dict).clients -}}
      {{- fail (printf "ports.%s opens a port on the node, so acl or spec.access.clients must list the cache's clients" $key) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* A key's value as text, or nothing if it is left out. SLATE drops quotes, so any scalar will do. */}}
{{- define "cacheproxy.slate.given" -}}
{{- if not (kindIs "invalid" .) }}{{ include "cacheproxy.text" . }}{{ end -}}
{{- end }}

{{/*
The same for a name, whose spelling counts: without quotes, 01 comes as 1 and NO as false. That is
refused, except where SLATE itself has dropped them. Takes a list: what cacheproxy.slate takes, the key and the value.
*/}}
{{- define "cacheproxy.slate.name" -}}
{{- $text := include "cacheproxy.slate.given" (last .) -}}
{{- if and $text (not (kindIs "string" (last .))) (not ((first .).values.SLATE | default dict).Cluster) -}}
  {{- fail (printf "%s: YAML reads this value as %s. Put it in quotes." (index . 1) $text) -}}
{{- end -}}
{{- $text -}}
{{- end }}

{{/*
Sets one field of the spec, unless it already has another value. Takes a list: what cacheproxy.slate
takes, the SLATE key, the field's path as a list, and the value.
*/}}
{{- define "cacheproxy.slate.set" -}}
{{- $sources := (first .).sources -}}
{{- $key := index . 1 -}}
{{- $steps := index . 2 -}}
{{- $value := index . 3 -}}
{{- $parent := (first .).spec -}}
{{- range initial $steps -}}
  {{- $parent = set $parent . (get $parent . | default dict) | pluck . | first -}}
{{- end -}}
{{- $path := prepend $steps "spec" | join "." -}}
{{- $new := include "cacheproxy.text" $value -}}
{{- with index $parent (last $steps) | include "cacheproxy.slate.given" -}}
  {{- $same := eq . $new -}}
  {{- if has (first $steps) (list "storage" "resources") -}}
    {{- $same = eq (include "cacheproxy.amount" .) (include "cacheproxy.amount" $new) -}}
  {{- end -}}
  {{- if not $same -}}
    {{- fail (printf "%s sets %s to %s, but %s says %s. Keep one of them." $key $path $new (get $sources $path | default $path) .) -}}
  {{- end -}}
{{- end -}}
{{- $_ := set $parent (last $steps) $value -}}
{{- $_ := set $sources $path $key -}}
{{- end }}

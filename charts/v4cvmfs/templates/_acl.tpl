{{/*
Translates the body of a VCL acl. Prints JSON: {"entries": [{"rule": "!192.0.2.0/24", "line": 3}]}.
*/}}
{{- define "cacheproxy.acl" -}}
{{- $text := regexReplaceAll `\r\n?` . "\n" -}}
{{- $lines := splitList "\n" $text -}}
{{- $entries := list -}}
{{- $tokens := list -}}
{{- $line := 1 -}}
{{- $start := 1 -}}
{{- /* A comment, a string, a number, a line's end or any other sign. Strings hide comment marks. */ -}}
{{- range $token := regexFindAll `(?:#|//).*|/\*(?s:.*?)\*/|"[^"\n]*"|[0-9]+|\n|[^\s\x{A0}]` $text -1 -}}
  {{- if eq $token ";" -}}
    {{- $start = ternary $line $start (empty $tokens) -}}
    {{- $where := printf "acl, line %d (%s)" $start (index $lines (sub $start 1) | trim) -}}
    {{- range include "cacheproxy.acl.entry" (dict "entry" (join " " $tokens) "where" $where) | splitList " " -}}
      {{- $entries = append $entries (dict "rule" . "line" $start) -}}
    {{- end -}}
    {{- $tokens = list -}}
  {{- else if or (eq $token "\n") (hasPrefix "#" $token) (hasPrefix "//" $token) (hasPrefix "/*" $token) -}}
    {{- $line = add $line (splitList "\n" $token | len) -1 -}}
  {{- else -}}
    {{- $start = ternary $line $start (empty $tokens) -}}
    {{- /* No entry has this many tokens, and a longer list would only cost time. */ -}}
    {{- if lt (len $tokens) 10 }}{{ $tokens = append $tokens $token }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- if $tokens -}}
  {{- fail (printf "acl, line %d (%s): an entry is an address in double quotes and then a semicolon, such as \"192.0.2.0\"/24;" $start (index $lines (sub $start 1) | trim)) -}}
{{- end -}}
{{- if not $entries -}}
  {{- fail "acl: lists no address, so it would refuse every client. List the clients, or remove it to serve the private ranges." -}}
{{- end -}}
{{- dict "entries" $entries | toJson -}}
{{- end }}

{{/* The address rules of one entry, with a space between. Takes its tokens as entry, and where. */}}
{{- define "cacheproxy.acl.entry" -}}
{{- $target := `("[^"/]+/[0-9]+"|"[^"/]+"( / [0-9]+)?)` -}}
{{- if not (regexMatch (printf `^((! )?%s|(! \( |\( ! |\( )%s \))$` $target $target) .entry) -}}
  {{- fail (printf "%s: an entry is an address in double quotes and then a semicolon, such as \"192.0.2.0\"/24;" .where) -}}
{{- end -}}
{{- $not := ternary "!" "" (regexMatch `^(\( )?!` .entry) -}}
{{- $address := regexFind `"[^"/]+` .entry | trimPrefix `"` | trim -}}
{{- $mask := regexFind `/ ?[0-9]+` .entry | nospace -}}
{{- if and (eq (lower $address) "localhost") (not $mask) -}}
  {{- printf "%s127.0.0.1 %s::1" $not $not -}}
{{- else if regexMatch `^[0-9]{1,3}([.][0-9]{1,3}){0,3}$` $address -}}
  {{- /* Varnish reads "10.1" as 10.1.0.0/16, and 010 as ten. */ -}}
  {{- $bytes := list -}}
  {{- range splitList "." $address }}{{ $bytes = append $bytes (atoi .) }}{{ end -}}
  {{- if and (not $mask) (lt (len $bytes) 4) }}{{ $mask = printf "/%d" (mul 8 (len $bytes)) }}{{ end -}}
  {{- print $not (slice (concat $bytes (list 0 0 0)) 0 4 | join ".") $mask -}}
{{- else if regexMatch `^[0-9A-Fa-f.]*:[0-9A-Fa-f:.]*$` $address -}}
  {{- print $not $address $mask -}}
{{- else -}}
  {{- fail (printf "%s: %q is not an IP address. Host names cannot be translated: write their addresses." .where $address) -}}
{{- end -}}
{{- end }}

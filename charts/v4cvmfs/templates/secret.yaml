{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- $kept := lookup "v1" "Secret" $cache.namespace (print $cache.name "-peers") | dig "data" "secret" "" -}}
apiVersion: v1
kind: Secret
metadata: {{ include "cacheproxy.metadata" (dict "cache" $cache "suffix" "-peers") }}
data:
  secret: {{ $kept | default (randAlphaNum 43 | b64enc) | toJson }}

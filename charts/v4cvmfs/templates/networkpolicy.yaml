{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- $spec := $cache.spec -}}
{{- if hasKey $spec "networkPolicy" -}}
{{- $admitted := include "cacheproxy.admitted" $spec | fromJson -}}
{{- $anyPod := dict "namespaceSelector" dict -}}

{{- $clients := include "cacheproxy.ipBlocks" $admitted.clients | fromJsonArray -}}
{{- /* Some network plugins match no pod by its address. */ -}}
{{- if not (dig "access" "clients" list $spec) }}{{ $clients = append $clients $anyPod }}{{ end -}}

{{- $monitors := $anyPod -}}
{{- with $spec.networkPolicy.monitoringNamespaces -}}
  {{- $names := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" (append . $cache.namespace | uniq | sortAlpha) -}}
  {{- $monitors = dict "namespaceSelector" (dict "matchExpressions" (list $names)) -}}
{{- end -}}

{{- $peers := dict
      "cache" $clients
      "proxy" (include "cacheproxy.ipBlocks" $admitted.loadBalancers | fromJsonArray)
      "snmp" (include "cacheproxy.ipBlocks" $admitted.snmp | fromJsonArray)
      "admin" (list $monitors)
      "peer" (list (dict "podSelector" (dict "matchLabels" $cache.selector))) -}}
{{- if $spec.tls }}{{ $_ := set $peers "tls" (concat $clients $peers.proxy | default list) }}{{ end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ include "cacheproxy.metadata" (dict "cache" $cache) }}
spec:
  podSelector:
    matchLabels: {{ toJson $cache.selector }}
  policyTypes: [Ingress]
  ingress:
  {{- range $name := list "cache" "tls" "proxy" "admin" "peer" "snmp" }}
  {{- /* A rule with no peers would admit everyone. */}}
  {{- with get $peers $name }}
  - ports:
    - port: {{ get $cache.ports $name }}
      protocol: {{ eq $name "snmp" | ternary "UDP" "TCP" }}
    from: {{ toJson . }}
  {{- end }}
  {{- end }}
{{- end }}

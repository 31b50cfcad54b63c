{{- $cache := include "cacheproxy.cache" . | fromJson -}}
{{- $expose := $cache.expose -}}
{{- $external := has $expose.type (list "NodePort" "LoadBalancer") -}}
{{- $metadata := include "cacheproxy.metadata" (dict "cache" $cache "annotations" (dig "expose" "annotations" dict $cache.spec)) -}}
{{- $annotatedRanges := fromJson $metadata | dig "annotations" "service.beta.kubernetes.io/load-balancer-source-ranges" "" -}}
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  type: {{ ternary $expose.type "ClusterIP" $external }}
  {{- if $external }}
  {{- /* Under the policy Cluster the ACL would see a node's address in place of the client's. */}}
  externalTrafficPolicy: Local
  {{- end }}
  {{- /* The field would override the ranges in the user's annotation. */}}
  {{- if and (eq $expose.type "LoadBalancer") (not $annotatedRanges) }}
  loadBalancerSourceRanges: {{- include "cacheproxy.sourceRanges" $cache.spec | trim | nindent 2 }}
  {{- end }}
  ipFamilyPolicy: PreferDualStack
  selector: {{ toJson $cache.selector }}
  ports:
  - name: cache
    port: {{ $expose.port }}
    protocol: TCP
    targetPort: {{ ternary $expose.target "cache" $external }}
    {{- with dig "expose" "nodePort" 0 $cache.spec }}
    nodePort: {{ . }}
    {{- end }}
  {{- with $expose.tlsPort }}
  - name: tls
    port: {{ . }}
    protocol: TCP
    targetPort: tls
  {{- end }}
  {{- with $expose.snmpPort }}
  - name: snmp
    port: {{ . }}
    protocol: UDP
    targetPort: snmp
  {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{ include "cacheproxy.metadata" (dict "cache" $cache "suffix" "-pods") }}
spec:
  type: ClusterIP
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ toJson $cache.selector }}
  ports:
  {{- range list "admin" "peer" }}
  - name: {{ . }}
    port: {{ get $cache.ports . }}
    protocol: TCP
    targetPort: {{ . }}
  {{- end }}

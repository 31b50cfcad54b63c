{{/*
The cache that the values describe, as JSON. Every object is built from it.

  name, namespace  of its objects
  kind             Deployment or StatefulSet
  spec             the CacheProxy spec: translated, checked and with the CRD's defaults
  image            the image, its pull policy and its pull secrets, as a pod takes them
  selector         the labels that select its pods
  podLabels        those of its pods
  labels           those of its other objects
  ports            the container's, by name
  expose           type, port, tlsPort and snmpPort for clients, and target, the port that outsiders reach
  since127         whether Kubernetes is 1.27 or later: Helm refuses a field that a cluster lacks
*/}}
{{- define "cacheproxy.cache" -}}
{{- $name := include "cacheproxy.name" . -}}
{{- $spec := include "cacheproxy.spec" . | fromJson -}}
{{- $ports := (include "cacheproxy.generated.constants" . | fromYaml).ports -}}

{{- /* SLATE finds an instance's objects by the label release. */ -}}
{{- $selector := dict "app.kubernetes.io/name" "cacheproxy" "app.kubernetes.io/instance" $name -}}
{{- $podLabels := mergeOverwrite dict ($spec.extraLabels | default dict) $selector (dict "release" .Release.Name) -}}
{{- $labels := mergeOverwrite dict $podLabels (dict
      "app.kubernetes.io/managed-by" .Release.Service
      "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_")) -}}
{{- with ((.Values.SLATE | default dict).Instance | default dict).ID -}}
  {{- $_ := set $podLabels "instanceID" (include "cacheproxy.text" .) -}}
{{- end -}}
{{- if dig "storage" "disk" "hostPath" "" $spec }}{{ $_ := set $podLabels "cacheproxy.dev/disk" "hostPath" }}{{ end -}}

{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- $repository := trimSuffix "/" .Values.image.repository -}}
{{- if eq $spec.engine "Squid" -}}
  {{- /* A digest after the tag is that of Varnish's image. */ -}}
  {{- $repository = print $repository "-squid" -}}
  {{- $tag = splitList "@" $tag | first -}}
{{- end -}}
{{- $image := dict
      "name" ($spec.image | default (print $repository ":" $tag))
      "pullPolicy" ($spec.imagePullPolicy | default .Values.image.pullPolicy | default "IfNotPresent")
      "pullSecrets" $spec.imagePullSecrets -}}

{{- $expose := dict
      "type" (dig "expose" "type" "ClusterIP" $spec)
      "port" (dig "expose" "port" $ports.cache $spec)
      "target" (hasKey ($spec.expose | default dict) "proxyProtocol" | ternary "proxy" "cache") -}}
{{- with $spec.tls }}{{ $_ := set $expose "tlsPort" (.port | default $ports.tls) }}{{ end -}}
{{- if hasKey ($spec.monitoring | default dict) "snmp" -}}
  {{- $_ := set $expose "snmpPort" ($spec.monitoring.snmp.port | default $ports.snmp) -}}
{{- end -}}

{{- $kind := hasKey (dig "storage" "disk" dict $spec) "claimPerReplica" | ternary "StatefulSet" "Deployment" -}}
{{- dict "name" $name "namespace" .Release.Namespace "kind" $kind "spec" $spec "image" $image "selector" $selector
      "podLabels" $podLabels "labels" $labels "ports" $ports "expose" $expose
      "since127" (semverCompare ">=1.27.0-0" .Capabilities.KubeVersion.Version) | toJson -}}
{{- end }}

{{/* The spec, as JSON. A large one is slow to check, so the first template to ask keeps it for the others. */}}
{{- define "cacheproxy.spec" -}}
{{- if not (hasKey . "cacheproxySpec") }}{{ $_ := set . "cacheproxySpec" (include "cacheproxy.resolve" .) }}{{ end -}}
{{- .cacheproxySpec -}}
{{- end }}

{{/* The chart's annotation names the service that it turns on, unless the spec is a gateway's. */}}
{{- define "cacheproxy.resolve" -}}
{{- $service := index .Chart.Annotations "cacheproxy.dev/service" -}}
{{- $spec := .Values.spec | default dict | toJson | fromJson -}}
{{- if not (or (kindIs "map" $spec.http) (hasKey $spec $service)) }}{{ $_ := set $spec $service dict }}{{ end -}}
{{- $sources := dict -}}
{{- include "cacheproxy.slate" (dict "values" .Values "service" $service "spec" $spec "sources" $sources) -}}
{{- $field := include "cacheproxy.generated.spec" . | fromYaml -}}
{{- with include "cacheproxy.check" (dict "value" $spec "field" $field "path" "spec" "sources" $sources) -}}
  {{- fail (print "the values are not a valid CacheProxy:" .) -}}
{{- end -}}
{{- toJson $spec -}}
{{- end }}

{{/* Helm's usual full name, made into one that a CacheProxy may have, since it also names Services. */}}
{{- define "cacheproxy.name" -}}
{{- $rule := include "cacheproxy.generated.constants" . | fromYaml | dig "name" dict -}}
{{- $chart := .Values.nameOverride | default .Chart.Name -}}
{{- $name := contains $chart .Release.Name | ternary .Release.Name (print .Release.Name "-" $chart) -}}
{{- if not (regexMatch $rule.pattern $name) -}}
  {{- /* The hash keeps apart releases that differ only in what is cut or replaced. */ -}}
  {{- $start := regexMatch "^[a-z]" $name | ternary $name (print .Chart.Name "-" $name) -}}
  {{- $name = printf "%s-%s" (replace "." "-" $start | trunc 43 | trimSuffix "-") (sha256sum $name | trunc 8) -}}
{{- end -}}
{{- $name = .Values.fullnameOverride | default $name -}}
{{- if not (regexMatch $rule.pattern $name) -}}
  {{- fail (printf "%s: %q: %s" (empty .Values.fullnameOverride | ternary "nameOverride" "fullnameOverride") $name $rule.message) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* An object's metadata, on one line. Takes the cache, and optionally a suffix, labels and annotations. */}}
{{- define "cacheproxy.metadata" -}}
{{- $cache := .cache -}}
{{- $own := pick $cache.labels "app.kubernetes.io/name" "app.kubernetes.io/instance" "app.kubernetes.io/managed-by" -}}
{{- $metadata := dict "name" (print $cache.name (.suffix | default "")) "namespace" $cache.namespace
      "labels" (mergeOverwrite dict $cache.labels (.labels | default dict) $own) -}}
{{- with mergeOverwrite dict ($cache.spec.extraAnnotations | default dict) (.annotations | default dict) -}}
  {{- $_ := set $metadata "annotations" . -}}
{{- end -}}
{{- toJson $metadata -}}
{{- end }}

{{/* A scalar as text. toString would print a large number with an exponent. */}}
{{- define "cacheproxy.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end }}

{{/* The number that a Kubernetes quantity stands for, to be read back with float64. */}}
{{- define "cacheproxy.amount" -}}
{{- $text := include "cacheproxy.text" . -}}
{{- $unit := regexFind "[KMGTPE]i$|[numkMGTPE]$" $text -}}
{{- $scales := dict "" 1 "n" 1e-9 "u" 1e-6 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18
      "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 -}}
{{- mulf (trimSuffix $unit $text | float64) (get $scales $unit) -}}
{{- end }}

{{/* A number of bytes in whole MiB, rounded up. */}}
{{- define "cacheproxy.mebibytes" -}}
{{- divf (addf . 1048575) 1048576 | int64 -}}
{{- end }}

{{/* The bytes that a spec's stores need, to be read back with float64. */}}
{{- define "cacheproxy.neededMemory" -}}
{{- $sizing := (include "cacheproxy.generated.constants" . | fromYaml).sizing -}}
{{- $memory := dig "storage" "memory" $sizing.minimumMemory . | include "cacheproxy.amount" -}}
{{- $transient := dig "storage" "transient" 0 . | include "cacheproxy.amount" -}}
{{- addf (mulf $sizing.factor $memory) $transient $sizing.reserve -}}
{{- end }}

{{/* A size in Varnish's units, which are all binary, as a Kubernetes quantity. Takes key and value. */}}
{{- define "cacheproxy.varnishSize" -}}
{{- $text := include "cacheproxy.text" .value | trim | upper -}}
{{- if not (regexMatch `^[0-9]+([.][0-9]+)? *([KMGTP]I?)?B?$` $text) -}}
  {{- fail (printf "%s: %s is not a size in Varnish's units, such as 32G or 500M" .key (toJson .value)) -}}
{{- end -}}
{{- regexFind `^[0-9.]+` $text }}{{ with regexFind "[KMGTP]" $text }}{{ . }}i{{ end -}}
{{- end }}

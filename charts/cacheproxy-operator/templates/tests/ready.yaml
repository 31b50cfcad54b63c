{{- $name := include "operator.name" . -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-test
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ set (include "operator.labels" . | fromYaml) "app.kubernetes.io/name" "cacheproxy-operator-test" | toJson }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "operator.pod" . | nindent 2 }}
  containers:
  - name: ready
    {{- /* This also shows that the cluster can run the caches' image, whose bash speaks TCP. */}}
    image: {{ include "operator.image" (list . .Values.cacheImage) | toJson }}
    imagePullPolicy: {{ .Values.image.pullPolicy }}
    command: [timeout, "60", bash, -euc]
    args:
    - |
      until exec 3<>/dev/tcp/{{ $name }}/8081; do sleep 1; done
      printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3
      read -r _ status _ <&3
      echo "the operator's /readyz answers $status"
      test "$status" = 200
    resources:
      requests: {cpu: 10m, memory: 16Mi}
      limits: {cpu: 500m, memory: 64Mi}
    {{- include "operator.containerSecurity" . | nindent 4 }}

{{- $name := include "operator.name" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ toJson $name }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "operator.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "operator.labels" . | fromYaml) (.Values.podLabels | default dict) | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ toJson $name }}
      {{- include "operator.pod" . | nindent 6 }}
      containers:
      - name: operator
        image: {{ include "operator.image" (list . .Values.image) | toJson }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - --cache-image={{ include "operator.image" (list . .Values.cacheImage) }}
        - --operator-namespace={{ .Release.Namespace }}
        - --leader-election-id={{ $name }}
        - --upgrade-timeout={{ .Values.upgradeTimeout }}
        {{- with .Values.namespaces }}
        - --namespaces={{ join "," . }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
          timeoutSeconds: 5
        resources: {{ .Values.resources | default dict | toJson }}
        terminationMessagePolicy: FallbackToLogsOnError
        {{- include "operator.containerSecurity" . | nindent 8 }}

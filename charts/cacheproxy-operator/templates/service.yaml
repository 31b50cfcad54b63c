apiVersion: v1
kind: Service
metadata:
  name: {{ include "operator.name" . | toJson }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{- include "operator.labels" . | nindent 4 }}
spec:
  selector: {{- include "operator.selector" . | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
  - {name: health, port: 8081, targetPort: health}

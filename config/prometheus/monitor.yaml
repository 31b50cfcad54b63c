apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: cacheproxy-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cacheproxy-operator
  podMetricsEndpoints:
    - port: metrics

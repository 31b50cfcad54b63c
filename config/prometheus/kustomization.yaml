# The operator's own metrics, where prometheus-operator runs: kubectl apply -k config/prometheus
namespace: cacheproxy-system
resources:
  - monitor.yaml

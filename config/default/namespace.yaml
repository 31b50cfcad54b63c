apiVersion: v1
kind: Namespace
metadata:
  name: cacheproxy-system
  labels:
    pod-security.kubernetes.io/enforce: restricted

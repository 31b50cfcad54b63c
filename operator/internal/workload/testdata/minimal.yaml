apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: minimal, namespace: grid}
spec:
  cvmfs: {}

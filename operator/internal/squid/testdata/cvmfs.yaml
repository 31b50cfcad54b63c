apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: example}
spec:
  engine: Squid
  cvmfs: {}

apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: site}
spec:
  cvmfs: {}

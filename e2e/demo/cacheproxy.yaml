apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata:
  name: frontier
spec:
  site: DEMO
  frontier:
    origins:
      - url: http://origin.demo.svc:8000
  # One cache can serve both, on one port.
  cvmfs:
    origins:
      - url: http://origin.demo.svc:8000

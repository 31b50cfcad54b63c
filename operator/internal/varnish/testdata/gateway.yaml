apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: web}
spec:
  http:
    routes:
    - {host: www.example.org, origins: [{url: "http://www.default.svc"}]}
  monitoring: {accessLog: {}}

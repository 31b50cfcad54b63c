# A gateway to a site's own web services. See docs/gateway.md.
apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata:
  name: gateway
spec:
  replicas: 2
  http:
    routes:
    - host: www.example.org
      origins:
      - url: http://www.default.svc:8080
      - url: http://www-standby.default.svc:8080
    - host: www.example.org
      pathPrefix: /api
      origins:
      - url: http://api.default.svc:8080
      auth:
        url: http://oauth.default.svc/check
        copyHeaders: [X-User]
        cacheFor: 30s
    - host: "*.notebooks.example.org"
      origins:
      - url: http://hub.default.svc:8000
      timeout: 5m
  tls:
    certificates:
    - name: example-org-tls

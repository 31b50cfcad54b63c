apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: gateway, namespace: grid}
spec:
  http:
    routes:
      - host: api.example.org
        origins: [{url: "http://api.grid.svc:8080"}]
        auth: {url: "http://oauth.grid.svc/check"}
  tls: {certificates: [{name: www}, {name: api}, {name: www}], port: 443}
  networkPolicy: {}
  placement: {cpu: {type: Any}}

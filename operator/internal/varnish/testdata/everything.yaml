apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: site}
spec:
  cvmfs: {}
  frontier: {}
  access:
    clients: [10.1.2.3/8, "!10.9.0.0/16", 10.9.0.0/16, "2001:DB8::1"]
    destinations: ["*.example.org"]
  expose:
    type: LoadBalancer
    proxyProtocol: {from: [192.0.2.1]}
  monitoring:
    accessLog: {}
  varnish:
    parameters: {timeout_idle: 30}
    vcl: |
      sub vcl_deliver {
      	set resp.http.X-Site = "example";
      }

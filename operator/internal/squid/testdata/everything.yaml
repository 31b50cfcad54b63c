apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: example}
spec:
  engine: Squid
  cvmfs: {}
  frontier: {}
  storage: {memory: 32Gi}
  access:
    clients: [10.1.2.3/8, "!10.9.0.0/16", 10.9.9.9, "2001:db8::/32"]
    destinations: ["*.example.org", crl.example.net]
  expose:
    type: LoadBalancer
    proxyProtocol: {from: [192.0.2.0/28]}
  monitoring:
    accessLog: {}

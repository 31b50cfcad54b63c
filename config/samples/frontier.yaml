# A Frontier cache on two servers, for worker nodes outside the cluster, polled by WLCG's MRTG.
apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata:
  name: frontier
spec:
  site: EXAMPLE-T2
  frontier:
    origins:
      - url: http://frontier1.example.org:8000
        servlets: [atlr]
      - url: http://frontier2.example.org:8000
        servlets: [atlr]
  access:
    clients: [192.0.2.0/24, "2001:db8::/32"]
    deny: [192.0.2.7]
  expose:
    type: LoadBalancer
  monitoring:
    snmp: {}
  resources:
    limits:
      memory: 4Gi

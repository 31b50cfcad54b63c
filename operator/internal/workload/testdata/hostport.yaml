apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: hostport, namespace: grid}
spec:
  cvmfs: {}
  tls: {certificates: [{name: site}]}
  access: {clients: [192.0.2.0/24]}
  storage: {memory: 2Gi, disk: {size: 100Gi, hostPath: /srv/cache}}
  expose: {type: HostPort, port: 3128}
  networkPolicy: {}
  monitoring: {snmp: {}}
  placement: {cpu: {type: Any}}

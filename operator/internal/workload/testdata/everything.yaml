apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: everything, namespace: grid}
spec:
  replicas: 3
  site: EXAMPLE-T2
  cvmfs:
    origins: [{url: "http://s1.example.org:8000", repositories: ["*.example.org"]}]
  frontier:
    origins: [{url: "http://frontier.example.org:8000", servlets: [atlr]}]
  upstream: {proxy: "http://proxy.example.org:3128"}
  access:
    clients: [10.0.0.0/8, "!10.9.0.0/16", 10.9.9.9, "!172.16.0.0/12", "2001:db8::/32"]
    destinations: ["*.example.org"]
  storage: {memory: 4Gi, transient: 64Mi, disk: {size: 10Gi}}
  resources:
    requests: {cpu: 500m, memory: 6Gi}
    limits: {memory: 8Gi, ephemeral-storage: 1Gi}
  expose:
    type: LoadBalancer
    port: 3128
    nodePort: 30128
    annotations: {metallb.io/address-pool: grid}
    proxyProtocol: {from: [198.51.100.0/28]}
  networkPolicy: {monitoringNamespaces: [monitoring, grid]}
  monitoring:
    prometheus: {labels: {release: kube-prometheus}, interval: 15s}
    snmp: {communitySecretRef: {name: snmp, key: community}, sources: [203.0.113.0/24], port: 161}
    elasticsearch: {url: "http://logstash.example.org/"}
    accessLog: {}
  placement:
    cpu: {generation: IceLake, required: true}
    nodeSelector: {example.org/role: cache}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: example.org/rack, operator: In, values: [a]}]
            - matchFields: [{key: metadata.name, operator: In, values: [node7]}]
    tolerations: [{key: example.org/edge, operator: Exists}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}]
    priorityClassName: grid-services
  image: registry.example.org/cacheproxy:1.0
  imagePullPolicy: Always
  imagePullSecrets: [{name: registry}]
  extraLabels: {team: grid, app.kubernetes.io/name: not-this}
  extraAnnotations: {example.org/owner: grid}
  varnish:
    parameters: {timeout_idle: 30}
    vcl: |
      sub vcl_deliver {
        set resp.http.X-Site = "example";
      }

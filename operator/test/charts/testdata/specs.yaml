# Specs that the charts and the operator must build alike. Together they use every field.
the smallest: {cvmfs: {}}
frontier: {frontier: {}}
keys with no value: {cvmfs: {origins: }, storage: , replicas: , expose: {type: }, monitoring: , access: {deny: }}
empty blocks: {cvmfs: {}, access: {}, resources: {limits: {}}, placement: {cpu: {}, tolerations: []}, varnish: {}, extraLabels: {}}
no replicas: {cvmfs: {}, replicas: 0}
all that a pod reads:
  engine: Varnish
  site: EXAMPLE T2
  suspend: true
  replicas: 3
  cvmfs:
    origins:
    - {url: "http://[2001:db8::1]:8000", repositories: ["*.example.org"]}
    - {url: "https://s1.example.org"}
  frontier:
    origins: [{url: "http://frontier.example.org:8000", servlets: [atlr]}]
  upstream:
    proxy: http://parent.example.org:3128
    caBundle: |
      -----BEGIN CERTIFICATE-----
      MIIB
      -----END CERTIFICATE-----
  access: {clients: [192.0.2.0/24, "! 192.0.2.7"], destinations: ["*.example.org"]}
  storage: {memory: 2Gi, transient: 100Mi}
  monitoring:
    snmp: {community: "0123", sources: [192.0.2.0/24]}
    elasticsearch: {url: "http://logstash.example.org/", instance: one, interval: 30s}
    accessLog: {format: FrontierSquid}
  varnish:
    parameters: {thread_pool_max: 2000000, default_grace: 10s}
    vcl: sub vcl_deliver { set resp.http.X = "1"; }
origins with paths before the presets:
  cvmfs: {presets: true, origins: [{url: "http://s1.example.org/mirror/@fqrn@"}]}
  frontier: {presets: true, origins: [{url: "http://frontier.example.org/servlets"}]}
  upstream: {timeout: 30s}
the default log format: {cvmfs: {}, monitoring: {accessLog: {}}}
text that looks like YAML or a template:
  cvmfs: {}
  site: "0o17"
  extraLabels: {"1": "1e3", "y": "no", empty: "", app.kubernetes.io/name: mine}
  extraAnnotations: {note: "a\n---\nkind: Secret # {{ .Values }} \"é\" \u2028b: c\n", cacheproxy.dev/restart-inputs: mine}
  monitoring: {snmp: {community: "*a: {b} #\\"}}
  varnish: {vcl: "  # é\r\n---\n\tkind: Secret {{ .Values }} \u2028b: c\n\n\n"}
a Secret whose names look like other things: {cvmfs: {}, monitoring: {snmp: {communitySecretRef: {name: "007", key: "true"}}}}
resources:
  cvmfs: {}
  resources:
    requests: {cpu: 500m, memory: 2Gi, ephemeral-storage: 10Mi}
    limits: {cpu: 4, memory: 8589934592, ephemeral-storage: 1Gi}
a limit on CPU alone: {cvmfs: {}, resources: {limits: {cpu: 2}, requests: {memory: 1Gi}}}
a size and a larger request with no limit: {cvmfs: {}, storage: {memory: 2Gi}, resources: {requests: {memory: 3Gi}}}
a size alone: {cvmfs: {}, storage: {memory: 1000Mi}, resources: {requests: {cpu: 1}}}
a size that just fits: {cvmfs: {}, storage: {memory: 1000Mi, transient: 40Mi}, resources: {limits: {memory: 1500Mi}}}
decimal units: {cvmfs: {}, storage: {memory: 32G}, resources: {limits: {memory: "42e9"}}}
its own image: {cvmfs: {}, image: "registry.example.org/cache@sha256:00", imagePullPolicy: Always, imagePullSecrets: [{name: pull}]}
another port: {cvmfs: {}, expose: {port: 3128}, monitoring: {snmp: {port: 161}}}
NodePort: {cvmfs: {}, access: {clients: ["::/0"]}, expose: {type: NodePort, nodePort: 30081}}
HostPort: {cvmfs: {}, access: {clients: [192.0.2.1]}, expose: {type: HostPort}}
HostPort with SNMP and the PROXY protocol:
  cvmfs: {}
  access: {clients: [192.0.2.1]}
  expose: {type: HostPort, port: 80, proxyProtocol: {from: [192.0.2.2]}}
  monitoring: {snmp: {port: 3402}}
LoadBalancer:
  cvmfs: {}
  access: {clients: [192.0.2.1]}
  extraAnnotations: {pool: a, team: grid}
  expose: {type: LoadBalancer, annotations: {pool: ""}, proxyProtocol: {from: [10.0.0.0/8, "!10.1.0.0/16"]}}
  tls: {certificates: [{name: a}]}
  networkPolicy: {}
a LoadBalancer with denied ranges and SNMP:
  cvmfs: {}
  access: {clients: [192.0.2.0/24, 198.51.100.7, "2001:db8::/32"], deny: [192.0.2.7, 198.51.100.0/24, "2001:db8:bad::/48"]}
  expose: {type: LoadBalancer}
  monitoring: {snmp: {}}
  networkPolicy: {}
a LoadBalancer for no one: {cvmfs: {}, access: {clients: [192.0.2.1], deny: [0.0.0.0/0]}, expose: {type: LoadBalancer}}
a LoadBalancer for all but one range: {cvmfs: {}, access: {clients: [0.0.0.0/0, "::/0"], deny: ["::fffe:0:0/96"]}, expose: {type: LoadBalancer}}
a LoadBalancer with its own source ranges:
  cvmfs: {}
  access: {clients: [10.0.0.0/8]}
  expose: {type: LoadBalancer, annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: 192.0.2.0/24}}
the default clients less a range: {cvmfs: {}, access: {deny: [10.9.0.0/16, 192.168.0.0/15]}, networkPolicy: {}}
the default NetworkPolicy: {cvmfs: {}, networkPolicy: {}, monitoring: {snmp: {}}}
a NetworkPolicy of nested ranges:
  cvmfs: {}
  networkPolicy: {monitoringNamespaces: [prometheus, grid]}
  access:
    clients: [10.1.2.3/8, "!10.9.0.0/16", 10.9.1.0/24, "!10.9.1.129/25", 128.0.0.0/1, 192.0.2.1, "!192.0.2.1/32", "::",
      "2001:DB8:0:0:1::9/80", "!2001:db8:0:0:1:0:0:1", "0:0:1:0:0:0:1:0", "1:0:2:3:4:5:6:7", "1:2:3:4:5:6::", "fe80::1/10"]
a NetworkPolicy for no one: {cvmfs: {}, networkPolicy: {}, access: {clients: ["!192.0.2.1"]}}
Prometheus: {cvmfs: {}, extraLabels: {team: grid}, monitoring: {prometheus: {interval: 15s, labels: {team: ops}}}}
no Prometheus: {cvmfs: {}, monitoring: {prometheus: {disabled: true}}}
any processor: {cvmfs: {}, placement: {cpu: {type: Any, required: true}}}
EPYC: {cvmfs: {}, placement: {cpu: {type: EPYC, required: true}}}
one generation: {cvmfs: {}, placement: {cpu: {generation: CascadeLake}}}
a required generation with the user's own placement:
  cvmfs: {}
  placement:
    cpu: {minGeneration: GraniteRapids, required: true}
    nodeSelector: {cache: "true"}
    priorityClassName: high
    tolerations: [{key: cache, operator: Exists, effect: NoExecute, tolerationSeconds: 2592000}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, labelSelector: {matchLabels: {app: db}}}]
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: fast, operator: Exists}]}}
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: rack, operator: In, values: [a]}]
          - matchFields: [{key: metadata.name, operator: In, values: [node1]}]
          - {}
its own spread over nodes:
  cvmfs: {}
  placement:
    topologySpreadConstraints: [{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]
Squid: {cvmfs: {readAhead: false}, engine: Squid, varnish: {}}
Squid from its own image: {cvmfs: {}, engine: Squid, image: registry.example.org/squid}
a disk in an emptyDir: {cvmfs: {}, storage: {disk: {size: 1Gi}}}
a disk in an existing claim:
  cvmfs: {}
  storage: {disk: {size: 1Gi, existingClaim: "1", encryption: {keySecretRef: {name: keys, key: disk}}}}
  monitoring: {snmp: {communitySecretRef: {name: keys, key: community}}}
a disk on the node:
  cvmfs: {}
  storage: {disk: {size: 1Gi, hostPath: /var/cache/cacheproxy}}
  placement: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}}
a disk on any node: {cvmfs: {}, storage: {disk: {size: 1Gi, hostPath: /cache}}, placement: {cpu: {type: Any}}}
a claim for each replica: {cvmfs: {}, replicas: 3, storage: {disk: {size: 100G, claimPerReplica: {storageClassName: fast}}}}
the default class of claim: {cvmfs: {}, storage: {disk: {size: 8Ti, claimPerReplica: {}}}}
TLS on the node:
  cvmfs: {}
  tls: {certificates: [{name: b}, {name: a}, {name: b}], port: 443}
  access: {clients: [192.0.2.1]}
  expose: {type: HostPort}
  networkPolicy: {}
a gateway:
  tls: {certificates: [{name: wildcard}]}
  http:
    trustedProxies: [10.42.0.0/16]
    routes:
    - host: "*.example.org"
      pathPrefix: /api
      origins: [{url: "http://api.default.svc:8080"}]
      timeout: 5s
      auth: {url: "http://oauth.default.svc/check?a=b&c", copyHeaders: [X-User], cacheFor: 0s}

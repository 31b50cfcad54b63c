# With no values, this is a CVMFS cache of 1Gi for clients inside the cluster.

# Any field of a CacheProxy's spec. `cvmfs` is on, unless `http` makes this a gateway.
spec: {}
#  site: EXAMPLE-T2
#  cvmfs:
#    origins:
#    - url: http://s1.example.org:8000
#  access:
#    clients: [192.0.2.0/24]
#    deny: [192.0.2.7]
#  expose: {type: HostPort}
#  resources:
#    limits: {memory: 8Gi}

image:
  repository: localhost/cacheproxy
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Tells this cache from the site's others, in SLATE and in Elasticsearch.
Instance: ""

# The keys of SLATE's chart. Each sets a field of spec, so give a setting one way or the other.
# Site: EXAMPLE-T2
# varnish_mem: 32G
# varnish_transient_mem: 1G
# monitoring:
#   es: false      # true posts the counters to ATLAS's collector
#   snmp: false
# ports:           # on the node
#   varnish_port: 6081
#   snmp_port: 3401
# nodeSelector:
#   varnish: cvmfs-slate
# acl: |-
#   "192.0.2.0"/24;
# backends:
# - {name: near, host: s1.example.org, port: 8000}
# resources:
#   requests: {cpu: "4", memory: 33Gi}
#   limits: {memory: 48Gi}

### SLATE-START ###
SLATE:
  Instance:
    ID: untagged
### SLATE-END ###

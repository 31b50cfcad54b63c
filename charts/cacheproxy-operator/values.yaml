image:
  repository: localhost/cacheproxy-operator
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# The image of every cache whose spec names none.
cacheImage:
  repository: localhost/cacheproxy
  # Empty: the chart's appVersion.
  tag: ""

# For the operator's image. A cache has its own, in spec.imagePullSecrets.
imagePullSecrets: []

# The namespaces whose CacheProxies are run. They must exist. Empty: all.
namespaces: []

# With a list of namespaces, whether the operator may still list nodes, which takes a ClusterRole.
# It uses them only to explain why a pod finds no node with the required processor.
listNodes: true

# Whether this release owns the CRD. Only one in a cluster can. Uninstalling never removes it.
installCRD: true

# One leads, and the others stand by.
replicas: 1

# How long an upgrade of the operator waits for one cache's rollout before it starts the next.
upgradeTimeout: 10m

resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 256Mi}

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}
fullnameOverride: ""

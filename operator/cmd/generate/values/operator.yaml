# The values of cacheproxy-operator.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
required: [image, cacheImage, replicas, upgradeTimeout]
definitions:
  repository: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9._:/-]*$"}
  tag: {type: string, pattern: "^[A-Za-z0-9._:@-]*$"}
  strings: {type: object, additionalProperties: {type: string}}
properties:
  image:
    type: object
    additionalProperties: false
    required: [repository, pullPolicy]
    properties:
      repository:
        description: The operator's image.
        $ref: "#/definitions/repository"
      tag: &tag
        description: "In quotes, since YAML reads 1.0 as 1. Empty: the chart's version."
        $ref: "#/definitions/tag"
      pullPolicy:
        description: "`Always`, `IfNotPresent` or `Never`."
        enum: [Always, IfNotPresent, Never]
  cacheImage:
    type: object
    additionalProperties: false
    required: [repository]
    properties:
      repository:
        description: The image of each cache whose spec names none.
        $ref: "#/definitions/repository"
      tag: *tag
  imagePullSecrets:
    description: For the operator's image, each with a `name`. A cache has its own, in `spec.imagePullSecrets`.
    type: array
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
  namespaces:
    description: >-
      The namespaces whose CacheProxies are run. They must exist. With a list, the operator gets a Role in each in
      place of a ClusterRole. Empty: all.
    type: array
    uniqueItems: true
    items: {type: string, pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"}
  listNodes:
    description: >-
      With `namespaces`, keeps a ClusterRole that can only list nodes. The operator uses it to say why no node has
      the required processor.
    type: boolean
  installCRD:
    description: Only one release can own the CRD. Set `false` for any other.
    type: boolean
  replicas:
    description: One is elected leader, and the others stand by.
    type: [integer, string]
    minimum: 0
    pattern: "^(0|[1-9][0-9]*)$"
  upgradeTimeout:
    description: How long an [upgrade](operator.md#upgrades) waits for one cache's rollout before it starts the next.
    type: string
    pattern: "^([0-9]+[hms])+$"
  resources:
    description: The requests and limits of the operator's container.
    type: object
  nodeSelector: &podStrings
    description: For the operator's own pod.
    $ref: "#/definitions/strings"
  podLabels: *podStrings
  podAnnotations: *podStrings
  tolerations:
    description: For the operator's own pod.
    type: array
    items: {type: object}
  affinity:
    description: For the operator's own pod.
    type: object
  priorityClassName:
    description: For the operator's own pod.
    type: string
  fullnameOverride:
    description: The name of the operator's objects.
    type: string
    pattern: "^([a-z]([-a-z0-9]{0,56}[a-z0-9])?)?$"
  global:
    description: Not used. Helm passes it to a subchart.
    type: object

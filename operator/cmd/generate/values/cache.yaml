# The values of v4cvmfs and v4a. The generator adds the fields of `spec`, from the CRD.
# SLATE rewrites a values file and drops its quotes, so its keys take any scalar that can be meant.
$schema: http://json-schema.org/draft-07/schema#
type: object
additionalProperties: false
required: [image]
definitions:
  text: {type: [string, number, boolean, "null"]}
  size: {type: [string, number, "null"]}
  switch: {enum: [true, false, "true", "false", "True", "False", "TRUE", "FALSE", null]}
  port: {type: [integer, string, "null"], pattern: "^[1-9][0-9]{0,4}$", minimum: 1, maximum: 65535}
  amounts:
    type: [object, "null"]
    additionalProperties: false
    properties:
      cpu: {$ref: "#/definitions/size"}
      memory: {$ref: "#/definitions/size"}
      ephemeral-storage: {$ref: "#/definitions/size"}
properties:
  spec:
    description: >-
      Any field of a [CacheProxy's spec](api.md). `v4cvmfs` turns on `cvmfs`, and `v4a` `frontier`. Add the other
      for one cache that serves both. With `http`, either chart is a [gateway](gateway.md) and turns on neither.
  image:
    type: object
    additionalProperties: false
    required: [repository]
    properties:
      repository:
        description: "The cache image. `engine: Squid` adds `-squid` to it. `spec.image` replaces it and the tag."
        type: string
        minLength: 1
      tag:
        description: "In quotes, since YAML reads 1.0 as 1. Empty: the chart's version."
        type: [string, "null"]
      pullPolicy:
        description: "`Always`, `IfNotPresent` or `Never`. `spec.imagePullPolicy` replaces it."
        enum: [Always, IfNotPresent, Never]
  nameOverride:
    description: >-
      Replaces `CHART` in the objects' name, which is `RELEASE-CHART`, or `RELEASE` if that contains the chart's name.
      A name that is too long or unfit for a Service is cut and given a hash.
    type: [string, "null"]
  fullnameOverride:
    description: Replaces the objects' whole name.
    type: [string, "null"]
  global:
    description: Not used. Helm passes it to a subchart.
    type: [object, "null"]
  SLATE:
    description: What SLATE injects. `SLATE.Instance.ID` becomes the pods' label `instanceID`.
    type: [object, "null"]
    properties:
      Instance:
        type: [object, "null"]
        properties:
          ID: {$ref: "#/definitions/text"}
  Instance:
    description: SLATE's key for `spec.monitoring.elasticsearch.instance`, unless that is set.
    $ref: "#/definitions/text"
  Site:
    description: SLATE's key for `spec.site`.
    $ref: "#/definitions/text"
  ImageTag:
    description: Not used. It named a build of SLATE's image.
    $ref: "#/definitions/text"
  varnish_mem:
    description: >-
      SLATE's key for `spec.storage.memory`. Varnish's units are binary: `32G` is `32Gi`. It must
      [fit the memory limit](sizing.md), as `32G` does in `48Gi`.
    $ref: "#/definitions/size"
  varnish_size:
    description: The older name of `varnish_mem`.
    $ref: "#/definitions/size"
  varnish_transient_mem:
    description: SLATE's key for `spec.storage.transient`, in Varnish's units.
    $ref: "#/definitions/size"
  monitoring:
    type: [object, "null"]
    additionalProperties: false
    properties:
      es:
        description: >-
          SLATE's switch for `spec.monitoring.elasticsearch`. `true` posts to ATLAS's collector,
          `http://varnish.atlas-ml.org:80/`, unless the spec has a `url`.
        $ref: "#/definitions/switch"
      snmp:
        description: SLATE's switch for `spec.monitoring.snmp`. By default it answers only private addresses and WLCG's pollers.
        $ref: "#/definitions/switch"
  ports:
    type: [object, "null"]
    additionalProperties: false
    properties:
      varnish_port:
        description: "SLATE's key for `spec.expose.port`. It sets `spec.expose.type: HostPort`, which needs `acl`."
        $ref: "#/definitions/port"
      varnish_container_port:
        description: Not used. The container always listens on 6081, so it never needs root.
        $ref: "#/definitions/port"
      snmp_port:
        description: SLATE's key for `spec.monitoring.snmp.port`. With SNMP on, it too sets `HostPort`.
        $ref: "#/definitions/port"
      snmp_container_port:
        description: Not used. The container always listens on 3401.
        $ref: "#/definitions/port"
  nodeSelector:
    description: SLATE's key for `spec.placement.nodeSelector`.
    type: [object, "null"]
    additionalProperties: {$ref: "#/definitions/text"}
  acl:
    description: SLATE's key for `spec.access.clients`, as [the body of a VCL acl](migrating.md#acl).
    type: [string, "null"]
    maxLength: 65536
  backends:
    description: >-
      SLATE's key for `spec.cvmfs.origins` or `spec.frontier.origins`: each with a `host` and perhaps a `port`, tried
      in order, over HTTP. IPv6 addresses need no brackets. `name` is not used.
    type: [array, "null"]
    items:
      type: object
      additionalProperties: false
      required: [host]
      properties:
        name: {$ref: "#/definitions/text"}
        host: {type: string}
        port: {$ref: "#/definitions/port"}
  resources:
    description: "SLATE's key for `spec.resources`: `requests` and `limits` of `cpu`, `memory` and `ephemeral-storage`."
    type: [object, "null"]
    additionalProperties: false
    properties:
      requests: {$ref: "#/definitions/amounts"}
      limits: {$ref: "#/definitions/amounts"}

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cacheproxies.cacheproxy.dev
spec:
  group: cacheproxy.dev
  names:
    kind: CacheProxy
    listKind: CacheProxyList
    plural: cacheproxies
    shortNames:
    - cpx
    singular: cacheproxy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.readyReplicas
      name: Pods
      type: integer
    - jsonPath: .status.serves
      name: Serves
      type: string
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CacheProxy is a site's cache for CVMFS, Frontier or both, or
          else a gateway to its web services.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the cache that is wanted.
            properties:
              access:
                description: Access says who may use the cache, and whom it may contact.
                properties:
                  clients:
                    description: |-
                      Clients are the addresses that are served; all others get 403. Left out, which only
                      expose.type ClusterIP allows: loopback and the private ranges.
                    items:
                      description: |-
                        AddressRule is an IP address or a CIDR range. One with a leading "!", in quotes, is excluded:
                        the longest prefix that holds an address decides, and of two equal ranges the excluded one.
                      maxLength: 50
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address or a CIDR range, such as 192.0.2.0/24;
                          YAML reads an unquoted !192.0.2.7 as an empty entry
                        rule: self.matches('^!? ?(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                      - message: is not a valid IPv6 address or range
                        rule: '!self.contains('':'') || isIP(self.find(''[0-9A-Fa-f:]+''))'
                    maxItems: 1024
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: 'an entry has no effect, because a wider one already
                        admits it. YAML has probably removed an unquoted ! from it:
                        list a client to exclude in access.deny, or put the entry
                        in quotes, as in "!192.0.2.7"; otherwise remove the entry'
                      optionalOldSelf: true
                      rule: '(oldSelf.hasValue() && oldSelf.value() == self) || size(self)
                        > 128 || [self.map(entry, isCIDR(entry.find(''[^! ]+'') +
                        (entry.contains(''/'') ? '''' : entry.contains('':'') ? ''/128''
                        : ''/32'')), cidr(entry.find(''[^! ]+'') + (entry.contains(''/'')
                        ? '''' : entry.contains('':'') ? ''/128'' : ''/32'')))].all(ranges,
                        size(ranges) != size(self) || [0, 1, 2, 3, 4, 5, 6, 7, 8,
                        9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
                        24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38,
                        39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53,
                        54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68,
                        69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83,
                        84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98,
                        99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110,
                        111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122,
                        123, 124, 125, 126, 127].all(i, i >= size(self) || self[i].startsWith(''!'')
                        || [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
                        31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45,
                        46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60,
                        61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75,
                        76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90,
                        91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104,
                        105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116,
                        117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127].map(j,
                        j >= size(self) || ranges[j].prefixLength() > ranges[i].prefixLength()
                        || !ranges[j].containsIP(ranges[i].ip()) ? -1 : self[j].startsWith(''!'')
                        ? 2 * ranges[j].prefixLength() + 1 : ranges[j].prefixLength()
                        < ranges[i].prefixLength() ? 2 * ranges[j].prefixLength()
                        : -1 ).max() % 2 != 0))'
                  deny:
                    description: Deny are the addresses that get 403, even if an entry
                      of clients holds them.
                    items:
                      description: AddressRange is an IP address or a CIDR range.
                      maxLength: 50
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address or a CIDR range with no ! in
                          front, such as 192.0.2.0/24
                        rule: self.matches('^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                      - message: is not a valid IPv6 address or range
                        rule: '!self.contains('':'') || isIP(self.find(''[0-9A-Fa-f:]+''))'
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-type: atomic
                  destinations:
                    description: |-
                      Destinations are further hosts that the cache contacts when a client's request names them.
                      They may not resolve to a loopback or link-local address.
                    items:
                      description: HostPattern is a host name or an IPv4 address,
                        or "*." and a domain for every name below it.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be a host name with no scheme or port, or *.
                          and a domain, such as *.example.org
                        rule: self.matches('^([*][.])?[A-Za-z0-9_][A-Za-z0-9_.-]*$')
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              cvmfs:
                description: CVMFS turns on caching of CVMFS repositories.
                nullable: true
                properties:
                  origins:
                    description: 'Origins are the Stratum 1s, tried in this order.
                      Left out: the public ones, fastest first.'
                    items:
                      description: CVMFSOrigin is a Stratum 1.
                      properties:
                        repositories:
                          description: 'Repositories limits this origin to the repositories
                            that match. Left out: all.'
                          items:
                            description: NamePattern is a name in which "*" stands
                              for any text.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: may hold only letters, digits, dots, hyphens,
                                underscores and *
                              rule: self.matches('^[A-Za-z0-9*_][A-Za-z0-9*_.-]*$')
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        url:
                          description: |-
                            URL is the server. Its path is the directory that holds the repositories, or a repository's
                            own path with @fqrn@ or @org@ in it, as in CVMFS_SERVER_URL. With no path: /cvmfs.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be http:// or https://, a host, an optional
                              port and an optional path with no query, such as http://s1.example.org:8000,
                              http://[2001:db8::1]:8000 or https://s3.example.org/bucket
                            rule: self.matches('^(?i)https?://([a-z0-9_][a-z0-9_.-]*|[[][0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/[a-z0-9_~@][a-z0-9_~@:+=.-]*)*/?$')
                      required:
                      - url
                      type: object
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  presets:
                    description: 'Presets adds the public Stratum 1s after origins.
                      Left out: true only if there are no origins.'
                    type: boolean
                  readAhead:
                    description: 'ReadAhead fetches, on a miss, the file''s next chunks
                      and its small siblings. Left out: true.'
                    type: boolean
                type: object
              engine:
                default: Varnish
                description: Engine is the program that serves clients.
                enum:
                - Varnish
                - Squid
                type: string
              expose:
                description: Expose says how clients reach the cache.
                properties:
                  annotations:
                    additionalProperties:
                      description: AnnotationValue is the value of a Kubernetes annotation.
                      maxLength: 4096
                      type: string
                    description: Annotations go on the clients' Service, for a load
                      balancer's controller to read.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be an annotation name, such as example.org/owner
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  nodePort:
                    description: 'NodePort fixes the port on the nodes. Left out:
                      Kubernetes picks one.'
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  port:
                    description: 'Port is the Service''s port and, with HostPort,
                      the node''s. Left out: 6081.'
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  proxyProtocol:
                    description: |-
                      ProxyProtocol, when present, makes the exposed port expect the PROXY protocol, by which a
                      load balancer passes on each client's address.
                    nullable: true
                    properties:
                      from:
                        description: From are the load balancers' addresses. All others
                          get 403.
                        items:
                          description: |-
                            AddressRule is an IP address or a CIDR range. One with a leading "!", in quotes, is excluded:
                            the longest prefix that holds an address decides, and of two equal ranges the excluded one.
                          maxLength: 50
                          type: string
                          x-kubernetes-validations:
                          - message: must be an IP address or a CIDR range, such as
                              192.0.2.0/24; YAML reads an unquoted !192.0.2.7 as an
                              empty entry
                            rule: self.matches('^!? ?(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                          - message: is not a valid IPv6 address or range
                            rule: '!self.contains('':'') || isIP(self.find(''[0-9A-Fa-f:]+''))'
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: 'an entry has no effect, because a wider one already
                            admits it. YAML has probably removed an unquoted ! from
                            it: list a client to exclude in access.deny, or put the
                            entry in quotes, as in "!192.0.2.7"; otherwise remove
                            the entry'
                          optionalOldSelf: true
                          rule: '(oldSelf.hasValue() && oldSelf.value() == self) ||
                            size(self) > 128 || [self.map(entry, isCIDR(entry.find(''[^!
                            ]+'') + (entry.contains(''/'') ? '''' : entry.contains('':'')
                            ? ''/128'' : ''/32'')), cidr(entry.find(''[^! ]+'') +
                            (entry.contains(''/'') ? '''' : entry.contains('':'')
                            ? ''/128'' : ''/32'')))].all(ranges, size(ranges) != size(self)
                            || [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
                            15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                            29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42,
                            43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56,
                            57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70,
                            71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84,
                            85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98,
                            99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109,
                            110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120,
                            121, 122, 123, 124, 125, 126, 127].all(i, i >= size(self)
                            || self[i].startsWith(''!'') || [0, 1, 2, 3, 4, 5, 6,
                            7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                            22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
                            36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49,
                            50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63,
                            64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77,
                            78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91,
                            92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104,
                            105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115,
                            116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126,
                            127].map(j, j >= size(self) || ranges[j].prefixLength()
                            > ranges[i].prefixLength() || !ranges[j].containsIP(ranges[i].ip())
                            ? -1 : self[j].startsWith(''!'') ? 2 * ranges[j].prefixLength()
                            + 1 : ranges[j].prefixLength() < ranges[i].prefixLength()
                            ? 2 * ranges[j].prefixLength() : -1 ).max() % 2 != 0))'
                    required:
                    - from
                    type: object
                  type:
                    default: ClusterIP
                    description: |-
                      Type is the way in. All but ClusterIP need access.clients. LoadBalancer also limits the
                      Service's loadBalancerSourceRanges to the addresses that the cache admits.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    - HostPort
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .nodePort
                  message: needs type NodePort or LoadBalancer
                  rule: '!has(self.nodePort) || self.type in [''NodePort'', ''LoadBalancer'']'
                - fieldPath: .proxyProtocol
                  message: needs type NodePort, LoadBalancer or HostPort
                  rule: '!has(self.proxyProtocol) || self.type != ''ClusterIP'''
                - fieldPath: .proxyProtocol
                  message: 'is empty, which means off: give it its fields or {} to
                    turn it on, or else remove the line'
                  rule: 'size(dyn(self)) == (has(self.annotations) ? 1 : 0) + (has(self.nodePort)
                    ? 1 : 0) + (has(self.port) ? 1 : 0) + (has(self.proxyProtocol)
                    ? 1 : 0) + (has(self.type) ? 1 : 0)'
              extraAnnotations:
                additionalProperties:
                  description: AnnotationValue is the value of a Kubernetes annotation.
                  maxLength: 4096
                  type: string
                description: ExtraAnnotations go on the pods and on every other object
                  of this cache.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: each key must be an annotation name, such as example.org/owner
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              extraLabels:
                additionalProperties:
                  description: LabelValue is the value of a Kubernetes label.
                  maxLength: 63
                  type: string
                  x-kubernetes-validations:
                  - message: 'must be a label value: letters, digits, and -_. between
                      them'
                    rule: self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$')
                description: ExtraLabels go on the pods and on every other object
                  of this cache.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: each key must be a label name, such as example.org/team
                  rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
              frontier:
                description: Frontier turns on caching of Frontier queries.
                nullable: true
                properties:
                  origins:
                    description: 'Origins are the Frontier servers, tried in this
                      order. Left out: those of ATLAS and CMS.'
                    items:
                      description: FrontierOrigin is a Frontier server, or a cache
                        in front of one.
                      properties:
                        servlets:
                          description: 'Servlets limits this origin to the servlets
                            that match. Left out: all.'
                          items:
                            description: NamePattern is a name in which "*" stands
                              for any text.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: may hold only letters, digits, dots, hyphens,
                                underscores and *
                              rule: self.matches('^[A-Za-z0-9*_][A-Za-z0-9*_.-]*$')
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        url:
                          description: URL is the server, and the path above its servlets
                            if it has one.
                          maxLength: 512
                          type: string
                          x-kubernetes-validations:
                          - message: must be http:// or https://, a host, an optional
                              port and an optional path with no query, such as http://s1.example.org:8000,
                              http://[2001:db8::1]:8000 or https://s3.example.org/bucket
                            rule: self.matches('^(?i)https?://([a-z0-9_][a-z0-9_.-]*|[[][0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?(/[a-z0-9_~@][a-z0-9_~@:+=.-]*)*/?$')
                      required:
                      - url
                      type: object
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  presets:
                    description: 'Presets adds the servers of ATLAS and CMS after
                      origins. Left out: true only if there are no origins.'
                    type: boolean
                type: object
              http:
                description: HTTP makes this a gateway to the site's own web services.
                nullable: true
                properties:
                  routes:
                    description: Routes are chosen by host, then by the longest path
                      prefix.
                    items:
                      description: Route sends the requests for a host and a path
                        prefix to its origins.
                      properties:
                        auth:
                          description: Auth, when present, lets in only the requests
                            whose token a service accepts.
                          nullable: true
                          properties:
                            cacheFor:
                              description: |-
                                CacheFor is how long a verdict is kept, and so how long a revoked token may still work. With 0s
                                every request is checked. Left out: 30s.
                              maxLength: 16
                              pattern: ^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$
                              type: string
                            copyHeaders:
                              description: CopyHeaders are copied from the service's
                                answer to the request, in place of the client's own.
                              items:
                                maxLength: 64
                                pattern: ^[A-Za-z][A-Za-z0-9_-]*$
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            url:
                              description: |-
                                URL gets a GET with the client's Authorization header, and nothing else of the request. 2xx lets
                                the request in, 401 and 403 go to the client, and anything else becomes 502.
                              maxLength: 1024
                              pattern: ^https?://([A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?([/?][!$-~]*)?$
                              type: string
                          required:
                          - url
                          type: object
                        host:
                          description: Host is a host name, or "*." and a domain for
                            every name below it. It has no port.
                          maxLength: 255
                          pattern: ^([*][.])?[A-Za-z0-9_-]+([.][A-Za-z0-9_-]+)*[.]?$
                          type: string
                        origins:
                          description: Origins are the servers, tried in this order.
                          items:
                            description: RouteOrigin is a web server.
                            properties:
                              url:
                                description: URL is http:// or https://, a host and
                                  an optional port, with no path.
                                maxLength: 280
                                pattern: ^https?://([A-Za-z0-9_][A-Za-z0-9_.-]*|\[[0-9A-Fa-f:.]+\])(:[0-9]+)?/?$
                                type: string
                            required:
                            - url
                            type: object
                          maxItems: 8
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        pathPrefix:
                          description: |-
                            PathPrefix is matched by whole segments: /api takes /api and /api/v1, but not /apis. Origins
                            get the whole path. Left out: /.
                          maxLength: 255
                          minLength: 1
                          pattern: ^(/[.]*[A-Za-z0-9_~:@+,=-][A-Za-z0-9_~:@+,=.-]*)*/?$
                          type: string
                        timeout:
                          description: 'Timeout is how long an origin may take to
                            begin its answer, at most 10m. Left out: 60s.'
                          maxLength: 16
                          pattern: ^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$
                          type: string
                      required:
                      - host
                      - origins
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .auth
                        message: 'is empty, which means off: give it its fields or
                          {} to turn it on, or else remove the line'
                        rule: 'size(dyn(self)) == (has(self.auth) ? 1 : 0) + (has(self.host)
                          ? 1 : 0) + (has(self.origins) ? 1 : 0) + (has(self.pathPrefix)
                          ? 1 : 0) + (has(self.timeout) ? 1 : 0)'
                    maxItems: 5000
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  trustedProxies:
                    description: |-
                      TrustedProxies are the addresses or CIDR ranges of proxies in front of the gateway, such as an ingress.
                      Their X-Forwarded-For and X-Forwarded-Proto give the client's address and scheme. "!" is not accepted.
                    items:
                      description: |-
                        AddressRule is an IP address or a CIDR range. One with a leading "!", in quotes, is excluded:
                        the longest prefix that holds an address decides, and of two equal ranges the excluded one.
                      maxLength: 50
                      pattern: ^[^!]
                      type: string
                      x-kubernetes-validations:
                      - message: must be an IP address or a CIDR range, such as 192.0.2.0/24;
                          YAML reads an unquoted !192.0.2.7 as an empty entry
                        rule: self.matches('^!? ?(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                      - message: is not a valid IPv6 address or range
                        rule: '!self.contains('':'') || isIP(self.find(''[0-9A-Fa-f:]+''))'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: 'an entry has no effect, because a wider one already
                        admits it. YAML has probably removed an unquoted ! from it:
                        list a client to exclude in access.deny, or put the entry
                        in quotes, as in "!192.0.2.7"; otherwise remove the entry'
                      optionalOldSelf: true
                      rule: '(oldSelf.hasValue() && oldSelf.value() == self) || size(self)
                        > 128 || [self.map(entry, isCIDR(entry.find(''[^! ]+'') +
                        (entry.contains(''/'') ? '''' : entry.contains('':'') ? ''/128''
                        : ''/32'')), cidr(entry.find(''[^! ]+'') + (entry.contains(''/'')
                        ? '''' : entry.contains('':'') ? ''/128'' : ''/32'')))].all(ranges,
                        size(ranges) != size(self) || [0, 1, 2, 3, 4, 5, 6, 7, 8,
                        9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
                        24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38,
                        39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53,
                        54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68,
                        69, 70, 71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83,
                        84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98,
                        99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110,
                        111, 112, 113, 114, 115, 116, 117, 118, 119, 120, 121, 122,
                        123, 124, 125, 126, 127].all(i, i >= size(self) || self[i].startsWith(''!'')
                        || [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15,
                        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
                        31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45,
                        46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60,
                        61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75,
                        76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90,
                        91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104,
                        105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116,
                        117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127].map(j,
                        j >= size(self) || ranges[j].prefixLength() > ranges[i].prefixLength()
                        || !ranges[j].containsIP(ranges[i].ip()) ? -1 : self[j].startsWith(''!'')
                        ? 2 * ranges[j].prefixLength() + 1 : ranges[j].prefixLength()
                        < ranges[i].prefixLength() ? 2 * ranges[j].prefixLength()
                        : -1 ).max() % 2 != 0))'
                required:
                - routes
                type: object
              image:
                description: Image replaces the cache image that the operator or the
                  chart would choose.
                maxLength: 512
                type: string
                x-kubernetes-validations:
                - message: must be an image reference, such as registry.example.org/cacheproxy:1.0
                  rule: self.matches('^[A-Za-z0-9][A-Za-z0-9._:/@-]*$')
              imagePullPolicy:
                description: 'ImagePullPolicy says when the image is pulled. Left
                  out: IfNotPresent.'
                enum:
                - Always
                - IfNotPresent
                - Never
                type: string
              imagePullSecrets:
                description: ImagePullSecrets hold the credentials of the image's
                  registry.
                items:
                  description: SecretReference names a Secret in the cache's namespace.
                  properties:
                    name:
                      description: Name is the Secret's name.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be the name of a Kubernetes object: lower-case
                          letters, digits, and -. between them'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              monitoring:
                description: Monitoring configures Prometheus, SNMP, Elasticsearch
                  and access logs.
                properties:
                  accessLog:
                    description: AccessLog, when present, writes a line for each request
                      to standard output.
                    nullable: true
                    properties:
                      format:
                        default: JSON
                        description: Format is the layout of a line.
                        enum:
                        - JSON
                        - FrontierSquid
                        type: string
                    type: object
                  elasticsearch:
                    description: Elasticsearch, when present, posts the counters to
                      a Logstash HTTP input.
                    nullable: true
                    properties:
                      instance:
                        description: 'Instance tells this cache from the site''s others.
                          Left out: metadata.name.'
                        maxLength: 63
                        type: string
                        x-kubernetes-validations:
                        - message: may hold only letters, digits, spaces, dots, hyphens
                            and underscores
                          rule: self.matches('^[A-Za-z0-9 ._-]*$')
                      interval:
                        description: 'Interval is the time between posts. Left out:
                          10s.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - message: must be whole seconds or minutes, such as 30s
                          rule: self.matches('^[1-9][0-9]{0,3}[sm]$')
                      url:
                        description: URL is the collector.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be an http:// or https:// URL
                          rule: self.matches('^(?i)https?://[a-z0-9_[][!-~]*$')
                    required:
                    - url
                    type: object
                  prometheus:
                    description: |-
                      Prometheus configures the PodMonitor and the PrometheusRule, which are made wherever
                      prometheus-operator's CRDs exist.
                    properties:
                      disabled:
                        description: Disabled leaves out the PodMonitor and the PrometheusRule.
                        type: boolean
                      interval:
                        description: 'Interval is the time between scrapes. Left out:
                          Prometheus''s own.'
                        maxLength: 5
                        type: string
                        x-kubernetes-validations:
                        - message: must be whole seconds or minutes, such as 30s
                          rule: self.matches('^[1-9][0-9]{0,3}[sm]$')
                      labels:
                        additionalProperties:
                          description: LabelValue is the value of a Kubernetes label.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be a label value: letters, digits, and
                              -_. between them'
                            rule: self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$')
                        description: Labels go on both objects, for a Prometheus that
                          selects by label.
                        maxProperties: 32
                        type: object
                        x-kubernetes-validations:
                        - message: each key must be a label name, such as example.org/team
                          rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    type: object
                  snmp:
                    description: SNMP, when present, serves Squid's SNMP tree.
                    nullable: true
                    properties:
                      community:
                        description: 'Community is what pollers must send. Left out:
                          public.'
                        maxLength: 64
                        minLength: 1
                        type: string
                      communitySecretRef:
                        description: CommunitySecretRef takes the community from a
                          Secret.
                        nullable: true
                        properties:
                          key:
                            description: Key is the key of the value in the Secret.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be a Secret''s key: letters, digits and
                                -_. with no dot in front'
                              rule: self.matches('^[A-Za-z0-9_-][A-Za-z0-9_.-]*$')
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be the name of a Kubernetes object: lower-case
                                letters, digits, and -. between them'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - key
                        - name
                        type: object
                      port:
                        description: 'Port is the Service''s UDP port and, with HostPort,
                          the node''s. Left out: 3401.'
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      sources:
                        description: |-
                          Sources are the addresses that get an answer. Left out: loopback, the private ranges and
                          WLCG's pollers.
                        items:
                          description: |-
                            AddressRule is an IP address or a CIDR range. One with a leading "!", in quotes, is excluded:
                            the longest prefix that holds an address decides, and of two equal ranges the excluded one.
                          maxLength: 50
                          type: string
                          x-kubernetes-validations:
                          - message: must be an IP address or a CIDR range, such as
                              192.0.2.0/24; YAML reads an unquoted !192.0.2.7 as an
                              empty entry
                            rule: self.matches('^!? ?(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]{0,4}(:[0-9A-Fa-f]{0,4}){2,7}(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')
                          - message: is not a valid IPv6 address or range
                            rule: '!self.contains('':'') || isIP(self.find(''[0-9A-Fa-f:]+''))'
                        maxItems: 128
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: 'an entry has no effect, because a wider one already
                            admits it. YAML has probably removed an unquoted ! from
                            it: list a client to exclude in access.deny, or put the
                            entry in quotes, as in "!192.0.2.7"; otherwise remove
                            the entry'
                          optionalOldSelf: true
                          rule: '(oldSelf.hasValue() && oldSelf.value() == self) ||
                            size(self) > 128 || [self.map(entry, isCIDR(entry.find(''[^!
                            ]+'') + (entry.contains(''/'') ? '''' : entry.contains('':'')
                            ? ''/128'' : ''/32'')), cidr(entry.find(''[^! ]+'') +
                            (entry.contains(''/'') ? '''' : entry.contains('':'')
                            ? ''/128'' : ''/32'')))].all(ranges, size(ranges) != size(self)
                            || [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14,
                            15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28,
                            29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42,
                            43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55, 56,
                            57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70,
                            71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84,
                            85, 86, 87, 88, 89, 90, 91, 92, 93, 94, 95, 96, 97, 98,
                            99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109,
                            110, 111, 112, 113, 114, 115, 116, 117, 118, 119, 120,
                            121, 122, 123, 124, 125, 126, 127].all(i, i >= size(self)
                            || self[i].startsWith(''!'') || [0, 1, 2, 3, 4, 5, 6,
                            7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                            22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
                            36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49,
                            50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63,
                            64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 76, 77,
                            78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91,
                            92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103, 104,
                            105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115,
                            116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126,
                            127].map(j, j >= size(self) || ranges[j].prefixLength()
                            > ranges[i].prefixLength() || !ranges[j].containsIP(ranges[i].ip())
                            ? -1 : self[j].startsWith(''!'') ? 2 * ranges[j].prefixLength()
                            + 1 : ranges[j].prefixLength() < ranges[i].prefixLength()
                            ? 2 * ranges[j].prefixLength() : -1 ).max() % 2 != 0))'
                    type: object
                    x-kubernetes-validations:
                    - message: set community or communitySecretRef, not both
                      rule: '!(has(self.community) && has(self.communitySecretRef))'
                    - fieldPath: .communitySecretRef
                      message: 'is empty, which means off: give it its fields or {}
                        to turn it on, or else remove the line'
                      rule: 'size(dyn(self)) == (has(self.community) ? 1 : 0) + (has(self.communitySecretRef)
                        ? 1 : 0) + (has(self.port) ? 1 : 0) + (has(self.sources) ?
                        1 : 0)'
                type: object
                x-kubernetes-validations:
                - message: 'one of snmp, elasticsearch, accessLog is empty, which
                    means off: give it its fields or {} to turn it on, or else remove
                    the line'
                  rule: 'size(dyn(self)) == (has(self.accessLog) ? 1 : 0) + (has(self.elasticsearch)
                    ? 1 : 0) + (has(self.prometheus) ? 1 : 0) + (has(self.snmp) ?
                    1 : 0)'
              networkPolicy:
                description: NetworkPolicy, when present, admits only access.clients
                  to the cache's port.
                nullable: true
                properties:
                  monitoringNamespaces:
                    description: |-
                      MonitoringNamespaces are the namespaces that may reach the admin port, besides the cache's
                      own and the operator's. Left out: all.
                    items:
                      description: ObjectName is the name of a Kubernetes object.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be the name of a Kubernetes object: lower-case
                          letters, digits, and -. between them'
                        rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              placement:
                description: Placement chooses the nodes that the pods run on.
                properties:
                  affinity:
                    description: Affinity is the pod's affinity.
                    properties:
                      nodeAffinity:
                        description: Describes node affinity scheduling rules for
                          the pod.
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node matches the corresponding matchExpressions; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: |-
                                An empty preferred scheduling term matches all objects with implicit weight 0
                                (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                              properties:
                                preference:
                                  description: A node selector term, associated with
                                    the corresponding weight.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: Weight associated with matching the
                                    corresponding nodeSelectorTerm, in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - preference
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to an update), the system
                              may or may not try to eventually evict the pod from its node.
                            properties:
                              nodeSelectorTerms:
                                description: Required. A list of node selector terms.
                                  The terms are ORed.
                                items:
                                  description: |-
                                    A null or empty node selector term matches no objects. The requirements of
                                    them are ANDed.
                                    The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                                  properties:
                                    matchExpressions:
                                      description: A list of node selector requirements
                                        by node's labels.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchFields:
                                      description: A list of node selector requirements
                                        by node's fields.
                                      items:
                                        description: |-
                                          A node selector requirement is a selector that contains values, a key, and an operator
                                          that relates the key and values.
                                        properties:
                                          key:
                                            description: The label key that the selector
                                              applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              Represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                            type: string
                                          values:
                                            description: |-
                                              An array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. If the operator is Gt or Lt, the values
                                              array must have a single element, which will be interpreted as an integer.
                                              This array is replaced during a strategic merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                  type: object
                                  x-kubernetes-map-type: atomic
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - nodeSelectorTerms
                            type: object
                            x-kubernetes-map-type: atomic
                        type: object
                      podAffinity:
                        description: Describes pod affinity scheduling rules (e.g.
                          co-locate this pod in the same node, zone, etc. as some
                          other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and adding
                              "weight" to the sum if the node has pods which matches the corresponding podAffinityTerm; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: The weights of all of the matched WeightedPodAffinityTerm
                                fields are added per-node to find the most preferred
                                node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated
                                    with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: |-
                                        A label query over a set of resources, in this case pods.
                                        If it's null, this PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      description: |-
                                        MatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                        Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      description: |-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                        Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      description: |-
                                        A label query over the set of namespaces that the term applies to.
                                        The term is applied to the union of the namespaces selected by this field
                                        and the ones listed in the namespaces field.
                                        null selector and null or empty namespaces list means "this pod's namespace".
                                        An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      description: |-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field
                                        and the ones selected by namespaceSelector.
                                        null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      description: |-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                        the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                        whose value of the label with key topologyKey matches that of any node on which any of the
                                        selected pods is running.
                                        Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: |-
                                    weight associated with matching the corresponding podAffinityTerm,
                                    in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to a pod label update), the
                              system may or may not try to eventually evict the pod from its node.
                              When there are multiple elements, the lists of nodes corresponding to each
                              podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: |-
                                Defines a set of pods (namely those matching the labelSelector
                                relative to the given namespace(s)) that this pod should be
                                co-located (affinity) or not co-located (anti-affinity) with,
                                where co-located is defined as running on a node whose value of
                                the label with key <topologyKey> matches that of any node on which
                                a pod of the set of pods is running
                              properties:
                                labelSelector:
                                  description: |-
                                    A label query over a set of resources, in this case pods.
                                    If it's null, this PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  description: |-
                                    MatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                    Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  description: |-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                    Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  description: |-
                                    A label query over the set of namespaces that the term applies to.
                                    The term is applied to the union of the namespaces selected by this field
                                    and the ones listed in the namespaces field.
                                    null selector and null or empty namespaces list means "this pod's namespace".
                                    An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  description: |-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field
                                    and the ones selected by namespaceSelector.
                                    null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  description: |-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                    the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                    whose value of the label with key topologyKey matches that of any node on which any of the
                                    selected pods is running.
                                    Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      podAntiAffinity:
                        description: Describes pod anti-affinity scheduling rules
                          (e.g. avoid putting this pod in the same node, zone, etc.
                          as some other pod(s)).
                        properties:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              The scheduler will prefer to schedule pods to nodes that satisfy
                              the anti-affinity expressions specified by this field, but it may choose
                              a node that violates one or more of the expressions. The node that is
                              most preferred is the one with the greatest sum of weights, i.e.
                              for each node that meets all of the scheduling requirements (resource
                              request, requiredDuringScheduling anti-affinity expressions, etc.),
                              compute a sum by iterating through the elements of this field and subtracting
                              "weight" from the sum if the node has pods which matches the corresponding podAffinityTerm; the
                              node(s) with the highest sum are the most preferred.
                            items:
                              description: The weights of all of the matched WeightedPodAffinityTerm
                                fields are added per-node to find the most preferred
                                node(s)
                              properties:
                                podAffinityTerm:
                                  description: Required. A pod affinity term, associated
                                    with the corresponding weight.
                                  properties:
                                    labelSelector:
                                      description: |-
                                        A label query over a set of resources, in this case pods.
                                        If it's null, this PodAffinityTerm matches with no Pods.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    matchLabelKeys:
                                      description: |-
                                        MatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                        Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    mismatchLabelKeys:
                                      description: |-
                                        MismatchLabelKeys is a set of pod label keys to select which pods will
                                        be taken into consideration. The keys are used to lookup values from the
                                        incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                        to select the group of existing pods which pods will be taken into consideration
                                        for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                        pod labels will be ignored. The default value is empty.
                                        The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                        Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    namespaceSelector:
                                      description: |-
                                        A label query over the set of namespaces that the term applies to.
                                        The term is applied to the union of the namespaces selected by this field
                                        and the ones listed in the namespaces field.
                                        null selector and null or empty namespaces list means "this pod's namespace".
                                        An empty selector ({}) matches all namespaces.
                                      properties:
                                        matchExpressions:
                                          description: matchExpressions is a list
                                            of label selector requirements. The requirements
                                            are ANDed.
                                          items:
                                            description: |-
                                              A label selector requirement is a selector that contains values, a key, and an operator that
                                              relates the key and values.
                                            properties:
                                              key:
                                                description: key is the label key
                                                  that the selector applies to.
                                                type: string
                                              operator:
                                                description: |-
                                                  operator represents a key's relationship to a set of values.
                                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                                type: string
                                              values:
                                                description: |-
                                                  values is an array of string values. If the operator is In or NotIn,
                                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                                  the values array must be empty. This array is replaced during a strategic
                                                  merge patch.
                                                items:
                                                  type: string
                                                type: array
                                                x-kubernetes-list-type: atomic
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                          x-kubernetes-list-type: atomic
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          description: |-
                                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                                          type: object
                                      type: object
                                      x-kubernetes-map-type: atomic
                                    namespaces:
                                      description: |-
                                        namespaces specifies a static list of namespace names that the term applies to.
                                        The term is applied to the union of the namespaces listed in this field
                                        and the ones selected by namespaceSelector.
                                        null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                      items:
                                        type: string
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    topologyKey:
                                      description: |-
                                        This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                        the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                        whose value of the label with key topologyKey matches that of any node on which any of the
                                        selected pods is running.
                                        Empty topologyKey is not allowed.
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                weight:
                                  description: |-
                                    weight associated with matching the corresponding podAffinityTerm,
                                    in the range 1-100.
                                  format: int32
                                  type: integer
                              required:
                              - podAffinityTerm
                              - weight
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          requiredDuringSchedulingIgnoredDuringExecution:
                            description: |-
                              If the anti-affinity requirements specified by this field are not met at
                              scheduling time, the pod will not be scheduled onto the node.
                              If the anti-affinity requirements specified by this field cease to be met
                              at some point during pod execution (e.g. due to a pod label update), the
                              system may or may not try to eventually evict the pod from its node.
                              When there are multiple elements, the lists of nodes corresponding to each
                              podAffinityTerm are intersected, i.e. all terms must be satisfied.
                            items:
                              description: |-
                                Defines a set of pods (namely those matching the labelSelector
                                relative to the given namespace(s)) that this pod should be
                                co-located (affinity) or not co-located (anti-affinity) with,
                                where co-located is defined as running on a node whose value of
                                the label with key <topologyKey> matches that of any node on which
                                a pod of the set of pods is running
                              properties:
                                labelSelector:
                                  description: |-
                                    A label query over a set of resources, in this case pods.
                                    If it's null, this PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  description: |-
                                    MatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                    Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  description: |-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                    Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  description: |-
                                    A label query over the set of namespaces that the term applies to.
                                    The term is applied to the union of the namespaces selected by this field
                                    and the ones listed in the namespaces field.
                                    null selector and null or empty namespaces list means "this pod's namespace".
                                    An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  description: |-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field
                                    and the ones selected by namespaceSelector.
                                    null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  description: |-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                    the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                    whose value of the label with key topologyKey matches that of any node on which any of the
                                    selected pods is running.
                                    Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: each weight must be between 1 and 100
                      rule: '!self.?nodeAffinity.?preferredDuringSchedulingIgnoredDuringExecution.hasValue()
                        || self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                        t.weight >= 1 && t.weight <= 100)'
                    - message: each weight must be between 1 and 100
                      rule: '!self.?podAffinity.?preferredDuringSchedulingIgnoredDuringExecution.hasValue()
                        || self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                        t.weight >= 1 && t.weight <= 100)'
                    - message: each weight must be between 1 and 100
                      rule: '!self.?podAntiAffinity.?preferredDuringSchedulingIgnoredDuringExecution.hasValue()
                        || self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                        t.weight >= 1 && t.weight <= 100)'
                  cpu:
                    description: |-
                      CPU chooses nodes by processor, from Node Feature Discovery's labels. Left out: Xeons are
                      preferred, newer first.
                    properties:
                      generation:
                        description: Generation asks for this generation of Xeon alone.
                        enum:
                        - SandyBridge
                        - IvyBridge
                        - Haswell
                        - Broadwell
                        - Skylake
                        - CascadeLake
                        - IceLake
                        - SapphireRapids
                        - EmeraldRapids
                        - SierraForest
                        - GraniteRapids
                        - ClearwaterForest
                        - DiamondRapids
                        type: string
                      minGeneration:
                        description: MinGeneration asks for this generation of Xeon
                          or a later one.
                        enum:
                        - SandyBridge
                        - IvyBridge
                        - Haswell
                        - Broadwell
                        - Skylake
                        - CascadeLake
                        - IceLake
                        - SapphireRapids
                        - EmeraldRapids
                        - SierraForest
                        - GraniteRapids
                        - ClearwaterForest
                        - DiamondRapids
                        type: string
                      required:
                        description: Required keeps the pods off all other nodes.
                          Otherwise matching nodes are only preferred.
                        type: boolean
                      type:
                        default: Xeon
                        description: Type is the family of processors.
                        enum:
                        - Xeon
                        - EPYC
                        - Any
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set generation or minGeneration, not both
                      rule: '!(has(self.generation) && has(self.minGeneration))'
                    - message: generation and minGeneration need type Xeon
                      rule: self.type == 'Xeon' || !(has(self.generation) || has(self.minGeneration))
                  nodeSelector:
                    additionalProperties:
                      description: LabelValue is the value of a Kubernetes label.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a label value: letters, digits, and -_.
                          between them'
                        rule: self.matches('^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$')
                    description: NodeSelector is the pod's nodeSelector.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a label name, such as example.org/team
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  priorityClassName:
                    description: PriorityClassName is the pod's priority class.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be the name of a Kubernetes object: lower-case
                        letters, digits, and -. between them'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                  tolerations:
                    description: Tolerations are the pod's tolerations.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  topologySpreadConstraints:
                    description: |-
                      TopologySpreadConstraints are the pod's. One with no labelSelector selects this cache's pods.
                      Unless one is for kubernetes.io/hostname, replicas are also spread over nodes where they can be.
                    items:
                      description: TopologySpreadConstraint specifies how to spread
                        matching pods among the given topology.
                      properties:
                        labelSelector:
                          description: |-
                            LabelSelector is used to find matching pods.
                            Pods that match this label selector are counted to determine the number of pods
                            in their corresponding topology domain.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        matchLabelKeys:
                          description: |-
                            MatchLabelKeys is a set of pod label keys to select the pods over which
                            spreading will be calculated. The keys are used to lookup values from the
                            incoming pod labels, those key-value labels are ANDed with labelSelector
                            to select the group of existing pods over which spreading will be calculated
                            for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector.
                            MatchLabelKeys cannot be set when LabelSelector isn't set.
                            Keys that don't exist in the incoming pod labels will
                            be ignored. A null or empty list means only match against labelSelector.

                            This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        maxSkew:
                          description: |-
                            MaxSkew describes the degree to which pods may be unevenly distributed.
                            When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference
                            between the number of matching pods in the target topology and the global minimum.
                            The global minimum is the minimum number of matching pods in an eligible domain
                            or zero if the number of eligible domains is less than MinDomains.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 2/2/1:
                            In this case, the global minimum is 1.
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |   P   |
                            - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2;
                            scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2)
                            violate MaxSkew(1).
                            - if MaxSkew is 2, incoming pod can be scheduled onto any zone.
                            When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence
                            to topologies that satisfy it.
                            It's a required field. Default value is 1 and 0 is not allowed.
                          format: int32
                          type: integer
                        minDomains:
                          description: |-
                            MinDomains indicates a minimum number of eligible domains.
                            When the number of eligible domains with matching topology keys is less than minDomains,
                            Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed.
                            And when the number of eligible domains with matching topology keys equals or greater than minDomains,
                            this value has no effect on scheduling.
                            As a result, when the number of eligible domains is less than minDomains,
                            scheduler won't schedule more than maxSkew Pods to those domains.
                            If value is nil, the constraint behaves as if MinDomains is equal to 1.
                            Valid values are integers greater than 0.
                            When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                            For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same
                            labelSelector spread as 2/2/2:
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |  P P  |
                            The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0.
                            In this situation, new pod with the same labelSelector cannot be scheduled,
                            because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones,
                            it will violate MaxSkew.
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          description: |-
                            NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector
                            when calculating pod topology spread skew. Options are:
                            - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations.
                            - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                            If this value is nil, the behavior is equivalent to the Honor policy.
                          type: string
                        nodeTaintsPolicy:
                          description: |-
                            NodeTaintsPolicy indicates how we will treat node taints when calculating
                            pod topology spread skew. Options are:
                            - Honor: nodes without taints, along with tainted nodes for which the incoming pod
                            has a toleration, are included.
                            - Ignore: node taints are ignored. All nodes are included.

                            If this value is nil, the behavior is equivalent to the Ignore policy.
                          type: string
                        topologyKey:
                          description: |-
                            TopologyKey is the key of node labels. Nodes that have a label with this key
                            and identical values are considered to be in the same topology.
                            We consider each <key, value> as a "bucket", and try to put balanced number
                            of pods into each bucket.
                            We define a domain as a particular instance of a topology.
                            Also, we define an eligible domain as a domain whose nodes meet the requirements of
                            nodeAffinityPolicy and nodeTaintsPolicy.
                            e.g. If TopologyKey is "kubernetes.io/hostname", each Node is a domain of that topology.
                            And, if TopologyKey is "topology.kubernetes.io/zone", each zone is a domain of that topology.
                            It's a required field.
                          type: string
                        whenUnsatisfiable:
                          description: |-
                            WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy
                            the spread constraint.
                            - DoNotSchedule (default) tells the scheduler not to schedule it.
                            - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                              but giving higher precedence to topologies that would help reduce the
                              skew.
                            A constraint is considered "Unsatisfiable" for an incoming pod
                            if and only if every possible node assignment for that pod would violate
                            "MaxSkew" on some topology.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 3/1/1:
                            | zone1 | zone2 | zone3 |
                            | P P P |   P   |   P   |
                            If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled
                            to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies
                            MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler
                            won't make it *more* imbalanced.
                            It's a required field.
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: maxSkew and minDomains must be between 1 and 1000
                      rule: self.all(c, c.maxSkew >= 1 && c.maxSkew <= 1000 && c.?minDomains.orValue(1)
                        >= 1 && c.?minDomains.orValue(1) <= 1000)
                type: object
              replicas:
                default: 1
                description: Replicas is the number of cache pods.
                format: int32
                maximum: 64
                minimum: 0
                type: integer
              resources:
                description: |-
                  Resources are the cache container's requests and limits. With neither a memory limit nor
                  storage.memory, the limit is 1Gi.
                properties:
                  limits:
                    description: Limits are what the container may use.
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: CPU is a number of cores, such as 4 or 500m.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be between 0 and 4096
                          rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                            : double(self))].all(size, size >= 0.0 && size <= 4096.0)'
                      ephemeral-storage:
                        anyOf:
                        - type: integer
                        - type: string
                        description: EphemeralStorage is an amount of the node's disk.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be between 0 and 32Ti
                          rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                            : double(self))].all(size, size >= 0.0 && size <= 35184372088832.0)'
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is an amount of RAM, such as 8Gi.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be between 0 and 32Ti
                          rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                            : double(self))].all(size, size >= 0.0 && size <= 35184372088832.0)'
                    type: object
                  requests:
                    description: Requests are what the scheduler reserves.
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: CPU is a number of cores, such as 4 or 500m.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be between 0 and 4096
                          rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                            : double(self))].all(size, size >= 0.0 && size <= 4096.0)'
                      ephemeral-storage:
                        anyOf:
                        - type: integer
                        - type: string
                        description: EphemeralStorage is an amount of the node's disk.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be between 0 and 32Ti
                          rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                            : double(self))].all(size, size >= 0.0 && size <= 35184372088832.0)'
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory is an amount of RAM, such as 8Gi.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be between 0 and 32Ti
                          rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                            : double(self))].all(size, size >= 0.0 && size <= 35184372088832.0)'
                    type: object
                type: object
              site:
                description: Site is the grid site's name, as monitoring reports it.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: may hold only letters, digits, spaces, dots, hyphens and
                    underscores
                  rule: self.matches('^[A-Za-z0-9 ._-]*$')
              storage:
                description: Storage sizes the cache.
                properties:
                  disk:
                    description: Disk, when present, also keeps CVMFS objects on disk,
                      where they survive restarts.
                    nullable: true
                    properties:
                      claimPerReplica:
                        description: |-
                          ClaimPerReplica, when present, makes the workload a StatefulSet with a claim for each pod.
                          Claims are never deleted.
                        nullable: true
                        properties:
                          storageClassName:
                            description: 'StorageClassName is the claims'' class.
                              Left out: the cluster''s default.'
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be the name of a Kubernetes object: lower-case
                                letters, digits, and -. between them'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        type: object
                      encryption:
                        description: Encryption, when present, encrypts each object
                          under a key of its own.
                        nullable: true
                        properties:
                          keySecretRef:
                            description: 'KeySecretRef is the key from which the objects''
                              keys are derived: 32 random bytes or more.'
                            properties:
                              key:
                                description: Key is the key of the value in the Secret.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: 'must be a Secret''s key: letters, digits
                                    and -_. with no dot in front'
                                  rule: self.matches('^[A-Za-z0-9_-][A-Za-z0-9_.-]*$')
                              name:
                                description: Name is the Secret's name.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: 'must be the name of a Kubernetes object:
                                    lower-case letters, digits, and -. between them'
                                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - keySecretRef
                        type: object
                      existingClaim:
                        description: ExistingClaim is a PersistentVolumeClaim in the
                          cache's namespace. It serves one replica.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be the name of a Kubernetes object: lower-case
                            letters, digits, and -. between them'
                          rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      hostPath:
                        description: HostPath is a directory on each node, which the
                          pod's user can write.
                        maxLength: 1024
                        type: string
                        x-kubernetes-validations:
                        - message: must be an absolute path of letters, digits and
                            -_.
                          rule: self.matches('^(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)+/?$')
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Size is the most that the tier takes.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be between 1Mi and 1Pi
                          rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                            : double(self))].all(size, size >= 1048576.0 && size <=
                            1125899906842624.0)'
                    required:
                    - size
                    type: object
                    x-kubernetes-validations:
                    - message: set only one of existingClaim, hostPath and claimPerReplica
                      rule: '[has(self.existingClaim), has(self.hostPath), has(self.claimPerReplica)].filter(set,
                        set).size() <= 1'
                    - message: 'one of claimPerReplica, encryption is empty, which
                        means off: give it its fields or {} to turn it on, or else
                        remove the line'
                      rule: 'size(dyn(self)) == (has(self.claimPerReplica) ? 1 : 0)
                        + (has(self.encryption) ? 1 : 0) + (has(self.existingClaim)
                        ? 1 : 0) + (has(self.hostPath) ? 1 : 0) + (has(self.size)
                        ? 1 : 0)'
                  memory:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      Memory is the size of all RAM stores together. The memory limit must be 1.3 times this, plus
                      160Mi, plus transient. Left out: the most that the limit allows.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be between 64Mi and 16Ti
                      rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                        : double(self))].all(size, size >= 67108864.0 && size <= 17592186044416.0)'
                  transient:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      Transient is Varnish's room for errors and other answers that it does not keep, on top of
                      memory. Left out: a little, derived from memory.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be between 1Mi and 1Ti
                      rule: '[(type(self) == string ? quantity(self).asApproximateFloat()
                        : double(self))].all(size, size >= 1048576.0 && size <= 1099511627776.0)'
                type: object
                x-kubernetes-validations:
                - fieldPath: .disk
                  message: 'is empty, which means off: give it its fields or {} to
                    turn it on, or else remove the line'
                  rule: 'size(dyn(self)) == (has(self.disk) ? 1 : 0) + (has(self.memory)
                    ? 1 : 0) + (has(self.transient) ? 1 : 0)'
              suspend:
                description: Suspend makes the operator leave this cache's objects
                  as they are. The pods keep serving.
                type: boolean
              tls:
                description: TLS, when present, also serves clients over HTTPS.
                nullable: true
                properties:
                  certificates:
                    description: Certificates are Secrets of type kubernetes.io/tls,
                      chosen by the name that a client asks for.
                    items:
                      description: SecretReference names a Secret in the cache's namespace.
                      properties:
                        name:
                          description: Name is the Secret's name.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be the name of a Kubernetes object: lower-case
                              letters, digits, and -. between them'
                            rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      required:
                      - name
                      type: object
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  port:
                    description: 'Port is the Service''s HTTPS port and, with HostPort,
                      the node''s. Left out: 8443.'
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - certificates
                type: object
              upstream:
                description: Upstream says how origins are reached.
                properties:
                  caBundle:
                    description: CABundle holds PEM certificates that are trusted
                      for HTTPS, besides the system's.
                    maxLength: 262144
                    type: string
                    x-kubernetes-validations:
                    - message: must hold the PEM certificates themselves, not a file
                        name
                      rule: self.matches('-----BEGIN CERTIFICATE-----')
                  proxy:
                    description: Proxy is a parent HTTP proxy that carries every request,
                      for sites with no direct way out.
                    maxLength: 280
                    type: string
                    x-kubernetes-validations:
                    - message: must be http:// or https://, a host and an optional
                        port, with no path, such as http://s1.example.org:8000 or
                        http://[2001:db8::1]:8000
                      rule: self.matches('^(?i)https?://([a-z0-9_][a-z0-9_.-]*|[[][0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*[]])(:([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]))?/?$')
                  timeout:
                    description: |-
                      Timeout is how long a CVMFS or Frontier server or a destination may be silent before a fetch
                      fails. A fetch continues after its client has disconnected. Left out: 2m.
                    maxLength: 5
                    type: string
                    x-kubernetes-validations:
                    - message: must be whole seconds or minutes, such as 30s
                      rule: self.matches('^[1-9][0-9]{0,3}[sm]$')
                type: object
              varnish:
                description: Varnish is the escape hatch to Varnish's own settings.
                properties:
                  parameters:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                    description: Parameters are varnishd's run-time parameters, over
                      the generated ones.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: 'each key must be a parameter''s name: lower-case letters,
                        digits and underscores'
                      rule: self.all(key, key.matches('^[a-z][a-z0-9_]{0,63}$'))
                    - message: 'cc_*, vcc_*, vmod_path, vcl_path and debug are refused:
                        they can make varnishd run any code'
                      rule: self.all(key, !key.matches('^(cc_.*|vcc_.*|vmod_path|vcl_path|debug)$'))
                    - message: 'vsl_*, cli_*, auto_restart, max_restarts and max_vcl*
                        are refused: counters, reloads and the generated VCL depend
                        on them'
                      rule: self.all(key, !key.matches('^(vsl_.*|cli_.*|auto_restart|max_restarts|max_vcl.*)$'))
                    - message: each value must be text of at most 256 characters,
                        or a number of at most 2147483647; put larger numbers in quotes
                      rule: 'self.all(key, type(self[key]) == int ? self[key] >= -2147483648
                        && self[key] <= 2147483647 : size(self[key]) <= 256)'
                  vcl:
                    description: |-
                      VCL is a snippet of subroutines, without a `vcl 4.1;` line. Each runs after the client ACL
                      and the other guards, and before the generated caching policy.
                    maxLength: 65536
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'set cvmfs, frontier or both, or else http; write `cvmfs: {}`
                for the public Stratum 1s'
              rule: has(self.cvmfs) || has(self.frontier) || has(self.http)
            - fieldPath: .http
              message: 'a CacheProxy is a gateway or a site cache, never both: remove
                cvmfs and frontier, or http'
              rule: '!has(self.http) || !(has(self.cvmfs) || has(self.frontier))'
            - fieldPath: .storage.disk
              message: holds only CVMFS objects, so it needs cvmfs
              rule: has(self.cvmfs) || !self.?storage.?disk.hasValue()
            - fieldPath: .access.destinations
              message: a gateway contacts only its routes' origins
              rule: '!has(self.http) || !self.?access.?destinations.hasValue()'
            - fieldPath: .varnish
              message: 'needs engine Varnish: Squid has no VCL and none of these parameters'
              rule: self.engine == 'Varnish' || !(self.?varnish.?vcl.hasValue() ||
                self.?varnish.?parameters.hasValue())
            - fieldPath: .storage.transient
              message: 'needs engine Varnish: Squid has no such store'
              rule: self.engine == 'Varnish' || !self.?storage.?transient.hasValue()
            - fieldPath: .http
              message: 'needs engine Varnish: the gateway''s token checks are written
                in VCL'
              rule: self.engine == 'Varnish' || !has(self.http)
            - fieldPath: .tls
              message: 'needs engine Varnish: Squid cannot take TLS clients over a
                Unix socket'
              rule: self.engine == 'Varnish' || !has(self.tls)
            - fieldPath: .access.clients
              message: a cache that is exposed outside the cluster must list its clients
              reason: FieldValueRequired
              rule: '!has(self.expose) || self.expose.type == ''ClusterIP'' || (has(self.access)
                && has(self.access.clients))'
            - fieldPath: .resources.limits.memory
              messageExpression: '''too small for storage.memory (64Mi at the least):
                the limit must be at least %dMi''.format([int((1.3 * (has(self.storage)
                && has(self.storage.memory) ? (type(self.storage.memory) == string
                ? quantity(self.storage.memory).asApproximateFloat() : double(self.storage.memory))
                : 67108864.0) + (has(self.storage) && has(self.storage.transient)
                ? (type(self.storage.transient) == string ? quantity(self.storage.transient).asApproximateFloat()
                : double(self.storage.transient)) : 0.0) + 167772160.0 + 1048575.0)
                / 1048576.0)])'
              rule: '!self.?resources.?limits.?memory.hasValue() || (type(self.resources.limits.memory)
                == string ? quantity(self.resources.limits.memory).asApproximateFloat()
                : double(self.resources.limits.memory)) >= 1.3 * (has(self.storage)
                && has(self.storage.memory) ? (type(self.storage.memory) == string
                ? quantity(self.storage.memory).asApproximateFloat() : double(self.storage.memory))
                : 67108864.0) + (has(self.storage) && has(self.storage.transient)
                ? (type(self.storage.transient) == string ? quantity(self.storage.transient).asApproximateFloat()
                : double(self.storage.transient)) : 0.0) + 167772160.0'
            - fieldPath: .resources.requests.memory
              message: must not be over resources.limits.memory, which is 1Gi if neither
                it nor storage.memory is set
              rule: '!self.?resources.?requests.?memory.hasValue() || (self.?resources.?limits.?memory.hasValue()
                ? (type(self.resources.requests.memory) == string ? quantity(self.resources.requests.memory).asApproximateFloat()
                : double(self.resources.requests.memory)) <= (type(self.resources.limits.memory)
                == string ? quantity(self.resources.limits.memory).asApproximateFloat()
                : double(self.resources.limits.memory)) : self.?storage.?memory.hasValue()
                || (type(self.resources.requests.memory) == string ? quantity(self.resources.requests.memory).asApproximateFloat()
                : double(self.resources.requests.memory)) <= 1073741824.0)'
            - fieldPath: .storage.transient
              message: needs storage.memory or resources.limits.memory
              rule: '!self.?storage.?transient.hasValue() || has(self.storage.memory)
                || self.?resources.?limits.?memory.hasValue()'
            - fieldPath: .replicas
              message: 'storage.disk.existingClaim serves one replica: use claimPerReplica
                for more'
              rule: '!self.?storage.?disk.?existingClaim.hasValue() || self.replicas
                <= 1'
            - message: 'one of cvmfs, frontier, http, tls, networkPolicy is empty,
                which means off: give it its fields or {} to turn it on, or else remove
                the line'
              rule: 'size(dyn(self)) == (has(self.access) ? 1 : 0) + (has(self.cvmfs)
                ? 1 : 0) + (has(self.engine) ? 1 : 0) + (has(self.expose) ? 1 : 0)
                + (has(self.extraAnnotations) ? 1 : 0) + (has(self.extraLabels) ?
                1 : 0) + (has(self.frontier) ? 1 : 0) + (has(self.http) ? 1 : 0) +
                (has(self.image) ? 1 : 0) + (has(self.imagePullPolicy) ? 1 : 0) +
                (has(self.imagePullSecrets) ? 1 : 0) + (has(self.monitoring) ? 1 :
                0) + (has(self.networkPolicy) ? 1 : 0) + (has(self.placement) ? 1
                : 0) + (has(self.replicas) ? 1 : 0) + (has(self.resources) ? 1 : 0)
                + (has(self.site) ? 1 : 0) + (has(self.storage) ? 1 : 0) + (has(self.suspend)
                ? 1 : 0) + (has(self.tls) ? 1 : 0) + (has(self.upstream) ? 1 : 0)
                + (has(self.varnish) ? 1 : 0)'
          status:
            description: Status is what the operator last saw.
            properties:
              conditions:
                description: Conditions are Ready, Progressing and Degraded.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              endpoint:
                description: Endpoint is the URL to give to clients.
                maxLength: 512
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              pods:
                description: Pods says what each pod has applied.
                items:
                  description: PodStatus is what one pod has applied.
                  properties:
                    error:
                      description: Error says why the pod refused the newest configuration.
                      maxLength: 4096
                      type: string
                    name:
                      description: Name is the pod's name.
                      maxLength: 253
                      type: string
                    revision:
                      description: Revision identifies the configuration that the
                        pod runs.
                      maxLength: 64
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              readyReplicas:
                description: ReadyReplicas is the number of pods that serve clients.
                format: int32
                type: integer
              replicas:
                description: Replicas is the number of pods.
                format: int32
                type: integer
              revision:
                description: Revision identifies the configuration that the pods should
                  run.
                maxLength: 64
                type: string
              selector:
                description: Selector selects the pods, for `kubectl scale` and autoscalers.
                maxLength: 512
                type: string
              serves:
                description: Serves lists the protocols that are cached.
                maxLength: 64
                type: string
              upgradeStartTime:
                description: UpgradeStartTime is set while it is this cache's turn
                  to follow an upgrade of the operator.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name also names Services, so it must start with a letter
            and have at most 52 lower-case letters, digits and hyphens
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}

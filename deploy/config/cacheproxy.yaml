# A site's cache for CVMFS and Frontier. Edits apply at once, except those of memory and the engine.
apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata:
  name: site
spec:
  site: EXAMPLE-T2
  engine: Varnish
  cvmfs: {} # the public Stratum 1s, fastest first
  frontier: {} # the servers of ATLAS and CMS
  # Who may use the cache. Left out: loopback and the private ranges.
  # access:
  #   clients: [192.0.2.0/24, 127.0.0.1]
  resources:
    limits:
      memory: 4Gi
  storage:
    disk:
      size: 20Gi

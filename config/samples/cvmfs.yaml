# A CVMFS cache on the public Stratum 1s, for clients inside the cluster.
apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata:
  name: cvmfs
spec:
  site: EXAMPLE-T2
  cvmfs: {}
  resources:
    limits:
      memory: 8Gi

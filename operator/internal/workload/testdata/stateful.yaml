apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: stateful, namespace: grid}
spec:
  engine: Squid
  replicas: 3
  cvmfs: {readAhead: false}
  storage:
    disk:
      size: 100Gi
      claimPerReplica: {storageClassName: fast}
      encryption: {keySecretRef: {name: keys, key: disk}}
  monitoring: {snmp: {communitySecretRef: {name: keys, key: community}}}
  placement: {cpu: {type: EPYC}}

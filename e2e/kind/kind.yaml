kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    kubeadmConfigPatches:
      # On a busy machine, a lost lease would restart these two.
      - |
        kind: ClusterConfiguration
        controllerManager: {extraArgs: {leader-elect: "false"}}
        scheduler: {extraArgs: {leader-elect: "false"}}
        etcd: {local: {extraArgs: {unsafe-no-fsync: "true"}}}
  - role: worker
  - role: worker

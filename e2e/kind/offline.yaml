# Appended to kind.yaml for the node image that offline.sh builds.
networking:
  disableDefaultCNI: true # The node's entrypoint sets up the pod network.
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    imageRepository: localhost/k8s
    etcd: {local: {imageTag: 3.5.16-0}} # The tag also selects etcd 3.5's flags.
    dns: {imageTag: v1.8.4}
  - |
    kind: KubeletConfiguration
    cgroupDriver: cgroupfs # The node has no systemd.
    cgroupRoot: /          # The node's own cgroup, seen through its cgroup namespace.
    oomScoreAdj: 0         # The host may withhold CAP_SYS_RESOURCE.
    maxOpenFiles: 20000
  - |
    kind: KubeProxyConfiguration
    oomScoreAdj: 0

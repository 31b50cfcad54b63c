# shellcheck shell=bash
# kind with no Docker engine and no registry: a private Docker daemon in a network namespace that
# has no link to the outside, and a node image made from Debian's and conda-forge's packages.

NETNS=/run/netns/$CLUSTER
OFFLINE_NODE_IMAGE=localhost/kind-node:v$KUBERNETES_VERSION

offline_possible() { have micromamba && [[ -d /sys/fs/cgroup/memory ]]; }

offline_environment() {
  export PATH=$STATE/bin:$PATH DOCKER_HOST=unix://$STATE/docker.sock DOCKER_CONFIG=$STATE/docker-cli DOCKER_BUILDKIT=0
  # Not `ip netns exec`: that mounts /sys anew, which hides the cgroups from dockerd.
  ENTER=(nsenter "--net=$NETNS")
}

daemon_runs() { [[ -s $STATE/dockerd.pid && /proc/$(<"$STATE/dockerd.pid")/exe -ef $STATE/bin/dockerd ]]; }

daemon_up() {
  # The host's runc runs the nodes: Debian 13's may need a newer libc than the host has.
  "$ROOT/hack/packages.sh" mmdebstrap runc iptables ip
  if [[ ! -x $STATE/bin/dockerd ]]; then
    local rootfs
    rootfs=$(debian_rootfs docker extract docker.io,docker-cli)
    mkdir -p "$STATE/bin"
    tar -xf "$rootfs" -C "$STATE/bin" --transform='s,.*/,,' \
      ./usr/sbin/{dockerd,docker-proxy} ./usr/bin/{docker,containerd,containerd-shim-runc-v2}
  fi
  daemon_down

  say "Starting a private Docker daemon in the network namespace $CLUSTER"
  ip netns add "$CLUSTER"
  ip -n "$CLUSTER" link set lo up
  # kind wants a default route. This one leads into a bridge that has no ports.
  ip -n "$CLUSTER" link add nowhere up type bridge
  ip -n "$CLUSTER" address add 10.255.255.1/30 dev nowhere
  ip -n "$CLUSTER" route add default via 10.255.255.2

  # A mount namespace and a /run of its own keep Docker's mounts and sockets off the host.
  # The cgroup parent is relative, so that the nodes stay within the caller's own limits.
  echo '{}' >"$STATE/daemon.json"
  cat /proc/self/cgroup >"$STATE/dockerd.cgroup"
  "${ENTER[@]}" setsid --fork unshare --mount sh -c 'mount -t tmpfs tmpfs /run && exec "$@"' - \
    dockerd --config-file "$STATE/daemon.json" --host "$DOCKER_HOST" --data-root "$STATE/docker" \
    --pidfile "$STATE/dockerd.pid" --exec-opt native.cgroupdriver=cgroupfs --cgroup-parent "$CLUSTER" \
    --dns 127.0.0.1 --dns-search . </dev/null >"$STATE/dockerd.log" 2>&1
  (retry 120 docker info) || die "dockerd did not start: $(tail -n 20 "$STATE/dockerd.log")"
  # Nodes that outlived an earlier daemon have lost their addresses.
  quietly kind delete cluster --name "$CLUSTER"
}

daemon_down() {
  local pid controller path dir
  if daemon_runs; then
    pid=$(<"$STATE/dockerd.pid")
    kill "$pid"
    retry 120 test ! -e "/proc/$pid/exe"
  fi
  # Remove the cgroup that Docker made in each hierarchy, and nothing above it.
  if [[ -f $STATE/dockerd.cgroup ]]; then
    while IFS=: read -r _ controller path; do
      controller=${controller#name=}
      dir=/sys/fs/cgroup/${controller:-unified}$path/$CLUSTER
      [[ ! -d $dir ]] || retry 30 find "$dir" -depth -type d -delete
    done <"$STATE/dockerd.cgroup"
    rm "$STATE/dockerd.cgroup"
  fi
  [[ ! -e $NETNS ]] || ip netns delete "$CLUSTER"
}

# build_with TAG FILE... <Dockerfile: builds with those files as the context.
build_with() {
  local tag=$1 context=$STATE/context
  shift
  rm -rf "$context" && mkdir "$context"
  cat >"$context/Dockerfile"
  (($# == 0)) || cp --link --dereference "$@" "$context"
  quietly docker build --tag "$tag" "$context"
  rm -r "$context"
}

# build_control_plane PROGRAMS: the images that kubeadm asks for, as offline.yaml names them.
build_control_plane() {
  local base=localhost/k8s/base rootfs program
  rootfs=$(debian_rootfs control extract base-files,iptables,etcd-server,catatonit)
  # The packages were only unpacked, so the links that update-alternatives would make are missing.
  mkdir -p "$STATE/links/usr/local/sbin"
  for program in ip{,6}tables{,-save,-restore}; do
    ln -sf /usr/sbin/xtables-nft-multi "$STATE/links/usr/local/sbin/$program"
  done
  cp "$rootfs" "$STATE/control.tar"
  tar -rf "$STATE/control.tar" -C "$STATE/links" ./usr/local
  quietly docker import --change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin' "$STATE/control.tar" $base
  rm -r "$STATE/control.tar" "$STATE/links"

  docker tag $base localhost/k8s/etcd:3.5.16-0
  build_with localhost/k8s/pause:3.10.1 <<<"FROM $base"$'\nENTRYPOINT ["catatonit", "-P"]'
  build_with localhost/k8s/coredns:v1.8.4 "$1/coredns" <<<"FROM $base"$'\nCOPY coredns /\nENTRYPOINT ["/coredns"]'
  for program in kube-{apiserver,controller-manager,scheduler,proxy}; do
    build_with "localhost/k8s/$program:v$KUBERNETES_VERSION" "$1/$program" <<<"FROM $base"$'\n'"COPY $program /usr/local/bin/"
  done
  quietly docker rmi $base
}

build_node_image() {
  local recipe programs rootfs images
  recipe=$(cat "$HERE/offline.sh" "$HERE"/node/* | sha256sum | cut -c1-16)
  [[ $(docker image inspect --format '{{.Config.Labels.recipe}}' "$OFFLINE_NODE_IMAGE" 2>/dev/null) != "$recipe" ]] || return 0

  programs=$(conda_env "node-$KUBERNETES_VERSION" kubernetes-{server,node,client}="$KUBERNETES_VERSION" coredns=1.8.4)
  rootfs=$(debian_rootfs node essential containerd,runc,containernetworking-plugins,iptables,iproute2,mount,procps,catatonit)
  say "Building the node image $OFFLINE_NODE_IMAGE"
  build_control_plane "$programs"
  mapfile -t images < <(docker images --format '{{.Repository}}:{{.Tag}}' 'localhost/k8s/*')
  docker save --output "$STATE/images.tar" "${images[@]}"
  quietly docker import "$rootfs" localhost/node-base
  echo "v$KUBERNETES_VERSION" >"$STATE/version"
  cp "$HERE"/node/{entrypoint,containerd.toml} "$STATE"
  build_with "$OFFLINE_NODE_IMAGE" "$STATE"/{images.tar,version,entrypoint,containerd.toml} "$programs"/{kubeadm,kubelet,kubectl} <<END
FROM localhost/node-base
COPY images.tar version /kind/
COPY entrypoint kubeadm kubelet kubectl /usr/local/bin/
COPY containerd.toml /etc/containerd/config.toml
LABEL recipe=$recipe
ENTRYPOINT ["catatonit", "--", "/usr/local/bin/entrypoint"]
END
  rm "$STATE"/{images.tar,version,entrypoint,containerd.toml}
}

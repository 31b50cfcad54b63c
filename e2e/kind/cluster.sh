#!/usr/bin/env bash
# Usage: e2e/kind/cluster.sh up | load IMAGE... | exec COMMAND... | running | down
# The three-node kind cluster of the demo and the end-to-end tests. Its pods have no way out.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/../../hack/lib.sh"

HERE=$ROOT/e2e/kind
CLUSTER=cacheproxy
STATE=$CACHE/kind
STOCK_NODE_IMAGE=docker.io/kindest/node:v$KUBERNETES_VERSION
POD_NETWORK=10.244.0.0/16
ENTER=(env)
export KUBECONFIG=$STATE/kubeconfig KUBECACHEDIR=$STATE/kubectl
# shellcheck source=e2e/kind/offline.sh
. "$HERE/offline.sh"

# The host's Docker is preferred. Where it is missing, a private one serves if it can; else the
# host's is installed.
if [[ ! -e $NETNS ]] && docker_with_registry; then
  engine=host
else
  rerun_as_root "$@"
  if [[ -e $NETNS ]] || offline_possible; then engine=private; else engine=missing; fi
fi
host_path=$PATH
[[ $engine != private ]] || offline_environment

nodes() { kind get nodes --name $CLUSTER 2>/dev/null; }

running() { [[ -e $STATE/ready ]] && "${ENTER[@]}" kubectl get --raw /readyz --request-timeout 30s >/dev/null 2>&1; }

# seal: pods may open connections only to pods and nodes, so that a cache on the presets can be
# started without a packet reaching a public server.
seal() {
  local node addresses
  addresses=$("${ENTER[@]}" kubectl get nodes --output 'jsonpath={range .items[*]},{.status.addresses[?(@.type=="InternalIP")].address}{end}')
  for node in $(nodes); do
    docker exec "$node" iptables --wait --table mangle --append FORWARD --destination "$POD_NETWORK$addresses" --jump ACCEPT
    docker exec "$node" iptables --wait --table mangle --append FORWARD --match conntrack --ctstate NEW --jump DROP
  done
  quietly "${ENTER[@]}" kubectl replace --filename "$HERE/coredns.yaml"
  # This also restarts CoreDNS, where no drain of a worker will move it.
  quietly "${ENTER[@]}" kubectl --namespace kube-system patch deployment coredns --patch '{"spec": {"replicas": 1,
    "template": {"spec": {"nodeSelector": {"node-role.kubernetes.io/control-plane": ""}}}}}'
  # A pod with the old configuration would forward queries for as long as it lingered.
  quietly "${ENTER[@]}" kubectl --namespace kube-system delete pods --selector k8s-app=kube-dns --now
}

up() {
  local image=$STOCK_NODE_IMAGE config=("$HERE/kind.yaml")
  if running; then
    say "The kind cluster $CLUSTER is running already"
    return
  fi
  down
  mkdir -p "$STATE"
  case $engine in
  private)
    daemon_up
    build_node_image
    image=$OFFLINE_NODE_IMAGE config+=("$HERE/offline.yaml")
    ;;
  missing)
    "$ROOT/hack/packages.sh" docker
    say "Starting Docker's service; it is not enabled at boot"
    if ! { systemctl start docker && docker_with_registry; }; then
      die "kind needs a Docker engine that can pull images, or else micromamba on a host with cgroup v1"
    fi
    ;;
  esac

  say "Creating the kind cluster $CLUSTER from $image"
  # kind's closing advice is for a cluster in the user's own kubeconfig.
  cat "${config[@]}" | "${ENTER[@]}" kind create cluster --name $CLUSTER --image "$image" --config - 2>&1 |
    sed --unbuffered -e '/•\|^Creating/d' -e '/^Set kubectl context/,$d'
  quietly "${ENTER[@]}" kubectl wait --for condition=Ready nodes --all --timeout 5m
  say "Closing the cluster's way out"
  seal
  quietly "${ENTER[@]}" kubectl --namespace kube-system rollout status daemonset/kube-proxy deployment/coredns --timeout 5m
  touch "$STATE/ready"
}

# host_image ARGUMENT...: images are built outside the private daemon, which has no network.
host_image() {
  if [[ $engine == private ]]; then
    env -u DOCKER_HOST -u DOCKER_CONFIG "PATH=$host_path" "$ROOT/hack/image.sh" "$@"
  else
    "$ROOT/hack/image.sh" "$@"
  fi
}

load() {
  local name id
  for name; do
    id=$(host_image id "$name")
    ! grep -qsxF "$id" "$STATE/loaded-$name" || continue
    say "Loading localhost/$name into the nodes"
    host_image save "$name" >"$STATE/image.tar"
    quietly kind load image-archive --name $CLUSTER "$STATE/image.tar"
    rm "$STATE/image.tar"
    echo "$id" >"$STATE/loaded-$name"
  done
}

down() {
  if [[ $engine != missing && -n $(nodes) ]]; then
    say "Deleting the kind cluster $CLUSTER"
    # The tests' clients outside the cluster, if a run was cut short.
    docker ps --all --quiet --filter label=cacheproxy.dev/e2e | xargs -r docker rm --force >/dev/null
    quietly kind delete cluster --name $CLUSTER
  fi
  [[ $engine != private ]] || daemon_down
  rm -f "$STATE"/{ready,loaded-*,kubeconfig}
}

case ${1:-} in
up | load | running | down) "$@" ;;
exec)
  [[ -e $STATE/ready ]] || die "there is no cluster; \`make demo\` creates one"
  exec "${ENTER[@]}" "${@:2}"
  ;;
*) die "usage: $0 up | load IMAGE... | exec COMMAND... | running | down" ;;
esac

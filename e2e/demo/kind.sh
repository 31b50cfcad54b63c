#!/usr/bin/env bash
# The demo's part inside the cluster: run it with `e2e/kind/cluster.sh exec`.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/../../hack/lib.sh"
cd "$ROOT"

show() {
  echo "    \$ $*"
  quietly "$@"
}

# read_twice SERVICE CACHE
read_twice() { kubectl --namespace demo exec client -- /sim read "$1" "http://$2:6081" miss hit; }

e2e/kind/namespace.sh demo cacheproxy-system

say "Starting an origin that holds a real CVMFS repository and a Frontier servlet, and answers in 20 ms"
show kubectl --namespace demo apply --filename e2e/demo/sim.yaml
quietly kubectl --namespace demo wait --for condition=Ready pod/origin pod/client --timeout 5m

say "Installing the chart v4cvmfs and the operator, under Pod Security \"restricted\""
show helm upgrade --install v4cvmfs charts/v4cvmfs --namespace demo --values e2e/demo/v4cvmfs-values.yaml
show helm upgrade --install cacheproxy-operator charts/cacheproxy-operator --namespace cacheproxy-system --wait
show kubectl --namespace demo apply --filename e2e/demo/cacheproxy.yaml

say "Waiting for both caches"
quietly kubectl --namespace demo wait --for condition=Ready cacheproxy/frontier --timeout 5m
quietly kubectl --namespace demo rollout status deployment/v4cvmfs deployment/frontier --timeout 5m
# A new pod may have warmed itself from an earlier run's.
for cache in v4cvmfs frontier; do quietly kubectl cacheproxy purge $cache --all --namespace demo; done
kubectl --namespace demo get cacheproxies | sed 's/^/    /'

say "Reading every CVMFS object twice through the chart's cache, each checked against its hash"
read_twice cvmfs v4cvmfs
say "The same through the operator's cache"
read_twice cvmfs frontier
say "Frontier queries twice through the operator's cache, each answer checked"
read_twice frontier frontier

cat <<'END'

The cluster is still running. To look around:

    e2e/kind/cluster.sh exec bash        # a shell whose kubectl and helm reach the cluster
    kubectl -n demo get cacheproxies,pods,services
    kubectl cacheproxy status frontier -n demo
    kubectl -n demo edit cacheproxy frontier

To remove it:

    make demo-down
END

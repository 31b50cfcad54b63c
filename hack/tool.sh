#!/usr/bin/env bash
# Usage: hack/tool.sh NAME
# Links a development tool into bin/, and installs it first if need be.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

HELM_VERSION=4.2.0
OLDEST_HELM_VERSION=3.9.0
GOLANGCI_LINT_VERSION=2.12.2
ACTIONLINT_VERSION=1.7.12
COMPOSE_VERSION=2.40.1
KIND_VERSION=0.33.0
SETUP_ENVTEST_VERSION=0.25.3
OLDEST_KUBERNETES_FOR_OPERATOR=1.31.4
OLDEST_KUBERNETES_FOR_CHARTS=1.21.0

# go_install PROGRAM PACKAGE VERSION: builds it once, and prints its path.
go_install() {
  local dir=$CACHE/go/$1-$3
  if [[ ! -x $dir/$1 ]]; then
    say "Installing $1 $3 with go install into $dir"
    GOBIN=$dir quietly go install "$2@$3"
  fi
  echo "$dir/$1"
}

# prebuilt_or_go PROGRAM VERSION CONDA-PACKAGE GO-PACKAGE: a download saves minutes of compiling.
prebuilt_or_go() {
  local dir
  if have micromamba; then
    dir=$(conda_env "$1-$2" "$3=$2") || exit
    echo "$dir/$1"
  else
    go_install "$1" "$4" "v$2"
  fi
}

# on_path PROGRAM: its path, other than the link in bin/.
on_path() { type -aP "$1" | grep -m1 -vxF "$ROOT/bin/$1"; }

# kubernetes PROGRAM: prints its path. kubectl comes from wherever kube-apiserver does, because
# it supports only the neighbouring versions.
kubernetes() {
  local dir setup
  if [[ $1 == etcd ]] || on_path kube-apiserver >/dev/null; then
    on_path "$1" && return
  fi
  if ! have micromamba; then
    setup=$(go_install setup-envtest sigs.k8s.io/controller-runtime/tools/setup-envtest v$SETUP_ENVTEST_VERSION) || exit
    [[ -d $CACHE/envtest ]] || say "Installing kube-apiserver, etcd and kubectl with setup-envtest into $CACHE/envtest"
    dir=$("$setup" use "${KUBERNETES_VERSION%.*}.x" --bin-dir "$CACHE/envtest" --print path) || exit
  elif [[ $1 == etcd ]]; then
    dir=$(conda_env etcd etcd) || exit
  else
    dir=$(conda_env "kubernetes-$KUBERNETES_VERSION" kubernetes-{server,client}="$KUBERNETES_VERSION") || exit
  fi
  echo "$dir/$1"
}

old_apiserver() {
  local dir
  dir=$(conda_env "kube-apiserver-$1" "kubernetes-server=$1") || exit
  echo "$dir/kube-apiserver"
}

compose() {
  local dir
  if have micromamba; then
    dir=$(conda_env "docker-compose-$COMPOSE_VERSION" "docker-compose=$COMPOSE_VERSION") || exit
    echo "$dir/docker-compose"
  else
    docker info --format '{{range .ClientInfo.Plugins}}{{println .Path}}{{end}}' | grep '/docker-compose$' ||
      die "install Docker's Compose plugin, or micromamba"
  fi
}

case ${1:-} in
helm) path=$(prebuilt_or_go helm $HELM_VERSION kubernetes-helm helm.sh/helm/v4/cmd/helm) ;;
helm3) path=$(prebuilt_or_go helm $OLDEST_HELM_VERSION kubernetes-helm helm.sh/helm/v3/cmd/helm) ;;
golangci-lint) path=$(prebuilt_or_go "$1" $GOLANGCI_LINT_VERSION "$1" github.com/golangci/golangci-lint/v2/cmd/golangci-lint) ;;
actionlint) path=$(prebuilt_or_go "$1" $ACTIONLINT_VERSION "$1" github.com/rhysd/actionlint/cmd/actionlint) ;;
docker-compose) path=$(compose) ;;
kind) path=$(go_install kind sigs.k8s.io/kind v$KIND_VERSION) ;;
kubectl | kube-apiserver | etcd) path=$(kubernetes "$1") ;;
kube-apiserver-for-operator) path=$(old_apiserver $OLDEST_KUBERNETES_FOR_OPERATOR) ;;
kube-apiserver-for-charts) path=$(old_apiserver $OLDEST_KUBERNETES_FOR_CHARTS) ;;
*) die "unknown tool '${1:-}'" ;;
esac
mkdir -p "$ROOT/bin"
ln -sf "$path" "$ROOT/bin/$1"

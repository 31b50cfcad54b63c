# shellcheck shell=bash disable=SC2034
# What the set-up scripts share.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Downloads live outside the checkout, so that every clone shares them.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/cacheproxy
VERSION=$(sed -n 's/^const Version = "\(.*\)"$/\1/p' "$ROOT/operator/internal/version/version.go")
KUBERNETES_VERSION=1.34.3
export PATH=$ROOT/bin:$PATH:/usr/sbin:/sbin

say() { echo "==> $*" >&2; }

die() {
  echo "error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "$*"$'\n'"$output"
}

# retry SECONDS COMMAND...: polls until the command succeeds.
retry() {
  local end=$((SECONDS + $1)) output
  shift
  until output=$("$@" 2>&1); do
    ((SECONDS < end)) || die "timed out: $*"$'\n'"$output"
    sleep 0.2
  done
}

# registry: prints $REGISTRY, which is where the images are published.
registry() {
  local name=${REGISTRY:-localhost} word='[a-z0-9]+([._-]+[a-z0-9]+)*'
  [[ $name =~ ^(localhost|$word\.$word|$word:[0-9]+)(/$word)*/?$ ]] ||
    die "REGISTRY must be a host and a path in lower case, such as registry.example.org/project, not '$name'"
  echo "${name%/}"
}

# conda_env NAME PACKAGE...: installs the packages from conda-forge once, and prints where their
# programs are.
conda_env() {
  local dir=$CACHE/conda/$1
  shift
  if [[ ! -e $dir/complete ]]; then
    have micromamba || die "install micromamba, which is needed to get $* from conda-forge"
    say "Installing $* from conda-forge into $dir"
    rm -rf "$dir"
    quietly micromamba create --yes --prefix "$dir" --override-channels --channel conda-forge "$@"
    touch "$dir/complete"
  fi
  echo "$dir/bin"
}

DEBIAN_IMAGE=docker.io/library/debian:trixie-slim

# docker_with_registry: whether a Docker engine answers, and can get stock images.
docker_with_registry() {
  docker info && { docker image inspect $DEBIAN_IMAGE || docker pull $DEBIAN_IMAGE; }
} >/dev/null 2>&1

# rerun_as_root ARGUMENT...: runs this script again as root, unless it is root already.
rerun_as_root() {
  ((EUID != 0)) || return 0
  have sudo || die "$0 needs root, and sudo is not installed"
  exec sudo -H env "PATH=$PATH" "$0" "$@"
}

# debian_rootfs NAME VARIANT PACKAGES: makes a Debian 13 file system from packages once, and prints
# the tarball's path.
debian_rootfs() {
  local tarball=$CACHE/rootfs/$1.tar
  if [[ ! -f $tarball ]]; then
    say "Making $tarball from Debian 13's packages: $3"
    mkdir -p "$CACHE/rootfs"
    quietly mmdebstrap --variant="$2" --include="$3" --format=tar \
      --dpkgopt='path-exclude=/usr/share/'{man,locale}'/*' trixie "$tarball.part"
    mv "$tarball.part" "$tarball"
  fi
  echo "$tarball"
}

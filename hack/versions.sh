#!/usr/bin/env bash
# Usage: hack/versions.sh SUITE GO_TEST_ARGUMENT...
# Runs tests on the Varnish or Vinyl Cache, and the Squid, of a Debian suite, in a root file system
# and a network of their own.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

if [[ $1 == --inside ]]; then
  # go test calls this with each test program, in new namespaces.
  root=$2
  shift 2
  mount --bind "$root" "$root"
  mount -t tmpfs tmpfs "$root/tmp"
  for dir in /proc /sys /dev "$ROOT" "$(dirname "$1")"; do
    mkdir -p "$root$dir"
    mount --rbind "$dir" "$root$dir"
  done
  cd "$root"
  pivot_root . mnt
  cd "$OLDPWD"
  /usr/sbin/ip link set lo up
  PATH=/usr/sbin:/usr/bin exec "$@"
fi

rerun_as_root "$@"
suite=$1
shift
root=$CACHE/versions/$suite
case $suite in
bookworm | trixie) varnish=varnish ;;
*) varnish=vinyl-cache ;;
esac
if [[ ! -e $root/complete ]]; then
  "$ROOT/hack/packages.sh" mmdebstrap
  say "Making $root from Debian $suite's packages"
  rm -rf "$root"
  mkdir -p "$root"
  # mmdebstrap does not read how this host reaches its mirror.
  mapfile -t settings < <(apt-config dump --no-empty Acquire::{http,https,Check-Date,Check-Valid-Until})
  quietly mmdebstrap "${settings[@]/#/--aptopt=}" --variant=essential --include=$varnish,squid,iproute2,nftables,mount,ca-certificates,netbase,snmp "$suite" "$root"
  # Only Debian keeps the old names, so the tests must do without them.
  [[ $varnish == varnish ]] || rm -f "$root"/usr/{bin,sbin}/varnish*
  touch "$root/complete"
fi
# shellcheck disable=SC2016 # dpkg-query expands these.
say "Debian $suite: $(dpkg-query --admindir "$root/var/lib/dpkg" --show --showformat '${Package} ${Version}  ' $varnish squid)"
export CACHEPROXY_BINARY=${CACHEPROXY_BINARY:-$ROOT/bin/cacheproxy}
go test -count 1 -p 1 -timeout 30m -exec "unshare --mount --net $ROOT/hack/versions.sh --inside $root" "$@"

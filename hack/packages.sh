#!/usr/bin/env bash
# Usage: hack/packages.sh PROGRAM...
# Installs the system packages of those programs that are missing. It starts and enables no service.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

# package_of PROGRAM: Debian's and Ubuntu's name for it.
package_of() {
  case $1 in
  varnishd) echo varnish ;;
  snmpwalk) echo snmp ;;
  nginx) echo nginx-light ;;
  nft) echo nftables ;;
  ip) echo iproute2 ;;
  docker) echo docker.io ;;
  *) echo "$1" ;;
  esac
}

installed() { dpkg-query --show --showformat '${db:Status-Status} ${binary:Package}\n' | sed -n 's/^installed //p' | sort; }

# disable_services PACKAGE...
disable_services() {
  local file
  for file in $(dpkg-query --listfiles "$@"); do
    case $file in
    /etc/init.d/*) update-rc.d "${file##*/}" disable ;;
    */lib/systemd/system/*.service | */lib/systemd/system/*.socket | */lib/systemd/system/*.timer)
      ! have systemctl || systemctl --quiet disable "${file##*/}"
      ;;
    esac || say "Could not disable ${file##*/}"
  done
}

missing=() packages=()
for program; do
  have "$program" || missing+=("$program") packages+=("$(package_of "$program")")
done
((${#missing[@]})) || exit 0
have apt-get || die "install these programs with your package manager, then try again: ${missing[*]} (Debian's packages: ${packages[*]})"
rerun_as_root "${missing[@]}"

say "Installing with apt-get: ${packages[*]}"
# Debian starts a server as it installs it, unless this program says no.
policy=/usr/sbin/policy-rc.d
if [[ ! -e $policy ]]; then
  trap 'rm -f $policy' EXIT
  printf '#!/bin/sh\nexit 101\n' >$policy
  chmod +x $policy
fi
# Docker's client and its AppArmor tools are only recommended, but it does not work without them.
recommends=false
[[ ${missing[*]} != *docker* ]] || recommends=true
before=$(installed)
quietly apt-get update
DEBIAN_FRONTEND=noninteractive quietly apt-get install --yes \
  -o APT::Install-Recommends=$recommends -o DPkg::Lock::Timeout=300 "${packages[@]}"
mapfile -t new < <(comm -13 <(echo "$before") <(installed))
((${#new[@]} == 0)) || disable_services "${new[@]}"

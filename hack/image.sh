#!/usr/bin/env bash
# Usage: hack/image.sh build IMAGE DOCKERFILE | id IMAGE | save IMAGE >FILE | push IMAGE
# Handles an image with Docker, or else with buildah, which needs neither an engine nor a registry.
# IMAGE is [REGISTRY/]TARGET[:TAG], by default under localhost and with the product's version.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

if docker_with_registry; then
  tool=docker
else
  rerun_as_root "$@"
  "$ROOT/hack/packages.sh" buildah mmdebstrap
  tool=buildah
fi
image=$2
[[ $image == */* ]] || image=localhost/$image
IFS=: read -r target tag <<<"${image##*/}"
image=${image%/*}/$target:${tag:-$VERSION}

# local_debian: prints the name of an image that stands in for Debian's own.
local_debian() {
  local base=localhost/cacheproxy-debian:13 rootfs container
  if ! buildah inspect --type image $base >/dev/null 2>&1; then
    rootfs=$(debian_rootfs base minbase ca-certificates) || exit
    container=$(buildah from scratch) || exit
    quietly buildah add "$container" "$rootfs" /
    quietly buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "$container"
    quietly buildah commit --rm "$container" $base
  fi
  echo $base
}

case $1-$tool in
build-docker)
  say "Building $image with docker"
  quietly docker build --file "$3" --target "$target" --tag "$image" "$ROOT"
  ;;
build-buildah)
  base=$(local_debian)
  say "Building $image with buildah"
  quietly buildah build --isolation chroot --layers --pull-never --build-arg "DEBIAN_IMAGE=$base" \
    --file "$3" --target "$target" --tag "$image" "$ROOT"
  ;;
id-docker) docker image inspect --format '{{.Id}}' "$image" ;;
id-buildah) buildah images --quiet --no-trunc "$image" ;;
save-docker) docker save "$image" ;;
save-buildah) buildah push --quiet "$image" "docker-archive:/dev/stdout:$image" ;;
push-docker) docker push "$image" ;;
push-buildah) buildah push "$image" "docker://$image" ;;
*) die "unknown command '$1'" ;;
esac

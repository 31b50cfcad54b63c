#!/usr/bin/env bash
# Usage: REGISTRY=... hack/push.sh IMAGE...
# Builds the images under the registry's name, and pushes them there.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$ROOT"

[[ ${REGISTRY:-} ]] || die "say where to push: make push REGISTRY=registry.example.org/project"
registry=$(registry)
for image; do
  hack/image.sh build "$registry/$image" operator/Dockerfile
  hack/image.sh push "$registry/$image"
done

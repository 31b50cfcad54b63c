#!/usr/bin/env bash
# Usage: [REGISTRY=...] [CHARTS_URL=...] hack/manifests.sh DIR
# Writes the charts, their repository's index and install.yaml, all naming the registry's images.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

out=$1
registry=$(registry)
[[ ${CHARTS_URL:-} =~ ^(https?://[^[:space:]]+)?$ ]] || die "CHARTS_URL must be an http:// or https:// URL, not '$CHARTS_URL'"
charts=$(mktemp -d)
trap 'rm -rf "$charts"' EXIT

name_registry() { sed -E "s,localhost/cacheproxy,$registry/cacheproxy," "$@"; }

# v4a's templates are a link to v4cvmfs's.
cp --recursive --dereference "$ROOT"/charts/* "$charts"
for chart in "$charts"/*; do
  name_registry --in-place "$chart/values.yaml"
  cp "$ROOT/LICENSE" "$chart"
done
quietly helm package --destination "$out" "$charts"/*
quietly helm repo index --url "${CHARTS_URL:-}" "$out"
kubectl kustomize "$ROOT/config/default" | name_registry >"$out/install.yaml"

#!/usr/bin/env bash
# Usage: [REGISTRY=...] [CHARTS_URL=...] hack/dist.sh IMAGE...
# Replaces dist/ with the files of a release. docs/releasing.md lists them.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$ROOT"

registry=$(registry)
# A run that fails leaves no half of a release to be published.
work=$(mktemp -d bin/dist.XXXXXX)
trap 'rm -rf "$work"' EXIT
umask 022
out=$work/dist
mkdir "$out"

say "Packaging the charts and install.yaml, which name the images under $registry"
hack/manifests.sh "$out"

for arch in amd64 arm64; do
  name=cacheproxy-$VERSION-linux-$arch
  say "Building $name"
  cp --recursive deploy "$work/$name"
  cp LICENSE bin/image/THIRD-PARTY-LICENSES "$work/$name"
  echo "CACHEPROXY_IMAGE=$registry/cacheproxy:$VERSION" >"$work/$name/.env"
  CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -ldflags '-s -w' -o "$work/$name" ./operator/cmd/cacheproxy
  tar --create --gzip --file "$out/$name.tar.gz" --sort name --owner root:0 --group root:0 --mode u=rwX,go=rX --directory "$work" "$name"
done

for image; do
  hack/image.sh build "$registry/$image" operator/Dockerfile
  hack/image.sh save "$registry/$image" | gzip >"$out/$image-image-$VERSION-linux-$(go env GOARCH).tar.gz"
done

(cd "$out" && sha256sum -- *) >"$work/SHA256SUMS"
mv "$work/SHA256SUMS" "$out"
rm -rf dist
mv "$out" dist
say "Wrote dist/: $(du --summarize --human-readable dist | cut -f1)"

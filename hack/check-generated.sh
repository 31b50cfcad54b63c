#!/usr/bin/env bash
# Fails if `make generate` would change a file. It works on a copy, so the checkout stays as it is.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$ROOT"

# A fixed place lets Go reuse what it compiled there.
copy=$CACHE/generated-$(cksum <<<"$ROOT" | cut -d' ' -f1)
rm -rf "$copy" && mkdir -p "$copy"
trap 'rm -rf "$copy"' EXIT
sources=(Makefile go.mod go.sum charts config docs hack operator)
cp -RPp "${sources[@]}" "$copy"
ln -s "$ROOT/bin" "$copy/bin"
quietly make --directory "$copy" generate
for source in "${sources[@]}"; do
  diff -ru "$source" "$copy/$source" || die "generated files are out of date: run \`make generate\`"
done

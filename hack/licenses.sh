#!/usr/bin/env bash
# Usage: hack/licenses.sh PACKAGE...
# Prints the licences and notices of each module that the programs are linked with.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$ROOT"

# Distributions remove Go's own copy of its licence.
echo "CacheProxy's programs contain the following software, and Go's standard library, whose licence is that of golang.org/x/sys."
modules=$(go env GOMODCACHE)
# A package that was copied into a module keeps its own licence beside it.
GOOS=linux go list -deps -f '{{with .Module}}{{if not .Main}}{{println .Dir}}{{$.Dir}}{{end}}{{end}}' "$@" | sort -u |
  xargs -d '\n' -I{} find {} -maxdepth 1 -type f -iregex '.*/[^/]*\(licen[cs]e\|notice\|copying\|patents\)[^/]*' ! -name '*.go' |
  LC_ALL=C sort | while read -r file; do
  printf '\n======== %s ========\n\n' "${file#"$modules"/}"
  cat "$file"
done

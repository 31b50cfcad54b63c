#!/usr/bin/env bash
# Usage: e2e/cluster/earlier.sh [COMMIT]
# Builds what the upgrade test starts from: an earlier commit's images, under a tag of their own, and
# in bin/earlier/ its charts and example specs.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/../../hack/lib.sh"
cd "$ROOT"

# The newest release before HEAD. Until there is one, the commit before the test was added.
default_commit() {
  [[ $(git rev-parse --is-shallow-repository) == false ]] ||
    die "the upgrade test needs a clone with its history: run \`git fetch --unshallow --tags\`, or set UPGRADE_FROM"
  git describe --tags --abbrev=0 --match 'v[0-9]*' HEAD^ 2>/dev/null ||
    git log --diff-filter=A --format=%P -- e2e/cluster/upgrade_test.go | tail -n 1
}

from=${1:-$(default_commit)}
commit=$(git rev-parse --quiet --verify --short=12 "$from^{commit}") || die "there is no commit '$from' to upgrade from; set UPGRADE_FROM to one"
version=0.0.0-g$commit
out=$ROOT/bin/earlier
if grep -qsxF "$version" "$out/version" && hack/image.sh id "cacheproxy-operator:$version" >/dev/null 2>&1; then exit; fi

say "Building $from as $version, to upgrade from"
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
git archive "$commit" | tar -x -C "$source"
sed -i "s/^const Version = .*/const Version = \"$version\"/" "$source/operator/internal/version/version.go"
quietly make -C "$source" images

rm -rf "$out"
mkdir -p "$out/specs"
quietly helm package "$source"/charts/{cacheproxy-operator,v4cvmfs} --version "$version" --app-version "$version" --destination "$out"
grep -l '^kind: CacheProxy$' "$source"/{config/samples,operator/internal/workload/testdata}/*.yaml |
  xargs cp --backup=numbered --target-directory "$out/specs"
echo "$version" >"$out/version"

#!/usr/bin/env bash
# Usage: hack/fuzz.sh TIME [PATTERN]
# Runs each fuzz target for a time, or those whose "./package FuzzName" matches. Go saves a failing
# input in the package's testdata/fuzz, where it becomes a test case.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

cd "$ROOT"
# go test -list would build every package's tests, and start the servers that they need.
mapfile -t targets < <(grep -roE --include '*_test.go' '^func Fuzz\w*' ./operator ./e2e | sed 's|/[^/]*:func | |' | grep -E -- "${2:-}" | sort)
((${#targets[@]})) || die "no fuzz target matches '${2:-}'"
failed=()
for target in "${targets[@]}"; do
  say "$target"
  # Go would spend up to a minute of that time on shrinking each new input.
  go test "${target% *}" -run '^$' -fuzz "^${target#* }\$" -fuzztime "$1" -fuzzminimizetime 100x || failed+=("$target")
done
((${#failed[@]} == 0)) || die "these failed:$(printf '\n  %s' "${failed[@]}")"
say "${#targets[@]} fuzz targets passed, $1 each"

#!/usr/bin/env bash
# Usage: hack/race.sh PACKAGE...
# Runs tests under the race detector, on a cacheproxy that is built with it too. A report from any
# process fails the run, whether or not a test noticed.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/lib.sh"

cd "$ROOT"
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
# Squid's helper runs as another user.
chmod 1733 "$reports"
export CGO_ENABLED=1 CACHEPROXY_BINARY=$ROOT/bin/race/cacheproxy GORACE="log_path=$reports/race atexit_sleep_ms=0"
go build -race -o "$CACHEPROXY_BINARY" ./operator/cmd/cacheproxy
status=0
go test -race -count 1 -p 1 -timeout 60m "$@" || status=$?
if compgen -G "$reports/race.*" >/dev/null; then
  cat "$reports"/race.* >&2
  die "the race detector made the reports above"
fi
exit $status

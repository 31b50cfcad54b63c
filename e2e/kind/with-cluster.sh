#!/usr/bin/env bash
# Usage: e2e/kind/with-cluster.sh test|run GO-ARGUMENT...
# Runs Go tests or a Go program against the cluster, which has today's images. A cluster that was
# running before is used, and left running.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/../../hack/lib.sh"
cd "$ROOT"

cluster=$ROOT/e2e/kind/cluster.sh
"$cluster" running || trap '"$cluster" down' EXIT
make --no-print-directory cluster >&2
go "$1" -exec "'$cluster' exec" "${@:2}"

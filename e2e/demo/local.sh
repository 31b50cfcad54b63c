#!/usr/bin/env bash
# The demo without Kubernetes: an origin, a cache and a client on this machine's loopback.
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/../../hack/lib.sh"

# Not the usual ports, which a system's own Varnish may hold.
origin=127.0.0.1:18000 cache=127.0.0.1:16081 admin=127.0.0.1:19131 snmp=127.0.0.1:13401
dir=$(mktemp -d)
pids=()
finish() {
  # The first SIGTERM would wait for a Service's endpoints; SIGINT does not.
  ((${#pids[@]} == 0)) || kill -INT "${pids[@]}" 2>/dev/null || true
  wait
  rm -rf "$dir"
}
trap finish EXIT

# start NAME URL COMMAND...: runs it in the background, and waits until the URL answers 200.
start() {
  local log=$dir/$1.log url=$2 end=$((SECONDS + 60))
  shift 2
  "$@" >"$log" 2>&1 &
  pids+=($!)
  while sleep 0.1; do
    if ! kill -0 $! 2>/dev/null || ((SECONDS > end)); then die "$* did not start:"$'\n'"$(<"$log")"; fi
    [[ $(cacheproxy-sim get "$url" 2>&1) != "HTTP/1.1 200"* ]] || return 0
  done
}

say "Starting an origin that holds a real CVMFS repository and a Frontier servlet, and answers in 20 ms"
start origin http://$origin/served cacheproxy-sim origin $origin --latency 20ms

say "Starting a cache at http://$cache"
sed "s/origin.demo.svc:8000/$origin/" "$ROOT/e2e/demo/cacheproxy.yaml" >"$dir/cacheproxy.yaml"
start cache http://$admin/readyz cacheproxy serve -f "$dir/cacheproxy.yaml" \
  --listen $cache --admin-listen $admin --snmp-listen $snmp --state-dir "$dir/state"

say "Reading every CVMFS object twice, each checked against its hash"
cacheproxy-sim read cvmfs http://$cache miss hit
say "Frontier queries twice, each answer checked"
cacheproxy-sim read frontier http://$cache miss hit

if [[ -t 0 && -t 1 ]]; then
  cat <<END

The cache is still running. To look around, in another terminal:

    curl -I http://$cache/cvmfs/test.example.org/.cvmfspublished
    bin/cacheproxy status --state-dir $dir/state
    \$EDITOR $dir/cacheproxy.yaml        # edits apply at once

END
  read -rp "Press Enter to stop it and remove its files. "
else
  say "Stopping the cache and removing its files. On a terminal, it stays up for you to look around"
fi

#!/usr/bin/env bash
# Usage: e2e/kind/namespace.sh NAME...
# Makes each namespace ready for a new run, under Pod Security "restricted".
# shellcheck source=hack/lib.sh
. "$(dirname "$0")/../../hack/lib.sh"

for namespace; do
  kubectl get namespace "$namespace" >/dev/null 2>&1 || quietly kubectl create namespace "$namespace"
  quietly kubectl label --overwrite namespace "$namespace" pod-security.kubernetes.io/enforce=restricted
  retry 60 kubectl --namespace "$namespace" get serviceaccount default
  # An earlier run's pods have full caches, and perhaps older images.
  quietly kubectl --namespace "$namespace" delete pods --all --now
done

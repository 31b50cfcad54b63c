//go:build e2e

package cluster_test

import (
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

// origin is the URL of e2e/cmd/sim's origin.
type origin string

// served counts what an origin was asked for.
type served struct{ Objects, Queries, CVMFSBytes, Pages, TokenChecks int }

// startOrigin starts one for this cache alone, so that its counts are of no other test's requests.
func (c cache) startOrigin(t *testing.T) origin {
	t.Helper()
	run(t, c.Kubectl("apply", "-f", "e2e/demo/sim.yaml", "--selector=app=origin")...)
	run(t, c.Kubectl("wait", "--for=condition=Ready", "pod/origin", kube.TimeoutFlag)...)
	// The pod's own address works at once, and the Service's only when every node has heard of it.
	return origin(httpURL(run(t, c.Kubectl("get", "pod", "origin", "-o", "jsonpath={.status.podIP}")...), 8000))
}

// of is the line of a spec that takes a service from this origin.
func (o origin) of(service string) string {
	return service + ": {origins: [{url: '" + string(o) + "'}]}"
}

func (o origin) served(t *testing.T) (counts served) {
	t.Helper()
	podClient.getJSON(t, string(o)+"/served", &counts)
	return counts
}

// checkRefetched fails unless, since an earlier count, under that share of the objects was fetched.
func (o origin) checkRefetched(t *testing.T, before served, percent int) {
	t.Helper()
	fetched, all := o.served(t).Objects-before.Objects, itemsOf["cvmfs"]
	t.Logf("%d of %d objects were fetched again", fetched, all)
	if fetched*100 >= all*percent {
		t.Errorf("want under %d%%", percent)
	}
}

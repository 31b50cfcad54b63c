//go:build e2e

package dist_test

import (
	"strings"
	"testing"
)

const (
	removeOperator = `
		helm uninstall cacheproxy-operator --namespace cacheproxy-system --ignore-not-found
		kubectl delete --filename "$RELEASE/install.yaml" --ignore-not-found`

	origins = `{origins: [{url: "http://origin.dist.svc:8000"}]}`
)

func TestOnKubernetes(t *testing.T) {
	a := newAdmin(t)
	a.env = append(a.env, "KUBECONFIG="+a.dir+"/kubeconfig")
	a.run(`kind get kubeconfig --name cacheproxy >"$KUBECONFIG" && chmod 600 "$KUBECONFIG"; kubectl config set-context --current --namespace dist`)
	for _, image := range []string{"cacheproxy", "cacheproxy-squid", "cacheproxy-operator"} {
		a.run("gunzip <" + a.download(image) + " >image.tar; kind load image-archive --name cacheproxy image.tar")
	}
	a.later("kubectl get pods,events; kubectl delete namespace dist")
	a.run(`"$CHECKOUT/e2e/kind/namespace.sh" dist
		kubectl apply --filename "$CHECKOUT/e2e/demo/sim.yaml"
		kubectl wait --for condition=Ready pod/origin pod/client --timeout 5m`)
	// An admin in a subtest has the same directory.
	step := func(name string, test func(admin)) {
		t.Run(name, func(t *testing.T) { test(admin{t, a.dir, a.env}) })
	}

	step("the charts", func(a admin) {
		a.write("values.yaml", "spec: {cvmfs: "+origins+"}")
		a.run(a.manual("A chart, with no operator"))
		a.readThrough("v4cvmfs", "cacheproxy", "cvmfs")
		a.write("values.yaml", "spec: {frontier: "+origins+"}")
		a.run(strings.ReplaceAll(a.manual("A chart, with no operator"), "v4cvmfs", "v4a"))
		a.readThrough("v4a", "cacheproxy", "frontier")
	})
	step("the operator's chart", func(a admin) { a.useOperator("The operator", "Varnish", "cacheproxy") })
	step("install.yaml", func(a admin) { a.useOperator("Without Helm", "Squid", "cacheproxy-squid") })
	step("a clone's chart", func(a admin) {
		a.write("values.yaml", "{fullnameOverride: clone, spec: {frontier: "+origins+"}}")
		a.run(`git clone --quiet "file://$CHECKOUT" clone
			helm install clone clone/charts/v4a --values values.yaml --wait --set image.repository=` + registry() + "/cacheproxy")
		a.readThrough("clone", "cacheproxy", "frontier")
	})
}

func (a admin) useOperator(heading, engine, image string) {
	a.run(removeOperator)
	a.later("kubectl get pods,events --namespace cacheproxy-system" + removeOperator)
	a.run(a.manual(heading))
	name := strings.ToLower(engine)
	a.write("site.yaml", "{apiVersion: cacheproxy.dev/v1alpha1, kind: CacheProxy, metadata: {name: "+name+"}, "+
		"spec: {engine: "+engine+", cvmfs: "+origins+", frontier: "+origins+"}}")
	a.run(strings.ReplaceAll(a.manual("Make a cache"), "cacheproxy/site", "cacheproxy/"+name))
	a.readThrough(name, image, "cvmfs", "frontier")
}

// readThrough checks that a cache runs the release's image, and reads everything through it twice.
func (a admin) readThrough(cache, image string, services ...string) {
	a.Helper()
	want := registry() + "/" + image + ":" + programVersion(a.T)
	if got := a.run("kubectl get deployment " + cache + " --output 'jsonpath={..containers[0].image}'"); got != want {
		a.Errorf("%s runs %s, want %s", cache, got, want)
	}
	for _, service := range services {
		a.run("kubectl exec client -- /sim read " + service + " http://" + cache + ":6081 miss hit")
	}
}

package controller_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

func TestTheAPIServerRefusesBadSpecsWithTheFieldAndTheReason(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, test := range []struct{ name, spec, field, reason string }{
		{"cache", "", "spec", "set cvmfs, frontier or both"},
		{"1st.cache", "cvmfs: {}", "metadata.name", "must start with a letter"},
		{"cache", "cvmfs: {origin: []}", "spec.cvmfs.origin", "not declared"},
		{"cache", "cvmfs: {origins: [{url: s1.example.org}]}", "spec.cvmfs.origins[0].url", "must be http:// or https://"},
		{"cache", "cvmfs: {}, expose: {type: LoadBalancer}", "spec.access.clients", "must list its clients"},
		{"cache", "cvmfs: {}, expose: {nodePort: 30000}", "spec.expose.nodePort", "needs type NodePort or LoadBalancer"},
		{"cache", "cvmfs: {}, access: {clients: [10.0.0.0/33]}", "spec.access.clients[0]", "must be an IP address or a CIDR range"},
		{"cache", "cvmfs: {}, storage: {memory: 8Gi}, resources: {limits: {memory: 8Gi}}", "spec.resources.limits.memory", "must be at least"},
		{"cache", "cvmfs: {}, placement: {cpu: {type: EPYC, generation: IceLake}}", "spec.placement.cpu", "need type Xeon"},
		{"cache", "cvmfs: {}, varnish: {parameters: {cc_command: sh}}", "spec.varnish.parameters", "run any code"},
		{"cache", `cvmfs: {}, site: "a\"b"`, "spec.site", "may hold only"},
		{"cache", "cvmfs: {}, access: {clients: [10.0.0.0/8, ! 10.0.0.7]}", "spec.access.clients", "an unquoted !"},
		{"cache", "cvmfs: {}, networkPolicy: ", "networkPolicy", "is empty, which means off"},
		{"cache", "http: {routes: [{host: a, origins: [{url: 'http://a'}], auth: }]}", "spec.http.routes[0].auth", "is empty, which means off"},
		// An object that Go cannot decode would stop the operator's watch of every cache.
		{"cache", "cvmfs: {}, varnish: {parameters: {thread_pool_max: 5000000000}}", "spec.varnish.parameters", "put larger numbers in quotes"},
		{"cache", `cvmfs: {}, resources: {limits: {cpu: "1e1.5"}}`, "spec.resources.limits.cpu", "quantit"},
		{"cache", "cvmfs: {}, placement: {topologySpreadConstraints: [{maxSkew: 5000000000, topologyKey: a, whenUnsatisfiable: DoNotSchedule}]}", "spec.placement.topologySpreadConstraints", "must be between"},
		{"cache", "cvmfs: {}, placement: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5000000000, preference: {}}]}}}", "spec.placement.affinity", "must be between"},
	} {
		if refusal := fmt.Sprint(s.try(test.name, test.spec)); !strings.Contains(refusal, test.field) || !strings.Contains(refusal, test.reason) {
			t.Errorf("%s: got %s, want %q and %q", test.spec, refusal, test.field, test.reason)
		}
	}
}

func TestTheSamplesAreAcceptedAndBuilt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	files, err := filepath.Glob(configDir + "samples/*.yaml")
	s.must(err)
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		s.must(err)
		s.must(s.tryManifest(manifest))
	}
	var caches v1alpha1.CacheProxyList
	s.must(admin.List(t.Context(), &caches, client.InNamespace(s.namespace)))
	if len(caches.Items) < 2 {
		t.Fatalf("%d samples", len(caches.Items))
	}
	for _, cache := range caches.Items {
		s.awaitCondition(cache.Name, degraded, false, "Healthy")
	}
}

// newKubectlApply returns a function that runs client-side `kubectl apply`, and returns its standard error.
func (s site) newKubectlApply() func(content string) string {
	user, err := cluster.AddUser(envtest.User{Name: "person", Groups: []string{"system:masters"}}, nil)
	s.must(err)
	kubectl, err := user.Kubectl()
	s.must(err)
	return func(content string) string {
		file := filepath.Join(s.TempDir(), "cache.yaml")
		s.must(os.WriteFile(file, []byte(content), 0o600))
		_, stderr, _ := kubectl.Run("apply", "--cache-dir", s.TempDir(), "--namespace", s.namespace, "--filename", file)
		complaint, _ := io.ReadAll(stderr)
		return string(complaint)
	}
}

func TestOperatorWarnsOfNullFeatureThatKubectlRemoves(t *testing.T) {
	t.Parallel()
	const manifest = `apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: cache}
spec:
  http:
    routes:
    - host: www.example.org
      origins: [{url: "http://www"}]
`
	s := newSite(t)
	s.startOperator()
	apply := s.newKubectlApply()
	if stderr := apply(manifest + "      auth:\n"); stderr != "" {
		t.Fatal(stderr)
	}
	s.awaitCondition("cache", degraded, false, "NullFeature", "spec.http.routes[0].auth is empty")
	s.awaitEvent(corev1.EventTypeWarning, "NullFeature")
	// Only the annotation changes.
	if stderr := apply(manifest); stderr != "" {
		t.Fatal(stderr)
	}
	s.awaitCondition("cache", degraded, false, "Healthy")
}

func TestAFileAsPeopleSaveItGivesTheSameObjects(t *testing.T) {
	t.Parallel()
	const tidy = `apiVersion: cacheproxy.dev/v1alpha1
kind: CacheProxy
metadata: {name: cache}
spec:
  replicas: 2
  cvmfs: {origins: [{url: "http://s1.example.org:8000"}]}
  access: {clients: [192.0.2.0/24, "!192.0.2.7/32", "2001:db8::/32"]}
  expose: {type: LoadBalancer, proxyProtocol: {from: [198.51.100.0/28]}}
  monitoring: {snmp: {sources: [203.0.113.1/32]}}
  networkPolicy: {}
`
	s := newSite(t)
	s.startOperator()
	apply := s.newKubectlApply()
	built := func(content string, generation int64) []any {
		if complaint := apply(content); complaint != "" {
			t.Fatal(complaint)
		}
		await(s, "cache", "is observed", func(cache *v1alpha1.CacheProxy) bool { return cache.Status.ObservedGeneration == generation })
		s.awaitCondition("cache", degraded, false, "Healthy")
		delivered, err := document.Parse([]byte(get[corev1.ConfigMap](s, "cache").Data[workload.DocumentKey]))
		s.must(err)
		resolved, err := plan.New(delivered)
		s.must(err)
		return []any{resolved, get[appsv1.Deployment](s, "cache").Spec, get[corev1.Service](s, "cache").Spec, get[networkingv1.NetworkPolicy](s, "cache").Spec}
	}

	untidy := "\ufeff# ours\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}\n---\n" + strings.NewReplacer(
		"http://s1.example.org:8000", "HTTP://S1.Example.ORG:8000/", "2.0/24", "2.99/24", "7/32", "7", "1/32", "1", "db8::/32", "DB8::5/32", "100.0/28", "100.9/28",
	).Replace(tidy)
	if want, got := built(tidy, 1), built(strings.ReplaceAll(untidy, "\n", "\r\n"), 2); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	for line, want := range map[string]string{
		`replicas: "2"`: "spec.replicas in body must be of type integer",
		"site: 1.0":     "spec.site in body must be of type string",
		"varnish: {parameters: {http_gzip_support: off}}": "http_gzip_support in body must be of type integer,string",
	} {
		if complaint := apply(strings.Replace(tidy, "replicas: 2", line, 1)); !strings.Contains(complaint, want) {
			t.Errorf("%s: got %q, want %q", line, complaint, want)
		}
	}
}

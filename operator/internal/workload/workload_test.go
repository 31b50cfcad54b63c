package workload_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gotest.tools/v3/golden"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(name string) *v1alpha1.CacheProxy {
	return must(document.Parse(must(os.ReadFile(filepath.Join("testdata", name+".yaml")))))
}

// parse takes a spec's fields through the CRD's rules and defaults.
func parse(fields string) *v1alpha1.CacheProxy {
	return must(document.Parse([]byte("{apiVersion: cacheproxy.dev/v1alpha1, kind: CacheProxy, metadata: {name: site, namespace: grid}, spec: {" + fields + "}}")))
}

func TestObjectsMatchTheGoldenFiles(t *testing.T) {
	for _, name := range []string{"minimal", "hostport", "everything", "stateful", "gateway"} {
		t.Run(name, func(t *testing.T) {
			cache := load(name)
			var pods any = workload.Deployment(cache, "example.org/cache:1")
			if workload.IsStateful(cache) {
				pods = workload.StatefulSet(cache, "example.org/cache:1")
			}
			objects := []any{
				must(workload.ConfigMap(cache, must(workload.Document(cache)), nil)),
				pods,
				workload.Service(cache, must(plan.New(cache))), workload.HeadlessService(cache), workload.DisruptionBudget(cache), workload.PodMonitor(cache),
			}
			if cache.Spec.NetworkPolicy != nil {
				objects = append(objects, workload.NetworkPolicy(cache, must(plan.New(cache)), "cacheproxy-system"))
			}
			if diff := cmp.Diff(load(name), cache); diff != "" {
				t.Errorf("a builder changed the spec:\n%s", diff)
			}
			var got strings.Builder
			for _, object := range objects {
				got.WriteString("---\n" + string(must(yaml.Marshal(object))))
			}
			golden.Assert(t, got.String(), name+".golden.yaml")
		})
	}
}

func TestAChangeReloadsOrRestartsOrDoesNeither(t *testing.T) {
	const base = "cvmfs: {}, access: {clients: [192.0.2.0/24]}, "
	state := func(fields string) (document, pod, inputs string) {
		cache := parse(base + fields)
		return string(must(workload.Document(cache))), string(must(json.Marshal(workload.PodTemplate(cache, "image")))),
			string(must(json.Marshal(workload.NewPodInputs(&cache.Spec))))
	}
	oldDocument, oldPod, oldInputs := state("")
	for _, test := range []struct {
		fields            string
		reloads, restarts bool
	}{
		{"replicas: 5, suspend: true, engine: Varnish", false, false},
		{"expose: {type: LoadBalancer, port: 80}, networkPolicy: {}", false, false},
		{"monitoring: {prometheus: {interval: 5s}}", false, false},
		{"site: A", true, false},
		{"monitoring: {snmp: {}, accessLog: {}}", true, false},
		{"varnish: {vcl: 'sub vcl_recv {}'}", true, false},
		{"expose: {type: NodePort, proxyProtocol: {from: [10.0.0.1]}}", true, false},
		{"frontier: {}", true, true},
		{"engine: Squid", true, true},
		{"storage: {disk: {size: 1Gi}}", true, true},
		{"tls: {certificates: [{name: a}]}", true, true},
		{"storage: {memory: 256Mi}, resources: {limits: {memory: 1Gi}}", true, true},
		{"resources: {limits: {memory: 2Gi}}", true, true},
		{"monitoring: {snmp: {communitySecretRef: {name: a, key: b}}}", true, true},
		{"resources: {requests: {cpu: 1}}", false, true},
		{"expose: {type: HostPort}", false, true},
		{"placement: {cpu: {type: EPYC}}", false, true},
		{"image: other", false, true},
		{"extraLabels: {a: b}", false, true},
	} {
		document, pod, inputs := state(test.fields)
		if (document != oldDocument) != test.reloads || (pod != oldPod) != test.restarts || (inputs != oldInputs) != test.restarts {
			t.Errorf("%s: new document %t, new pod %t, new inputs %t", test.fields, document != oldDocument, pod != oldPod, inputs != oldInputs)
		}
	}
}

// If a new field or default changed this text, the next upgrade would look like an edit of every
// spec, and would restart all caches at once.
func TestThePodInputsOfAnUnchangedSpecStayTheSameAcrossVersions(t *testing.T) {
	const want = `{"restart":"engine=Varnish cvmfs=true frontier=false memory=auto transient=auto","resources":{"limits":{"memory":"1Gi"}},"placement":{"cpu":{"type":"Xeon"}}}`
	cache := parse("cvmfs: {}, storage: {}, resources: {requests: {}, limits: {}}, expose: {}, placement: {cpu: {}}")
	if got := string(must(json.Marshal(workload.NewPodInputs(&cache.Spec)))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSquidsImageIsNamedAfterVarnishs(t *testing.T) {
	for image, want := range map[string]string{
		"example.org:5000/cache:1":      "example.org:5000/cache-squid:1",
		"example.org:5000/cache":        "example.org:5000/cache-squid",
		"example.org/cache:1@sha256:00": "example.org/cache-squid:1",
	} {
		if got := *workload.PodTemplate(parse("cvmfs: {}, engine: Squid"), image).Spec.Containers[0].Image; got != want {
			t.Errorf("%s: got %s, want %s", image, got, want)
		}
	}
}

func TestAPodOnAHostPathKeepsOnlyItsLikeOffItsNode(t *testing.T) {
	pod := func(disk string) *corev1ac.PodTemplateSpecApplyConfiguration {
		return workload.PodTemplate(parse("cvmfs: {}, storage: {disk: {size: 1Gi, "+disk+"}}"), "image")
	}
	term := pod("hostPath: /old").Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
	for disk, want := range map[string]bool{"hostPath: /old": true, "": false, "claimPerReplica: {}": false} {
		if got := labels.SelectorFromSet(term.LabelSelector.MatchLabels).Matches(labels.Set(pod(disk).Labels)); got != want {
			t.Errorf("a pod with the volume %q is kept off: %t", disk, got)
		}
	}
}

func TestTheUsersOwnSpreadOverNodesReplacesTheDefault(t *testing.T) {
	cache := parse(`cvmfs: {}, placement: {topologySpreadConstraints: [
		{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {a: b}}}]}`)
	got := workload.PodTemplate(cache, "image").Spec.TopologySpreadConstraints
	if len(got) != 1 || *got[0].MaxSkew != 2 || len(got[0].LabelSelector.MatchLabels) != 1 {
		t.Errorf("got %s", must(json.Marshal(got)))
	}
}

func TestASizeAloneReservesTheMemoryThatItNeeds(t *testing.T) {
	spec := &v1alpha1.CacheProxySpec{Storage: v1alpha1.Storage{Memory: new(resource.MustParse("1000Mi")), Transient: new(resource.MustParse("40Mi"))}}
	if got := workload.NewPodInputs(spec).Resources; got.Requests.Memory.String() != "1500Mi" || got.Limits.Memory != nil {
		t.Errorf("got %+v, want a request of 1500Mi", got)
	}
}

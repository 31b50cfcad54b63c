package charts_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"cacheproxy.dev/cacheproxy/config/crd"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/version"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

func goodSpecs(t *testing.T) map[string]map[string]any {
	t.Helper()
	return *decode[map[string]map[string]any](t, readFile(t, "testdata/specs.yaml"))
}

// operatorParityArgs make Helm render exactly the kinds of object that the operator builds.
var operatorParityArgs = []string{
	"--skip-tests", "--api-versions=monitoring.coreos.com/v1/PodMonitor", "--api-versions=monitoring.coreos.com/v1/PrometheusRule",
}

func TestChartsBuildTheOperatorsObjects(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		for name, spec := range goodSpecs(t) {
			t.Run(name, func(t *testing.T) {
				values := encode(t, map[string]any{"spec": spec})
				cache := mustParse(t, asDocument(values))
				chart := v4cvmfs
				if cache.Spec.CVMFS == nil {
					chart = v4a
				}
				got := h.render(t, chart, values, operatorParityArgs...)
				compareWithOperator(t, got, cache, spec["replicas"] != nil)
			})
		}
	})
}

func compareWithOperator(t *testing.T, got manifest, cache *v1alpha1.CacheProxy, setsReplicas bool) {
	t.Helper()
	document, err := workload.Document(cache)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(mustParse(t, string(document)), got.delivered(t), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("the document (-operator +chart):\n%s", diff)
	}
	// The documents mean the same, and may be spelled differently.
	delivered := decode[corev1.ConfigMap](t, got["ConfigMap/site"]).Data[workload.DocumentKey]
	configMap, err := workload.ConfigMap(cache, []byte(delivered), nil)
	if err != nil {
		t.Fatal(err)
	}
	const image = "localhost/cacheproxy:" + version.Version
	if workload.IsStateful(cache) {
		set := workload.StatefulSet(cache, image)
		if !setsReplicas {
			set.Spec.Replicas = nil
		}
		takeSame[appsv1.StatefulSet](t, got, "StatefulSet/site", set)
	} else {
		deployment := workload.Deployment(cache, image)
		if !setsReplicas {
			deployment.Spec.Replicas = nil
		}
		takeSame[appsv1.Deployment](t, got, "Deployment/site", deployment)
	}
	secret := workload.PeerSecret(cache, string(decode[corev1.Secret](t, got[peerSecret]).Data["secret"]))
	secret.APIVersion, secret.Kind = "v1", "Secret"

	// The builders read only the plan's address lists, which an unusable certificate or route leaves intact.
	resolved, _ := plan.New(cache)

	takeSame[corev1.ConfigMap](t, got, "ConfigMap/site", configMap)
	takeSame[corev1.Secret](t, got, peerSecret, secret)
	takeSame[corev1.Service](t, got, "Service/site", workload.Service(cache, resolved))
	takeSame[corev1.Service](t, got, "Service/site-pods", workload.HeadlessService(cache))
	takeSame[policyv1.PodDisruptionBudget](t, got, "PodDisruptionBudget/site", workload.DisruptionBudget(cache))
	if cache.Spec.NetworkPolicy != nil {
		takeSame[networkingv1.NetworkPolicy](t, got, "NetworkPolicy/site", workload.NetworkPolicy(cache, resolved, namespace))
	}
	if !cache.Spec.Monitoring.Prometheus.Disabled {
		takeSame[monitoringv1.PodMonitor](t, got, "PodMonitor/site", workload.PodMonitor(cache))
		if workload.Replicas(cache) > 0 {
			takeSame[monitoringv1.PrometheusRule](t, got, "PrometheusRule/site", workload.PrometheusRule(cache))
		}
	}
	if len(got) > 0 {
		t.Errorf("only the chart makes %v", slices.Collect(maps.Keys(got)))
	}
}

// takeSame removes an object from the manifest, and checks it against the operator's.
func takeSame[T any](t *testing.T, got manifest, key string, want any) {
	t.Helper()
	options := cmp.Options{
		cmpopts.EquateEmpty(),
		cmpopts.IgnoreMapEntries(func(label, _ string) bool {
			return slices.Contains([]string{workload.LabelManagedBy, "helm.sh/chart", "release", "instanceID"}, label)
		}),
		cmp.FilterValues(
			func(a, b string) bool { return strings.HasPrefix(a, "engine=") && strings.HasPrefix(b, "engine=") },
			cmp.Comparer(func(a, b string) bool { return normalizeRestartInputs(a) == normalizeRestartInputs(b) })),
		cmp.Transformer("InAnyOrder", func(peers []networkingv1.NetworkPolicyPeer) map[string]bool {
			set := map[string]bool{}
			for _, peer := range peers {
				if peer.IPBlock != nil {
					slices.Sort(peer.IPBlock.Except)
				}
				set[peer.String()] = true
			}
			return set
		}),
	}
	if diff := cmp.Diff(decode[T](t, encode(t, want)), decode[T](t, got[key]), options); diff != "" {
		t.Errorf("%s (-operator +chart):\n%s", key, diff)
	}
	delete(got, key)
}

// normalizeRestartInputs spells quantities as the operator does. A chart keeps the user's spelling.
func normalizeRestartInputs(annotation string) string {
	return regexp.MustCompile(`=\S+`).ReplaceAllStringFunc(annotation, func(value string) string {
		if quantity, err := resource.ParseQuantity(value[1:]); err == nil {
			return fmt.Sprint("=", quantity.Value())
		}
		return value
	})
}

func TestTheGoodSpecsUseEveryField(t *testing.T) {
	t.Parallel()
	used := map[string]bool{}
	var mark func(path string, value any)
	mark = func(path string, value any) {
		used[path] = used[path] || value != nil
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				mark(path+"."+key, child)
			}
		case []any:
			for _, item := range value {
				mark(path, item)
			}
		}
	}
	for _, spec := range goodSpecs(t) {
		mark("spec", spec)
	}
	eachField(t, func(path string, _ *apiextensionsv1.JSONSchemaProps) {
		kubernetesOwn := slices.ContainsFunc([]string{".affinity.", ".tolerations.", ".topologySpreadConstraints."},
			func(part string) bool { return strings.Contains(path, part) })
		if !used[path] && !kubernetesOwn {
			t.Errorf("no spec in testdata/specs.yaml sets %s", path)
		}
	})
}

// eachField visits the CRD's spec. Items and map values go by the path of what holds them.
func eachField(t *testing.T, visit func(path string, props *apiextensionsv1.JSONSchemaProps)) {
	t.Helper()
	var walk func(path string, props apiextensionsv1.JSONSchemaProps)
	walk = func(path string, props apiextensionsv1.JSONSchemaProps) {
		visit(path, &props)
		for name, child := range props.Properties {
			walk(path+"."+name, child)
		}
		if props.Items != nil {
			walk(path, *props.Items.Schema)
		}
		if props.AdditionalProperties != nil {
			walk(path, *props.AdditionalProperties.Schema)
		}
	}
	definition := decode[apiextensionsv1.CustomResourceDefinition](t, string(crd.YAML))
	walk("spec", definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
}

package controller_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"cacheproxy.dev/cacheproxy/operator/internal/controller"
)

// These tests change the whole cluster, so they do not run in parallel.

// prometheusOperator is the module whose CRDs the monitors are tested against.
const prometheusOperator = "github.com/prometheus-operator/prometheus-operator@v0.94.2"

func prometheusCRDs(s site) envtest.CRDInstallOptions {
	s.Helper()
	download := exec.CommandContext(s.Context(), "go", "mod", "download", "-json", prometheusOperator)
	download.Dir = s.TempDir()
	output, err := download.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s", download, err, output)
	}
	var module struct{ Dir string }
	s.must(json.Unmarshal(output, &module))
	prefix := filepath.Join(module.Dir, "example/prometheus-operator-crd/monitoring.coreos.com_")
	return envtest.CRDInstallOptions{Paths: []string{prefix + "podmonitors.yaml", prefix + "prometheusrules.yaml"}, ErrorIfPathMissing: true, MaxTime: time.Minute}
}

func TestMonitorsComeAndGoWithTheirCRDs(t *testing.T) {
	s := newSite(t)
	first := s.startOperator()
	const spec = "cvmfs: {}, monitoring: {prometheus: {labels: {release: kube-prometheus}, interval: 15s}}"
	s.apply("watched", spec)
	s.awaitCondition("watched", degraded, false, "Healthy")

	crds := prometheusCRDs(s)
	install := func() {
		t.Helper()
		_, err := envtest.InstallCRDs(cluster.Config, crds)
		s.must(err)
		await(s, "watched", "has the label", func(monitor *monitoringv1.PodMonitor) bool { return monitor.Labels["release"] == "kube-prometheus" })
		await(s, "watched", "has alerts", func(rule *monitoringv1.PrometheusRule) bool { return len(rule.Spec.Groups[0].Rules) > 0 })
	}
	uninstall := func() {
		t.Helper()
		s.must(envtest.UninstallCRDs(cluster.Config, crds))
		for _, resource := range []string{"podmonitors", "prometheusrules"} {
			awaitGone[apiextensionsv1.CustomResourceDefinition](s, resource+".monitoring.coreos.com")
		}
	}
	install()
	defer uninstall()

	edit(s, "watched", func(rule *monitoringv1.PrometheusRule) { rule.Spec.Groups[0].Rules = rule.Spec.Groups[0].Rules[:1] })
	await(s, "watched", "is repaired", func(rule *monitoringv1.PrometheusRule) bool { return len(rule.Spec.Groups[0].Rules) > 1 })

	first.stop()
	second := s.startOperator()
	s.catchUp()
	if writes := second.writesAbout("watched"); len(writes) > 0 {
		t.Errorf("after a restart: %q", writes)
	}

	uninstall()
	s.apply("watched", spec, "site: WITHOUT")
	s.awaitCondition("watched", degraded, false, "Healthy")
	install()

	s.apply("watched", spec, "replicas: 0")
	awaitGone[monitoringv1.PrometheusRule](s, "watched")
	s.apply("watched", "cvmfs: {}, monitoring: {prometheus: {disabled: true}}")
	awaitGone[monitoringv1.PodMonitor](s, "watched")
}

func TestARequiredProcessorThatNoNodeHasIsExplained(t *testing.T) {
	home, elsewhere := newSite(t), newSite(t)
	home.grantClusterWide()
	home.startOperator(func(options *controller.Options) { options.Namespaces = nil })
	addNode := func(name, id string) {
		const prefix = "feature.node.kubernetes.io/cpu-model."
		home.must(admin.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: name, Labels: map[string]string{prefix + "vendor_id": "Intel", prefix + "family": "6", prefix + "id": id},
		}}))
	}
	defer func() { home.must(admin.DeleteAllOf(t.Context(), &corev1.Node{})) }()

	elsewhere.apply("cache", "cvmfs: {}, placement: {cpu: {minGeneration: GraniteRapids, required: true}}")
	elsewhere.awaitCondition("cache", degraded, true, "NoMatchingNode", "cpu-model.id in (173,174,221)", "cpu-model.family=19", "seems to be absent")
	addNode("haswell", "63")
	elsewhere.awaitCondition("cache", degraded, true, "NoMatchingNode", "has labelled nodes, but none")
	addNode("granite-rapids", "173")
	elsewhere.awaitCondition("cache", degraded, false, "Healthy")
}

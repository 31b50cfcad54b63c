package charts_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/internal/version"
)

func TestChartsPassLintAndRenderTheSameOncePackaged(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		dir := t.TempDir()
		for _, chart := range []string{v4cvmfs, v4a, operatorChart} {
			h.run(t, "", "lint", "--strict", chart)
			h.run(t, "", "package", chart, "--destination", dir)
			archive := filepath.Join(dir, filepath.Base(chart)+"-"+version.Version+".tgz")
			if diff := h.render(t, chart, "").diff(h.render(t, archive, "")); diff != "" {
				t.Errorf("%s (-directory +archive):\n%s", chart, diff)
			}
		}
	})
}

func TestWithNoValuesAChartNeedsNothingOfTheCluster(t *testing.T) {
	eachHelm(t, func(t *testing.T, h helm) {
		objects := h.render(t, v4a, "", "--kube-version=1.21.0")
		want := []string{"ConfigMap/site", "Deployment/site", "Pod/site-test", "PodDisruptionBudget/site", peerSecret, "Service/site", "Service/site-pods"}
		if got := slices.Sorted(maps.Keys(objects)); !slices.Equal(got, want) {
			t.Errorf("objects are %v, want %v", got, want)
		}
		for key, text := range objects {
			for _, field := range []string{"hostPort", "nodeSelector", "elasticsearch", "matchLabelKeys", "unhealthyPodEvictionPolicy"} {
				if strings.Contains(text, field) {
					t.Errorf("%s has %s", key, field)
				}
			}
		}
	})
}

// kube-prometheus-stack selects monitors by the label release, as SLATE does pods.
func TestMonitorsTakeTheReleaseLabelThatPrometheusSelectsBy(t *testing.T) {
	t.Parallel()
	objects := helm4.render(t, v4cvmfs, asValues("monitoring: {prometheus: {labels: {release: stack}}}"),
		"--api-versions=monitoring.coreos.com/v1/PodMonitor", "--api-versions=monitoring.coreos.com/v1/PrometheusRule")
	for key, want := range map[string]string{"PodMonitor/site": "stack", "PrometheusRule/site": "stack", "Deployment/site": "release"} {
		var object metav1.PartialObjectMetadata
		succeed(t, yaml.Unmarshal([]byte(objects[key]), &object))
		if got := object.Labels["release"]; got != want {
			t.Errorf("%s has release=%q, want %q", key, got, want)
		}
	}
}

func TestValuesFilesShowInstanceAndHideSLATE(t *testing.T) {
	t.Parallel()
	for _, chart := range []string{v4cvmfs, v4a} {
		shown, hidden, _ := strings.Cut(readFile(t, chart+"/values.yaml"), "### SLATE-START ###")
		wantTexts(t, shown, "\nInstance: ")
		wantTexts(t, hidden, "\nSLATE:", "### SLATE-END ###")
	}
}

func TestEveryReleaseGetsAValidNameOfItsOwn(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 52)
	releases := map[string]string{}
	for _, release := range []string{"v4cvmfs", "site", "a.b", "a-b", "1st", long + "a", long + "b"} {
		objects := parseManifest(t, helm4.run(t, "", "template", release, v4cvmfs, "--show-only=templates/configmap.yaml"))
		for _, text := range objects {
			releases[mustParse(t, decode[corev1.ConfigMap](t, text).Data["cacheproxy.yaml"]).Name] = release
		}
	}
	if len(releases) != 7 || releases["v4cvmfs"] != "v4cvmfs" || releases["site-v4cvmfs"] != "site" {
		t.Errorf("the releases of each name: %v", releases)
	}
	_, err := helm4.try(t, "fullnameOverride: My_Cache", "template", "site", v4cvmfs)
	if err == nil || !strings.Contains(err.Error(), `fullnameOverride: "My_Cache"`) {
		t.Errorf("a bad fullnameOverride gives %v", err)
	}
}

func TestHelmTestAsksOnlyPortsThatItCanUse(t *testing.T) {
	t.Parallel()
	const admin, clients = "doctor --admin=http://site-pods:9131", "access: {clients: [192.0.2.1]}, "
	for fields, want := range map[string]string{
		"expose: {port: 3128}":        admin + " --url=http://site:3128",
		gateway:                       admin,
		clients + "networkPolicy: {}": admin,
		clients + "expose: {type: LoadBalancer, proxyProtocol: {from: [192.0.2.2]}}": admin + " --url=http://site-pods:6081",
	} {
		pod := decode[corev1.Pod](t, helm4.render(t, v4cvmfs, asValues(fields))["Pod/site-test"])
		if got := strings.Join(pod.Spec.Containers[0].Args, " "); got != want {
			t.Errorf("with %s it runs %q, want %q", fields, got, want)
		}
	}
}

func TestHelmTestOutwaitsADrainingPodButNotABrokenOne(t *testing.T) {
	t.Parallel()
	container := decode[corev1.Pod](t, helm4.render(t, v4cvmfs, "")["Pod/site-test"]).Spec.Containers[0]
	for failures, passes := range map[int]bool{3: true, 100: false} {
		// Bash reads these first: a doctor that fails so many times, and a sleep that only moves the clock.
		functions := filepath.Join(t.TempDir(), "functions")
		succeed(t, os.WriteFile(functions, fmt.Appendf(nil,
			`cacheproxy() { echo "$*"; ((++tries > %d)); }; sleep() { ((SECONDS += $1)); }`, failures), 0o600))
		cmd := exec.CommandContext(t.Context(), container.Command[0], slices.Concat(container.Command[1:], container.Args)...)
		cmd.Env = []string{"BASH_ENV=" + functions}
		out, err := cmd.Output()
		if (err == nil) != passes {
			t.Errorf("after %d failures of doctor the pod ends with %v", failures, err)
		}
		wantTexts(t, string(out), strings.Join(container.Args, " "))
	}
}

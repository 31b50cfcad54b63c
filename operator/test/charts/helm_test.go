// Package charts_test runs the charts through the real Helm 4 and Helm 3.9.
package charts_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

const (
	v4cvmfs       = "../../../charts/v4cvmfs"
	v4a           = "../../../charts/v4a"
	operatorChart = "../../../charts/cacheproxy-operator"

	// What render names a cache and its namespace.
	cacheName = "site"
	namespace = "grid"

	peerSecret = "Secret/site-peers"
)

// helm is the name of a Helm program.
type helm string

const (
	helm4 helm = "helm"
	helm3 helm = "helm3"
)

func eachHelm(t *testing.T, test func(*testing.T, helm)) {
	t.Helper()
	t.Parallel()
	for _, h := range []helm{helm4, helm3} {
		t.Run(string(h), func(t *testing.T) {
			t.Parallel()
			test(t, h)
		})
	}
}

// try runs Helm with no cluster but the one that args name. Values, if any, go in on standard input.
func (h helm) try(t *testing.T, values string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), string(h), args...)
	if values != "" {
		cmd.Args = append(cmd.Args, "--values=-")
		cmd.Stdin = strings.NewReader(values)
	}
	home := t.TempDir()
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "none")}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", h, err, &stderr, out)
	}
	return string(out), nil
}

func (h helm) run(t *testing.T, values string, args ...string) string {
	t.Helper()
	out, err := h.try(t, values, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func templateArgs(chart string, more ...string) []string {
	return append([]string{"template", "release", chart, "--namespace", namespace, "--kube-version=1.34.0",
		"--set=fullnameOverride=" + cacheName}, more...)
}

func (h helm) render(t *testing.T, chart, values string, args ...string) manifest {
	t.Helper()
	return parseManifest(t, h.run(t, values, templateArgs(chart, args...)...))
}

// refuses checks that rendering fails with an error that holds each of the texts.
func (h helm) refuses(t *testing.T, chart, values string, texts ...string) {
	t.Helper()
	_, err := h.try(t, values, templateArgs(chart)...)
	if err == nil {
		t.Fatalf("accepted:\n%s", values)
	}
	wantTexts(t, err.Error(), texts...)
}

func wantTexts(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}

// manifest holds each object's YAML under KIND/NAME.
type manifest map[string]string

func parseManifest(t *testing.T, text string) manifest {
	t.Helper()
	objects := manifest{}
	for part := range strings.SplitSeq("\n"+text, "\n---\n") {
		var object metav1.PartialObjectMetadata
		if err := yaml.Unmarshal([]byte(part), &object); err != nil {
			t.Fatalf("%v in:\n%s", err, part)
		}
		if object.Kind != "" {
			objects[object.Kind+"/"+object.Name] = part
		}
	}
	return objects
}

// diff compares two renderings, less the Secret, which is random.
func (m manifest) diff(other manifest) string {
	return cmp.Diff(m, other, cmpopts.IgnoreMapEntries(func(key, _ string) bool { return key == peerSecret }))
}

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	if text == "" {
		t.Fatalf("there is no %T", *new(T))
	}
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return &value
}

func encode(t *testing.T, value any) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// delivered is the document as a pod reads it.
func (m manifest) delivered(t *testing.T) *v1alpha1.CacheProxy {
	t.Helper()
	return mustParse(t, decode[corev1.ConfigMap](t, m["ConfigMap/"+cacheName]).Data[workload.DocumentKey])
}

func mustParse(t *testing.T, text string) *v1alpha1.CacheProxy {
	t.Helper()
	cache, err := document.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return cache
}

// asDocument makes a CacheProxy of values that hold only a spec.
func asDocument(values string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: CacheProxy\nmetadata: {name: %s, namespace: %s}\n%s", v1alpha1.GroupVersion, cacheName, namespace, values)
}

// Package dist_test checks a release. This file needs no cluster and no image, and is part of
// `make test`. The others use the files in dist/ as an admin would, and `make test-dist` runs them.
package dist_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

const root = "../../"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func wantTexts(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}

func programVersion(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(harness.Run(t, harness.Binary(t), "version"))
}

func TestManifestsNameTheRegistryAndTheProgramsVersion(t *testing.T) {
	const registry, url = "registry.example.org:5000/grid", "https://downloads.example.org/cacheproxy"
	dir, version := t.TempDir(), programVersion(t)
	harness.Run(t, "env", "REGISTRY="+registry+"/", "CHARTS_URL="+url, root+"hack/manifests.sh", dir)

	var index struct {
		Entries map[string][]struct {
			Version, AppVersion string
			URLs                []string
		}
	}
	must(t, yaml.Unmarshal([]byte(readFile(t, filepath.Join(dir, "index.yaml"))), &index))
	manifests := map[string]string{"install.yaml": readFile(t, filepath.Join(dir, "install.yaml"))}
	for _, chart := range []string{"v4cvmfs", "v4a", "cacheproxy-operator"} {
		archive := chart + "-" + version + ".tgz"
		entries := index.Entries[chart]
		if len(entries) != 1 || entries[0].Version != version || entries[0].AppVersion != version || !slices.Equal(entries[0].URLs, []string{url + "/" + archive}) {
			t.Errorf("the index has %s as %+v", chart, entries)
		}
		manifests[chart] = harness.Run(t, "helm", "template", filepath.Join(dir, archive))
	}
	for name, manifest := range manifests {
		images := regexp.MustCompile(`(?m)(?:image: "?|--cache-image=)([^"\s]+)`).FindAllStringSubmatch(manifest, -1)
		if len(images) < 2 {
			t.Errorf("%s names %d images", name, len(images))
		}
		for _, image := range images {
			if image[1] != registry+"/cacheproxy:"+version && image[1] != registry+"/cacheproxy-operator:"+version {
				t.Errorf("%s names the image %s", name, image[1])
			}
		}
	}
	wantTexts(t, manifests["install.yaml"], "\nkind: Namespace\n", "\nkind: CustomResourceDefinition\n", "\nkind: ClusterRoleBinding\n")
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	for _, setting := range []string{"REGISTRY=https://example.org", "REGISTRY=example.org/Grid", "REGISTRY=grid", "REGISTRY=a.org/x,y", "CHARTS_URL=example.org"} {
		output, err := exec.CommandContext(t.Context(), "env", "REGISTRY=", "CHARTS_URL=", setting, root+"hack/manifests.sh", t.TempDir()).CombinedOutput()
		if name, _, _ := strings.Cut(setting, "="); err == nil || !strings.Contains(string(output), name+" must be") {
			t.Errorf("%s: %v: %s", setting, err, output)
		}
	}
}

func TestOnlyTheProgramsVersionMayBeTagged(t *testing.T) {
	version := programVersion(t)
	for tag, want := range map[string]bool{"v" + version: true, version: false, "v" + version + "1": false, "v*": false} {
		if err := exec.CommandContext(t.Context(), root+"hack/check-tag.sh", tag).Run(); (err == nil) != want {
			t.Errorf("the tag %s gives %v", tag, err)
		}
	}
}

func TestEveryLinkedModuleHasALicenceInTheNotices(t *testing.T) {
	const programs = "cacheproxy.dev/cacheproxy/operator/cmd/..."
	notices := harness.Run(t, root+"hack/licenses.sh", programs)
	modules := strings.Fields(harness.Run(t, "go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}", programs))
	if len(modules) == 0 {
		t.Fatal("no modules")
	}
	slices.Sort(modules)
	for _, dir := range slices.Compact(modules) {
		if !regexp.MustCompile(regexp.QuoteMeta(filepath.Base(dir)) + `/(?i:licen[cs]e|copying)`).MatchString(notices) {
			t.Errorf("no licence of %s", dir)
		}
	}
}

func TestTheExampleSpecIsValid(t *testing.T) {
	wantTexts(t, harness.Run(t, harness.Binary(t), "check", "-f", root+"deploy/config/cacheproxy.yaml"), "valid")
}

// Package docs checks the manual against the product.
package docs

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

func eachPage(t *testing.T, check func(page, text string)) {
	t.Helper()
	top, _ := filepath.Glob("../../../*.md")
	manual, _ := filepath.Glob("../../../docs/*.md")
	if len(top) == 0 || len(manual) == 0 {
		t.Fatal("no pages")
	}
	for _, page := range append(top, manual...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		check(page, string(text))
	}
}

// An example is a whole CacheProxy, a part of a spec under `spec`, or a chart's values.
func TestEveryYAMLExampleIsValid(t *testing.T) {
	eachPage(t, func(page, text string) {
		for _, example := range regexp.MustCompile("(?s)```ya?ml\n(.*?)```").FindAllStringSubmatch(text, -1) {
			if err := validate(t, example[1]); err != nil {
				t.Errorf("%s: %v\n%s", page, err, example[1])
			}
		}
	})
}

func validate(t *testing.T, example string) error {
	var object struct {
		Kind string
		Spec map[string]any
	}
	if err := yaml.Unmarshal([]byte(example), &object); err != nil {
		return err
	}
	if object.Kind != "" {
		return resolve([]byte(example))
	}
	if yaml.UnmarshalStrict([]byte(example), &object) != nil {
		return render(t, example)
	}
	spec := object.Spec
	if spec["cvmfs"] == nil && spec["frontier"] == nil && spec["http"] == nil {
		spec["cvmfs"] = map[string]any{}
	}
	// A page cuts a certificate short.
	if upstream, ok := spec["upstream"].(map[string]any); ok {
		delete(upstream, "caBundle")
	}
	content, _ := json.Marshal(map[string]any{
		"apiVersion": "cacheproxy.dev/v1alpha1", "kind": "CacheProxy", "metadata": map[string]any{"name": "example"}, "spec": spec,
	})
	return resolve(content)
}

func resolve(content []byte) error {
	cache, err := document.ParseStrict(content)
	if err == nil {
		_, err = plan.New(cache)
	}
	return err
}

// render passes if any chart takes the values. Each refuses keys that it does not know.
func render(t *testing.T, values string) (refusals error) {
	for _, chart := range []string{"v4cvmfs", "v4a", "cacheproxy-operator"} {
		helm := exec.CommandContext(t.Context(), "helm", "template", "example", "../../../charts/"+chart, "--values", "-")
		helm.Stdin = strings.NewReader(values)
		output, err := helm.CombinedOutput()
		if err == nil {
			return nil
		}
		refusals = errors.Join(refusals, fmt.Errorf("%s: %w: %s", chart, err, output))
	}
	return refusals
}

func TestAWrongExampleWouldBeCaught(t *testing.T) {
	for _, example := range []string{"spec: {replica: 2}", "expose: {type: NodePort}", "image: {repository: a}\nspec: {engine: Nginx}"} {
		if validate(t, example) == nil {
			t.Errorf("%s passes", example)
		}
	}
}

func TestEveryPageIsInTheReadmesTable(t *testing.T) {
	readme, err := os.ReadFile("../../../README.md")
	if err != nil {
		t.Fatal(err)
	}
	eachPage(t, func(page, _ string) {
		if page = strings.TrimPrefix(page, "../../../"); page != "README.md" && !strings.Contains(string(readme), "]("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
	})
}

func TestEveryMakeTargetThatIsNamedExists(t *testing.T) {
	makefile, err := os.ReadFile("../../../Makefile")
	if err != nil {
		t.Fatal(err)
	}
	eachPage(t, func(page, text string) {
		for _, command := range regexp.MustCompile("(?m)(?:^|`)make ([a-z][a-z0-9-]+)(?:`|$| +[#A-Z])").FindAllStringSubmatch(text, -1) {
			if !strings.Contains(string(makefile), "\n"+command[1]+":") {
				t.Errorf("%s: the Makefile has no target %s", page, command[1])
			}
		}
	})
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	eachPage(t, func(page, text string) {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !hasHeading(target, link[2]) {
				t.Errorf("%s: %s has no heading #%s", page, target, link[2])
			}
		}
	})
}

func hasHeading(page, anchor string) bool {
	text, _ := os.ReadFile(page)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(string(text), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}

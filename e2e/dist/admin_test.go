//go:build e2e

package dist_test

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	registryFlag = flag.String("registry", "", "the REGISTRY that dist/ was made with")
	chartsURL    = flag.String("charts-url", "", "the CHARTS_URL that dist/ was made with")
)

func registry() string { return strings.TrimSuffix(cmp.Or(*registryFlag, "localhost"), "/") }

func TestMain(m *testing.M) {
	// These tests remove the operator and its CRD, so they must never meet another cluster.
	if current, _ := exec.Command("kubectl", "config", "current-context").Output(); string(current) != "kind-cacheproxy\n" {
		fmt.Fprintf(os.Stderr, "kubectl's context is %q, not kind-cacheproxy: run `make test-dist`\n", current)
		os.Exit(1)
	}
	m.Run()
}

// admin has a shell in a directory outside the checkout, with the release at $RELEASE.
type admin struct {
	*testing.T
	dir string
	env []string
}

func newAdmin(t *testing.T) admin {
	t.Helper()
	checkout, err := filepath.Abs(root)
	must(t, err)
	home := t.TempDir()
	return admin{t, home, append(os.Environ(), "RELEASE="+serveRelease(t), "VERSION="+programVersion(t), "CHECKOUT="+checkout,
		"HELM_CONFIG_HOME="+home+"/.helm", "HELM_CACHE_HOME="+home+"/.helm")}
}

// serveRelease stands in for the server at CHARTS_URL.
func serveRelease(t *testing.T) string {
	t.Helper()
	index := readFile(t, root+"dist/index.yaml")
	files := http.NewServeMux()
	files.Handle("/", http.FileServer(http.Dir(root+"dist")))
	if *chartsURL != "" {
		published := strings.TrimSuffix(*chartsURL, "/") + "/"
		wantTexts(t, index, published)
		files.HandleFunc("/index.yaml", func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, strings.ReplaceAll(index, published, "http://"+r.Host+"/"))
		})
	}
	server := httptest.NewServer(files)
	t.Cleanup(server.Close)
	return server.URL
}

func (a admin) try(script string) (string, error) {
	// Not the test's context, which has ended by the time of a clean-up.
	shell := exec.Command("bash", "-euo", "pipefail", "-c", script)
	shell.Dir, shell.Env = a.dir, a.env
	output, err := shell.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s\n%w\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func (a admin) run(script string) string {
	a.Helper()
	output, err := a.try(script)
	must(a.T, err)
	return output
}

// later runs a script when the test ends, and shows its output if the test has failed.
func (a admin) later(script string) {
	a.Cleanup(func() {
		if output := a.run(script); a.Failed() {
			a.Logf("%s\n%s", script, output)
		}
	})
}

func (a admin) write(name, content string) {
	a.Helper()
	must(a.T, os.WriteFile(filepath.Join(a.dir, name), []byte(content), 0o644))
}

// manual returns the first commands under a heading of the install page.
func (a admin) manual(heading string) string {
	a.Helper()
	block := regexp.MustCompile("(?s)\n#+ " + regexp.QuoteMeta(heading) + "\n[^#]*?```sh\n(.*?)```").FindStringSubmatch(readFile(a.T, root+"docs/install.md"))
	if block == nil {
		a.Fatalf("the install page has no commands under %q", heading)
	}
	return block[1]
}

// download fetches an image's archive, checks it, and returns its name.
func (a admin) download(image string) string {
	a.Helper()
	return a.run(`file=` + image + `-image-$VERSION-linux-amd64.tar.gz
		curl --fail --silent --show-error --remote-name-all "$RELEASE/SHA256SUMS" "$RELEASE/$file"
		sha256sum --check --quiet --ignore-missing SHA256SUMS
		echo "$file"`)
}

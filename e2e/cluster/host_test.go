//go:build e2e

package cluster_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const outsiderLabel = "cacheproxy.dev/e2e"

// host is a place with an address of its own, from which e2e/cmd/sim's clients are run.
type host struct {
	ip   string
	exec []string
}

func podHost(name string) (host, error) {
	ip, err := kube.Run("kubectl", "-n", simNamespace, "get", "pod", name, "-o", "jsonpath={.status.podIP}")
	return host{ip, []string{"kubectl", "-n", simNamespace, "exec", "-i", name, "--"}}, err
}

// startOutsider starts a container beside the nodes. Their image has the tool to set its routes.
func startOutsider() (host, error) {
	image, err := kube.Run("docker", "inspect", "--format={{.Config.Image}}", kube.Workers[0])
	if err != nil {
		return host{}, err
	}
	id, err := kube.Run("docker", "run", "--detach", "--network=kind", "--cap-add=NET_ADMIN", "--label", outsiderLabel,
		"--entrypoint=sleep", image, "infinity")
	if err != nil {
		return host{}, err
	}
	if _, err := kube.Run("docker", "cp", "bin/image/cacheproxy-sim", id+":/sim"); err != nil {
		return host{}, err
	}
	ip, err := kube.ContainerIP(id)
	return host{ip, []string{"docker", "exec", "-i", id}}, err
}

func removeOutsiders() error {
	ids, err := kube.Run("docker", "ps", "--all", "--quiet", "--filter=label="+outsiderLabel)
	if ids != "" {
		_, err = kube.Run(append([]string{"docker", "rm", "--force", "--volumes"}, strings.Fields(ids)...)...)
	}
	return err
}

func httpURL(host string, port int32) string {
	return "http://" + net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func (h host) command(args ...string) []string { return slices.Concat(h.exec, args) }

func (h host) sim(args ...string) []string { return slices.Concat(h.exec, []string{"/sim"}, args) }

// read reads and checks all of a service's test data once for each outcome: miss, hit or any.
func (h host) read(t *testing.T, service, cacheURL string, outcomes ...string) {
	t.Helper()
	t.Logf("%s through %s:\n    %s", service, cacheURL, run(t, h.sim(append([]string{"read", service, cacheURL}, outcomes...)...)...))
}

// get returns a whole response as text.
func (h host) get(url string, flags ...string) (string, error) {
	return kube.Run(h.sim(append([]string{"get", url}, flags...)...)...)
}

func (h host) getJSON(t *testing.T, url string, into any) {
	t.Helper()
	eventually(t, func() error {
		response, err := h.get(url)
		_, body, _ := strings.Cut(response, "\r\n\r\n")
		return errors.Join(err, json.Unmarshal([]byte(body), into))
	})
}

// awaitAnswer waits for any answer to a request for the manifest, and fails unless it has the status.
// So a client that is to be refused is never served first.
func (h host) awaitAnswer(t *testing.T, cacheURL string, status int, flags ...string) {
	t.Helper()
	var response string
	eventually(t, func() (err error) {
		response, err = h.get(cacheURL+sim.ManifestPath, flags...)
		return err
	})
	if line, _, _ := strings.Cut(response, "\r\n"); !strings.HasPrefix(line, statusLine(status)) {
		t.Fatalf("%s got %q from %s, want %d", h.ip, line, cacheURL, status)
	}
}

// awaitChange waits until the answer to a request for the manifest has every part.
func (h host) awaitChange(t *testing.T, cacheURL string, parts ...string) {
	t.Helper()
	eventually(t, func() error {
		response, err := h.get(cacheURL + sim.ManifestPath)
		header, _, _ := strings.Cut(response, "\r\n\r\n")
		return errors.Join(err, kube.Contains(header, parts...))
	})
}

// statusLine is how a response with that status starts.
func statusLine(status int) string { return fmt.Sprintf("HTTP/1.1 %d ", status) }

// load reads through a cache until the returned function is called, which fails the test if any
// request failed.
func (h host) load(t *testing.T, workload, cacheURL string) (stop func()) {
	t.Helper()
	args := h.sim("load", workload, cacheURL)
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	output := bufio.NewReader(stdout)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatalf("the load did not start: %v: %s", cmd.Wait(), &stderr)
	}

	return func() {
		t.Helper()
		must(t, stdin.Close())
		count, err := io.ReadAll(output)
		if err := errors.Join(err, cmd.Wait()); err != nil {
			t.Fatalf("load on %s: %v\n%s", cacheURL, err, &stderr)
		}
		requests, err := strconv.Atoi(strings.TrimSpace(string(count)))
		if err != nil || requests == 0 {
			t.Fatalf("the load made %q requests", count)
		}
		t.Logf("%d requests to %s, none failed", requests, cacheURL)
	}
}

// Package cli tests status, top, purge and doctor as an admin runs them, against real caches.
package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// A site is a cache for both services, with two Stratum 1s and a Frontier server.
type site struct {
	*harness.Cache
	t    *testing.T
	spec string

	first, second *sim.Stratum1
	frontier      *sim.Frontier

	firstServer, secondServer, frontierServer *sim.Server
}

func newSite(t *testing.T, engine harness.Engine) *site {
	t.Helper()
	s := &site{t: t, first: sim.NewStratum1(), second: sim.NewStratum1(), frontier: sim.NewFrontier()}
	s.firstServer, s.secondServer, s.frontierServer = sim.Start(t, s.first), sim.Start(t, s.second), sim.Start(t, s.frontier)
	s.spec = engine.Spec(fmt.Sprintf("storage: {memory: 64Mi}\ncvmfs: {origins: [{url: %q}, {url: %q}]}\nfrontier: {origins: [{url: %q}]}\n",
		s.firstServer.URL, s.secondServer.URL, s.frontierServer.URL))
	s.Cache = harness.Start(t, s.spec)
	return s
}

// run runs a command on the site's cache.
func (s *site) run(args ...string) outcome {
	s.t.Helper()
	return run(s.t, nil, append(args, "--state-dir", s.StateDir)...)
}

const frontierID = "X-Frontier-Id: " + sim.FrontierID

type outcome struct {
	t              *testing.T
	stdout, stderr string
	code           int
}

// run gives the program no environment but env, so that it can find no kubectl and no cluster of the user's.
func run(t *testing.T, env []string, args ...string) outcome {
	t.Helper()
	return runAs(t, harness.Binary(t), env, args...)
}

func runAs(t *testing.T, program string, env []string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env, command.Stdout, command.Stderr = append([]string{"PATH="}, env...), &stdout, &stderr
	var exit *exec.ExitError
	if err := command.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	o := outcome{t, stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
	if strings.ContainsFunc(o.stdout+o.stderr, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }) {
		t.Errorf("%v printed a control character: %q", args, o.stdout+o.stderr)
	}
	return o
}

// expect fails unless the exit code is this, and the output matches each pattern.
func (o outcome) expect(code int, patterns ...string) outcome {
	o.t.Helper()
	all := o.stdout + o.stderr
	if o.code != code {
		o.t.Errorf("exit code %d, want %d:\n%s", o.code, code, all)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(all) {
			o.t.Errorf("nothing matches %q in:\n%s", pattern, all)
		}
	}
	return o
}

func (o outcome) decode(into any) {
	o.t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), into); err != nil {
		o.t.Fatalf("%v in:\n%s%s", err, o.stdout, o.stderr)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	for _, c := range []struct{ args, want string }{
		{"status --state-dir DIR", "no cache is running at DIR"},
		{"top --state-dir DIR", "no cache is running at DIR"},
		{"doctor --state-dir DIR", "no cache is running at DIR"},
		{"purge --all --state-dir DIR", "no cache is running at DIR"},
		{"status site", "kubectl is not on PATH"},
		{"status one two", "name one cache"},
		{"status site --state-dir DIR", "choose a cache in Kubernetes"},
		{"status --state-dir DIR -o yaml", "must be text or json"},
		{"status --admin ftp://" + harness.LoopbackHost(), "must be http://HOST:PORT"},
		{"top --state-dir DIR --interval 0s", "1s or more"},
		{"doctor --state-dir DIR --timeout 0s", "more than 0"},
		{"doctor --state-dir DIR --repository ../x", "not a repository's name"},
		{"purge one two", "Error: name one cache, not one and two\n"},
		{"purge --state-dir DIR", "say what to purge"},
		{"purge --state-dir DIR --all --repository a.example.org", "--all goes alone"},
		{"purge --state-dir DIR --repository=", "not a repository's name"},
		{"purge --state-dir DIR --repository a.example.org/data", "not a repository's name"},
		{"purge --state-dir DIR --servlet a/b", "not a servlet's name"},
		{"purge --state-dir DIR cvmfs/\x1b[2J", "must be http://HOST/PATH or /PATH"},
		{"purge --state-dir DIR /" + strings.Repeat("x", 20000), "longer than"},
	} {
		args := strings.Fields(strings.ReplaceAll(c.args, "DIR", empty))
		run(t, nil, args...).expect(1, regexp.QuoteMeta(strings.ReplaceAll(c.want, "DIR", empty)))
	}
}

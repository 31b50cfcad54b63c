// Package squid tests what is particular to engine Squid. Package behaviour holds both engines to
// what the clients need.
package squid

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	mib        = 1 << 20
	frontierID = "X-Frontier-Id: " + sim.FrontierID
	stranger   = "127.0.0.9"
	noStranger = `access: {clients: [127.0.0.0/8, "!` + stranger + `"]}` + "\n"
)

// site is a Stratum 1, and the start of a spec for a Squid in front of it.
func site(t *testing.T, memory string) (*sim.Stratum1, string) {
	t.Helper()
	origin := sim.NewStratum1()
	return origin, harness.Squid.Spec(fmt.Sprintf("cvmfs: {origins: [{url: %q}], readAhead: false}\nstorage: {memory: %s}\n", sim.Start(t, origin).URL, memory))
}

func servlet(t *testing.T) (*sim.Frontier, string) {
	t.Helper()
	origin := sim.NewFrontier()
	return origin, fmt.Sprintf("frontier: {origins: [{url: %q}]}\n", sim.Start(t, origin).URL)
}

// exchange sends a request as it is written, on a new connection. No answer gives the status 0.
func exchange(t *testing.T, from, address string, lines ...string) harness.Answer {
	t.Helper()
	conn := harness.Dial(t, from, address)
	defer conn.Close()
	_, _ = io.WriteString(conn, strings.Join(lines, "\r\n")+"\r\n\r\n")
	answer, _ := conn.Receive()
	return answer
}

func getFrom(t *testing.T, from, address, path string) harness.Answer {
	t.Helper()
	return exchange(t, from, address, "GET "+path+" HTTP/1.1", "Host: cache.example.org")
}

// setting finds a value in the configuration that the cache's Squid runs on.
func setting(t *testing.T, cache *harness.Cache, expression string) string {
	t.Helper()
	config, err := os.ReadFile(fmt.Sprintf("/proc/%d/fd/3", harness.ProcessNamed(t, cache, "squid")))
	if err != nil {
		t.Fatal(err)
	}
	match := regexp.MustCompile(expression).FindSubmatch(config)
	if match == nil {
		t.Fatalf("squid.conf has no %s", expression)
	}
	return string(match[1])
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: %v, want %v", what, got, wanted)
	}
}

func wantServed(t *testing.T, what string, answer harness.Answer, cacheStatus string) {
	t.Helper()
	if got := answer.Header.Get("Cache-Status"); answer.Status != http.StatusOK || got != "cacheproxy; "+cacheStatus {
		t.Errorf("%s: %d, %q, want 200, %q: %.80q", what, answer.Status, got, cacheStatus, answer.Body)
	}
}

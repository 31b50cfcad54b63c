// Package behaviour holds the cache to what the real CVMFS and Frontier clients need, under every
// fault of an origin. Each test runs the real program, on every engine and in both request forms.
package behaviour

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// How long the real clients bear silence.
const (
	cvmfsSilence    = 5 * time.Second
	frontierSilence = 10 * time.Second
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run than there are cores. The command line still decides.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// form is how clients send their requests.
type form string

const (
	plainForm form = "plain" // a path, as to a server
	proxyForm form = "proxy" // an absolute URI, as to a proxy
	// mixedForms take turns from one request to the next. A cache takes a second of CPU to start, and
	// once a request has missed, its form no longer matters.
	mixedForms form = "mixed"
)

// site is a cache and its clients.
type site struct {
	*harness.Cache
	t      *testing.T
	engine harness.Engine
	form   form
	// turns counts the requests.
	turns atomic.Int64
}

type test func(*testing.T, *site)

func run(t *testing.T, test test, forms ...form) {
	t.Helper()
	t.Parallel()
	for _, engine := range harness.Engines {
		for _, form := range forms {
			t.Run(string(engine)+"-"+string(form), func(t *testing.T) {
				t.Parallel()
				test(t, &site{t: t, engine: engine, form: form})
			})
		}
	}
}

// each runs a test on every engine, with the forms mixed.
func each(t *testing.T, test test) {
	t.Helper()
	run(t, test, mixedForms)
}

// eachForm runs a test on every engine, once in each form. It is for keys and guards.
func eachForm(t *testing.T, test test) {
	t.Helper()
	run(t, test, plainForm, proxyForm)
}

// isolated runs a test in network namespaces with no way out.
func isolated(test test) test {
	return func(t *testing.T, s *site) {
		if harness.Isolated(t) {
			test(t, s)
		}
	}
}

// start runs the cache, and waits for its first probes, so that none crosses a fault set later.
func (s *site) start(spec ...string) {
	s.t.Helper()
	s.Cache = harness.Start(s.t, s.spec(spec...))
	harness.Eventually(s.t, "every origin has been probed", func() bool {
		for _, origin := range s.origins() {
			if origin.Address != "destinations" && origin.Healthy && origin.Latency == 0 {
				return false
			}
		}
		return true
	})
}

func (s *site) spec(lines ...string) string {
	return s.engine.Spec("storage: {memory: 128Mi}\n" + strings.Join(lines, "\n"))
}

// service is the spec of a service on some servers' URLs.
func service(name string, urls ...string) string {
	return name + `: {origins: [{url: "` + strings.Join(urls, `"}, {url: "`) + `"}]}`
}

type stratum1 struct {
	*sim.Stratum1
	*sim.Server
}

func newStratum1(t *testing.T) stratum1 {
	t.Helper()
	origin := sim.NewStratum1()
	return stratum1{origin, sim.Start(t, origin)}
}

type servlet struct {
	*sim.Frontier
	*sim.Server
}

func newServlet(t *testing.T) servlet {
	t.Helper()
	origin := sim.NewFrontier()
	return servlet{origin, sim.Start(t, origin)}
}

// withStratum1s starts a cache on so many Stratum 1s.
func (s *site) withStratum1s(n int) (origins []stratum1) {
	s.t.Helper()
	var urls []string
	for i := range n {
		origins = append(origins, newStratum1(s.t))
		urls = append(urls, origins[i].URL)
	}
	s.start(service("cvmfs", urls...))
	return origins
}

// withServlets starts a cache on so many Frontier servers.
func (s *site) withServlets(n int) (origins []servlet) {
	s.t.Helper()
	var urls []string
	for i := range n {
		origins = append(origins, newServlet(s.t))
		urls = append(urls, origins[i].URL)
	}
	s.start(service("frontier", urls...))
	return origins
}

var seeds atomic.Uint64

// publish puts a new object on some origins.
func publish(size int64, origins ...stratum1) sim.Object {
	return publishIn(sim.Repository, size, sim.SHA1, origins...)
}

func publishIn(repository string, size int64, algorithm sim.Algorithm, origins ...stratum1) sim.Object {
	object := sim.NewObject(seeds.Add(1), size, algorithm).In(repository)
	for _, origin := range origins {
		origin.Add(object)
	}
	return object
}

type originStatus struct {
	Address, LastError   string
	Healthy              bool
	Latency              time.Duration
	Failovers, BadHashes int
}

func (s *site) origins() []originStatus {
	s.t.Helper()
	var status struct{ Origins []originStatus }
	must(s.t, json.Unmarshal(s.Admin("/status").Body, &status))
	return status.Origins
}

// Package monitoring_test watches a real cache with the tools that sites use.
package monitoring_test

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const frontierID = "X-Frontier-Id: " + sim.FrontierID

// site is a Stratum 1 and a Frontier server.
type site struct {
	engine          harness.Engine
	stratum1        *sim.Stratum1
	cvmfs, frontier *sim.Server
}

func newSite(t *testing.T) *site {
	t.Helper()
	s := &site{engine: harness.Varnish, stratum1: sim.NewStratum1()}
	s.cvmfs, s.frontier = sim.Start(t, s.stratum1), sim.Start(t, sim.NewFrontier())
	return s
}

func onEachEngine(t *testing.T, test func(*testing.T, *site)) {
	t.Helper()
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := newSite(t)
		s.engine = engine
		test(t, s)
	})
}

// software is the engine's name as monitoring gives it.
func (s *site) software() string { return strings.ToLower(string(s.engine)) }

// spec is a cache on both, with the given fields under monitoring.
func (s *site) spec(monitoring string) string {
	return s.engine.Spec(fmt.Sprintf("site: TEST-T2\ncvmfs: {origins: [{url: %q}]}\nfrontier: {origins: [{url: %q}]}\nstorage: {memory: 128Mi}\nmonitoring: {%s}\n",
		s.cvmfs.URL, s.frontier.URL, monitoring))
}

// object publishes a new object of 10 KiB, and returns its path.
func (s *site) object(seed uint64) string {
	object := sim.NewObject(seed, 10<<10, sim.SHA1)
	s.stratum1.Add(object)
	return object.Path
}

// get asks for one thing several times: a miss if it is new, and then hits.
func get(c *harness.Cache, times int, target string) {
	for range times {
		c.Get(target, frontierID)
	}
}

// series are the samples of a scrape, by their names and labels as written.
type series map[string]float64

func scrape(t *testing.T, c *harness.Cache) series {
	t.Helper()
	all := series{}
	for line := range strings.Lines(string(c.Admin("/metrics").Body)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		value, err := strconv.ParseFloat(strings.TrimSpace(line[space+1:]), 64)
		if err != nil {
			t.Fatalf("/metrics has the line %q", line)
		}
		all[line[:space]] = value
	}
	return all
}

// expect waits until the samples have risen to the wanted values, and fails if any is then not exact.
// A request is counted just after its client has the answer.
func expect(t *testing.T, read func() series, want series) series {
	t.Helper()
	var got series
	defer func() {
		for name, value := range want {
			if got[name] != value {
				t.Errorf("%s is %v, want %v", name, got[name], value)
			}
		}
	}()
	harness.Eventually(t, "the counts are reached", func() bool {
		got = read()
		for name, value := range want {
			if have, present := got[name]; !present || have < value {
				return false
			}
		}
		return true
	})
	return got
}

func expectMetrics(t *testing.T, c *harness.Cache, want series) series {
	t.Helper()
	return expect(t, func() series { return scrape(t, c) }, want)
}

const (
	squidTree = ".1.3.6.1.4.1.3495.1."

	// Names under squidTree.
	uptime         = "1.3.0"
	storeSize      = "2.5.1.0"
	requests       = "3.2.1.1.0"
	hits           = "3.2.1.2.0"
	clientErrors   = "3.2.1.3.0"
	originRequests = "3.2.1.10.0"
)

// netSNMP runs one of net-snmp's tools on a cache. Later options override earlier ones.
func netSNMP(t *testing.T, tool string, c *harness.Cache, options string, names ...string) (string, error) {
	t.Helper()
	args := append([]string{"-m", "", "-On"}, strings.Fields("-v2c -c public -t 30 -r 0 "+options)...)
	output, err := exec.CommandContext(t.Context(), tool, append(append(args, c.SNMPAddr), names...)...).Output()
	return string(output), err
}

// walk returns the numbers in a cache's tree, by their names under squidTree.
func walk(t *testing.T, c *harness.Cache) series {
	t.Helper()
	output, err := netSNMP(t, "snmpbulkwalk", c, "-Oqt -Cr50", strings.TrimSuffix(squidTree, "."))
	if err != nil {
		t.Fatalf("snmpbulkwalk: %v\n%s", err, output)
	}
	all := series{}
	for line := range strings.Lines(output) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			all[strings.TrimPrefix(name, squidTree)] = value
		}
	}
	return all
}

func expectSNMP(t *testing.T, c *harness.Cache, want series) series {
	t.Helper()
	return expect(t, func() series { return walk(t, c) }, want)
}

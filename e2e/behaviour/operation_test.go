package behaviour

import (
	"net/http"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestAPurgeTakesAURLAPrefixOrEverything(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin, _ := s.withBoth()
		other := sim.NewObject(1, 100, sim.SHA1).In("other.example.org")
		origin.Add(other)
		signed := sim.Query("a") + "&sec=sig"
		targets := []string{sim.Objects()[0], sim.Objects()[1], other.Path, sim.Query("a"), "http://one.test" + signed, "http://two.test:8000" + signed}
		hits := func() string {
			var pattern []byte
			for _, target := range targets {
				pattern = append(pattern, map[bool]byte{true: 'H', false: '-'}[s.Get(target, frontierID).Hit()])
			}
			return string(pattern)
		}
		want(t, "at first", hits(), "------")
		for _, test := range []struct {
			arguments []string
			want      string
		}{
			{[]string{"http://any.test" + sim.Objects()[0]}, "-HHHHH"},
			{[]string{"http://any.test" + signed}, "HHHH--"},
			{[]string{"--repository", sim.Repository}, "--HHHH"},
			{[]string{"--servlet", "atlr"}, "HHH---"},
			{[]string{"--all"}, "------"},
		} {
			harness.Run(t, harness.Binary(t), append([]string{"purge", "--state-dir", s.StateDir}, test.arguments...)...)
			want(t, test.arguments[0], hits(), test.want)
		}
	})
}

func TestCountersAndObjectsOutlastAReloadThatTurnsTheAccessLogOn(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := newStratum1(t)
		s.start(service("cvmfs", origin.URL))
		small, large := publish(1000, origin).Path, publish(2*mib, origin).Path
		s.read(small)
		s.read(large)
		harness.WantMetric(t, s.Cache, "cacheproxy_requests_total", 2)

		s.Apply(s.spec(service("cvmfs", origin.URL), "monitoring: {accessLog: {}}"))
		want(t, "hits", s.read(small).Hit() && s.read(large).Hit(), true)
		wantStatus(t, s.get("/"), http.StatusForbidden)
		harness.WantMetric(t, s.Cache, "cacheproxy_requests_total", 4)
		harness.WantMetric(t, s.Cache, "cacheproxy_hits_total", 2)
		harness.WantMetric(t, s.Cache, "cacheproxy_refusals_total", 1)
		harness.Eventually(t, "the hits are logged", func() bool {
			return strings.Count(s.AccessLog(), small) == 1 && strings.Count(s.AccessLog(), large) == 1
		})
		harness.Eventually(t, "the engine's own counters are read", func() bool { return harness.Metric(t, s.Cache, "cacheproxy_objects") >= 2 })
		if s.engine == harness.Varnish {
			harness.WantMetric(t, s.Cache, "varnish_main_cache_hit", 2)
		}
	})
}

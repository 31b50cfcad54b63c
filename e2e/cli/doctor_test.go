package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func only(suffix string, fault sim.Fault) sim.Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, suffix) {
			fault(w, r, healthy)
		} else {
			healthy(w, r)
		}
	}
}

func answering(body string) sim.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { _, _ = io.WriteString(w, body) }
}

func closedPort(t *testing.T) string {
	t.Helper()
	server := sim.Start(t, http.NotFoundHandler())
	server.Stop()
	return server.Addr
}

func TestDoctorPassesAHealthySiteAndLeavesItsCountsAlone(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := newSite(t, engine)
		s.run("doctor").expect(0, "Nothing is wrong",
			`^ok +`+s.firstServer.Addr+` .*test\.example\.org.* revision 3`,
			`^ok +`+s.secondServer.Addr+` .*test\.example\.org.* revision 3`,
			`^ok +`+s.frontierServer.Addr+` .*atlr`,
			`^ok +cache .*test\.example\.org.* hit`,
			`^ok +cache .*atlr.* hit`)
		for service, traffic := range s.status().Replicas[0].Result.Traffic {
			if traffic.Requests != 0 {
				t.Errorf("%d of doctor's requests count as %s clients'", traffic.Requests, service)
			}
		}
	})
}

func TestDoctorNamesTheOriginAndItsFault(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.Varnish)
	s.run("doctor").expect(0)
	const terminal = "\x1b]0;title\a\x1b[2J\u009b2J\u202e"
	for _, c := range []struct {
		name   string
		origin *sim.Origin
		fault  sim.Fault
		want   string
	}{
		{"a corrupt catalog", &s.second.Origin, only("C", sim.Corrupt()), "does not match its hash"},
		{"a missing catalog", &s.second.Origin, only("C", sim.Status(404)), "lacks the root catalog"},
		{"a catalog cut short", &s.second.Origin, only("C", sim.Truncate(10)), "closed the connection"},
		{"a corrupt manifest", &s.second.Origin, only("published", sim.Corrupt()), "manifest.* not valid"},
		{"a login page", &s.second.Origin, answering("<html>" + terminal), "manifest.* not valid"},
		{"another repository's manifest", &s.second.Origin, answering(string(sim.Manifest("other.example.org", 9))), "manifest.* not valid"},
		{"an error status", &s.second.Origin, sim.Status(503), "responded with 503"},
		{"a refusal", &s.second.Origin, sim.Status(403), "responded with 403"},
		{"an early error", &s.frontier.Origin, sim.Replay("error_early"), "ORA-03113"},
		{"a late error", &s.frontier.Origin, sim.Replay("error_late"), "reports an error"},
		{"an error that addresses the terminal", &s.frontier.Origin, answering(`<frontier><global_error msg="` + terminal + `"/></frontier>`), `\\x1b\[2J`},
		{"a web server", &s.frontier.Origin, answering("<html>It works</html>"), "not a Frontier answer"},
	} {
		t.Log(c.name)
		address := s.secondServer.Addr
		if c.origin == &s.frontier.Origin {
			address = s.frontierServer.Addr
		}
		c.origin.SetFault(c.fault)
		s.run("doctor").expect(1, `^FAIL +`+address+` `, c.want, `^ok +`+s.firstServer.Addr, `^ok +cache .*test\.example\.org`)
		s.run("doctor", "-o", "json").expect(1, `"level": "failure"`)
		c.origin.SetFault(nil)
	}

	s.second.SetFault(sim.Hang())
	s.run("doctor", "--timeout", "2s").expect(1, `^FAIL +`+s.secondServer.Addr+` .*no answer in 2s`)
	s.secondServer.Stop()
	s.run("doctor").expect(1, `^FAIL +`+s.secondServer.Addr+` .*refuses connections`)
}

func TestDoctorWarnsOfALaggingOriginAndFailsOnARepositoryThatNoneHas(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.Varnish)
	s.second.Lag()
	s.run("doctor").expect(0, `^WARN +`+s.secondServer.Addr+` .*revision 2.*`+s.firstServer.Addr+` has 3`)
	s.second.Remove(sim.Root)
	s.run("doctor", "--repository", sim.Repository).expect(0, `^WARN +`+s.secondServer.Addr+` .*does not have test\.example\.org`)
	s.run("doctor", "--repository", "typo.example.org").expect(1, `^FAIL +cache .*typo\.example\.org.*404`)
}

func TestDoctorReachesOriginsThroughTheParentProxy(t *testing.T) {
	t.Parallel()
	origin := sim.Start(t, sim.NewStratum1())
	var doctors atomic.Int32
	parent := sim.Start(t, &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Host = origin.Addr
		if strings.Contains(r.In.UserAgent(), "doctor") {
			doctors.Add(1)
		}
	}})
	// Nothing listens there, so only the parent can answer.
	unreachable := closedPort(t)
	cache := harness.Start(t, fmt.Sprintf("upstream: {proxy: %q}\ncvmfs: {origins: [{url: 'http://%s', repositories: [%s]}]}", parent.URL, unreachable, sim.Repository))
	run(t, nil, "doctor", "--state-dir", cache.StateDir).expect(0, `^ok +`+unreachable+` .*revision 3`)
	if doctors.Load() == 0 {
		t.Error("the parent saw no request of doctor's")
	}
	parent.Stop()
	run(t, nil, "doctor", "--state-dir", cache.StateDir).expect(1, "upstream.proxy")
	run(t, nil, "doctor", "--state-dir", cache.StateDir, "--servlet", "atlr").expect(1, "does not serve frontier")
}

func TestDoctorChecksACacheFromAClientsMachine(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := newSite(t, engine)
		run(t, nil, "doctor", "--url", s.URL, "--admin", s.AdminURL).expect(0, "Nothing is wrong", "is ready", "admits this machine")
		if n := s.first.Count(sim.ManifestPath); n != 0 {
			t.Errorf("with no repository named, the origin was asked for its manifest %d times", n)
		}
		run(t, nil, "doctor", "--url", s.URL, "--repository", sim.Repository, "--servlet", "atlr").expect(0, `revision 3.* hit`, `atlr.* hit`)
		run(t, nil, "doctor", "--url", s.firstServer.URL).expect(1, "not a CacheProxy")
		run(t, nil, "doctor", "--url", closedPort(t)).expect(1, "refuses connections")

		s.Apply(s.spec + "access: {clients: [192.0.2.0/24]}")
		run(t, nil, "doctor", "--url", s.URL).expect(0, `^WARN .*access\.clients`)
		run(t, nil, "doctor", "--url", s.URL, "--repository", sim.Repository).expect(1, `^FAIL .*403`)
		harness.Eventually(t, "the replica reports the refusals", func() bool { return strings.Contains(s.run("doctor").stdout, "not in access.clients") })
		s.run("doctor").expect(0, `^ok +cache .*revision 3`)
	})
}

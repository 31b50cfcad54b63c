package behaviour

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// failsOverOnce checks that a bad first origin fails no read, and that later reads pass it by.
func (s *site) failsOverOnce(repository string, bad, good stratum1) {
	s.t.Helper()
	first := publishIn(repository, 20_000, sim.SHA1, bad, good)
	within(s.t, cvmfsSilence/2, func() { s.read(first.Path) })
	want(s.t, "requests to the good origin", good.Count(first.Path), 1)
	asked := 0
	for range 10 {
		object := publishIn(repository, 20_000, sim.SHA1, bad, good)
		s.read(object.Path)
		asked += bad.Count(object.Path)
	}
	// On a busy machine the good origin may be slow enough to be hedged.
	wantAtMost(s.t, "later requests to the bad origin", asked, 2)
}

func (s *site) returnsTo(origin, other stratum1) {
	s.t.Helper()
	harness.Eventually(s.t, "reads return to the first origin", func() bool {
		object := publish(100, origin, other)
		s.read(object.Path)
		return origin.Count(object.Path) == 1 && other.Count(object.Path) == 0
	})
}

func TestAnOriginThatIsDownCostsOneReadAndIsUsedAgainOnceItRecovers(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		bad, good := origins[0], origins[1]
		for name, fault := range map[string]sim.Fault{"hangs": sim.Hang(), "drops": sim.Drop(), "answers 503": sim.Status(503), "refuses": nil} {
			t.Log("the first origin", name)
			if bad.SetFault(fault); fault == nil {
				bad.Stop()
			}
			s.failsOverOnce(sim.Repository, bad, good)
			harness.Eventually(t, "the status shows the fault", func() bool { return !s.origins()[0].Healthy })
			if bad.SetFault(nil); fault == nil {
				must(t, bad.Restart())
			}
			s.returnsTo(bad, good)
		}
		if status := s.origins()[0]; status.Failovers < 4 || status.LastError == "" {
			t.Errorf("the first origin's status: %+v", status)
		}
	})
}

func TestAnOriginThatBotchesARepositoryCostsOneRead(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		bad, good := origins[0], origins[1]
		for name, fault := range map[string]sim.Fault{"lacks": sim.Status(404), "denies": sim.Status(403), "corrupts": sim.Corrupt()} {
			t.Log("the first origin", name)
			bad.SetFault(fault)
			s.failsOverOnce(name+".example.org", bad, good)
			bad.SetFault(nil)
		}
		t.Log("it still comes first for other repositories")
		s.returnsTo(bad, good)
	})
}

func TestASmallObjectThatBreaksOffComesFromAnotherOriginUnseen(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(3)
		origins[0].SetFault(sim.Truncate(1000))
		origins[1].SetFault(sim.Stall(1000, nil))
		object := publish(20_000, origins...)
		within(t, cvmfsSilence/2, func() { s.read(object.Path) })
		want(t, "requests to the third origin", origins[2].Count(object.Path), 1)
	})
}

func TestASickOriginIsProbedGently(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		origins[0].SetFault(sim.Status(500))
		start := time.Now()
		s.read(publish(100, origins...).Path)
		harness.Eventually(t, "it has been probed twice more", func() bool { return origins[0].Total() >= 4 })
		if took := time.Since(start); took < 6*time.Second {
			t.Errorf("two probes within %v", took)
		}
		want(t, "requests to the healthy origin: a probe and a read", origins[1].Total(), 2)
	})
}

func TestOriginsAreAskedOnlyForTheirRepositories(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		a, b := newStratum1(t), newStratum1(t)
		s.start(fmt.Sprintf(`cvmfs: {origins: [{url: %q, repositories: ["*.a.org"]}, {url: %q, repositories: ["*.b.org"]}]}`, a.URL, b.URL))
		object := publishIn("sw.b.org", 100, sim.SHA1, a, b)
		s.read(object.Path)
		want(t, "requests to the other origin", a.Count(object.Path), 0)
		// 403 sends the client to its next proxy, which may have an origin for it.
		wantStatus(t, s.get(publishIn("sw.c.org", 100, sim.SHA1, a, b).Path), http.StatusForbidden)
	})
}

func TestFrontierFailsOver(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(7)
		origins[0].Stop()
		for i, fault := range []sim.Fault{sim.Drop(), sim.Replay("busy_503"), sim.Replay("error_early"), sim.Replay("global_error"), sim.Replay("truncated")} {
			origins[i+1].SetFault(fault)
		}
		first, second := sim.Query("first"), sim.Query("second")
		wantVersion(t, first, 1, s.query(first))
		wantVersion(t, second, 1, s.query(second))
		for i, origin := range origins[1:6] {
			if origin.Count(first) == 0 || origin.Count(second) > 0 {
				t.Errorf("origin %d got %d first queries and %d second ones", i+1, origin.Count(first), origin.Count(second))
			}
		}
	})
}

func TestFrontierLeavesAHungServerBeforeTheClientGivesUp(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		origins[0].SetFault(sim.Hang())
		first, second := sim.Query("first"), sim.Query("second")
		within(t, frontierSilence, func() { wantVersion(t, first, 1, s.query(first)) })
		wantVersion(t, second, 1, s.query(second))
		want(t, "later queries to the hung server", origins[0].Count(second), 0)
	})
}

func TestASlowQueryRunsOnce(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		origins[0].SetLatency(5 * time.Second)
		uri := sim.Query("slow")
		for _, answer := range s.crowd(uri, frontierID) {
			wantVersion(t, uri, 1, answer)
		}
		want(t, "queries to the first server", origins[0].Count(uri), 1)
		want(t, "queries to the second", origins[1].Count(uri), 0)
	})
}

func TestASlowQueryThatFailsIsNotRepeatedUnlessTheClientAsksAgain(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		origins[0].SetLatency(2500 * time.Millisecond)
		origins[0].SetFault(sim.Replay("error_early"))
		uri := sim.Query("slow")
		want(t, "body", string(s.query(uri).Body), string(sim.Recorded("error_early")))
		want(t, "queries to the second server", origins[1].Count(uri), 0)
		wantVersion(t, uri, 1, s.query(uri))
		want(t, "queries to the first server", origins[0].Count(uri), 1)
	})
}

func secureStratum1(t *testing.T) (server *httptest.Server, caBundle []byte) {
	t.Helper()
	server = httptest.NewTLSServer(sim.NewStratum1())
	t.Cleanup(server.Close)
	caBundle, err := json.Marshal(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	must(t, err)
	return server, caBundle
}

func TestAnHTTPSOriginNeedsACertificateThatIsTrusted(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		server, caBundle := secureStratum1(t)
		s.start(service("cvmfs", server.URL))
		answer := s.get(sim.Objects()[0])
		expectProxyFailover(t, answer)
		if !strings.Contains(string(answer.Body), "certificate") {
			t.Errorf("the answer does not name the cause: %q", answer.Body)
		}
		s.Apply(s.spec(service("cvmfs", server.URL), fmt.Sprintf("upstream: {caBundle: %s}", caBundle)))
		s.read(sim.Objects()[0])
	})
}

// parentProxy takes every request to one server, whatever it names, and every tunnel to another.
func parentProxy(t *testing.T, plain, secure string) *sim.Server {
	t.Helper()
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = plain }}
	return sim.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			forward.ServeHTTP(w, r)
			return
		}
		server, err := new(net.Dialer).DialContext(r.Context(), "tcp", secure)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(client, server) //nolint:errcheck // It ends when either side closes.
		_, _ = io.Copy(server, client)
	}))
}

func TestAParentProxyCarriesEveryRequest(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		frontier := newServlet(t)
		secure, caBundle := secureStratum1(t)
		parent := parentProxy(t, frontier.Addr, secure.Listener.Addr().String())
		// Neither name resolves here. The first is the one in httptest's certificate.
		s.start(service("cvmfs", "https://example.com"), service("frontier", "http://frontier.invalid:8000"),
			fmt.Sprintf("upstream: {proxy: %q, caBundle: %s}", parent.URL, caBundle))
		s.read(sim.Objects()[0])
		uri := sim.Query("a")
		wantVersion(t, uri, 1, s.query(uri))
		want(t, "Host", frontier.RequestsFor(uri)[0].Host, "frontier.invalid:8000")
	}))
}

func TestAProxyInTheEnvironmentIsIgnored(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		origin, proxy := newStratum1(t), newStratum1(t)
		host, port, _ := net.SplitHostPort(origin.Addr)
		harness.StartDNSServer(t).SetAddresses("s1.test", host)
		s.Cache = harness.New(t, s.spec(service("cvmfs", "http://s1.test:"+port)))
		s.Env = []string{"http_proxy=" + proxy.URL, "HTTP_PROXY=" + proxy.URL, "no_proxy=", "NO_PROXY="}
		s.Start()
		s.read(sim.Objects()[0])
		want(t, "requests to the proxy", proxy.Total(), 0)
	}))
}

package behaviour

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestFetchOutlivesItsClientAndSlowIsNotDown(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		cvmfs, frontier := s.withBoth()
		cvmfs.SetLatency(7 * time.Second)
		frontier.SetLatency(11 * time.Second)
		object, uri := publish(1000, cvmfs), sim.Query("slow")
		for _, path := range []string{object.Path, uri} {
			client, target := s.client("", path)
			client.Timeout = 3 * time.Second
			if _, err := harness.Fetch(t.Context(), client, target, frontierID); !os.IsTimeout(err) {
				t.Errorf("%s: error %v, expected the client's timeout", path, err)
			}
		}
		want(t, "manifest", string(s.get(sim.ManifestPath).Body), string(sim.File(sim.ManifestPath)))
		want(t, "the retry hits", s.read(object.Path).Hit(), true)
		wantVersion(t, uri, 1, s.query(uri))
		want(t, "requests", cvmfs.Count(object.Path)+frontier.Count(uri), 2)
	})
}

func TestLostRequestIsRepeatedAndAStalledQueryIsLeft(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		cvmfs, stalling, healthy := newStratum1(t), newServlet(t), newServlet(t)
		s.start(service("cvmfs", cvmfs.URL), service("frontier", stalling.URL, healthy.URL))
		object, uri := publish(1000, cvmfs), sim.SizedQuery("stalled", 10_000)
		stalling.SetFault(sim.Stall(5000, nil))
		stalled := s.open(uri, frontierID)
		defer stalled.Body.Close()

		cvmfs.SetFault(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			cvmfs.SetFault(nil)
			sim.Hang()(w, r, serve)
		})
		s.read(object.Path)
		// The client's own timeout has passed by now.
		time.Sleep(frontierSilence - 8*time.Second)
		wantVersion(t, uri, 1, s.query(uri))
	})
}

func TestTransientFaultOfTheOnlyOriginIsRetried(t *testing.T) {
	each(t, func(_ *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		for _, fault := range []sim.Fault{sim.Truncate(100), sim.Drop()} {
			var once sync.Once
			origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
				once.Do(func() { fault(w, r, healthy) })
				healthy(w, r)
			})
			s.read(publish(1000, origin).Path)
		}
	})
}

func TestLostUplinkSendsClientsToTheirNextProxy(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins, frontier := []stratum1{newStratum1(t), newStratum1(t)}, newServlet(t)
		const timeout = 6 * time.Second
		s.start(service("cvmfs", origins[0].URL, origins[1].URL), service("frontier", frontier.URL), "upstream: {timeout: 6s}")
		object := publish(100, origins...)
		for _, origin := range []*sim.Origin{&origins[0].Origin, &origins[1].Origin, &frontier.Origin} {
			origin.SetFault(sim.Hang())
		}
		var query sync.WaitGroup
		query.Go(func() { _, _ = s.fetch(sim.Query("a"), frontierID) })
		for _, response := range s.crowd(object.Path) {
			expectProxyFailover(t, response)
			if !strings.Contains(string(response.Body), origins[0].Addr) {
				t.Errorf("the response does not name the origin: %q", response.Body)
			}
		}
		query.Wait()
		wantAtMost(t, "requests", origins[0].Count(object.Path), 2)

		t.Log("the origins are known to be down, so no request waits for the timeout")
		for _, path := range []string{publish(100, origins...).Path, sim.ManifestPath, sim.Query("b")} {
			within(t, timeout-time.Second, func() { expectProxyFailover(t, s.getFrom(origins[0].Addr, path, frontierID)) })
		}

		t.Log("an origin that has recovered is used at once")
		origins[1].SetFault(nil)
		frontier.SetFault(nil)
		s.read(publish(100, origins...).Path)
		wantVersion(t, sim.Query("c"), 1, s.query(sim.Query("c")))
	})
}

func TestFrontierServerWithLowThroughputGetsNoFurtherQuery(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withServlets(2)
		origins[0].SetFault(sim.Trickle(100, 100*time.Millisecond))
		first, second := sim.SizedQuery("first", 3000), sim.Query("second")
		wantVersion(t, first, 1, s.query(first))
		wantVersion(t, second, 1, s.query(second))
		want(t, "queries to the slow server", origins[0].Count(second), 0)
	})
}

func TestOriginWithLowThroughputIsReplacedInMidBody(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		// Alone, this origin would need more than the test's timeout for each object.
		origins[0].SetFault(sim.Trickle(50, 100*time.Millisecond))
		var clients sync.WaitGroup
		for _, size := range []int64{60_000, 300_000, 5 * mib} {
			path := publish(size, origins...).Path
			clients.Go(func() {
				response, err := s.fetch(path)
				if _, verifyErr := sim.Verify(path, strings.NewReader(string(response.Body))); err != nil || verifyErr != nil {
					t.Errorf("%d bytes: %v, %v", size, err, verifyErr)
				}
			})
		}
		clients.Wait()
		harness.Eventually(t, "later misses skip the slow origin", func() bool {
			object := publish(60_000, origins...)
			s.read(object.Path)
			return origins[0].Count(object.Path) == 0
		})
	})
}

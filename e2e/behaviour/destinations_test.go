package behaviour

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const destinations = `access: {destinations: ["*.far.test"]}`

func TestDestinationIsContactedDirectlyAndSharesOnlyVerifiedObjects(t *testing.T) {
	eachForm(t, isolated(func(t *testing.T, s *site) {
		names, good, faulty := harness.StartDNSServer(t), stratum1At(t, "192.0.2.1"), stratum1At(t, "192.0.2.2")
		names.SetAddresses("good.far.test", "192.0.2.1")
		names.SetAddresses("faulty.far.test", "192.0.2.2")
		names.SetAddresses("unlisted.test", "192.0.2.1")
		origin, _ := s.withBoth(destinations)
		const goodHost, faultyHost = "good.far.test:8000", "faulty.far.test:8000"

		object := publish(1000, good, origin)
		wantObject(t, object.Path, s.getFrom(goodHost, object.Path))
		want(t, "the object hits for a mirror's client", s.read(object.Path).Hit(), true)
		want(t, "requests to the origin", origin.Count(object.Path), 0)
		object = publish(1000, good, origin)
		s.read(object.Path)
		want(t, "a mirror's object hits for the destination's client", s.getFrom(goodHost, object.Path).Hit(), true)

		object = publish(1000, good)
		expectProxyFailover(t, s.getFrom("unlisted.test:8000", object.Path))
		wantStatus(t, s.getFrom(faultyHost, object.Path), http.StatusNotFound)
		wantObject(t, object.Path, s.getFrom(goodHost, object.Path))

		object = publish(1000, good, faulty)
		faulty.SetFault(sim.Corrupt())
		wantFailure(t, s.getFrom(faultyHost, object.Path))
		wantObject(t, object.Path, s.getFrom(goodHost, object.Path))

		t.Log("concurrent misses under two keys do not wait for each other")
		for range 20 {
			object = publish(1000, good, origin)
			var other sync.WaitGroup
			other.Go(func() { _, _ = s.Fetch(object.Path) })
			wantObject(t, object.Path, s.getFrom(goodHost, object.Path))
			other.Wait()
		}

		t.Log("a client that leaves a silent destination does not wait for it again")
		object = publish(1000, good, faulty)
		faulty.SetFault(sim.Hang())
		go s.Fetch("http://" + faultyHost + object.Path) //nolint:errcheck // It ends with the test.
		harness.Eventually(t, "the silent destination has the request", func() bool { return faulty.Count(object.Path) > 0 })
		wantObject(t, object.Path, s.getFrom(goodHost, object.Path))

		want(t, "the origin's manifest", string(s.get(sim.ManifestPath).Body), string(sim.File(sim.ManifestPath)))
		good.Put(sim.ManifestPath, sim.Manifest(sim.Repository, 1))
		want(t, "the destination's manifest", string(s.getFrom(goodHost, sim.ManifestPath).Body), string(sim.Manifest(sim.Repository, 1)))
		want(t, "the origin's manifest", string(s.get(sim.ManifestPath).Body), string(sim.File(sim.ManifestPath)))

		t.Log("a redirect to a destination is followed, and the object is verified")
		object = publish(1000, good)
		origin.SetFault(sim.Redirect("http://" + goodHost))
		s.read(object.Path)
		good.SetFault(sim.Corrupt())
		wantFailure(t, s.getFrom(origin.Addr, publish(1000, good).Path))
		good.SetFault(nil)

		origin.Stop()
		object = publish(1000, good)
		wantObject(t, object.Path, s.getFrom(goodHost, object.Path))
	}))
}

func TestFrontierDestinationAloneRespondsToItsQueries(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		names, testDatabase, production := harness.StartDNSServer(t), sim.NewFrontier(), sim.NewFrontier()
		testDatabase.SetVersion(7)
		harness.ServeAt(t, "192.0.2.1", testDatabase)
		harness.ServeAt(t, "192.0.2.2", production)
		names.SetAddresses("test.far.test", "192.0.2.1")
		names.SetAddresses("origin.far.test", "192.0.2.2")
		// The test server is an origin too, but not of atlr.
		s.start(destinations, `frontier: {origins: [{url: "http://origin.far.test:8000", servlets: [atlr]}, {url: "http://test.far.test:8000", servlets: [third]}]}`)
		const host = "test.far.test:8000"
		for _, uri := range []string{sim.Query("a"), sim.Query("a") + "&sec=sig"} {
			wantVersion(t, uri, 1, s.query(uri))
			wantVersion(t, uri, 7, s.getFrom(host, uri, frontierID))
			wantVersion(t, uri, 1, s.query(uri))
		}
		want(t, "an origin that also matches destinations shares the key", s.getFrom("origin.far.test:8000", sim.Query("a"), frontierID).Hit(), true)
		uri := strings.Replace(sim.Query("a"), "atlr", "other", 1)
		wantVersion(t, uri, 7, s.getFrom(host, uri, frontierID))
		wantVersion(t, uri, 1, s.getFrom("origin.far.test:8000", uri, frontierID))
		expectProxyFailover(t, s.query(uri))
	}))
}

func TestADestinationMayNotBeLoopbackOrLinkLocal(t *testing.T) {
	eachForm(t, isolated(func(t *testing.T, s *site) {
		names, inside := harness.StartDNSServer(t), sim.NewStratum1()
		harness.ServeAt(t, "169.254.7.7", inside)
		sim.StartAt(t, "127.0.0.1:8000", inside)
		sim.StartAt(t, "[::1]:8000", inside)
		origin := newStratum1(t)
		origin.Remove(sim.Root)
		parent := parentProxy(t, "127.0.0.1:8000", "")
		cvmfs := fmt.Sprintf(`cvmfs: {origins: [{url: %q, repositories: [elsewhere]}]}`, origin.URL)
		s.start(destinations, cvmfs)
		refused := func() {
			for i, address := range []string{"127.0.0.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "169.254.7.7"} {
				name := fmt.Sprintf("n%d.far.test", i)
				names.SetAddresses(name, address)
				want(t, address, s.getFrom(name+":8000", sim.ManifestPath).Status, http.StatusForbidden)
			}
			want(t, "requests that got inside", inside.Total()-inside.Count("/cvmfs/info/v1/repositories.json"), 0)
		}
		refused()
		s.Apply(s.spec(destinations, cvmfs, fmt.Sprintf("upstream: {proxy: %q}", parent.URL)))
		refused()
		wantStatus(t, s.getFrom("known-only-to-the-parent.far.test:8000", sim.ManifestPath), http.StatusOK)
	}))
}

func TestOwnNameThatMatchesDestinationsIsServedFromTheOrigins(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		cvmfs, frontier := newStratum1(t), newServlet(t)
		harness.Run(t, "ip", "address", "add", "10.0.0.1", "dev", "lo")
		harness.StartDNSServer(t).SetAddresses("cache.far.test", "10.0.0.1")
		// The cache's own source address is not a client's.
		s.Cache = harness.New(t, s.spec(`access: {destinations: ["*.far.test"], clients: [127.0.0.0/8]}`, service("cvmfs", cvmfs.URL), service("frontier", frontier.URL)))
		s.Addr = net.JoinHostPort("10.0.0.1", "6081")
		s.URL = "http://" + s.Addr
		s.Start()
		requestAs := func(host, path string) harness.Answer {
			response, err := harness.Fetch(t.Context(), harness.NewClient("127.0.0.1", nil), s.URL+path, "Host: "+host, frontierID)
			must(t, err)
			return response
		}
		want(t, "manifest", string(requestAs("cache.far.test:6081", sim.ManifestPath).Body), string(sim.File(sim.ManifestPath)))
		for _, path := range []string{publish(100).Path, sim.Root + "/external"} {
			wantStatus(t, requestAs("cache.far.test:6081", path), http.StatusNotFound)
			want(t, "requests", cvmfs.Count(path), 1)
		}
		// Frontier's client omits the port.
		wantVersion(t, sim.Query("a"), 1, requestAs("cache.far.test", sim.Query("a")))
	}))
}

package behaviour

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func stratum1At(t *testing.T, address string) stratum1 {
	t.Helper()
	origin := sim.NewStratum1()
	return stratum1{origin, harness.ServeAt(t, address, origin)}
}

func TestABlackHoledOriginCostsOneRead(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		bad, good := stratum1At(t, "192.0.2.1"), stratum1At(t, "192.0.2.2")
		s.start(service("cvmfs", bad.URL, good.URL))
		lift := harness.DropPackets(t, "192.0.2.1")
		s.failsOverOnce(sim.Repository, bad, good)
		want(t, "the first origin is healthy", s.origins()[0].Healthy, false)
		lift()
		s.returnsTo(bad, good)
	}))
}

func TestFrontierLeavesAServerThatTakesNoConnection(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		bad, good := sim.NewFrontier(), newServlet(t)
		server := harness.ServeAt(t, "192.0.2.1", bad)
		s.start(service("frontier", server.URL, good.URL))
		// On a connection that is still open, a black hole looks like a slow query.
		server.Stop()
		must(t, server.Restart())
		lift := harness.DropPackets(t, "192.0.2.1")
		uri := sim.Query("a")
		within(t, frontierSilence/2, func() { wantVersion(t, uri, 1, s.query(uri)) })
		lift()
		harness.Eventually(t, "the first server is reached", func() bool { return bad.Total() > 1 && s.origins()[0].Healthy })
		want(t, "queries that reached it late", bad.Count(uri), 0)
	}))
}

func TestANameIsFollowedAsItAppearsMovesAndVanishes(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		names, old, moved := harness.StartDNSServer(t), stratum1At(t, "192.0.2.1"), stratum1At(t, "2001:db8::2")
		s.start(service("cvmfs", "http://s1.test:8000"))
		expectProxyFailover(t, s.get(publish(100, old).Path))

		names.SetAddresses("s1.test", "192.0.2.1")
		s.read(publish(100, old).Path)

		// The old address still answers, on a connection that never goes idle for long.
		names.SetAddresses("s1.test", "2001:db8::2")
		s.returnsTo(moved, old)

		names.SetAddresses("s1.test")
		moved.Stop()
		must(t, moved.Restart())
		s.read(publish(100, moved).Path)
	}))
}

func TestEveryAddressOfANameIsTried(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		names := harness.StartDNSServer(t)
		stratum1At(t, "2001:db8::1").Stop()
		stratum1At(t, "192.0.2.1")
		stratum1At(t, "192.0.2.2")
		harness.DropPackets(t, "192.0.2.1")
		harness.DropPackets(t, "192.0.2.2")
		one, other := stratum1At(t, "192.0.2.3"), stratum1At(t, "192.0.2.4")
		names.SetAddresses("s1.test", "2001:db8::1", "192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4")
		s.Cache = harness.Start(t, s.spec(service("cvmfs", "http://s1.test:8000")))
		object := publish(100, one, other)
		s.read(object.Path)

		t.Log("an address that accepts connections and then fails is left too")
		if one.Count(object.Path) == 0 {
			one, other = other, one
		}
		one.SetFault(sim.Status(500))
		harness.Eventually(t, "reads go to the other address", func() bool {
			return s.get(publish(100, one, other).Path).Status == http.StatusOK
		})
	}))
}

func TestThePresetsWorkFastestFirst(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		// Here these names are this test's own servers, and no other resolves.
		names, far, near, cms, signer := harness.StartDNSServer(t), stratum1At(t, "192.0.2.1"), stratum1At(t, "192.0.2.2"), sim.NewFrontier(), sim.NewFrontier()
		far.SetLatency(2 * time.Second)
		names.SetAddresses("cvmfs-stratum-one.cern.ch", "192.0.2.1")
		names.SetAddresses("cvmfs-s1fnal.opensciencegrid.org", "192.0.2.2")
		harness.ServeAt(t, "192.0.2.3", cms)
		names.SetAddresses("cmsfrontier2.cern.ch", "192.0.2.3")
		harness.ServeAt(t, "192.0.2.4", signer)
		names.SetAddresses("atlasfrontier1-ai.cern.ch", "192.0.2.4")
		atlas := sim.NewFrontier()
		sim.StartAt(t, "192.0.2.3:80", atlas)
		names.SetAddresses("v4fb.cern.ch", "192.0.2.3")
		s.start("cvmfs: {}", "frontier: {}")

		want(t, "requests before any client", far.Total()+near.Total()+cms.Total()+atlas.Total()+len(s.origins()), 0)

		for _, repository := range []string{"atlas.cern.ch", "unlisted.example.org"} {
			object := publishIn(repository, 100, sim.SHA1, far, near)
			s.read(object.Path)
			want(t, "requests to the nearer Stratum 1", near.Count(object.Path), 1)
		}
		wantAtMost(t, "requests to the farther one, a probe included", far.Total(), 3)
		want(t, "requests to Frontier's presets before any query", cms.Total()+atlas.Total(), 0)

		uri := sim.Query("a")
		wantVersion(t, uri, 1, s.query(uri))
		want(t, "Host", atlas.RequestsFor(uri)[0].Host, "v4fb.cern.ch")
		wantVersion(t, uri+"&sec=sig", 1, s.getFrom("atlasfrontier1-ai.cern.ch:8000", uri+"&sec=sig", frontierID))
		want(t, "queries to the signer", signer.Count(uri)+signer.Count(uri+"&sec=sig"), 1)
		uri = strings.Replace(uri, "atlr", "FrontierProd", 1)
		wantVersion(t, uri, 1, s.query(uri))
		want(t, "queries to CMS's server", cms.Count(uri), 1)

		t.Log("an unknown servlet goes only to a preset that the client names")
		uri = strings.Replace(uri, "FrontierProd", "PromptProd", 1)
		expectProxyFailover(t, s.getFrom("db.example.org:8000", uri, frontierID))
		want(t, "queries to CMS's server", cms.Count(uri), 0)
		wantVersion(t, uri, 1, s.getFrom("cmsfrontier2.cern.ch:8000", uri, frontierID))
		expectProxyFailover(t, s.getFrom("db.example.org:8000", uri, frontierID))

		t.Log("a server that clients name is the last resort")
		atlas.SetFault(sim.Status(http.StatusServiceUnavailable))
		wantVersion(t, sim.Query("b"), 1, s.getFrom("atlasfrontier1-ai.cern.ch:8000", sim.Query("b"), frontierID))
	}))
}

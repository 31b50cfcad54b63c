package replicas

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestOriginErrorDoesNotBlockTheOwnersCachedObjects(t *testing.T) {
	g := newGroup(t, 3)
	g.start(g.replicas...)
	cached := g.objects(60, 1000)
	g.readAll(cached, g.replicas[0])
	g.stratum1.SetLatency(1200 * time.Millisecond)
	g.stratum1.SetFault(sim.Status(http.StatusGatewayTimeout))
	var clients sync.WaitGroup
	for _, path := range g.objects(24, 1000) {
		clients.Go(func() {
			if response, err := g.replicas[1].Fetch(path); err != nil || response.Status != http.StatusGatewayTimeout {
				t.Errorf("status %d, error %v, expected the origin's 504", response.Status, err)
			}
		})
	}
	clients.Wait()
	g.readAll(cached, g.replicas[1])
}

func TestOwnerWithASilentOriginFailsNoReadOnTheOthers(t *testing.T) {
	g := newGroup(t, 2)
	silent := sim.NewStratum1()
	silent.SetFault(sim.Hang())
	g.replicas[1].Write("cvmfs: {origins: [{url: '" + sim.Start(t, silent).URL + "'}]}")
	g.start(g.replicas...)
	var clients sync.WaitGroup
	for _, path := range g.objects(30, 1000) {
		clients.Go(func() { g.read(g.replicas[0], path) })
	}
	clients.Wait()
	if g.sharing(g.replicas[0]).Fallbacks == 0 {
		t.Error("the other replica owned no object")
	}
}

func TestRefreshWithoutAnIDPurgesNoReplica(t *testing.T) {
	g := newGroup(t, 2)
	g.start(g.replicas...)
	query, marker := sim.Query("kept"), sim.Query("marker")
	for _, replica := range g.replicas {
		replica.Get(query, withID)
		replica.Get(query, "Cache-Control: no-cache")
	}
	// A later, real refresh shows that invalidations have been processed.
	g.replicas[0].Get(marker, withID)
	g.frontier.SetVersion(2)
	g.replicas[0].Get(marker, withID, "Cache-Control: no-cache")
	harness.Eventually(t, "the refresh is visible", func() bool { return sim.VerifyAnswer(marker, 2, g.replicas[1].Get(marker, withID).Body) == nil })
	time.Sleep(time.Second)
	for _, replica := range g.replicas {
		if err := sim.VerifyAnswer(query, 1, replica.Get(query, withID).Body); err != nil {
			t.Error(err)
		}
	}
}

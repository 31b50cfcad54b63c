package squid

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"path/filepath"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestAFullCacheKeepsWhatIsNewAndWhatIsInUse(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "64Mi")
	_, frontier := servlet(t)
	cache := harness.Start(t, spec+frontier)
	cache.Get(sim.Query("kept"), frontierID)
	hot, churn := harness.AddObjects(origin, 1, mib)[0].Path, harness.AddObjects(origin, 150, mib)
	for _, object := range churn {
		cache.Get(hot)
		cache.Get(object.Path)
	}
	for _, object := range churn[120:] {
		wantServed(t, "a recent object", cache.Get(object.Path), "hit")
	}
	want(t, "fetches of the object in use", origin.Count(hot), 1)
	wantServed(t, "Frontier's answer", cache.Get(sim.Query("kept"), frontierID), "hit")
	wantServed(t, "an old object", cache.Get(churn[0].Path), "fwd=miss")
	if harness.Metric(t, cache, "cacheproxy_evictions_total") < 100 {
		t.Error("the evictions are not counted")
	}
}

func TestOurOwnRequestsAreUncountedAndAPrefetchStoresNothing(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+"access: {clients: [192.0.2.1]}")
	control := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(cache.StateDir, "control.sock"))
	}}
	defer control.CloseIdleConnections()
	path := harness.AddObjects(origin, 1, 1000)[0].Path
	ask := func(method string, header http.Header) string {
		request, _ := http.NewRequestWithContext(t.Context(), method, "http://any.test/fetch"+path, nil)
		request.Header = header
		response, err := control.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.Header.Get("Cache-Status")
	}
	prefetch := http.Header{"Cacheproxy-Prefetch": {"1"}}
	for range 2 {
		want(t, "a prefetch", ask(http.MethodHead, prefetch), "cacheproxy; fwd=bypass")
	}
	ask(http.MethodGet, http.Header{})
	want(t, "a prefetch of what is held", ask(http.MethodHead, prefetch), "cacheproxy; hit")

	want(t, "a client", cache.Get(path).Status, http.StatusForbidden)
	harness.WantMetric(t, cache, `cacheproxy_refusals_total`, 1)
	harness.WantMetric(t, cache, "cacheproxy_requests_total", 0)
}

func TestStatusReportsSquidsObjectsConnectionsAndTransfers(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "256Mi")
	cache := harness.Start(t, spec)
	for _, object := range harness.AddObjects(origin, 3, 1000) {
		_ = harness.Dial(t, "", cache.Addr).Send(object.Path)
	}
	_ = harness.Dial(t, "", cache.Addr).Send(harness.AddObjects(origin, 1, 40*mib)[0].Path)
	type engine struct {
		Name                           string
		Objects, Connections, InFlight int
	}
	var status struct{ Engine engine }
	defer func() { t.Logf("%+v", status) }()
	harness.Eventually(t, "the status is right", func() bool {
		return json.Unmarshal(cache.Admin("/status").Body, &status) == nil && status.Engine == engine{"squid", 3, 4, 1}
	})
}

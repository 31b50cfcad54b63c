package production

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// mixedSizes publishes so many bytes of objects from 200 bytes to 200 MB.
func mixedSizes(origin *sim.Stratum1, total int64) (mixed []sim.Object) {
	random := rand.New(rand.NewPCG(5, 12))
	for ; total > 0; total -= mixed[len(mixed)-1].Size {
		mixed = append(mixed, harness.AddObjects(origin, 1, int64(200*math.Pow(1e6, random.Float64())))...)
	}
	return mixed
}

func TestChurnOfTenTimesTheCacheStaysWithinItsLimit(t *testing.T) {
	eachEngineInTurn(t, func(t *testing.T, engine harness.Engine) {
		origin, spec := site(t, "512Mi")
		cache := harness.StartWithin(t, engine.Spec(spec), 730)
		add := func(count int, size int64) []sim.Object { return harness.AddObjects(origin, count, size) }
		// Each phase leaves its objects to the next. The odd sizes are the worst for the engine's allocator.
		var phases [][]sim.Object
		clients := 8
		if engine == harness.Varnish {
			phases = [][]sim.Object{add(60_000, 200), add(7000, 65_537), add(20_000, 16_385), mixedSizes(origin, 3<<30), add(4, 200_000_000), add(8000, 65_537)}
		} else {
			phases = [][]sim.Object{add(45_000, 200), add(12_000, 65_537), mixedSizes(origin, 3500*mib), add(4, 200_000_000), add(10_000, 3900)}
			// Two of the largest fill the room for answers in transit.
			clients = 2
		}
		for _, phase := range phases {
			harness.ReadAll(t, cache, phase, clients)
			t.Logf("%d MiB after %d objects", harness.Resident(cache), len(phase))
		}
		if harness.Metric(t, cache, "cacheproxy_evictions_total") == 0 {
			t.Error("it was never full")
		}
	})
}

func TestTheSmallestLimitHoldsAFloodOfTinyObjects(t *testing.T) {
	origin := sim.NewStratum1()
	cache := harness.StartWithin(t, fmt.Sprintf("cvmfs: {origins: [{url: %q}]}\nresources: {limits: {memory: 244Mi}}", sim.Start(t, origin).URL), 244)
	tiny := harness.AddObjects(origin, 60_000, 200)
	harness.ReadAll(t, cache, tiny, 8)
	recent := harness.AddObjects(origin, 5000, 200)
	harness.ReadAll(t, cache, recent, 8)
	before := origin.Bytes()
	if harness.ReadAll(t, cache, recent, 8); origin.Bytes() != before || cache.Get(tiny[0].Path).Hit() {
		t.Error("new objects no longer take the place of old ones")
	}
	if header := cache.Get(recent[4999].Path).Header; strings.Contains(fmt.Sprint(header), "Cacheproxy-") {
		t.Errorf("a client got %v", header)
	}
	harness.ReadAll(t, cache, harness.AddObjects(origin, 640, mib), 8)
}

func TestCVMFSChurnCannotEvictFrontierData(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+fmt.Sprintf("frontier: {origins: [{url: %q}]}", sim.Start(t, sim.NewFrontier()).URL))
	cache.Get(sim.Query("kept"), "X-Frontier-Id: "+sim.FrontierID)
	churn := harness.AddObjects(origin, 200, mib)
	harness.ReadAll(t, cache, churn, 2)
	if cache.Get(churn[0].Path).Hit() || !cache.Get(sim.Query("kept"), "X-Frontier-Id: "+sim.FrontierID).Hit() {
		t.Error("the churn evicted nothing, or the wrong thing")
	}
}

// largestRequest fills the limits on a request's size and on its number of headers.
func largestRequest(uri, refresh string, marker byte) string {
	request := "GET " + uri + " HTTP/1.1\r\nHost: frontier.example.org\r\nX-Frontier-Id: " + sim.FrontierID + "\r\nCache-Control: " + refresh + "\r\n"
	request += strings.Repeat("X-Filler: 1\r\n", 46) + "User-Agent: "
	return request + strings.Repeat(string(marker), 12<<10-len(request)-16) + "\r\n\r\n"
}

func TestTheLargestRequestOverflowsNoWorkspaceAndLeaksIntoNoAnswer(t *testing.T) {
	t.Parallel()
	cache := harness.Start(t, fmt.Sprintf("frontier: {origins: [{url: %q}]}\naccess: {destinations: ['*.example.net']}\nmonitoring: {accessLog: {}}", sim.Start(t, sim.NewFrontier()).URL))
	var clients sync.WaitGroup
	markers := []byte("ghijklmn")
	for n, marker := range markers {
		conn := harness.Dial(t, "", cache.Addr)
		clients.Go(func() {
			uri := sim.Query(strings.Repeat(string(marker), []int{4500, 8000, 11300}[n%3]))
			for i := range 60 {
				_, _ = conn.Write([]byte(largestRequest(uri, []string{"max-stale=1", "max-stale=1,max-age=0", "no-cache"}[i%3], marker)))
				answer, err := conn.Receive()
				if err == nil {
					err = sim.VerifyAnswer(uri, 1, answer.Body)
				}
				if err != nil || answer.Status != http.StatusOK {
					t.Errorf("request %d of %d bytes: %d, %v", i, len(uri), answer.Status, err)
					return
				}
				for _, other := range markers {
					if bytes.Contains(fmt.Append(nil, answer.Header), bytes.Repeat([]byte{other}, 4)) {
						t.Errorf("a request's bytes are in %v", answer.Header)
					}
				}
			}
		})
	}
	clients.Wait()
	harness.Eventually(t, "all are counted", func() bool { return t.Failed() || harness.Metric(t, cache, "cacheproxy_requests_total") >= 480 })
	if overflows := harness.Metric(t, cache, "cacheproxy_workspace_overflows_total"); overflows != 0 {
		t.Errorf("%v overflows", overflows)
	}
}

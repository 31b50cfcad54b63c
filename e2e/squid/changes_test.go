package squid

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// ask reads an object, and reports whether the cache said that it would close the connection.
func ask(conn harness.Connection, path string) (closing bool, err error) {
	_ = conn.Send(path)
	response, err := http.ReadResponse(conn.Answers, nil)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return false, fmt.Errorf("%s: %v", response.Status, response.Header)
	}
	_, err = sim.Verify(path, response.Body)
	return response.Close, err
}

// keepAsking has clients alternate hits and misses until stop is called. Half of them connect anew
// for each request, and none repeats one that fails.
func keepAsking(t *testing.T, origin *sim.Stratum1, address string) (stop func() (requests int64)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	var clients sync.WaitGroup
	var requests atomic.Int64
	for n := range 8 {
		clients.Go(func() {
			conn := harness.Dial(t, "", address)
			defer func() { _ = conn.Close() }()
			for i := 0; ctx.Err() == nil; i++ {
				path := sim.Objects()[n]
				if i%2 == 1 {
					path = harness.AddObjects(origin, 1, 500)[0].Path
				}
				closing, err := ask(conn, path)
				if err != nil {
					t.Errorf("client %d, request %d: %v", n, i, err)
					return
				}
				if closing || n%2 == 1 {
					_ = conn.Close()
					conn = harness.Dial(t, "", address)
				}
				requests.Add(1)
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	return func() int64 {
		cancel()
		clients.Wait()
		return requests.Load()
	}
}

func TestEditsGoLiveWithNoFailedRequestAndNoLostObject(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "512Mi")
	_, frontier := servlet(t)
	cache := harness.Start(t, spec)
	squid := harness.ProcessNamed(t, cache, "squid")
	kept := harness.AddObjects(origin, 1, 1000)[0].Path
	cache.Get(kept)
	stop := keepAsking(t, origin, cache.Addr)
	defer stop()

	cache.Apply(spec + noStranger)
	want(t, "a stranger", getFrom(t, stranger, cache.Addr, kept).Status, http.StatusForbidden)
	cache.Apply(spec + "monitoring: {accessLog: {}}")
	wantServed(t, "a stranger no more", getFrom(t, stranger, cache.Addr, kept), "hit")
	harness.Eventually(t, "the access log is on", func() bool { return strings.Contains(cache.AccessLog(), "http://cache.example.org"+kept) })
	cache.Apply(spec + frontier)
	wantServed(t, "a new service", cache.Get(sim.Query("a"), frontierID), "fwd=miss")
	for i := range 20 {
		cache.Apply(spec + []string{"", frontier, frontier}[i%3] + fmt.Sprintf("access: {clients: [127.0.0.0/8, 10.0.%d.0/24]}", i))
	}

	t.Logf("%d requests", stop())
	wantServed(t, "after the edits", cache.Get(kept), "hit")
	want(t, "Squid's process", harness.ProcessNamed(t, cache, "squid"), squid)
}

func TestAMissThatIsUnderWayOutlastsAReload(t *testing.T) {
	t.Parallel()
	origin, spec := servlet(t)
	spec = harness.Squid.Spec(spec)
	cache := harness.Start(t, spec)
	release, uri := make(chan struct{}), sim.Query("slow")
	origin.SetFault(sim.SlowQuery(100*time.Millisecond, release, nil))
	conn := harness.Dial(t, "", cache.Addr)
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: a\r\n%s\r\n\r\n", uri, frontierID)
	harness.Eventually(t, "the query runs", func() bool { return origin.Count(uri) == 1 })
	cache.Apply(spec + noStranger)
	close(release)
	answer, err := conn.Receive()
	if err == nil {
		err = sim.VerifyAnswer(uri, 1, answer.Body)
	}
	want(t, "the answer", err, nil)
	wantServed(t, "again", cache.Get(uri, frontierID), "hit")
}

func TestReloadsOnEveryAddressFailNoRequestAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	origin, spec := site(t, "64Mi")
	_, frontier := servlet(t)
	spec += frontier
	cache := harness.New(t, spec)
	cache.Addr = ":6081"
	cache.Start()
	reload := func(from, to int) {
		for i := from; i < to; i++ {
			cache.Apply(spec + fmt.Sprintf("access: {clients: [127.0.0.0/8, '::1', 10.0.%d.0/24]}", i))
		}
	}
	for i, host := range []string{"127.0.0.1", "::1"} {
		stop := keepAsking(t, origin, net.JoinHostPort(host, "6081"))
		reload(3*i, 3*i+3)
		stop()
	}
	descriptors := func() int {
		open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", cache.PID()))
		return len(open)
	}
	baseMemory, baseDescriptors := harness.Resident(cache), descriptors()
	reload(6, 26)
	harness.Eventually(t, "only Squid and one helper run", func() bool { return len(harness.Family(cache.PID())) == 3 })
	harness.Eventually(t, "the connections have closed", func() bool { return descriptors() <= baseDescriptors })
	harness.WantMemoryBelow(t, "the growth", harness.Resident(cache)-baseMemory, 25)
}

func TestNewOriginsNeedNoReloadOfSquid(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	second, moved := site(t, "64Mi")
	_, frontier := servlet(t)
	cache := harness.Start(t, spec+frontier)
	before := harness.Family(cache.PID())
	cache.Apply(moved + frontier)
	wantServed(t, "from the new origin", cache.Get(harness.AddObjects(second, 1, 1000)[0].Path), "fwd=miss")
	// A reload would have replaced the helper.
	want(t, "the helper", harness.Family(before[1])[1], before[2])
}

func TestWhatOnlyVarnishHonoursIsRefusedAndChangesNothing(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	if refusal := cache.Try(spec + noStranger + "varnish: {vcl: 'sub vcl_recv {}'}"); !strings.Contains(refusal, "needs engine Varnish") {
		t.Errorf("refused with %q", refusal)
	}
	want(t, "a stranger", getFrom(t, stranger, cache.Addr, sim.ManifestPath).Status, http.StatusOK)
}

func TestAServiceThatIsTurnedOffIsRefusedThoughItsObjectsAreHeld(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	_, frontier := servlet(t)
	cache := harness.Start(t, spec+frontier)
	cache.Get(sim.Objects()[0])
	cache.Apply(harness.Squid.Spec(frontier))
	want(t, "status", cache.Get(sim.Objects()[0]).Status, http.StatusForbidden)
}

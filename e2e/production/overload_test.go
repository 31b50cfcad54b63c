package production

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// fullCache has 256 MiB of full stores, under the smallest limit that the API accepts for them.
func fullCache(t *testing.T, engine harness.Engine) (*sim.Stratum1, *harness.Cache) {
	t.Helper()
	origin, spec := site(t, "256Mi")
	cache := harness.StartWithin(t, engine.Spec(spec), 493)
	harness.ReadAll(t, cache, harness.AddObjects(origin, 256, mib), 4)
	return origin, cache
}

// overloaded is the status by which an engine sends a client to its next proxy. Varnish closes the connection.
var overloaded = map[harness.Engine]int{harness.Varnish: 0, harness.Squid: http.StatusForbidden}

func TestFifteenThousandKeepAliveClientsAllGetAnswers(t *testing.T) {
	_, cache := fullCache(t, harness.Varnish)
	clients := make([]harness.Connection, 15000)
	for i := range clients {
		clients[i] = harness.Dial(t, "", cache.Addr)
	}
	objects := sim.Objects()[:20]
	for range 2 {
		for i, client := range clients {
			if err := client.Send(objects[i%len(objects)]); err != nil {
				t.Fatalf("client %d: %v", i, err)
			}
		}
		for i, client := range clients {
			if answer, err := client.Receive(); err != nil || answer.Status != http.StatusOK {
				t.Fatalf("client %d: %d, %v", i, answer.Status, err)
			}
		}
	}
}

func TestSlowMissesLeaveHitsServedAndTheOverflowGoesToTheNextProxy(t *testing.T) {
	eachEngineInTurn(t, func(t *testing.T, engine harness.Engine) {
		origin, cache := fullCache(t, engine)
		hot := harness.AddObjects(origin, 1, 7000)[0].Path
		cache.Get(hot)
		origin.SetFault(sim.Trickle(4000, 300*time.Millisecond))
		var whole, refused atomic.Int64
		var clients sync.WaitGroup
		for _, object := range harness.AddObjects(origin, 2000, 60_000) {
			conn := harness.Dial(t, "", cache.Addr)
			_ = conn.Send(object.Path)
			clients.Go(func() {
				switch answer, err := conn.Receive(); {
				case err == nil && answer.Status == http.StatusOK:
					whole.Add(1)
				case answer.Status == overloaded[engine]:
					refused.Add(1)
				default:
					t.Errorf("a miss got %d, %v", answer.Status, err)
				}
			})
		}
		for range 50 {
			if !cache.Get(hot).Hit() || engine == harness.Varnish && !cache.Ready() {
				t.Error("a hit or the probe failed")
			}
		}
		clients.Wait()
		t.Logf("%d served, %d refused", whole.Load(), refused.Load())
		if whole.Load() < 400 {
			t.Error("too few were served")
		}
		harness.WantMetric(t, cache, `cacheproxy_refusals_total{reason="overload`, float64(refused.Load()))
	})
}

// readSlowly begins to read each object, and returns once all have an answer. finish reads and checks
// the bodies, and counts them. A client may be sent to its next proxy with 403.
func readSlowly(t *testing.T, cache *harness.Cache, objects []sim.Object) (finish func() (whole int)) {
	t.Helper()
	var started, finished sync.WaitGroup
	var whole atomic.Int64
	release := make(chan struct{})
	// Hundreds of transfers at full speed at once would starve the origin until the cache gave up on it.
	turns := make(chan struct{}, 8)
	for _, object := range objects {
		time.Sleep(20 * time.Millisecond)
		conn := harness.Dial(t, "", cache.Addr)
		_ = conn.Conn.(*net.TCPConn).SetReadBuffer(64 << 10)
		_ = conn.Send(object.Path)
		started.Add(1)
		finished.Go(func() {
			response, err := http.ReadResponse(conn.Answers, nil)
			started.Done()
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			if <-release; response.StatusCode == http.StatusForbidden {
				return
			}
			turns <- struct{}{}
			defer func() { <-turns }()
			if _, err := sim.Verify(object.Path, response.Body); err != nil {
				t.Errorf("%s: %v", response.Status, err)
			}
			whole.Add(1)
		})
	}
	started.Wait()
	return func() int {
		close(release)
		finished.Wait()
		return int(whole.Load())
	}
}

func TestSlowReadersOfDistinctLargeMissesGetWholeBodies(t *testing.T) {
	for _, test := range []struct {
		engine harness.Engine
		size   int64
		// Squid cannot pipe, and serves as many as fill half of its stores.
		served int
	}{{harness.Varnish, 16 * mib, 300}, {harness.Squid, 16 * mib, 8}, {harness.Squid, 2 * mib, 64}} {
		t.Run(fmt.Sprint(test.engine, "-", test.size/mib, "MiB"), func(t *testing.T) {
			origin, cache := fullCache(t, test.engine)
			objects := harness.AddObjects(origin, 300, test.size)
			finish := readSlowly(t, cache, objects)
			harness.ReadAll(t, cache, harness.AddObjects(origin, 100, 5000), 4)
			if whole := finish(); whole < test.served {
				t.Errorf("%d were served", whole)
			}
			// The room is free again.
			harness.ReadAll(t, cache, objects[:20], 4)
		})
	}
}

func TestALargeMissBypassesAStoreThatSlowReadersOfHitsHold(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	held := harness.AddObjects(origin, 4, 13*mib)
	for _, object := range held {
		harness.Eventually(t, "it is stored", func() bool { return cache.Get(object.Path).Hit() })
	}
	finish := readSlowly(t, cache, held)
	// The log is read in order, so these readers are known once a later request has been counted.
	cache.Get("/")
	harness.WantMetric(t, cache, `cacheproxy_refusals_total{reason="path`, 1)
	harness.ReadAll(t, cache, harness.AddObjects(origin, 1, 30*mib), 1)
	if whole := finish(); whole != len(held) {
		t.Errorf("%d were served", whole)
	}
	later := harness.AddObjects(origin, 1, 30*mib)[0].Path
	harness.Eventually(t, "large objects are stored again", func() bool { return cache.Get(later).Hit() })
}

func TestAnAnswerOfUnknownLengthThatOutgrowsItsStoreIsNeverTakenForWholeAndItsRetryWorks(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	object := harness.AddObjects(origin, 1, 50*mib)[0]
	origin.SetFault(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { _, _ = io.Copy(w, object.Reader()) })
	if answer, err := cache.Fetch(object.Path); err == nil && int64(len(answer.Body)) != object.Size {
		t.Errorf("%d bytes passed for the whole, with status %d", len(answer.Body), answer.Status)
	}
	harness.ReadAll(t, cache, []sim.Object{object}, 1)
}

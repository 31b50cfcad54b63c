package squid

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestTheSmallestLimitHoldsAFloodOfLongQueriesWithShortAnswers(t *testing.T) {
	_, frontier := servlet(t)
	cache := harness.StartWithin(t, harness.Squid.Spec(frontier+"resources: {limits: {memory: 244Mi}}"), 244)
	var uri string
	for i := range 5000 {
		uri = sim.Query(fmt.Sprint(i, strings.Repeat("a", 7000)))
		cache.Get(uri, frontierID)
	}
	wantServed(t, "the last", cache.Get(uri, frontierID), "hit")
}

func TestLargeAnswersOfUnknownLengthStayWithinTheSmallestLimit(t *testing.T) {
	origin, spec := site(t, "64Mi")
	cache := harness.StartWithin(t, spec, 244)
	objects := harness.AddObjects(origin, 24, 14*mib)
	origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		i := slices.IndexFunc(objects, func(object sim.Object) bool { return object.Path == r.URL.Path })
		if i < 0 {
			healthy(w, r)
			return
		}
		_, _ = io.Copy(w, objects[i].Reader())
	})
	harness.ReadAll(t, cache, objects, len(objects))
}

func TestFifteenThousandKeepAliveClientsAllGetAnswers(t *testing.T) {
	origin, spec := site(t, "256Mi")
	cache := harness.StartWithin(t, spec, 493)
	harness.ReadAll(t, cache, harness.AddObjects(origin, 256, mib), 4)
	objects := sim.Objects()[:20]
	var clients errgroup.Group
	// More at once would overflow Squid's backlog, which is a quarter of its descriptors.
	clients.SetLimit(800)
	for i := range 15000 {
		clients.Go(func() error {
			// Each keeps its connection for as long as Squid lets it.
			conn := harness.Dial(t, "", cache.Addr)
			for request := range 2 {
				closing, err := ask(conn, objects[i%len(objects)])
				if err != nil {
					return fmt.Errorf("client %d: %w", i, err)
				}
				if closing {
					if _ = conn.Close(); request == 0 {
						conn = harness.Dial(t, "", cache.Addr)
					}
				}
			}
			return nil
		})
	}
	want(t, "the first failure", clients.Wait(), nil)
}

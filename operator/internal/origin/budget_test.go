package origin

import (
	"bufio"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// newDelayedTarget returns a server that responds to each request after getDelay.
func newDelayedTarget(name string, getDelay func() time.Duration) Target {
	dial := func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			if _, err := http.ReadRequest(bufio.NewReader(server)); err == nil {
				time.Sleep(getDelay())
				_, _ = io.WriteString(server, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			}
		}()
		return client, nil
	}
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	return Target{Server: &Server{&url.URL{Scheme: "http", Host: name}, guard{transport}, newRecord(plan.CVMFS, name)}}
}

// raceConcurrently returns the time until all of requestCount requests have succeeded.
func raceConcurrently(t *testing.T, requestCount int, targets ...Target) time.Duration {
	t.Helper()
	request, start := newTestRequest(), time.Now()
	var clients sync.WaitGroup
	for range requestCount {
		clients.Go(func() {
			response, failure := Race(t.Context(), request, targets, func(r *Response) (*Response, error) { return r, nil })
			if failure != nil {
				t.Error(failure.Err())
				return
			}
			response.Close()
		})
	}
	clients.Wait()
	return time.Since(start)
}

func TestCongestedLinkCausesFewHedges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Hour)
		var mu sync.Mutex
		random := rand.New(rand.NewPCG(1, 2))
		// The first responses arrive before the queue has filled.
		start := time.Now()
		getDelay := func() time.Duration {
			mu.Lock()
			defer mu.Unlock()
			return min(time.Since(start), 400*time.Millisecond) + time.Duration(random.Int64N(int64(4*time.Second)))
		}
		first, second := newDelayedTarget("first.invalid", getDelay), newDelayedTarget("second.invalid", getDelay)
		raceConcurrently(t, 400, first, second)
		if hedgeCount := second.requests.Load(); hedgeCount == 0 || hedgeCount > 60 {
			t.Errorf("%d hedges of 400 requests, expected 1 to 60", hedgeCount)
		}
	})
}

func TestBudgetDoesNotDelayFailoverFromASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Hour)
		silent := newDelayedTarget("silent.invalid", func() time.Duration { return 10 * time.Minute })
		healthy := newDelayedTarget("healthy.invalid", func() time.Duration { return 20 * time.Millisecond })
		if elapsed := raceConcurrently(t, 400, silent, healthy); elapsed > 2*minHedgeDelay {
			t.Errorf("400 requests took %s", elapsed)
		}
	})
}

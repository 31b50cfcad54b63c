package origin

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// failing is a server that answers so many requests on one connection, and drops it a while into the
// next. It takes no other connection.
func failing(name string, answers int, dropAfter time.Duration) Target {
	var dialled atomic.Bool
	dial := func(context.Context, string, string) (net.Conn, error) {
		if dialled.Swap(true) {
			time.Sleep(dialTimeout)
			return nil, os.ErrDeadlineExceeded
		}
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			for requests := bufio.NewReader(server); ; answers-- {
				if _, err := http.ReadRequest(requests); err != nil || answers == 0 {
					time.Sleep(dropAfter)
					return
				}
				_, _ = io.WriteString(server, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
			}
		}()
		return client, nil
	}
	transport := &http.Transport{DialContext: dial, IdleConnTimeout: time.Minute}
	return Target{Server: &Server{&url.URL{Scheme: "http", Host: name}, guard{transport}, newRecord(plan.Frontier, name)}}
}

func newTestRequest() *Request {
	pool := NewPool(&plan.Plan{Timeout: time.Minute}, plan.CVMFS, &plan.Upstreams{}, nil)
	return &Request{Pool: pool, Method: http.MethodGet, URL: &url.URL{Path: "/"}, Header: http.Header{}, Timeout: pool.GetTimeout()}
}

func TestAQueryWhoseKeptConnectionEndsGoesElsewhereUnlessItRanLong(t *testing.T) {
	for name, c := range map[string]struct {
		dropAfter, took time.Duration
		failsOver       bool
	}{
		"closed already": {0, queryConnectTimeout, true},
		"a short run":    {time.Second, time.Second + scheduleInterval, true},
		"a long run":     {SlowQuery + time.Second, SlowQuery + time.Second, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(time.Hour)
				servers := []Target{failing("first.invalid", 1, c.dropAfter), failing("second.invalid", 1, 0)}
				ask := func() *Failure {
					request := newTestRequest()
					request.IsCostly = true
					answer, failure := Race(t.Context(), request, servers, func(r *Response) (*Response, error) { return r, nil })
					if failure == nil {
						answer.Close()
					}
					return failure
				}
				ask()
				synctest.Wait()
				start := time.Now()
				if failure := ask(); (failure == nil) != c.failsOver || (servers[1].requests.Load() == 1) != c.failsOver || time.Since(start) != c.took {
					t.Errorf("got %+v after %s", failure, time.Since(start))
				}
			})
		})
	}
}

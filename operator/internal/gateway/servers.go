package gateway

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const (
	// restTime is how long an origin that failed is asked last.
	restTime = 5 * time.Second
	// namedOrigins bounds the series in monitoring. Further origins count together, as "others".
	namedOrigins = 100
	// maxConsecutiveErrors is the count of 5xx responses, such as 500, that makes an origin unhealthy.
	maxConsecutiveErrors = 3
)

// server is an origin, shared by all the routes that name it.
type server struct {
	url *url.URL
	// restUntil is in Unix nanoseconds, and 0 while the server works.
	restUntil atomic.Int64
	// waiting counts the requests whose answer has not begun.
	waiting atomic.Int64
	// consecutiveErrors counts the 5xx responses since the last other one.
	consecutiveErrors atomic.Int64
	tally             *tally
}

// tally is what monitoring shows of one or more servers.
type tally struct {
	mu sync.Mutex
	snapshot.Origin
}

func (t *tally) update(change func(*snapshot.Origin)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.Origin)
}

// server returns the table's server for an origin, which is the old table's if that had it.
func (t *table) server(origin plan.Origin, old *table, others *tally) *server {
	key := origin.URL.Scheme + "://" + origin.Address()
	s := t.servers[key]
	if s == nil {
		s = old.servers[key]
	}
	if s == nil {
		s = &server{url: origin.URL, tally: others}
		if len(t.servers) < namedOrigins && len(old.servers) < 2*namedOrigins {
			s.tally = &tally{Origin: snapshot.Origin{Service: plan.HTTP, Address: origin.Address(), Healthy: true}}
		}
	}
	t.servers[key] = s
	return s
}

// inTurn puts the servers that rest behind the others. When a rest is over, one request tries that
// server in its place again.
func inTurn(servers []*server) []*server {
	var first, last []*server
	for _, s := range servers {
		now, until := time.Now().UnixNano(), s.restUntil.Load()
		if until == 0 || (now >= until && s.restUntil.CompareAndSwap(until, now+int64(restTime))) {
			first = append(first, s)
		} else {
			last = append(last, s)
		}
	}
	return append(first, last...)
}

// recordResponse counts a server error against the origin's health. It starts no cooldown, since
// the error may concern one URL.
func (s *server) recordResponse(status int, latency time.Duration, sent int64) {
	if s.restUntil.Swap(0) != 0 {
		slog.Info("an origin answers again", "origin", s.url.Host)
	}
	isServerError := status/100 == 5
	var consecutiveErrors int64
	if isServerError {
		consecutiveErrors = s.consecutiveErrors.Add(1)
	} else {
		s.consecutiveErrors.Store(0)
	}
	s.tally.update(func(o *snapshot.Origin) {
		if o.Latency == 0 {
			o.Latency = latency
		}
		o.Latency += (latency - o.Latency) / 8
		o.Requests++
		o.BytesOut += uint64(max(sent, 0))
		if !isServerError {
			o.Healthy = true
			return
		}
		o.Errors++
		o.LastError = fmt.Sprintf("responded with status %d", status)
		if unavailable(status) || consecutiveErrors >= maxConsecutiveErrors {
			o.Healthy = false
		}
	})
}

func (s *server) failed(err error) {
	if s.restUntil.Swap(time.Now().Add(restTime).UnixNano()) == 0 {
		slog.Warn("an origin failed", "origin", s.url.Host, "error", err)
	}
	s.tally.update(func(o *snapshot.Origin) {
		o.Requests++
		o.Errors++
		o.Healthy, o.LastError = false, err.Error()
	})
}

// countedBody adds what is read of an answer to its server's tally.
type countedBody struct {
	io.ReadCloser
	tally *tally
	// isStream exempts an event stream, which has no regular end, from counting as truncated.
	isStream bool
}

func (b countedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.tally.update(func(o *snapshot.Origin) {
		o.BytesIn += uint64(n)
		if !b.isStream && errors.Is(err, io.ErrUnexpectedEOF) {
			o.Errors++
			o.Healthy, o.LastError = false, "the response body was truncated"
		}
	})
	return n, err
}

// Origins returns the state of the routes' origins, in the order of the spec.
func (g *Gateway) Origins() []snapshot.Origin {
	var origins []snapshot.Origin
	listed := map[string]bool{}
	for _, r := range g.table.Load().routes {
		for _, s := range r.servers {
			if !listed[s.tally.Address] {
				listed[s.tally.Address] = true
				s.tally.update(func(o *snapshot.Origin) { origins = append(origins, *o) })
			}
		}
	}
	return origins
}

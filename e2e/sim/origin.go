// Package sim simulates the servers behind a cache, a CVMFS Stratum 1 and a Frontier servlet, and
// checks what comes out of it. It shares no code with the product.
package sim

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// logLimit bounds the log, so that a benchmark's requests do not fill memory.
const logLimit = 4096

// Request is one request that an origin got.
type Request struct {
	Method, Host, URI string
	Header            http.Header
}

// Origin is what both simulations share: a record of requests, a latency and a fault. Its methods
// may be called while it serves.
type Origin struct {
	mu      sync.Mutex
	latency time.Duration
	fault   Fault
	counts  map[string]int
	total   int
	bytes   int64
	log     []Request
}

// SetLatency delays every answer.
func (o *Origin) SetLatency(latency time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latency = latency
}

// SetFault makes requests that arrive from now on go wrong. Nil mends the origin.
func (o *Origin) SetFault(fault Fault) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fault = fault
}

// Count is the number of requests for a path and query.
func (o *Origin) Count(uri string) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.counts[uri]
}

// Total is the number of all requests, a cache's probes included.
func (o *Origin) Total() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.total
}

// Bytes is the size of the good bodies that the origin set out to send.
func (o *Origin) Bytes() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.bytes
}

// Requests lists the first 4,096 requests, oldest first.
func (o *Origin) Requests() []Request {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.log)
}

// RequestsFor is Requests for one path and query.
func (o *Origin) RequestsFor(uri string) []Request {
	return slices.DeleteFunc(o.Requests(), func(r Request) bool { return r.URI != uri })
}

func (o *Origin) sent(size int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.bytes += size
}

func (o *Origin) record(r *http.Request) (time.Duration, Fault) {
	uri := r.URL.RequestURI()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.counts == nil {
		o.counts = map[string]int{}
	}
	o.counts[uri]++
	o.total++
	if len(o.log) < logLimit {
		o.log = append(o.log, Request{Method: r.Method, Host: r.Host, URI: uri, Header: r.Header.Clone()})
	}
	return o.latency, o.fault
}

func (o *Origin) serve(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
	latency, fault := o.record(r)
	if latency > 0 {
		pause(r, latency)
	}
	if fault != nil {
		fault(w, r, healthy)
		return
	}
	healthy(w, r)
}

// pause waits, and drops the request if its sender leaves meanwhile.
func pause(r *http.Request, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}

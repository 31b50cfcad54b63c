package rig

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// An Object is a path, and the body that it must give.
type Object struct {
	Path    string
	Size    int64
	Content io.ReaderAt
}

// File is an Object of given bytes. Origin.Put publishes it.
func File(path string, body []byte) Object {
	return Object{Path: path, Size: int64(len(body)), Content: bytes.NewReader(body)}
}

// Generated is the Object of a simulated one.
func Generated(o sim.Object) Object { return Object{Path: o.Path, Size: o.Size, Content: o.Reader()} }

// Query is a Frontier query, which every origin answers, with about so many bytes.
func Query(name string, size int) Object {
	path := sim.SizedQuery(name, size)
	return File(path, sim.Answer(path, 1))
}

func isFrontier(path string) bool { return strings.Contains(path, "/Frontier/") }

// Sizes are log-normal, most of them far below the mean, as software's files are. They stop at
// CVMFS's largest chunk. The same arguments give the same sizes, which have exactly that mean
// before they are bounded.
func Sizes(count, mean int) []int {
	random := rand.New(rand.NewPCG(1, 1))
	weights := Each(make([]int, count), func(int) float64 { return math.Exp(1.8 * random.NormFloat64()) })
	scale := float64(mean*count) / Sum(weights)
	return Each(weights, func(weight float64) int { return min(max(int(weight*scale), 200), 16*MiB) })
}

// An Origin is a Stratum 1 and a Frontier server on one port.
type Origin struct {
	*sim.Stratum1
	Frontier *sim.Frontier

	server             *httptest.Server
	requests, inFlight atomic.Int64 // for objects and queries, so without health probes
}

func startOrigin() *Origin {
	o := &Origin{Stratum1: sim.NewStratum1(), Frontier: sim.NewFrontier()}
	o.server = httptest.NewServer(o)
	return o
}

// Address is its host and port.
func (o *Origin) Address() string { return o.server.Listener.Addr().String() }

func (o *Origin) url() v1alpha1.OriginURL { return v1alpha1.OriginURL(o.server.URL) }

// InFlight is the number of objects and queries that it is answering.
func (o *Origin) InFlight() int64 { return o.inFlight.Load() }

func (o *Origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.URL.Path, "/data/") || isFrontier(r.URL.Path) {
		o.requests.Add(1)
		o.inFlight.Add(1)
		defer o.inFlight.Add(-1)
	}
	if strings.HasPrefix(r.URL.Path, "/cvmfs/") {
		o.Stratum1.ServeHTTP(w, r)
	} else {
		o.Frontier.ServeHTTP(w, r)
	}
}

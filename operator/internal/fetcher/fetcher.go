// Package fetcher serves an engine's misses from the origins. It does what a cache program cannot:
// choose among origins, verify objects against their names, and detect an error at the end of a body.
// It stores nothing but the last manifests and recent failures.
package fetcher

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// probeCheckInterval is how often Run looks for probes that are due.
const probeCheckInterval = 100 * time.Millisecond

// Options connect the fetcher to the rest of the cache. All must be set.
type Options struct {
	// Engine sends a request through the cache.
	Engine http.RoundTripper
	// Expire is engine.Engine's.
	Expire func(ctx context.Context, host, uri string, ttl time.Duration) error
	// Observe is called once for each request for a service, prefetches aside.
	Observe func(service plan.Service, elapsed time.Duration, status int)
	// ListenPort is the port on which the cache serves clients.
	ListenPort string
}

// Fetcher is an http.Handler for an engine's requests.
type Fetcher struct {
	options Options
	buffers *buffers
	// inFlight counts the requests. Above overloadThreshold, those that wait longest are failed.
	inFlight          atomic.Int64
	overloadThreshold int64

	applying sync.Mutex
	pools    atomic.Pointer[pools]

	negativeCache *negativeCache
	signedFiles   *signedFiles
	objectKeys    *objectKeys
	// ownNames says, by host, whether a destination is this cache.
	ownNames *expirable.LRU[string, bool]
	// corruptHashes are the objects that last arrived corrupt, perhaps from an intermediate cache.
	corruptHashes *lru.Cache[cvmfs.Hash, struct{}]
	// expiredQueries are the queries whose stored response was expired early. An engine can still try
	// to revalidate it, and a 304 would restore it with the long TTL.
	expiredQueries *lru.Cache[uint64, struct{}]
}

// pools is all that a plan decides. A request keeps those that it began with.
type pools struct {
	cvmfs, frontier *origin.Pool // nil when off
}

func (p *pools) list() []*origin.Pool {
	return slices.DeleteFunc([]*origin.Pool{p.cvmfs, p.frontier}, func(pool *origin.Pool) bool { return pool == nil })
}

// New returns a fetcher. It contacts nothing until it runs or gets a request.
func New(p *plan.Plan, options Options) *Fetcher {
	corruptHashes, _ := lru.New[cvmfs.Hash, struct{}](1024)
	expiredQueries, _ := lru.New[uint64, struct{}](4096)
	f := &Fetcher{
		options: options, buffers: newBuffers(p.Sizing.Buffers), overloadThreshold: int64(p.Sizing.Fetches) * 3 / 4,
		negativeCache: newNegativeCache(), signedFiles: newSignedFiles(), objectKeys: newObjectKeys(),
		ownNames: expirable.NewLRU[string, bool](256, nil, ownNameTTL), corruptHashes: corruptHashes, expiredQueries: expiredQueries,
	}
	f.pools.Store(&pools{})
	f.Apply(p)
	return f
}

// Apply takes a new plan, all but its sizing. Origins that stay keep their health and counters.
func (f *Fetcher) Apply(p *plan.Plan) {
	f.applying.Lock()
	defer f.applying.Unlock()
	previous, next := f.pools.Load(), &pools{}
	if p.CVMFS != nil {
		next.cvmfs = origin.NewPool(p, plan.CVMFS, p.CVMFS, previous.cvmfs)
	}
	if p.Frontier != nil {
		next.frontier = origin.NewPool(p, plan.Frontier, p.Frontier, previous.frontier)
	}
	f.pools.Store(next)
	f.negativeCache.clear()
}

// Run probes origins until the context ends.
func (f *Fetcher) Run(ctx context.Context) {
	var probes sync.WaitGroup
	defer probes.Wait()
	for ticks := time.Tick(probeCheckInterval); ; {
		for _, pool := range f.pools.Load().list() {
			pool.Probe(ctx, &probes)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// Origins reports on every origin that is in use.
func (f *Fetcher) Origins() []snapshot.Origin {
	var origins []snapshot.Origin
	for _, pool := range f.pools.Load().list() {
		origins = append(origins, pool.Snapshot()...)
	}
	return origins
}

// Purge drops the recent failures, and the manifests and whitelists that engine.Engine's Purge would.
func (f *Fetcher) Purge(_ context.Context, target string, prefix bool) error {
	f.negativeCache.clear()
	f.signedFiles.purge(engine.CompilePurge(target, prefix).MatchString)
	return nil
}

func (f *Fetcher) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := &exchange{Fetcher: f, w: w, r: r, uri: getRequestURI(r), start: time.Now(), isBypass: relay.Bypasses(r)}
	if x.uri == engine.ReadyPath {
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		x.sendError(newTextError(http.StatusMethodNotAllowed, "only GET and HEAD are served"))
		return
	}
	f.inFlight.Add(1)
	defer f.inFlight.Add(-1)
	pools := f.pools.Load()
	if path, ok := cvmfs.ParsePath(x.uri); ok && pools.cvmfs != nil {
		x.serve(plan.CVMFS, pools.cvmfs, func() *origin.Failure { return x.serveCVMFS(path) })
	} else if path, ok := frontier.ParsePath(x.uri); ok && pools.frontier != nil {
		x.serve(plan.Frontier, pools.frontier, func() *origin.Failure { return x.serveFrontier(path) })
	} else {
		x.sendError(newTextError(http.StatusForbidden, "not a path that this cache serves"))
	}
}

func (f *Fetcher) isOverloaded() bool { return f.inFlight.Load() > f.overloadThreshold }

// getRequestURI returns the path and query of a request in either form.
func getRequestURI(r *http.Request) string {
	if r.URL.IsAbs() {
		return r.URL.RequestURI()
	}
	return r.RequestURI
}

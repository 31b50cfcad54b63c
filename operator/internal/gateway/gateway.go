// Package gateway stands behind Varnish in a gateway, where the fetcher does in a site cache. It
// holds the routes, of which the VCL knows nothing, and makes every request to an origin or to a
// token service. No request reaches a guarded origin without a verdict, whatever the VCL did.
package gateway

import (
	"crypto/sha256"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"
	"k8s.io/utils/ptr"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// Hooks are how a gateway reaches the rest of the cache. Both must be set.
type Hooks struct {
	// Ask sends a request to Varnish's private listener.
	Ask func(*http.Request) (*http.Response, error)
	// Observe is told how long the origins took to begin an answer, and its status.
	Observe func(service plan.Service, elapsed time.Duration, status int)
}

// Gateway answers Varnish's requests.
type Gateway struct {
	hooks    Hooks
	editions *editions
	table    atomic.Pointer[table]
	held     heldAnswers
	// largePages are the digests of URLs whose body had no Content-Length and was too large to revalidate.
	largePages *expirable.LRU[[sha256.Size]byte, struct{}]

	others  tally
	tokens  tokenCounts
	streams atomic.Int64
}

// New returns a gateway with a plan's routes.
func New(p *plan.Plan, stateDir string, hooks Hooks) (*Gateway, error) {
	editions, err := newEditions(filepath.Join(stateDir, EditionsDir))
	if err != nil {
		return nil, err
	}
	g := &Gateway{
		hooks: hooks, editions: editions, held: heldAnswers{waiting: map[string]heldAnswer{}},
		largePages: expirable.NewLRU[[sha256.Size]byte, struct{}](largePageCount, nil, 0),
		others:     tally{Origin: snapshot.Origin{Service: plan.HTTP, Address: "others", Healthy: true}},
	}
	g.table.Store(&table{})
	commit, err := g.Prepare(p)
	if err != nil {
		return nil, err
	}
	commit()
	return g, nil
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// An answer with no type must not be given a guess.
	w.Header()["Content-Type"] = nil
	switch step := r.Header.Get(headerStep); {
	case step == "" && r.RequestURI == engine.ReadyPath:
		w.WriteHeader(http.StatusOK)
	case step == stepCheck:
		g.serveVerdict(w, r)
	case piped(r) && g.serveHeld(w, r):
	case r.Header.Get(headerTicket) != "" && r.Method != http.MethodGet && r.Method != http.MethodHead:
		// The origin has had this request, and its body is gone.
		fail(w, r, errors.New("the answer was not claimed in time"))
	default:
		g.serveRoute(w, r)
	}
}

// MayStore reports whether a request of Varnish's is one whose answer may be stored.
func MayStore(r *http.Request) bool {
	step := r.Header.Get(headerStep)
	return step == stepPage || step == stepCheck
}

func piped(r *http.Request) bool { return r.Header.Get(engine.HeaderBypass) != "" }

func (g *Gateway) serveRoute(w http.ResponseWriter, r *http.Request) {
	name, port := splitHost(r.Host)
	path, query, hasQuery := strings.Cut(r.RequestURI, "?")
	x := &exchange{
		gateway: g, table: g.table.Load(), in: r, client: http.NewResponseController(w), host: name + port,
		target: &url.URL{Path: r.URL.Path, RawPath: escapePath(path), RawQuery: query, ForceQuery: hasQuery},
	}
	var err error
	if x.route, err = x.table.find(name, x.target.RawPath); err != nil {
		status := http.StatusBadRequest
		if errors.Is(err, errNoRoute) {
			status = http.StatusNotFound
		}
		refuse(w, r, engine.RefusedPath, plainly(status, err.Error()))
		return
	}
	if guard := x.route.guard; guard != nil {
		if MayStore(r) && r.Header.Get(headerEdition) == "" {
			// This is stored where the page would be, and makes the VCL check the token.
			w.Header().Set(headerGuard, guard.id)
			w.Header().Set(headerEdition, x.route.edition)
			w.WriteHeader(http.StatusOK)
			return
		}
		v := g.check(r, x.table, guard)
		if x.identity = v.identity; x.identity == "" {
			refuse(w, r, engine.RefusedToken, v.reply)
			return
		}
	}
	g.relay(w, r, x.rewrite, x)
}

// quiet drops the proxy's reports of clients that went away.
var quiet = log.New(io.Discard, "", 0)

// relay sends the client what a transport answers.
func (g *Gateway) relay(w http.ResponseWriter, r *http.Request, rewrite func(*httputil.ProxyRequest), transport http.RoundTripper) {
	var streams int64
	defer func() { g.streams.Add(-streams) }()
	if piped(r) {
		// An origin may answer while it still reads the request.
		_ = http.NewResponseController(w).EnableFullDuplex()
	}
	(&httputil.ReverseProxy{
		Rewrite: rewrite, Transport: transport, BufferPool: unixhttp.Buffers, ErrorLog: quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, r, err) },
		ModifyResponse: func(answer *http.Response) error {
			if answer.StatusCode == http.StatusSwitchingProtocols || eventStream(answer.Header) {
				streams = 1
				g.streams.Add(streams)
			}
			if piped(r) {
				answer.Header.Set("Cache-Status", "cacheproxy; fwd=bypass")
			}
			return nil
		},
	}).ServeHTTP(w, r)
}

// Snapshot reads the gateway's counters.
func (g *Gateway) Snapshot() *snapshot.Gateway {
	t := g.table.Load()
	s := &snapshot.Gateway{
		Routes: uint64(len(t.routes)), Streams: uint64(g.streams.Load()), MaxStreams: uint64(t.plan.Sizing.Streams),
		TokensAccepted: g.tokens.accepted.Load(), TokensRefused: g.tokens.refused.Load(), TokenErrors: g.tokens.errors.Load(),
		LastTokenError: ptr.Deref(g.tokens.lastError.Load(), ""),
	}
	for _, r := range t.routes {
		if r.guard != nil {
			s.GuardedRoutes++
		}
	}
	return s
}

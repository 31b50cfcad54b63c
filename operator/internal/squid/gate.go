package squid

import (
	"crypto/subtle"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// headerSecret, on our requests, is the secret. On Squid's it is the secret, the transaction's ID
	// or "private", the host that the helper noted, and the escaped Host header.
	headerSecret = "Cacheproxy-Secret"
	// headerHost, on our requests, has those last two words.
	headerHost = "Cacheproxy-Host"
	// headerOutcome, on an answer, names its outcome unless that is a miss.
	headerOutcome = "Cacheproxy-Outcome"
	// headerUnstored, on an answer, keeps Squid from storing it.
	headerUnstored = "Cacheproxy-Unstored"

	// none is how Squid writes a value that is missing.
	none = "-"
)

// gate stands between Squid and the fetcher. It lets in only Squid, and only what the plan serves,
// and does for a miss what VCL does under Varnish.
type gate struct {
	fetcher          http.Handler
	secret, identity string
	fetches          *semaphore.Weighted
	routes           atomic.Pointer[routes]
	// daemon is the Squid that asks.
	daemon *atomic.Pointer[daemon]
}

// routes are what a plan decides.
type routes struct {
	plan         *plan.Plan
	destinations *origin.Pool
	keyer
}

func (g *gate) apply(p *plan.Plan) {
	var previous *origin.Pool
	if old := g.routes.Load(); old != nil {
		previous = old.destinations
	}
	g.routes.Store(&routes{p, origin.NewPool(p, plan.HTTP, &plan.Upstreams{}, previous), newKeyer(p.GetKeyRules())})
}

// route is where a request goes.
type route struct {
	handler http.Handler
	service plan.Service
	// bypass is set if the answer is not to be stored, and immutable if it never changes.
	bypass, immutable bool
}

func (routes *routes) route(r *http.Request, k key, fetcher http.Handler) (route, bool) {
	path, isCVMFS := cvmfs.ParsePath(r.RequestURI)
	if isCVMFS && routes.plan.CVMFS != nil {
		return route{fetcher, plan.CVMFS, path.Kind == cvmfs.External, path.Kind == cvmfs.Object}, true
	}
	if path, ok := frontier.ParsePath(r.RequestURI); ok && routes.plan.Frontier != nil {
		return route{fetcher, plan.Frontier, !path.Query || r.Header.Get(frontier.HeaderID) == "", false}, true
	}
	if target := routes.destinations.GetDestination(r.Host, ""); target.Server != nil && strings.HasPrefix(k.host, destinationMark) {
		// Nothing here verifies an object's hash.
		return route{destination{routes.destinations, target}, plan.HTTP, path.Kind == cvmfs.Object, false}, true
	}
	return route{}, false
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	words := strings.Fields(r.Header.Get(headerSecret))
	if len(words) != 4 || subtle.ConstantTimeCompare([]byte(words[0]), []byte(g.secret)) != 1 {
		http.Error(w, "This port is Squid's alone", http.StatusForbidden)
		return
	}
	transaction := words[1]
	private := transaction == "private"
	if private && r.RequestURI == engine.ReadyPath {
		w.Header().Set("Cache-Control", "no-store")
		g.fetcher.ServeHTTP(w, r)
		return
	}
	if private && r.Header.Get(engine.HeaderOnlyHeld) != "" {
		refuse(w, http.StatusGatewayTimeout, outcomeRequest, "The response is not in the cache")
		return
	}
	if !private && !admitHeaders(r.Header, transaction) {
		refuse(w, http.StatusRequestHeaderFieldsTooLarge, outcomeRequest, "A header is too long")
		return
	}
	r.Header.Del(headerSecret)
	r.Header.Add("Cdn-Loop", g.identity)

	routes := g.routes.Load()
	k := routes.restore(r, words[2], words[3])
	route, ok := routes.route(r, k, g.fetcher)
	if !ok {
		refuse(w, http.StatusForbidden, outcomePath, "This path is not one that this cache serves")
		return
	}
	if !private {
		if !g.fetches.TryAcquire(1) {
			refuseOverload(w)
			return
		}
		defer g.fetches.Release(1)
	}

	a := &answer{ResponseWriter: w, request: r, route: route, daemon: g.daemon.Load(), stopKeepAlive: func() {}}
	a.passage = a.daemon.transit.begin(number([]byte(transaction)))
	defer a.end()
	a.conditional = r.Header["If-Modified-Since"] != nil || r.Header["If-None-Match"] != nil
	if !route.bypass && r.Method == http.MethodGet {
		a.fetch = a.daemon.index.begin(k, route.service)
		if route.service != plan.HTTP {
			a.stopKeepAlive = sync.OnceFunc(a.daemon.keepFetchAlive(k))
		}
		// A client's own condition does not count: Squid would take the 304 for one about its own copy,
		// or give it to other clients that wait. Its own If-Modified-Since replaces the client's.
		r.Header.Del("If-None-Match")
		if !a.fetch.held || engine.AsksFor(r, "no-cache") {
			r.Header.Del("If-Modified-Since")
		}
	} else if r.Header[engine.HeaderPrefetch] == nil {
		r.Header.Set(engine.HeaderBypass, "1")
	}
	route.handler.ServeHTTP(a, r)
	a.finish()
}

// restore undoes what the helper did to a request, and returns the key that Squid has for it.
func (k keyer) restore(r *http.Request, notedHost, hostHeader string) key {
	r.Header.Del(engine.HeaderDestination)
	if notedHost == none {
		// The helper can have had an older plan, and the host must not select another key than this shared one.
		if r.Host = strings.ToLower(unescape([]byte(hostHeader))); !plainHost.MatchString(r.Host) || k.isDestination(r.Host, r.RequestURI) {
			r.Host = anyHost
		}
		return key{uri: r.RequestURI}
	}
	host, isDestination := strings.CutPrefix(notedHost, destinationMark)
	if r.Host = host; isDestination {
		r.Header.Set(engine.HeaderDestination, "1")
	}
	prefix := key{host: notedHost}.prefix()
	r.RequestURI, r.URL.Path, r.URL.RawPath = strings.TrimPrefix(r.RequestURI, prefix), strings.TrimPrefix(r.URL.Path, prefix), strings.TrimPrefix(r.URL.RawPath, prefix)
	return key{notedHost, r.RequestURI}
}

// admitHeaders removes what a client may not say. It is false if a header is too long.
func admitHeaders(header http.Header, transaction string) bool {
	for name, values := range header {
		for _, value := range values {
			if len(name)+len(": ")+len(value) > plan.MaxHeaderSize {
				return false
			}
		}
		if isInternal(name) {
			delete(header, name)
		}
	}
	header.Set(engine.HeaderTransaction, transaction)
	return true
}

func isInternal(header string) bool { return strings.HasPrefix(header, "Cacheproxy-") }

func refuse(w http.ResponseWriter, status int, outcome, reason string) {
	w.Header().Set(headerOutcome, outcome)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "text/plain")
	w.Header().Set("Content-Length", strconv.Itoa(len(reason)+1))
	w.WriteHeader(status)
	_, _ = io.WriteString(w, reason+"\n")
}

// refuseOverload sends the client to its next proxy. A 5xx would send it to its next server.
func refuseOverload(w http.ResponseWriter) {
	refuse(w, http.StatusForbidden, outcomeOverload, "This cache is overloaded")
}

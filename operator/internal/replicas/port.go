package replicas

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// The replicas' own API. No path of a cached protocol starts with a dot.
const (
	apiPrefix     = "/.cacheproxy/"
	pingPath      = apiPrefix + "ping"
	holdingsPath  = apiPrefix + "holdings"
	refreshesPath = apiPrefix + "refreshes"
	purgePath     = apiPrefix + "purge"
	// CountersPath is where replicas exchange their SNMP counters.
	CountersPath = "/counters"
)

// Port answers the other replicas, and nobody who lacks their secret.
func (g *Group) Port(counters http.Handler) http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET "+pingPath, func(w http.ResponseWriter, r *http.Request) {
		state, err := g.State(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_ = json.NewEncoder(w).Encode(pong{ID: g.Members.id, State: state, Disk: g.Members.ownDisk(), Refreshes: g.refreshes.length()})
	})
	api.HandleFunc("GET "+holdingsPath, func(w http.ResponseWriter, _ *http.Request) { g.holdings.write(w) })
	api.HandleFunc("GET "+refreshesPath, func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.ParseUint(r.FormValue("from"), 10, 64)
		to, _ := strconv.ParseUint(r.FormValue("to"), 10, 64)
		writeHoldings(w, g.refreshes.between(from, to))
	})
	api.HandleFunc("POST "+purgePath, func(w http.ResponseWriter, r *http.Request) {
		if err := g.Purge(r.Context(), r.FormValue("target"), r.FormValue("prefix") == "true"); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	objects := EngineProxy(g.Engine)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !g.Members.signed(r):
			http.Error(w, "this port is for the cache's own replicas", http.StatusForbidden)
		case strings.HasPrefix(r.URL.Path, apiPrefix):
			api.ServeHTTP(w, r)
		case r.URL.Path == CountersPath:
			counters.ServeHTTP(w, r)
		default:
			r.Header.Del(headerSecret)
			r.Header.Set(engine.HeaderHop, "1")
			objects.ServeHTTP(w, r)
		}
	})
}

// EngineProxy passes requests to the engine with their URIs untouched. Like the engine, it closes
// the connection when it cannot answer.
func EngineProxy(transport http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport:  transport,
		BufferPool: unixhttp.Buffers,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", "engine", r.In.URL.RawQuery
		},
		FlushInterval: -1,
		ErrorHandler:  func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
}

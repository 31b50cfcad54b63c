package server

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/replicas"
)

// controlHandler serves the command line. Only whoever can run a program beside the cache reaches it.
func (s *server) controlHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /status", s.monitor.StatusHandler())
	mux.HandleFunc("GET /document", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(s.applied.Load().cache)
	})
	mux.HandleFunc("GET /listen", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, s.Listen)
	})
	mux.HandleFunc("POST /purge", func(w http.ResponseWriter, r *http.Request) {
		if err := s.group.PurgeAll(r.Context(), r.FormValue("target"), r.FormValue("prefix") == "true"); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	fetch := http.StripPrefix("/fetch", replicas.EngineProxy(s.engine))
	// The mux would clean the path, and Frontier's must stay as it is.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/fetch/") {
			fetch.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func originCommand() *cobra.Command {
	var latency time.Duration
	cmd := &cobra.Command{
		Use:   "origin ADDRESS",
		Short: "Serve the test repository, a Frontier servlet, pages and a token service, with counts at /served",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := sim.Listen(args[0], newOrigin(latency))
			if err != nil {
				return err
			}
			defer server.Stop()
			<-cmd.Context().Done()
			return nil
		},
	}
	cmd.Flags().DurationVar(&latency, "latency", 0, "delay of every answer")
	return cmd
}

// served counts what the origin was asked for.
type served struct {
	// Objects and Queries are the requests for the workloads cvmfs and frontier.
	Objects     int   `json:"objects"`
	Queries     int   `json:"queries"`
	CVMFSBytes  int64 `json:"cvmfsBytes"`
	Pages       int64 `json:"pages"`
	TokenChecks int64 `json:"tokenChecks"`
}

func newOrigin(latency time.Duration) http.HandlerFunc {
	stratum1, frontier := sim.NewStratum1(), sim.NewFrontier()
	stratum1.Add(generated...)
	stratum1.SetLatency(latency)
	frontier.SetLatency(latency)
	var pages, tokenChecks atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/served":
			counts := served{CVMFSBytes: stratum1.Bytes(), Pages: pages.Load(), TokenChecks: tokenChecks.Load()}
			for _, path := range workloads["cvmfs"].paths {
				counts.Objects += stratum1.Count(path)
			}
			for _, path := range workloads["frontier"].paths {
				counts.Queries += frontier.Count(path)
			}
			_ = json.NewEncoder(w).Encode(counts)
		case path == "/token":
			tokenChecks.Add(1)
			checkToken(w, r)
		case strings.HasPrefix(path, "/pages/"):
			pages.Add(1)
			servePage(w, r)
		case strings.HasPrefix(path, "/cvmfs/"):
			stratum1.ServeHTTP(w, r)
		default:
			frontier.ServeHTTP(w, r)
		}
	}
}

// checkToken accepts "Bearer user-NAME".
func checkToken(w http.ResponseWriter, r *http.Request) {
	user, valid := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer user-")
	if !valid {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	w.Header().Set("X-User", user)
}

// servePage says whom it serves. Only /pages/public may be shared between users.
func servePage(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/pages/public" {
		w.Header().Set("Cache-Control", "public, max-age=600")
		fmt.Fprint(w, "for everyone")
		return
	}
	w.Header().Set("Cache-Control", "max-age=600")
	fmt.Fprintf(w, "for %s at %s over %s", r.Header.Get("X-User"), r.Header.Get("X-Forwarded-For"), r.Header.Get("X-Forwarded-Proto"))
}

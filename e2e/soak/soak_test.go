package main

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestALeakFailsAndFaultsDoNot(t *testing.T) {
	for name, c := range map[string]struct {
		goroutines func(sample int) int
		flat       bool
	}{
		"steady":                {func(int) int { return 100 }, true},
		"rising at first":       {func(i int) int { return min(100, 3*i) }, true},
		"with more peaks later": {func(i int) int { return 100 + i%2*i }, true},
		"one more each minute":  {func(i int) int { return 100 + i/6 }, false},
	} {
		used := usage{ramEvictions: 1, diskEvictions: 1}
		for i := range 150 {
			used.record("goroutines", count, float64(c.goroutines(i)))
		}
		if err := used.verdict(); (err == nil) != c.flat {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStaleAndDamagedFrontierAnswersAreWrong(t *testing.T) {
	query := sim.Query("conditions")
	for name, c := range map[string]struct {
		age, refresh string
		spoil        func(*database, *answer)
		right        bool
	}{
		"old, at its true age":   {age: "60", right: true},
		"older than its age":     {age: "10"},
		"old, for a refresh":     {age: "60", refresh: softRefresh},
		"old, after a refresh":   {age: "60", spoil: func(d *database, a *answer) { d.refreshes[query] = []refreshed{{2, a.asked.Add(-3 * time.Second)}} }},
		"another version's body": {age: "60", spoil: func(_ *database, a *answer) { a.body = sim.Answer(query, 2) }},
	} {
		d := newDatabase()
		request, response := httptest.NewRequestWithContext(t.Context(), http.MethodGet, query, nil), httptest.NewRecorder()
		request.Header.Set("X-Frontier-Id", sim.FrontierID)
		d.servers[0].ServeHTTP(response, request)
		d.publish()
		a := answer{asked: time.Now().Add(time.Minute), header: response.Header(), body: response.Body.Bytes()}
		a.header.Set("Age", c.age)
		if c.spoil != nil {
			c.spoil(d, &a)
		}
		if err := d.check(read{path: query, refresh: c.refresh}, a); (err == nil) != c.right {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestClientsGiveUpWhenTheRealOnesDo(t *testing.T) {
	cutShort := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "9")
		_, _ = io.WriteString(w, "part")
	}
	unavailable := func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) }
	for name, c := range map[string]struct {
		read     func(*client, read) (answer, bool)
		answer   func(http.ResponseWriter)
		requests int64
	}{
		"CVMFS, each server":                 {(*client).readCVMFS, unavailable, 2},
		"CVMFS, a repeat and each pair":      {(*client).readCVMFS, cutShort, 5},
		"Frontier, each server":              {(*client).readFrontier, unavailable, 2},
		"Frontier, each pair with no repeat": {(*client).readFrontier, cutShort, 4},
	} {
		var requests atomic.Int64
		proxy := sim.Start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			c.answer(w)
		}))
		reader := &client{proxies: []string{proxy.Addr, proxy.Addr}, random: rand.New(rand.NewPCG(1, 1))}
		if _, served := c.read(reader, read{path: manifestPath}); served || requests.Load() != c.requests {
			t.Errorf("%s: served: %t, after %d requests, want %d", name, served, requests.Load(), c.requests)
		}
	}
}

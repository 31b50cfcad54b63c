package behaviour

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// withBoth starts a cache for both services, on one origin each.
func (s *site) withBoth(spec ...string) (stratum1, servlet) {
	s.t.Helper()
	cvmfs, frontier := newStratum1(s.t), newServlet(s.t)
	s.start(append(spec, service("cvmfs", cvmfs.URL), service("frontier", frontier.URL))...)
	return cvmfs, frontier
}

func TestStrangersGet403WhateverTheyClaim(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		cvmfs, _ := s.withBoth(`access: {clients: [127.0.0.0/8, "!127.9.0.0/16", 127.9.9.9]}`)
		path := sim.Objects()[0]
		s.read(path)
		for from, status := range map[string]int{"127.8.0.1": 200, "127.9.0.1": 403, "127.9.9.9": 200} {
			client, target := s.client(from, path)
			answer, err := harness.Fetch(t.Context(), client, target, "X-Forwarded-For: 127.8.0.1", "Forwarded: for=127.8.0.1")
			must(t, err)
			want(t, from, answer.Status, status)
		}
		want(t, "requests", cvmfs.Count(path), 1)
	})
}

func TestDenyOverridesClientsOfAnyPrefixLength(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		s.withBoth(`access: {clients: [127.0.0.0/9, 127.200.0.7, 127.201.0.7], deny: [127.9.0.7, 127.200.0.0/16, 127.200.0.0/24]}`)
		for sourceAddress, status := range map[string]int{"127.9.0.6": 200, "127.9.0.7": 403, "127.200.0.7": 403, "127.201.0.7": 200} {
			client, target := s.client(sourceAddress, sim.Objects()[0])
			response, err := harness.Fetch(t.Context(), client, target)
			must(t, err)
			want(t, sourceAddress, response.Status, status)
		}
	})
}

func TestOnlyGetAndHeadOfTheProtocolsPathsAreServed(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		cvmfs, frontier := s.withBoth()
		for _, method := range []string{"POST", "PUT", "DELETE", "PURGE", "OPTIONS", "TRACE", "CONNECT"} {
			answer := s.dial().send(method, sim.ManifestPath, "HTTP/1.1", "Content-Length: 0")
			want(t, method, answer.Status, http.StatusMethodNotAllowed)
		}
		for _, path := range []string{
			"/", "/index.html", "/server-status", "/.cacheproxy/ready", "/cvmfs", "/cvmfs/", sim.Root, "/manager/html", "/atlr/admin",
			sim.ManifestPath + "?x=1", "/cvmfs/../secret", sim.Root + "/../../secret", sim.Root + "/./x", sim.Root + "/%2e%2E/x", sim.Root + "/.%2e/x",
			sim.Root + "/..%2f..%2fx", sim.Root + "/..;/x", sim.Root + `/..\x`, sim.Root + "/x%00", sim.Root + "/api/../../x",
			sim.Query("a") + "/../../../manager/html", sim.Query("a") + "%2f..%2f..", "/../Frontier/type=x",
		} {
			answer := s.dial().send(http.MethodGet, path, "HTTP/1.1", frontierID)
			want(t, path, answer.Status, http.StatusForbidden)
		}
		want(t, "requests to origins: their probes", cvmfs.Total()+frontier.Total(), 2)
	})
}

func TestAServiceThatIsOffIsRefused(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		s.withStratum1s(1)
		wantStatus(t, s.query(sim.Query("a")), http.StatusForbidden)
		s.Apply(s.spec(service("frontier", newServlet(t).URL)))
		wantStatus(t, s.get(sim.ManifestPath), http.StatusForbidden)
	})
}

func TestAServerThatAClientOrARedirectNamesIsNotContacted(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		cvmfs, frontier := s.withBoth()
		stranger := newStratum1(t)
		stranger.Put(sim.Root+"/external", []byte("x"))
		for _, path := range []string{publish(100, stranger).Path, sim.Root + "/external"} {
			expectProxyFailover(t, s.getFrom(stranger.Addr, path))
		}
		wantStatus(t, s.getFrom(stranger.Addr, sim.Query("a")+"&sec=sig", frontierID), http.StatusOK)

		cvmfs.SetFault(sim.Redirect(stranger.URL))
		frontier.SetFault(sim.Redirect(stranger.URL))
		for _, path := range []string{sim.Objects()[0], sim.ManifestPath, sim.Query("b")} {
			response := s.getFrom(cvmfs.Addr, path, frontierID)
			wantStatus(t, response, http.StatusFound)
			want(t, "Location", response.Header.Get("Location"), stranger.URL+path)
		}
		expectProxyFailover(t, s.getFrom(stranger.Addr, sim.Objects()[0]))
		wantStatus(t, s.get(sim.Root+"/external"), http.StatusFound)
		want(t, "requests to the stranger", stranger.Total(), 0)
	})
}

func TestOnlyKnownHeadersCrossTheCache(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		cvmfs, frontier := s.withBoth()
		cvmfs.Put(sim.Root+"/external", []byte("x"))
		meddle := func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			for _, name := range []string{"Set-Cookie", "Vary", "Cacheproxy-Bypass", "Cacheproxy-Failed"} {
				w.Header().Set(name, "Cookie")
			}
			healthy(w, r)
		}
		cvmfs.SetFault(meddle)
		frontier.SetFault(meddle)
		for _, path := range []string{sim.Objects()[0], sim.ManifestPath, sim.Root + "/external", sim.Query("a")} {
			answer := s.get(path, frontierID, "cvmfs-info: /a/file", "Cookie: a=b", "Authorization: Basic eA==", "Accept-Encoding: gzip",
				"X-Frontier-Opts: DontCacheErrors", "Cacheproxy-Bypass: 1", "Cacheproxy-Expire: 0s")
			wantStatus(t, answer, http.StatusOK)
			for name := range answer.Header {
				if name == "Set-Cookie" || name == "Vary" || strings.HasPrefix(name, "Cacheproxy-") || strings.HasPrefix(name, "X-V") {
					t.Errorf("%s: the client got %s", path, name)
				}
			}
			sent := slices.Concat(cvmfs.RequestsFor(path), frontier.RequestsFor(path))[0].Header
			want(t, path+": the origin's headers", fmt.Sprint(sent), fmt.Sprint(http.Header{
				"Cvmfs-Info": {"/a/file"}, "User-Agent": {"Go-http-client/1.1"}, "X-Frontier-Id": {sim.FrontierID},
			}))
		}
	})
}

func TestRequestsBeyondTheLimitsAreRefusedAtOnce(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		cvmfs, frontier := s.withBoth()
		for name, request := range map[string][]string{
			"a long URL":    {sim.Query(strings.Repeat("a", 19<<10))},
			"a long header": {sim.Query("a"), "User-Agent: " + strings.Repeat("a", 9<<10)},
			"many headers":  append([]string{sim.Query("a")}, slices.Repeat([]string{"X-Filler: " + strings.Repeat("a", 1000)}, 13)...),
			"a deep path":   {sim.Root + strings.Repeat("/a", 5000)},
			"a deep query":  {sim.Query("a") + strings.Repeat("/a", 5000)},
			"many escapes":  {sim.Root + "/" + strings.Repeat("%20", 3500)},
		} {
			within(t, cvmfsSilence, func() {
				answer := s.dial().send(http.MethodGet, request[0], "HTTP/1.1", append(request[1:], frontierID)...)
				if answer.Status != 0 && answer.Status < http.StatusBadRequest {
					t.Errorf("%s: status %d", name, answer.Status)
				}
			})
		}
		want(t, "requests to origins: their probes", cvmfs.Total()+frontier.Total(), 2)
		uri := sim.Query("a") + strings.Repeat("/a%2B", 128)
		wantVersion(t, uri, 1, s.query(uri, "max-age=0", "padding="+strings.Repeat("a", 7<<10)))
	})
}

func TestFiftyHeadersAreServedAndMoreAreServedOrRefusedAsTheClientsFault(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		cvmfs, _ := s.withBoth(destinations, "monitoring: {accessLog: {}}")
		cvmfs.Put(sim.Root+"/external", []byte("x"))
		held := publish(2*mib, cvmfs).Path
		s.read(held)
		for count := 50; count < 75; count++ {
			// Host is one more.
			headers := append(slices.Repeat([]string{"X-Filler: 1"}, count-3), frontierID, "Cache-Control: max-age=0")
			for path, status := range map[string]int{
				held: 200, publish(100, cvmfs).Path: 200, sim.ManifestPath: 200, sim.Query("a"): 200, sim.Root + "/external": 200, "/": 403,
			} {
				got := s.dial().send(http.MethodGet, path, "HTTP/1.1", headers...).Status
				if refused := got == http.StatusBadRequest || got == http.StatusRequestHeaderFieldsTooLarge; got != status && (count == 50 || !refused) {
					t.Errorf("%s with %d headers: status %d", path, count, got)
				}
			}
		}
	})
}

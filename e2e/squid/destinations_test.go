package squid

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const destinations = `access: {destinations: ["*.ca.test"]}` + "\n"

// web is a server with several names, some of which lead to addresses that may not be contacted.
// Each answer names its host and carries the headers in its query.
func web(t *testing.T) (requests *atomic.Int64) {
	t.Helper()
	hosts := filepath.Join(t.TempDir(), "hosts")
	names := "192.0.2.1 one.ca.test two.ca.test unlisted.test\n127.0.0.1 localhost loopback.ca.test\n169.254.7.7 link.ca.test\n"
	want(t, "writing hosts", os.WriteFile(hosts, []byte(names), 0o644), nil)
	harness.Run(t, "mount", "--bind", hosts, "/etc/hosts")
	harness.Run(t, "ip", "address", "add", "192.0.2.1", "dev", "lo")
	harness.Run(t, "ip", "address", "add", "169.254.7.7", "dev", "lo")
	requests = new(atomic.Int64)
	sim.StartAt(t, ":8000", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Cache-Control", "max-age=600")
		maps.Copy(w.Header(), http.Header(r.URL.Query()))
		for name := range r.Header {
			if strings.HasPrefix(name, "Cacheproxy-") || strings.HasPrefix(name, "Surrogate-") || name == "X-Forwarded-For" {
				t.Errorf("a destination got %s", name)
			}
		}
		switch r.URL.Path {
		case "/missing":
			http.NotFound(w, r)
		case "/moved":
			http.Redirect(w, r, "http://unlisted.test:8000/", http.StatusFound)
		case "/changing":
			version := fmt.Sprint(requests.Load())
			w.Header().Set("Etag", `"`+version+`"`)
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(version))
		default:
			_, _ = io.WriteString(w, r.Host+r.RequestURI)
		}
	}))
	return requests
}

func TestAnyGetToADestinationIsProxiedAndCachedByItsHost(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	requests := web(t)
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+destinations)
	for _, status := range []string{"fwd=miss", "hit"} {
		for _, target := range []string{"one.ca.test:8000/a%20b.crl", "two.ca.test:8000/a%20b.crl", "one.ca.test:8000/b?Vary=Accept-Encoding", "one.ca.test:8000/c?Cacheproxy-Tier=disk"} {
			answer := cache.Get("http://"+target, "Accept-Encoding: gzip")
			wantServed(t, target, answer, status)
			want(t, "body", string(answer.Body), target)
		}
	}
	want(t, "requests", requests.Load(), 4)
	harness.WantMetric(t, cache, `cacheproxy_hits_total{service="http"`, 4)
	wantServed(t, "in the plain form", cache.Get("/a%20b.crl", "Host: ONE.ca.test:8000"), "hit")

	const changing = "http://one.ca.test:8000/changing"
	want(t, "the first version", string(cache.Get(changing).Body), "5")
	cache.Get(changing, "Cache-Control: max-age=0", `If-None-Match: "6"`)
	want(t, "after a refresh by a client that has the next", string(cache.Get(changing).Body), "6")

	for _, query := range []string{"Cache-Control=private", "Set-Cookie=a", "Vary=Cookie"} {
		for range 2 {
			wantServed(t, query, cache.Get("http://one.ca.test:8000/?"+query), "fwd=miss")
		}
	}
	want(t, "missing", cache.Get("http://one.ca.test:8000/missing").Status, http.StatusNotFound)
	want(t, "a redirect is passed on", cache.Get("http://one.ca.test:8000/moved").Status, http.StatusFound)
	want(t, "a closed port", cache.Get("http://one.ca.test:8001/").Status, http.StatusBadGateway)

	harness.Run(t, harness.Binary(t), "purge", "--state-dir", cache.StateDir, "--all")
	wantServed(t, "after a purge", cache.Get("http://one.ca.test:8000/a%20b.crl"), "fwd=miss")
	cache.Apply(spec)
	want(t, "once it is no destination", cache.Get("http://one.ca.test:8000/a%20b.crl").Status, http.StatusForbidden)
}

func TestNothingElseIsProxied(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	requests := web(t)
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+destinations)
	for _, host := range []string{"unlisted.test", "ca.test", "192.0.2.1", "one.ca.test@unlisted.test", "loopback.ca.test", "link.ca.test"} {
		want(t, host, exchange(t, "", cache.Addr, "GET http://"+host+":8000/ HTTP/1.1", "Host: one.ca.test:8000").Status, http.StatusForbidden)
	}
	for _, request := range []string{"CONNECT one.ca.test:8000", "POST http://one.ca.test:8000/", "GET https://one.ca.test:8000/", "GET ftp://one.ca.test:8000/"} {
		want(t, request, exchange(t, "", cache.Addr, request+" HTTP/1.1", "Host: one.ca.test:8000").Status/100, 4)
	}
	want(t, "requests", requests.Load(), 0)
}

func TestADestinationCannotPlantAnObjectWhileCVMFSIsOff(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	web(t)
	_, cvmfs := site(t, "64Mi")
	_, frontier := servlet(t)
	cache := harness.Start(t, harness.Squid.Spec(frontier+destinations))
	path := sim.Objects()[0]
	wantServed(t, "from the destination", cache.Get("http://one.ca.test:8000"+path), "fwd=bypass")
	cache.Apply(cvmfs + frontier + destinations)
	want(t, "the object is the origin's", bytes.Equal(cache.Get(path).Body, sim.File(path)), true)
}

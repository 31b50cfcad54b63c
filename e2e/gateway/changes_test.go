package gateway

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

// load repeats work on a few clients until the returned function is called.
func load(t *testing.T, work func(client *http.Client, n int)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			client := harness.NewClient("", nil)
			defer client.CloseIdleConnections()
			for n := 0; ctx.Err() == nil; n++ {
				work(client, n)
				time.Sleep(2 * time.Millisecond)
			}
		})
	}
	stop = func() {
		cancel()
		clients.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestChanges(t *testing.T) {
	t.Parallel()
	a, b, service := newOrigin(t, "a"), newOrigin(t, "b"), newTokens(t)
	steady := route("steady.test", a.URL)
	g := start(t, steady)
	page := with("/x/page", public)

	t.Run("a route stops serving what it had cached", func(t *testing.T) {
		open := route("www.test", a.URL)
		g.get(t, "steady.test"+page)
		for name, c := range map[string]struct{ before, after, want string }{
			"changed":            {open, route("www.test", b.URL), "200b"},
			"removed":            {open, "", "404"},
			"guarded":            {open, route("www.test", a.URL, service.auth("1h")), "401"},
			"a longer prefix":    {open, open + route("www.test/x", b.URL), "200b"},
			"a guard below":      {open, open + route("www.test/x", a.URL, service.auth("1h")), "401"},
			"a lookalike guard":  {open, open + route("www.test/X", a.URL, service.auth("1h")), "400"},
			"a more exact host":  {route("*.test/x", a.URL), route("*.test/x", a.URL) + route("www.test", b.URL), "200b"},
			"a removed long one": {route("www.test", b.URL) + route("www.test/x", a.URL), route("www.test", b.URL), "200b"},
		} {
			g.Apply(spec(steady, c.before))
			g.get(t, "www.test"+page)
			expect(t, name+": hit before", g.get(t, "www.test"+page).Hit(), true)
			g.Apply(spec(steady, c.after))
			got := g.get(t, "www.test"+page)
			expect(t, name, fmt.Sprint(got.Status, got.seen().Origin), c.want)
		}
		expect(t, "an untouched route keeps its pages", g.get(t, "steady.test"+page).Hit(), true)
	})
	t.Run("a page that was on its way in is not served after the change", func(t *testing.T) {
		asked, release := make(chan struct{}), make(chan struct{})
		slow := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			close(asked)
			<-release
			w.Header().Set("Cache-Control", "public, max-age=3600")
		})
		g.Apply(spec(route("www.test", slow.URL)))
		early, late := g.connect(t), g.connect(t)
		fmt.Fprint(early, request("GET", "www.test/slow", ""))
		<-asked
		g.Apply(spec(route("www.test", slow.URL, service.auth("1h"))))
		fmt.Fprint(late, request("GET", "www.test/slow", ""))
		close(release)
		for conn, want := range map[*connection]string{early: "200", late: "401"} {
			line, _ := conn.reader.ReadString('\n')
			expect(t, line, strings.Contains(line, want), true)
		}
		expect(t, "afterwards", g.get(t, "www.test/slow").Status, http.StatusUnauthorized)
	})
	t.Run("a new guard does not trust the old one's verdicts", func(t *testing.T) {
		strict := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
		g.Apply(spec(route("www.test", a.URL, service.auth("1h"))))
		expect(t, "before", g.get(t, "www.test"+page, bearer("good-ann")).Status, http.StatusOK)
		g.Apply(spec(route("www.test", a.URL, (&tokens{Server: strict}).auth("1h"))))
		expect(t, "after", g.get(t, "www.test"+page, bearer("good-ann")).Status, http.StatusForbidden)
	})
	t.Run("no instant of a change fails a request or skips a check", func(t *testing.T) {
		version := func(n int) string {
			guarded := []string{"www.test/x", "www.test", "*.test/x"}[n%3]
			return spec(route(guarded, []*origin{a, b}[n%2].URL, service.auth(fmt.Sprint(n+1, "m"))), route("*.test", a.URL))
		}
		g.Apply(version(0))
		var requests atomic.Int64
		stop := load(t, func(client *http.Client, n int) {
			token, want := "wrong", http.StatusUnauthorized
			if n%2 == 0 {
				token, want = "good-ann", http.StatusOK
			}
			path := []string{page, "/x/uncached", page}[n%3]
			if got, err := harness.Fetch(t.Context(), client, g.URL+path, "Host: www.test", bearer(token)); err != nil || got.Status != want {
				t.Errorf("%s with %s: %v %s", path, token, err, answer{got})
			}
			requests.Add(1)
		})
		for n := range 15 {
			g.Apply(version(n + 1))
		}
		stop()
		expect(t, "requests were made", requests.Load() > 15, true)
	})
	t.Run("a snippet that returns early skips no check", func(t *testing.T) {
		g.Apply(spec(route("www.test", a.URL, service.auth("1h"))) + `varnish:
  vcl: |
    sub vcl_recv { if (req.url ~ "pass") { return (pass); } else if (req.url ~ "pipe") { return (pipe); } return (hash); }
    sub vcl_hit { return (deliver); }
    sub vcl_deliver { set resp.http.Snippet = "ran"; return (deliver); }`)
		for _, path := range []string{"/hash", "/hash", "/pass", "/pipe"} {
			for token, want := range map[string]string{"good-ann": "200 true", "wrong": "401 false"} {
				got, err := g.Fetch(with(path, public), "Host: www.test", bearer(token))
				expect(t, fmt.Sprint(path, " ", token, " ", err), fmt.Sprint(got.Status, answer{got}.seen().Origin == "a"), want)
				expect(t, path+": the snippet ran", got.Header.Get("Snippet") == "ran", path != "/pipe")
			}
		}
	})
	t.Run("a parent proxy is asked for the origin and not for the client's host", func(t *testing.T) {
		g.Apply(spec(route("www.test", "http://origin.test:81")) + fmt.Sprintf("upstream: {proxy: %q}", b.URL))
		got := g.get(t, "www.test/a%2Fb").seen()
		expect(t, "seen", got.URI+" "+got.Header.Get("X-Forwarded-Host"), "http://origin.test:81/a%2Fb www.test")
	})
	t.Run("a bad edit is refused with its reason", func(t *testing.T) {
		g.Apply(spec(steady))
		for bad, want := range map[string]string{
			route("Steady.Test./", b.URL):                                          "routes[1]: has the same host and pathPrefix as routes[0]",
			route("a.test", "http://a:70000"):                                      "routes[1].origins[0].url: the port",
			route("a.test", a.URL, "timeout: 11m"):                                 "routes[1].timeout",
			route("a.test", a.URL, `auth: {url: "http://a", copyHeaders: [host]}`): "routes[1].auth.copyHeaders[0]: host is set by the gateway",
		} {
			if refusal := g.Try(spec(steady, bad)); !strings.Contains(refusal, want) {
				t.Errorf("got %q, want %q", refusal, want)
			}
		}
		expect(t, "still served", g.get(t, "steady.test/").Status, http.StatusOK)
	})
	t.Run("becoming a site cache waits for a restart", func(t *testing.T) {
		g.Apply(fmt.Sprintf("storage: {memory: 64Mi}\ncvmfs: {origins: [{url: %q}]}", a.URL))
		expect(t, "restart needed", g.Config().RestartNeeded, true)
		expect(t, "still served", g.get(t, "steady.test/").Status, http.StatusOK)
	})
}

func TestFiveThousandRoutesChangeWithNoVCLAndNoFailedRequest(t *testing.T) {
	t.Parallel()
	a, b := newOrigin(t, "a"), newOrigin(t, "b")
	many := func(count int, last *origin) string {
		routes := []string{route("last.test", last.URL)}
		for i := range count - 1 {
			routes = append(routes, route(fmt.Sprintf("app%d.test", i), a.URL))
		}
		return spec(routes...)
	}
	g := gateway{harness.Start(t, many(5000, a))}
	loaded := func() string {
		return strings.Join(strings.Fields(g.RunVarnish("adm", "vcl.show", "load1")), " ")
	}
	before := loaded()
	stop := load(t, func(client *http.Client, n int) {
		if got, err := harness.Fetch(t.Context(), client, g.URL+with("/", forAnHour), fmt.Sprintf("Host: app%d.test", n*37%4999)); err != nil || got.Status != http.StatusOK {
			t.Error(got.Status, err)
		}
	})
	for _, o := range []*origin{b, a} {
		g.Apply(many(5000, o))
		expect(t, "origin", g.get(t, "last.test"+with("/", forAnHour)).seen().Origin, o.name)
	}
	stop()
	expect(t, "the first VCL is still loaded, and names no route", loaded() == before && !strings.Contains(before, "app1"), true)
	if refusal := g.Try(many(5001, a)); !strings.Contains(refusal, "at most 5000") {
		t.Error(refusal)
	}
}

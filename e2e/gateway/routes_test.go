package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

func TestRoutes(t *testing.T) {
	t.Parallel()
	a, b, c := newOrigin(t, "a"), newOrigin(t, "b"), newOrigin(t, "c")
	g := gateway{harness.New(t, "")}
	g.Write(spec(route("www.test", a.URL), route("www.test/api", b.URL), route("www.test/api/v2/", c.URL),
		route("*.apps.test", a.URL), route("*.eu.apps.test", b.URL), route("One.Apps.Test./only", c.URL), route("loop.test", g.URL)))
	g.Start()

	t.Run("go by host and then by the longest prefix", func(t *testing.T) {
		for address, want := range map[string]string{
			"www.test/": "a", "www.test/apis": "a", "www.test/api": "b", "www.test/api?x=/v2": "b", "www.test/api/v2": "c", "www.test/api/v2/x": "c",
			"WWW.Test.:8080/api/": "b", "x.apps.test/": "a", "x.y.apps.test/": "a", "x.eu.apps.test/": "b", "eu.apps.test/": "a",
			"one.apps.test/only": "c", "one.apps.test/other": "a",
		} {
			expect(t, address, g.get(t, address).seen().Origin, want)
		}
	})
	t.Run("an unknown host gets 404", func(t *testing.T) {
		for _, host := range []string{"other.test", "apps.test", "*.apps.test", "www.test..", g.Addr, "[::1]"} {
			got := g.get(t, host+"/")
			expect(t, host, got.Status, http.StatusNotFound)
			expect(t, host, got.Header.Get("Cache-Status"), "cacheproxy; detail=refused")
		}
	})
	t.Run("the origin gets the path and the query as they were spelt", func(t *testing.T) {
		for _, uri := range []string{"/a%2Fb/%7e", "//a//b/", "/a;v=1?x=1;y=%zz&&", "/a?", "/.cacheproxy/ready"} {
			expect(t, uri, g.get(t, "www.test"+uri).seen().URI, uri)
		}
		expect(t, "a path with forbidden bytes", g.get(t, "www.test/{a%2Fb}").seen().URI, "/%7Ba%2Fb%7D")
	})
	t.Run("every method and body passes", func(t *testing.T) {
		for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "PROPFIND"} {
			for _, body := range []string{"", "small", strings.Repeat("large", 1<<18)} {
				got := g.do(t, method, "www.test/"+method, body).seen()
				expect(t, fmt.Sprint(method, len(body)), got.Method+got.Body, method+digest([]byte(body)))
			}
		}
		got := g.do(t, "POST", "www.test/", "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n", "Transfer-Encoding: chunked")
		expect(t, "chunked", got.seen().Body, digest([]byte("abc")))
	})
	t.Run("small exchanges keep the connection", func(t *testing.T) {
		conn := g.connect(t)
		for _, method := range []string{"POST", "GET", "HEAD", "PUT", "GET"} {
			expect(t, method, conn.send(request(method, "www.test/kept", "")).Status, http.StatusOK)
		}
	})
	t.Run("a client cannot forge what proxies tell origins", func(t *testing.T) {
		forged := []string{
			"X-Forwarded-For: forged", "X-Forwarded-For: forged", "x-forwarded-host: forged", "X-Forwarded-Proto: forged", "X-Forwarded-Port: forged",
			"X_Forwarded_For: forged", "Forwarded: for=forged", "X-Real-IP: forged", "X-Original-URL: /forged", "Cacheproxy-Anything: forged",
		}
		for method, body := range map[string]string{"GET": "", "POST": "small", "PUT": strings.Repeat("x", 1<<17)} {
			conn := g.connect(t)
			got := conn.send(request(method, "WWW.test.:81/forge", body, forged...)).seen()
			if text := fmt.Sprint(got.Header); strings.Contains(text, "forged") || strings.Contains(text, "Cacheproxy") {
				t.Errorf("%s: %s", method, text)
			}
			client, _, _ := strings.Cut(conn.LocalAddr().String(), ":")
			expect(t, method, fmt.Sprint(got.Host, got.Header["X-Forwarded-For"], got.Header["X-Forwarded-Host"], got.Header["X-Forwarded-Proto"]),
				"www.test:81["+client+"] [www.test:81] [http]")
		}
		for _, name := range []string{"Host", "X-Forwarded-For", "Authorization"} {
			expect(t, "Connection: "+name, g.get(t, "www.test/", "Connection: "+name).Status, http.StatusBadRequest)
		}
	})
	t.Run("an origin cannot steer the gateway", func(t *testing.T) {
		path := with("/steer", "Cacheproxy-Edition:1", "Cacheproxy-Guard:x", "Cacheproxy-Bypass:1", "Cache-Control:private, max-age=60")
		for range 2 {
			expect(t, "origin", g.get(t, "www.test"+path).seen().Origin, "a")
		}
		expect(t, "requests", a.asked.of(path), 2)
	})
	t.Run("large headers pass both ways", func(t *testing.T) {
		cookie := strings.Repeat("c", 14<<10)
		expect(t, "request", g.get(t, "www.test/", "Cookie: "+cookie, bearer(cookie)).seen().Header.Get("Cookie"), cookie)
		for _, count := range []int{3, 5} {
			cookies := strings.Split(strings.Repeat(",Set-Cookie:"+cookie[:4000], count)[1:], ",")
			expect(t, "answer", len(g.get(t, "www.test"+with("/", cookies...)+"&size=1").Header["Set-Cookie"]), count)
		}
	})
	t.Run("an answer larger than the store comes whole from one request", func(t *testing.T) {
		for _, method := range []string{"GET", "POST"} {
			path := "/" + method + "?size=80000000"
			response := g.connect(t).begin(request(method, "www.test"+path, map[string]string{"POST": "body"}[method]))
			size, err := io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			expect(t, method, fmt.Sprint(size, err, a.asked.of(path)), "80000000 <nil> 1")
		}
		expect(t, "storable", len(g.get(t, "www.test"+with("/big", forAnHour)+"&size=50000000").Body), 50000000)
	})
	t.Run("Range and HEAD work on what is not stored", func(t *testing.T) {
		for range 2 {
			got := g.get(t, "www.test/video?size=1000000", "Range: bytes=10-19")
			expect(t, "Range", fmt.Sprint(got.Status, len(got.Body)), "206 10")
			expect(t, "HEAD", g.do(t, "HEAD", "www.test/head?size=1000000", "").Header.Get("Content-Length"), "1000000")
		}
	})
	t.Run("a route to the gateway itself does not loop", func(t *testing.T) {
		expect(t, "status", g.get(t, "loop.test/").Status, http.StatusLoopDetected)
	})
}

func TestFailover(t *testing.T) {
	t.Parallel()
	good := newOrigin(t, "good")
	var asked tally
	faulty := func(fault http.HandlerFunc) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			asked.add(r.Host + r.URL.Path)
			_, _ = io.Copy(io.Discard, r.Body)
			fault(w, r)
		}).URL
	}
	drop := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	busy := faulty(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	closed := func() string {
		server := serve(t, drop)
		server.Close()
		return server.URL
	}
	g := start(t, route("closed.test", closed(), good.URL), route("closed-upload.test", closed(), good.URL), route("busy.test", busy, good.URL),
		route("drop-put.test", faulty(drop), good.URL), route("drop-post.test", faulty(drop), good.URL),
		route("hang.test", faulty(hang), good.URL, "timeout: 2s"), route("only-hang.test", faulty(hang), "timeout: 100ms"), route("none.test", closed()))

	large := strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		method, host, body string
		want               int
	}{
		{"POST", "closed.test", "nothing was sent, so this is no retry", 200},
		{"POST", "closed-upload.test", large, 200},
		{"GET", "busy.test", "", 200},
		{"PUT", "busy.test", "again", 200},
		{"PUT", "drop-put.test", "again", 200},
		{"GET", "hang.test", "", 200},
		{"POST", "busy.test", "once", 503},
		{"PATCH", "busy.test", "", 503},
		{"POST", "drop-post.test", "once", 502},
		{"GET", "only-hang.test", "", 504},
		{"GET", "none.test", "", 502},
	} {
		path := "/" + c.method + c.host
		got := g.do(t, c.method, c.host+path, c.body)
		expect(t, path, got.Status, c.want)
		if c.want == http.StatusOK {
			expect(t, path+": body", got.seen().Body, digest([]byte(c.body)))
		} else {
			expect(t, path+": requests to the second origin", good.asked.of(path), 0)
		}
	}
	expect(t, "tries of the dropped POST", asked.of("drop-post.test/POSTdrop-post.test"), 1)
	expect(t, "a POST while the first origin rests", g.do(t, "POST", "drop-post.test/", "once").seen().Origin, "good")
}

// It runs alone: beside the test of many WebSockets, it would need over 1,024 descriptors.
func TestOriginsThatHangStarveAsLittleAsTheyCan(t *testing.T) {
	good := newOrigin(t, "good")
	arrived := make(chan struct{})
	hang := func(_ http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-r.Context().Done()
	}
	g := start(t, route("good.test", good.URL), route("one.test", serve(t, hang).URL, "timeout: 10m"), route("two.test", serve(t, hang).URL, "timeout: 10m"))
	page := "good.test" + with("/", forAnHour)
	g.get(t, page)
	// flood leaves requests waiting, one by one, until one is turned away.
	flood := func(host string) {
		for n := range 1000 {
			conn := g.connect(t)
			fmt.Fprint(conn, request("GET", fmt.Sprint(host, "/", n), ""))
			var line string
			waiting := make(chan struct{})
			go func() {
				defer close(waiting)
				line, _ = conn.reader.ReadString('\n')
			}()
			select {
			case <-arrived:
			case <-waiting:
				expect(t, host, strings.Contains(line, " 503 "), true)
				return
			}
		}
		t.Fatal("no request was turned away")
	}
	flood("one.test")
	expect(t, "a miss beside one", g.get(t, "good.test/miss").Status, http.StatusOK)
	flood("two.test")
	expect(t, "a miss beside two", g.get(t, "good.test/miss").Status, http.StatusServiceUnavailable)
	expect(t, "a hit beside two", g.get(t, page).Hit(), true)
	harness.Eventually(t, "the gateway is ready, and counts the refusals", func() bool { return g.Ready() && g.status(t).Refusals["overload"] == 3 })
}

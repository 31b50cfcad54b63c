package gateway

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

// kinds are the ways in which a request goes through the gateway: restarted, passed and piped.
var kinds = []struct{ method, body string }{{"GET", ""}, {"HEAD", ""}, {"GET", "body"}, {"POST", "body"}, {"PUT", strings.Repeat("x", 1<<20)}}

func TestTokens(t *testing.T) {
	t.Parallel()
	o, service, gone := newOrigin(t, "a"), newTokens(t), newTokens(t)
	gone.Close()
	g := gateway{harness.Start(t, spec(
		route("api.test", o.URL, service.auth("1h")), route("api.test/open", o.URL), route("brief.test", o.URL, service.auth("500ms")),
		route("always.test", o.URL, service.auth("0s")), route("down.test", o.URL, gone.auth("1h")),
		route("www.test", o.URL), route("www.test/admin", o.URL, service.auth("1h")), route("*.test", o.URL),
	)+"monitoring: {accessLog: {}}")}

	t.Run("a good token gets in with the service's headers and not the client's", func(t *testing.T) {
		for _, kind := range kinds[2:] {
			got := g.do(t, kind.method, "api.test/in", kind.body, bearer("good-ann"), "x-user: root", "X_User: root", "X-Role: root", "Connection: X-User").seen()
			expect(t, kind.method, fmt.Sprint(got.Header["X-User"], got.Body), "[ann]"+digest([]byte(kind.body)))
			if text := fmt.Sprint(got.Header); strings.Contains(text, "root") || strings.Contains(text, "X-Internal") {
				t.Errorf("%s: %s", kind.method, text)
			}
		}
		got := g.get(t, "api.test/in", bearer("good-a b&c=%2C"), "X-User: root", "X-Role: root").seen()
		expect(t, "GET", fmt.Sprint(got.Header["X-User"], got.Header["X-Role"]), "[a b&c=%2C] []")
	})
	t.Run("only 2xx lets in", func(t *testing.T) {
		for token, want := range map[string]int{"wrong": 401, "": 401, "status-403": 403, "status-302": 502, "status-404": 502, "status-500": 502, "garbled": 502, "status-204": 200} {
			for _, kind := range kinds {
				expect(t, token+" "+kind.method, g.do(t, kind.method, "api.test/"+token+"/x", kind.body, bearer(token)).Status, want)
			}
			expect(t, token+" reached the origin", o.asked.of("/"+token+"/x") > 0, want == http.StatusOK)
		}
		for _, kind := range kinds {
			expect(t, "service down", g.do(t, kind.method, "down.test/", kind.body, bearer("good-ann")).Status, http.StatusBadGateway)
			got := g.do(t, kind.method, "api.test/", kind.body)
			expect(t, "challenge", got.Header.Get("WWW-Authenticate"), `Bearer realm="test"`)
			expect(t, "body", kind.method == "HEAD" || string(got.Body) == "who are you?\n", true)
		}
		expect(t, "an error is not remembered", service.asked.of("status-500"), len(kinds))
		expect(t, "a refusal is remembered", service.asked.of("wrong"), 1)
	})
	t.Run("one verdict serves every path and method for cacheFor", func(t *testing.T) {
		for i, kind := range kinds {
			g.do(t, kind.method, fmt.Sprint("api.test/", i), kind.body, bearer("good-once"))
			g.do(t, kind.method, "always.test/", kind.body, bearer("good-always"))
		}
		expect(t, "1h", service.asked.of("good-once"), 1)
		expect(t, "0s", service.asked.of("good-always"), len(kinds))
		g.get(t, "brief.test/", bearer("good-brief"))
		time.Sleep(600 * time.Millisecond)
		g.get(t, "brief.test/", bearer("good-brief"))
		expect(t, "500ms", service.asked.of("good-brief"), 2)
	})
	t.Run("concurrent checks collapse, and block nobody else", func(t *testing.T) {
		service.gate.Lock()
		var waiting []*connection
		for i := range 30 {
			conn := g.connect(t)
			_, _ = io.WriteString(conn, request(kinds[i%4].method, fmt.Sprint("api.test/crowd/", i), kinds[i%4].body, bearer("good-crowd")))
			waiting = append(waiting, conn)
		}
		harness.Eventually(t, "the service is asked", func() bool { return service.asked.of("good-crowd") > 0 })
		expect(t, "a known token meanwhile", g.get(t, "api.test/", bearer("good-once")).Status, http.StatusOK)
		service.gate.Unlock()
		for _, conn := range waiting {
			line, _ := conn.reader.ReadString('\n')
			expect(t, "status", line, "HTTP/1.1 200 OK\r\n")
		}
		expect(t, "checks", service.asked.of("good-crowd"), 1)
	})
	t.Run("bodies stay intact on a kept connection", func(t *testing.T) {
		conn := g.connect(t)
		for i := range 4 {
			body := fmt.Sprint("GET /open HTTP/1.1\r\n\r\n", i)
			expect(t, "refused", conn.send(request("POST", "api.test/kept", body, bearer("wrong"))).Status, http.StatusUnauthorized)
			expect(t, "body", conn.send(request("POST", "api.test/kept", body, bearer(fmt.Sprint("good-kept", i)))).seen().Body, digest([]byte(body)))
		}
	})
	t.Run("one user never gets another's answer", func(t *testing.T) {
		for _, path := range []string{with("/mine", forAnHour), with("/mine", "Cache-Control:s-maxage=60"), with("/mine", public, "Vary:X-User"), with("/mine", public, "Vary:Authorization")} {
			for _, user := range []string{"ann", "bob", "ann", "bob"} {
				expect(t, path, g.get(t, "api.test"+path, bearer("good-"+user), "X-User: ann").seen().Header.Get("X-User"), user)
			}
			expect(t, path+": stored for each", o.asked.of(path) == 2, strings.Contains(path, "public"))
		}
		got := g.get(t, "api.test/two", bearer("good-ann"), bearer("good-bob")).seen()
		expect(t, "two tokens are checked as the origin sees them", "Bearer good-"+got.Header.Get("X-User"), strings.Join(got.Header["Authorization"], "|"))
	})
	t.Run("a cached public page still needs a good token", func(t *testing.T) {
		address := "api.test" + with("/shared", public)
		g.get(t, address, bearer("good-ann"))
		expect(t, "hit", g.get(t, address, bearer("good-bob")).Hit(), true)
		expect(t, "no token", g.get(t, address).Status, http.StatusUnauthorized)
		for edition := range 12 {
			for _, step := range []string{"page", "check", "forget"} {
				got := g.get(t, address, bearer("wrong"), fmt.Sprint("Cacheproxy-Edition: ", edition), "Cacheproxy-Identity: &", "Cacheproxy-Step: "+step)
				expect(t, "forged state", got.Status, http.StatusUnauthorized)
			}
		}
		g.do(t, "DELETE", address, "", bearer("wrong"))
		expect(t, "hit after a refused write", g.get(t, address, bearer("good-bob")).Hit(), true)
		g.do(t, "DELETE", address, "", bearer("good-ann"))
		expect(t, "hit after a write", g.get(t, address, bearer("good-bob")).Hit(), false)
	})
	t.Run("no spelling reaches a guarded route unchecked", func(t *testing.T) {
		for address := range strings.FieldsSeq(`www.test/admin www.test/admin/ www.test//admin www.test/./admin www.test/x/../admin www.test/admin/../x
			www.test/%61dmin www.test/%2561dmin www.test/admin%2fx www.test/%2Fadmin www.test/x/..%2fadmin www.test/x/%2e%2e/admin www.test/x/..;/admin
			www.test/ADMIN www.test/admin;x www.test/;x/admin www.test/\admin www.test/admin%5cx www.test/admin. www.test/admin%20 www.test/admin#x
			www.test/admin%00 www.test/admin%3fx WWW.TEST/admin www.test:80/admin www.test:/admin www.test./admin www.test.:6081/admin www.test../admin
			x@www.test/admin www.test,x.test/admin api.test/open/../x api.test/open/%2e%2e/x api.test/open%2f..%2fx api.test/OPEN api.test/openx api.test//open`) {
			for _, kind := range kinds[2:4] {
				if got := g.do(t, kind.method, address, ""); got.Status < 400 || got.Status > 404 {
					t.Errorf("%s %s: %s", kind.method, address, got)
				}
			}
		}
		for _, text := range []string{
			"GET http://www.test/admin HTTP/1.1\r\nHost: open.test\r\n\r\n", "GET https://www.test/admin HTTP/1.1\r\nHost: open.test\r\n\r\n",
			"GET /admin HTTP/1.1\r\nHost: open.test\r\nHost: www.test\r\n\r\n", "GET /admin HTTP/1.0\r\n\r\n", "GET admin HTTP/1.1\r\nHost: www.test\r\n\r\n",
		} {
			if got := g.connect(t).send(text); got.Status < 400 || got.Status > 404 {
				t.Errorf("%q: %s", text, got)
			}
		}
		expect(t, "the open route below", g.get(t, "api.test/open/a%2Fb").Status, http.StatusOK)
		expect(t, "an escaped slash below a guard", g.get(t, "www.test/admin/a%2Fb", bearer("good-ann")).seen().URI, "/admin/a%2Fb")
	})
	t.Run("a pipe carries no second request", func(t *testing.T) {
		upgrade := []string{"Connection: Upgrade", "Upgrade: websocket"}
		for name, first := range map[string]string{
			"refused by the service": request("GET", "api.test/socket", "", upgrade...),
			"ignored by the origin":  request("GET", "www.test/plain", "", upgrade...),
			"an upload":              request("PUT", "www.test/plain", kinds[4].body),
			"a download":             request("GET", "www.test/plain?size=100000", ""),
		} {
			conn := g.connect(t)
			conn.send(first + request("GET", "www.test/second", "", "X-Forwarded-For: forged"))
			if more, _ := io.ReadAll(conn.reader); len(more) > 0 || o.asked.of("/second") > 0 {
				t.Errorf("%s: %q", name, more)
			}
		}
		expect(t, "h2c is not offered", g.get(t, "www.test/", "Connection: Upgrade", "Upgrade: h2c").seen().Header.Get("Upgrade"), "")
	})
	t.Run("tokens appear in no log or metric", func(t *testing.T) {
		for _, token := range []string{"good-", "garbled-", "wrong-"} {
			g.get(t, "api.test/logged?access_token=s3cret", bearer(token+"s3cret"))
		}
		harness.Eventually(t, "the requests are logged", func() bool { return strings.Count(g.AccessLog(), "/logged") == 3 })
		for name, text := range map[string]string{
			"log": g.Log(), "access log": g.AccessLog(), "metrics": string(g.Admin("/metrics").Body), "status": string(g.Admin("/status").Body),
			"varnishlog": g.RunVarnish("log", "-d", "-g", "raw"),
		} {
			if strings.Contains(text, "s3cret") || strings.Contains(text, "garbled\\") {
				t.Errorf("the %s holds a token", name)
			}
		}
		harness.Eventually(t, "refusals and errors are counted", func() bool {
			s := g.status(t)
			return s.Refusals["token"] > 0 && s.Gateway.TokenErrors > 0
		})
	})
}

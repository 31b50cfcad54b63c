package gateway

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

func TestAHeaderOfSeveralLinesCannotMixUpVariants(t *testing.T) {
	t.Parallel()
	g := start(t, route("www.test", newOrigin(t, "a").URL))
	for _, name := range []string{"Cookie", "X-Tenant"} {
		page := "www.test" + with("/"+name, forAnHour, "Vary:"+name)
		for _, user := range []string{"ann", "bob"} {
			got := g.get(t, page, name+": same=1", name+": user="+user).seen().Header.Values(name)
			if !strings.Contains(strings.Join(got, " "), user) {
				t.Errorf("%s got the page for %v", user, got)
			}
		}
	}
}

func TestBodiesThatNeverComeLeaveMissesServed(t *testing.T) {
	t.Parallel()
	g := start(t, route("www.test", newOrigin(t, "a").URL))
	for range 260 {
		conn := harness.Dial(t, "", g.Addr)
		_, _ = io.WriteString(conn, "POST / HTTP/1.1\r\nHost: www.test\r\nContent-Length: 10\r\n\r\n")
	}
	harness.Eventually(t, "they have taken all that they can", func() bool {
		return g.do(t, http.MethodDelete, "www.test/", "").Status == http.StatusServiceUnavailable
	})
	expect(t, "a miss", g.get(t, "www.test/new").Status, http.StatusOK)
}

func TestAnOriginThatStopsReadingAnUploadTimesOut(t *testing.T) {
	t.Parallel()
	stuck := serve(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	g := start(t, route("www.test", stuck.URL, "timeout: 1s"))
	conn := harness.Dial(t, "", g.Addr)
	go func() {
		_, _ = io.WriteString(conn, request(http.MethodPost, "www.test/", strings.Repeat("x", 50<<20)))
	}()
	// The rest of the body is never read, so the connection may be reset before the 504 is.
	if answer, err := conn.Receive(); err == nil && answer.Status != http.StatusGatewayTimeout {
		t.Error(answer.Status)
	}
	expect(t, "the origin's fault is known", strings.Contains(string(g.Admin("/status").Body), "within the route's timeout"), true)
}

package gateway

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

func TestMalformedResponsesAreNotReportedAsOverload(t *testing.T) {
	t.Parallel()
	const head, body = "Cache-Control: max-age=60\r\nConnection: close\r\n", "Content-Length: 4\r\n\r\npage"
	cases := map[string]struct {
		response       string
		expectedStatus int
	}{
		"invalid-range":     {"HTTP/1.1 200 OK\r\nContent-Range: invalid\r\n" + head + body, 200},
		"unrequested-range": {"HTTP/1.1 206 Partial\r\nContent-Range: bytes 0-3/9\r\n" + head + body, 206},
		"unrequested-304":   {"HTTP/1.1 304 Not Modified\r\n" + head + "\r\n", 502},
		"unrequested-101":   {"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n", 502},
		"status-099":        {"HTTP/1.1 099 Low\r\n" + head + body, 502},
		"status-999":        {"HTTP/1.1 999 High\r\n" + head + body, 999},
		"204-with-body":     {"HTTP/1.1 204 Empty\r\n" + head + body, 204},
		"invalid-vary":      {"HTTP/1.1 200 OK\r\nVary: a b, :\r\n" + head + body, 200},
		"long-name":         {"HTTP/1.1 200 OK\r\n" + strings.Repeat("N", 300) + ": 1\r\n" + head + body, 200},
		"control-character": {"HTTP/1.1 200 OK\r\nX: a\x01b\r\n" + head + body, 502},
		"two-lengths":       {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n" + head + body, 502},
		"invalid-chunk":     {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n" + head + "\r\nzz\r\n", 502},
		"not-http":          {"hello\r\n\r\n", 502},
	}
	o := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		if c, found := cases[r.URL.Path[1:]]; found {
			_, _ = io.WriteString(conn, c.response)
		} else {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n"+head+"Content-Length: 100000\r\n\r\ntruncated")
		}
	})
	g := start(t, route("www.test", o.URL))
	for name, c := range cases {
		for range 2 {
			expect(t, name, g.get(t, "www.test/"+name).Status, c.expectedStatus)
		}
	}
	expect(t, "Content-Range", g.get(t, "www.test/invalid-range").Header.Get("Content-Range"), "invalid")
	expect(t, "a pass", g.do(t, http.MethodPost, "www.test/invalid-range", "").Status, http.StatusOK)
	expect(t, "304 to a POST", g.do(t, http.MethodPost, "www.test/unrequested-304", "").Status, http.StatusNotModified)

	response := g.connect(t).begin(request(http.MethodGet, "www.test/truncated", ""))
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); err == nil {
		t.Errorf("a truncated body was delivered as a complete response with status %d", response.StatusCode)
	}
	g.waitForOriginHealth(t, false)
}

func TestAnyRangeReachesTheOriginOfAnUnstoredPage(t *testing.T) {
	t.Parallel()
	g := start(t, route("www.test", newOrigin(t, "a").URL))
	const address = "www.test/?size=100"
	g.get(t, address)
	for header, expected := range map[string]string{
		"bytes=0-1": "206 bytes 0-1/100", "bytes=90-200": "206 bytes 90-99/100", "bytes=-200": "206 bytes 0-99/100",
		"bytes=0-1,5-6": "206 ", "bytes=200-": "416 bytes */100", "items=0-1": "416 ",
	} {
		got := g.get(t, address, "Range: "+header)
		expect(t, header, fmt.Sprint(got.Status, " ", got.Header.Get("Content-Range")), expected)
	}
}

func TestLargeResponseHeadersAreDeliveredAndStoredWithinTheParameters(t *testing.T) {
	t.Parallel()
	o := serve(t, func(w http.ResponseWriter, r *http.Request) {
		length, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Cache-Control", "max-age=3600")
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("X-Tags", strings.Repeat("a", length))
	})
	for parameters, maxStoredLength := range map[string]int{
		"":                      15_000,
		"http_resp_hdr_len: 8k": 4000,
		"http_resp_hdr_len: 64k, http_resp_size: 64KB":                         30_000,
		"http_resp_hdr_len: 64k, http_resp_size: 98304, workspace_backend: 1m": 60_000,
	} {
		t.Run(parameters, func(t *testing.T) {
			g := startTLS(t, spec(route("www.test", o.URL))+"varnish: {parameters: {"+parameters+"}}", "www.test")
			for _, length := range []int{4000, 15_000, 30_000, 60_000, 200_000} {
				path := fmt.Sprint("/", length)
				expect(t, path, len(g.get(t, "www.test"+path).Header.Get("X-Tags")), length)
				expect(t, path+": hit", g.get(t, "www.test"+path).Hit(), length <= maxStoredLength)
				expect(t, path+" over TLS", len(g.fetch(t, g.client, path).Header.Get("X-Tags")), length)
			}
			expect(t, "above the maximum", g.get(t, "www.test/300000").Status, http.StatusBadGateway)
		})
	}
}

func (g gateway) waitForOriginHealth(t *testing.T, expected bool) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("the origin's health is ", expected), func() bool {
		var status struct{ Origins []struct{ Healthy bool } }
		if err := json.Unmarshal(g.Admin("/status").Body, &status); err != nil {
			t.Fatal(err)
		}
		return len(status.Origins) == 1 && status.Origins[0].Healthy == expected
	})
}

func TestServerErrorsMakeAnOriginUnhealthy(t *testing.T) {
	t.Parallel()
	g := start(t, route("www.test", newOrigin(t, "a").URL))
	for status, requestCount := range map[int]int{502: 1, 503: 1, 504: 1, 500: 3} {
		for range requestCount {
			g.waitForOriginHealth(t, true)
			expect(t, "status", g.get(t, fmt.Sprint("www.test/?status=", status)).Status, status)
		}
		g.waitForOriginHealth(t, false)
		g.get(t, "www.test/?status=404")
	}
}

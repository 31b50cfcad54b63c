package gateway

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

func TestTrustedProxiesSupplyTheClientAddressAndScheme(t *testing.T) {
	t.Parallel()
	const proxy, stranger = "127.0.0.2", "127.0.0.3"
	o := newOrigin(t, "a")
	buildSpec := func(trustedProxies string) string {
		return spec(route("www.test", o.URL), route("www.test/guarded", o.URL, newTokens(t).auth("30s"))) +
			"  trustedProxies: [" + trustedProxies + "]\n" + `access: {clients: [127.0.0.0/8, 10.0.0.0/8, 192.0.2.0/24, "2001:db8::/32"]}` +
			"\nmonitoring: {accessLog: {}}"
	}
	g := startTLS(t, buildSpec(proxy+", 10.1.0.0/16"), "www.test")
	send := func(source, path string, headers ...string) answer {
		conn := g.connectFrom(t, source)
		defer conn.Close()
		return conn.send(request(http.MethodGet, "www.test"+path, "", headers...))
	}
	describe := func(got answer) string {
		if got.Status != http.StatusOK {
			return fmt.Sprint(got.Status)
		}
		header := got.seen().Header
		return strings.Join(append(header["X-Forwarded-For"], header["X-Forwarded-Proto"]...), " ")
	}
	const forwardedFor, forwardedProto = "X-Forwarded-For: ", "X-Forwarded-Proto: "
	for _, c := range []struct {
		source   string
		headers  []string
		expected string
	}{
		{proxy, []string{forwardedFor + "192.0.2.1", forwardedProto + "HTTPS"}, "192.0.2.1 https"},
		{stranger, []string{forwardedFor + "192.0.2.1", forwardedProto + "https"}, stranger + " http"},
		{proxy, nil, proxy + " http"},
		{proxy, []string{forwardedFor + "10.1.0.9, 192.0.2.1,10.1.0.1 , 10.1.0.2", forwardedProto + "wss"}, "192.0.2.1 https"},
		{proxy, []string{forwardedFor + "192.0.2.9", forwardedFor + "192.0.2.1", forwardedProto + "https", forwardedProto + "http"}, "192.0.2.1 http"},
		{proxy, []string{forwardedFor + strings.Repeat("x", 15_000) + ", 192.0.2.1" + strings.Repeat(", 10.1.0.1", 7)}, "192.0.2.1 http"},
		{proxy, []string{forwardedFor + "10.1.0.1", forwardedProto + "gopher"}, "10.1.0.1 http"},
		{proxy, []string{forwardedFor + "192.0.2.1:5000"}, "192.0.2.1 http"},
		{proxy, []string{forwardedFor + "::ffff:192.0.2.1"}, "192.0.2.1 http"},
		{proxy, []string{forwardedFor + "2001:db8::1"}, "2001:db8::1 http"},
		{proxy, []string{forwardedFor + "[2001:db8::1]:5000"}, "2001:db8::1 http"},
		{proxy, []string{forwardedFor + "192.0.2.1, 198.51.100.1"}, "403"},
		{proxy, []string{forwardedFor + "192.0.2.1, localhost"}, "400"},
	} {
		for _, path := range []string{"/", "/guarded"} {
			got := send(c.source, path, append(c.headers, bearer("good-ann"))...)
			expect(t, fmt.Sprintf("%s from %s with %.100q", path, c.source, c.headers), describe(got), c.expected)
		}
	}
	for source, expected := range map[string]string{proxy: "192.0.2.1 http", stranger: stranger + " https"} {
		got := g.fetch(t, g.clientFrom(t, source, "www.test", true), "/", forwardedFor+"192.0.2.1", forwardedProto+"http")
		expect(t, "over TLS from "+source, describe(got), expected)
	}

	harness.Eventually(t, "the access log has the forwarded addresses", func() bool {
		return strings.Contains(g.AccessLog(), `"192.0.2.1"`) && strings.Contains(g.AccessLog(), `"198.51.100.1"`)
	})

	page := with("/page", forAnHour)
	for _, scheme := range []string{"http", "https", "http", "https"} {
		expect(t, "cached scheme", describe(send(proxy, page, forwardedProto+scheme)), proxy+" "+scheme)
	}
	expect(t, "origin requests", o.asked.of(page), 2)

	g.Apply(buildSpec("") + tlsBlock("www.test"))
	expect(t, "after removal", describe(send(proxy, "/", forwardedFor+"192.0.2.1", forwardedProto+"https")), proxy+" http")
}

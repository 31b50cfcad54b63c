package squid

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// eachMode runs a test on a Squid that drops the host that clients name, and on one that keeps it.
func eachMode(t *testing.T, test func(t *testing.T, origin *sim.Stratum1, spec string)) {
	t.Helper()
	t.Parallel()
	for name, more := range map[string]string{"dropped": "", "kept": "monitoring: {accessLog: {}}\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin, spec := site(t, "64Mi")
			test(t, origin, spec+more)
		})
	}
}

func TestClientsGetNoTunnelNoManagerAndNoPurge(t *testing.T) {
	eachMode(t, func(t *testing.T, origin *sim.Stratum1, spec string) {
		cache := harness.Start(t, spec)
		held := sim.Objects()[0]
		cache.Get(held)
		elsewhere := sim.NewStratum1()
		address := sim.Start(t, elsewhere).Addr
		_, port, _ := net.SplitHostPort(cache.Addr)
		for _, request := range []string{
			"CONNECT " + address, "PURGE " + held, "PURGE http://cache" + held, "POST " + held,
			"GET /squid-internal-mgr/info", "GET /squid-internal-mgr/", "GET /squid-internal-dynamic/netdb", "GET /squid-internal-static/icons/SN.png",
			"GET http://cacheproxy.invalid:" + port + "/squid-internal-mgr/info", "GET cache_object://" + cache.Host + "/info",
			"GET http://" + address + "/", "GET ftp://" + address + "/", "GET /.cacheproxy/ready",
		} {
			answer := exchange(t, "", cache.Addr, request+" HTTP/1.1", "Host: "+address, "Cacheproxy-Secret: guess private cache")
			if answer.Status/100 != 4 || answer.Hit() {
				t.Errorf("%s: %d, %v", request, answer.Status, answer.Header)
			}
		}
		wantServed(t, "afterwards", cache.Get(held), "hit")
		want(t, "requests to the origin", origin.Count(held), 1)
		want(t, "requests elsewhere", elsewhere.Total(), 0)
	})
}

func TestRefusalsSayWhyAndAreCounted(t *testing.T) {
	eachMode(t, func(t *testing.T, _ *sim.Stratum1, spec string) {
		cache := harness.Start(t, spec+noStranger)
		for reason, test := range map[string]struct {
			from, request, header, body string
			status                      int
		}{
			"client":  {stranger, "GET " + sim.ManifestPath, "A: b", "access.clients", http.StatusForbidden},
			"method":  {"", "DELETE " + sim.ManifestPath, "A: b", "", http.StatusMethodNotAllowed},
			"path":    {"", "GET /", "A: b", "This path", http.StatusForbidden},
			"request": {"", "GET " + sim.ManifestPath, "A: " + strings.Repeat("b", 9<<10), "too long", http.StatusRequestHeaderFieldsTooLarge},
		} {
			answer := exchange(t, test.from, cache.Addr, test.request+" HTTP/1.1", "Host: a", test.header)
			want(t, reason, answer.Status, test.status)
			want(t, reason, answer.Header.Get("Cache-Status"), "cacheproxy; detail=refused")
			want(t, reason+" is explained", strings.Contains(string(answer.Body), test.body), true)
			harness.WantMetric(t, cache, `cacheproxy_refusals_total{reason="`+reason, 1)
		}
		want(t, "nonsense", exchange(t, "", cache.Addr, "no request at all").Status, http.StatusBadRequest)
		harness.WantMetric(t, cache, `cacheproxy_refusals_total{reason="request`, 2)
		harness.WantMetric(t, cache, "cacheproxy_requests_total", 0)
	})
}

func TestTheLoopbackPortsServeNobodyWithoutTheSecret(t *testing.T) {
	t.Parallel()
	origin, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	path := sim.Objects()[0]
	for _, port := range []string{setting(t, cache, `127.0.0.1:(\d+) .*name=private`), setting(t, cache, `fetchers_port port (\d+)`)} {
		for _, request := range []string{"GET " + path, "PURGE " + path, "GET /squid-internal-mgr/info"} {
			for _, header := range []string{"A: b", "Cacheproxy-Secret:", "Cacheproxy-Secret: guess private cache"} {
				want(t, request, exchange(t, "", "127.0.0.1:"+port, request+" HTTP/1.1", "Host: cache", header).Status, http.StatusForbidden)
			}
		}
	}
	want(t, "requests to the origin", origin.Count(path), 0)
	const secret = `has_secret .* \^(.*)\$`
	if setting(t, cache, secret) == setting(t, harness.Start(t, spec), secret) {
		t.Error("two starts have one secret")
	}
}

func TestClientsCanNeitherSetNorSeeInternalHeaders(t *testing.T) {
	eachMode(t, func(t *testing.T, origin *sim.Stratum1, spec string) {
		cache := harness.Start(t, spec)
		origin.Put(sim.Root+"/external", []byte("x"))
		forged := []string{"Cacheproxy-Secret: a private b", "Cacheproxy-Bypass: 1", "Cacheproxy-Prefetch: 1", "Connection: Cacheproxy-Secret"}
		for _, step := range [][2]string{{sim.Objects()[0], "fwd=miss"}, {sim.Objects()[0], "hit"}, {sim.Root + "/external", "fwd=bypass"}} {
			answer := cache.Get(step[0], forged...)
			wantServed(t, step[0], answer, step[1])
			want(t, "Cache-Status lines", len(answer.Header["Cache-Status"]), 1)
			for name := range answer.Header {
				if strings.HasPrefix(name, "Cacheproxy-") {
					t.Errorf("%s: the client got %s", step[0], name)
				}
			}
		}
	})
}

func TestOnlyListedLoadBalancersAreBelieved(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+`
access: {clients: [0.0.0.0/0, "!198.51.100.0/24", 198.51.100.7, "2001:db8::/32", "!2001:db8:bad::/48"]}
expose: {type: LoadBalancer, proxyProtocol: {from: [127.0.0.7]}}`)
	for _, test := range []struct {
		balancer, client string
		want             int
	}{
		{"127.0.0.7", "TCP4 192.0.2.1 192.0.2.200", http.StatusOK},
		{"127.0.0.7", "TCP4 198.51.100.1 192.0.2.200", http.StatusForbidden},
		{"127.0.0.7", "TCP4 198.51.100.7 192.0.2.200", http.StatusOK},
		{"127.0.0.7", "TCP6 2001:db8::1 2001:db8::2", http.StatusOK},
		{"127.0.0.7", "TCP6 2001:db8:bad::1 2001:db8::2", http.StatusForbidden},
		{"127.0.0.7", "TCP6 2001:db9::1 2001:db8::2", http.StatusForbidden},
		{"127.0.0.7", "TCP6 ::1 2001:db8::2", http.StatusForbidden},
		// Squid closes the connection.
		{"127.0.0.8", "TCP4 192.0.2.1 192.0.2.200", 0},
	} {
		answer := exchange(t, test.balancer, cache.ProxyAddr, "PROXY "+test.client+" 40000 6081", "GET "+sim.ManifestPath+" HTTP/1.1", "Host: a")
		want(t, test.balancer+" for "+test.client, answer.Status, test.want)
	}

	cache.Apply(spec + "access: {clients: ['::/0']}")
	want(t, "IPv4, where all of IPv6 is allowed", getFrom(t, "", cache.Addr, sim.ManifestPath).Status, http.StatusForbidden)
	cache.Apply(spec + "access: {clients: [127.0.0.0/8, '!127.0.0.0/8']}")
	want(t, "where nothing is allowed", getFrom(t, "", cache.Addr, sim.ManifestPath).Status, http.StatusForbidden)
}

func TestSquidLooksUpNoNameThatAClientGives(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	// This hears every query to any loopback address.
	queries, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", ":53")
	if err != nil {
		t.Fatal(err)
	}
	defer queries.Close()
	resolver := filepath.Join(t.TempDir(), "resolv.conf")
	want(t, "writing resolv.conf", os.WriteFile(resolver, []byte("nameserver 127.0.0.1\n"), 0o644), nil)
	harness.Run(t, "mount", "--bind", resolver, "/etc/resolv.conf")
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+"monitoring: {accessLog: {}}")
	wantServed(t, "a miss", cache.Get("http://named.example.org"+sim.ManifestPath), "fwd=miss")
	_ = queries.SetReadDeadline(time.Now().Add(time.Second))
	query := make([]byte, 512)
	if n, _, err := queries.ReadFrom(query); err == nil {
		t.Errorf("a query was sent: %q", query[:n])
	}
}

package monitoring_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestSNMPServesSquidsTree(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		c := harness.Start(t, s.spec("snmp: {}"))
		s.stratum1.SetLatency(60 * time.Millisecond)
		get(c, 4, s.object(1))
		get(c, 4, s.object(2))
		c.Get("/refused")
		tree := expectSNMP(t, c, series{
			requests: 9, hits: 6, clientErrors: 1, originRequests: 2,
			"3.2.2.1.1.60": 60, "3.2.2.1.9.5": 75, "3.2.2.1.9.60": 75, "3.2.2.1.10.60": 75,
		})

		t.Run("with real values", func(t *testing.T) {
			for name, bounds := range map[string][2]float64{
				"1.1.0":        {20, 1000},       // KB stored
				uptime:         {1, 60_000},      // hundredths of a second
				storeSize:      {128, 256},       // MB of stores
				"3.1.7.0":      {1, 10},          // objects, with those of probes under way
				"3.1.3.0":      {10_000, 2e6},    // KB resident
				"3.1.10.0":     {100, 1 << 32},   // free descriptors
				"3.1.12.0":     {10, 1000},       // descriptors in use
				"3.2.1.5.0":    {80, 88},         // KB to clients
				"3.2.1.12.0":   {20, 22},         // KB from origins
				"3.2.2.1.3.60": {50, 60 * 1_000}, // ms for a miss
			} {
				if value := tree[name]; value < bounds[0] || value > bounds[1] {
					t.Errorf("%s is %v, want %v to %v", name, value, bounds[0], bounds[1])
				}
			}
			if cpu := scrape(t, c)["cacheproxy_cpu_seconds_total"]; cpu == 0 || tree["3.1.4.0"] > cpu {
				t.Errorf("%v s of CPU, and then %v in /metrics", tree["3.1.4.0"], cpu)
			}
		})

		t.Run("with Squid's names and types", func(t *testing.T) {
			content, err := os.ReadFile("testdata/squid-types.txt")
			if err != nil {
				t.Fatal(err)
			}
			want := strings.Split(strings.TrimSpace(string(content)), "\n")[1:]
			for _, way := range [][2]string{{"snmpwalk", "-v1"}, {"snmpwalk", "-v2c"}, {"snmpbulkwalk", "-Cr1000"}} {
				output, err := netSNMP(t, way[0], c, way[1], ".1.3.6.1.4.1.3495")
				var got []string
				for _, match := range regexp.MustCompile(`(?m)^(\S+) = (\w+):`).FindAllStringSubmatch(strings.ReplaceAll(output, `= ""`, "= STRING:"), -1) {
					got = append(got, match[1]+" "+match[2])
				}
				if diff := cmp.Diff(want, got); err != nil || diff != "" {
					t.Errorf("%v: %v\n%s", way, err, diff)
				}
			}
		})

		t.Run("with and without .0", func(t *testing.T) {
			want := fmt.Sprintf("%[1]s3.2.1.1 = Counter32: 9\n%[1]s3.2.1.2.0 = Counter32: 6\n%[1]s2.2 = STRING: %[2]q\n", squidTree, s.software())
			for _, version := range []string{"-v1", "-v2c"} {
				if got, err := netSNMP(t, "snmpget", c, version, squidTree+"3.2.1.1", squidTree+hits, squidTree+"2.2"); err != nil || got != want {
					t.Errorf("%s: %v\n%s", version, err, got)
				}
			}
		})
	})
}

func TestMRTGPollsAndDraws(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := harness.Start(t, s.spec("snmp: {}"))
	dir := t.TempDir()
	config := fmt.Sprintf(`WorkDir: %s
LoadMIBs: /usr/share/squid/mib.txt
Target[hits]: cacheHttpHits&cacheProtoClientHttpRequests:public@%s:30:1
MaxBytes[hits]: 1000000
Title[hits]: Hits and requests
`, dir, c.SNMPAddr)
	if err := os.WriteFile(filepath.Join(dir, "mrtg.cfg"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	for poll := 1; poll <= 3; poll++ {
		get(c, 10, s.object(uint64(poll)))
		expectSNMP(t, c, series{requests: float64(10 * poll)})
		time.Sleep(time.Second) // MRTG takes one sample a second.
		output := harness.Run(t, "env", "LANG=C", "mrtg", "--lock-file", dir+"/lock", "--confcache-file", dir+"/cache", dir+"/mrtg.cfg")
		log, _ := os.ReadFile(filepath.Join(dir, "hits.log"))
		newest, _, _ := strings.Cut(string(log), "\n")
		if want := fmt.Sprintf(" %d %d", 9*poll, 10*poll); !strings.HasSuffix(newest, want) || strings.Contains(output, "SNMP") {
			t.Fatalf("poll %d logged %q, want%s\n%s", poll, newest, want, output)
		}
	}
	if page, err := os.ReadFile(filepath.Join(dir, "hits.html")); err != nil || !regexp.MustCompile(`varnish \d+\.`).Match(page) {
		t.Errorf("the page does not name the software: %v", err)
	}
	if graph, err := os.ReadFile(filepath.Join(dir, "hits-day.png")); err != nil || !strings.HasPrefix(string(graph), "\x89PNG") {
		t.Errorf("no graph was drawn: %v", err)
	}
}

func TestSNMPFollowsEditsAndIsSilentToAllElse(t *testing.T) {
	t.Parallel()
	s, secrets := newSite(t), t.TempDir()
	c := harness.Start(t, s.spec(""), "--secrets-dir", secrets)
	answered := func(options string) bool {
		_, err := netSNMP(t, "snmpget", c, options, squidTree+uptime)
		return err == nil
	}
	// The cache's own count proves that a packet arrived and was ignored, and not merely slow.
	ignored := 0.0
	expectSilence := func(options string) {
		t.Helper()
		if answered("-t 0.2 " + options) {
			t.Errorf("%q got an answer", options)
		}
		ignored++
		expectMetrics(t, c, series{"cacheproxy_snmp_ignored_total": ignored})
	}
	expectPortFree := func() {
		t.Helper()
		conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", c.SNMPAddr)
		if err != nil {
			t.Fatalf("SNMP is off, yet: %v", err)
		}
		_ = conn.Close()
	}
	expectPortFree()

	c.Apply(s.spec(`snmp: {sources: [127.0.0.0/8, "!127.0.0.9"]}`))
	if !answered("") {
		t.Fatal("no answer once SNMP is on")
	}
	expectSilence("-c wrong")
	expectSilence("--clientaddr=127.0.0.9")
	expectSilence("-v3 -u nobody")

	fromSecret := s.spec("snmp: {communitySecretRef: {name: snmp, key: community}}")
	if refusal := c.Try(fromSecret); !strings.Contains(refusal, "communitySecretRef") || !answered("") {
		t.Fatalf("a missing Secret must change nothing, and gave %q", refusal)
	}
	writeSecret := func(content string) {
		_ = os.Mkdir(filepath.Join(secrets, "snmp"), 0o700)
		if err := os.WriteFile(filepath.Join(secrets, "snmp", "community"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	writeSecret("first\r\n")
	c.Apply(fromSecret + "replicas: 2")
	if !answered("-c first") {
		t.Error("the Secret's community gets no answer")
	}
	expectSilence("-c public")
	writeSecret("second")
	harness.Eventually(t, "the rotated community works", func() bool { return answered("-t 0.5 -c second") })

	c.Apply(s.spec(""))
	expectPortFree()
	if c.Get(sim.ManifestPath).Status != 200 {
		t.Error("the cache no longer serves")
	}
}

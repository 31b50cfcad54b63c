package monitoring_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// calm matches the series that the test's load leaves at zero. Every other query must show something.
var calm = regexp.MustCompile(`config_rejected|_passes_|cacheproxy_errors_|in_flight|reload|restarts|overflows|dropped|ignored|elasticsearch|skipped|disk_errors|replica_|streams`)

func TestEveryDashboardQueryShowsALoadedCache(t *testing.T) {
	t.Parallel()
	corrupt, sound := sim.NewStratum1(), sim.NewStratum1()
	corrupt.SetFault(sim.Corrupt())
	c := harness.Start(t, fmt.Sprintf("cvmfs: {origins: [{url: %q}, {url: %q}]}\nfrontier: {origins: [{url: %q}]}\nstorage: {memory: 64Mi, disk: {size: 1Gi}}",
		sim.Start(t, corrupt).URL, sim.Start(t, sound).URL, sim.Start(t, sim.NewFrontier()).URL))
	gateway := startGateway(t)
	query := startPrometheus(t, c, gateway)

	var seed uint64
	load := func() {
		seed++
		for _, object := range []sim.Object{sim.NewObject(seed, 2<<10, sim.SHA1), sim.NewObject(seed, 500<<10, sim.SHA1)} {
			corrupt.Add(object)
			sound.Add(object)
			_, _ = c.Fetch(object.Path) // A corrupt object may be cut short.
			_, _ = c.Fetch(object.Path)
		}
		get(c, 2, sim.Query(strconv.FormatUint(seed, 10)))
		c.Get("/refused")
		gateway.Get("/", "Host: api.example.org", fmt.Sprintf("Authorization: Bearer %d", seed))
		_, _ = c.Fetch(sim.NewObject(seed/4, 500<<10, sim.SHA1).Path) // In time this has left RAM.
	}
	// A rate needs a scrape from before the first bad hash, after which that origin may be avoided.
	harness.Eventually(t, "Prometheus has scraped the cache", func() bool { return len(query("cacheproxy_ready")) == 2 })

	for _, expr := range dashboardQueries(t) {
		harness.Eventually(t, "this shows the load: "+expr, func() bool {
			for _, value := range query(expr) {
				if !math.IsNaN(value) && !math.IsInf(value, 0) && (value > 0 || calm.MatchString(expr)) {
					return true
				}
			}
			load()
			return false
		})
	}
}

// dashboardQueries lists the queries of the panels and the variables, as Grafana would send them.
func dashboardQueries(t *testing.T) []string {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	content, err := os.ReadFile("../../config/grafana/cacheproxy.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(content, &dashboard); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("$namespace", "grid", "$cacheproxy", "test", "$__rate_interval", "10m")
	var queries []string
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
			queries = append(queries, labelValues.ReplaceAllString(fill.Replace(variable.Query), `count by ($2) ($1 and {$2!=""})`))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, fill.Replace(target.Expr))
		}
	}
	if len(queries) < 30 {
		t.Fatalf("found only %d queries", len(queries))
	}
	return queries
}

// startGateway runs a gateway with a certificate, and a route whose token service accepts all.
func startGateway(t *testing.T) *harness.Cache {
	t.Helper()
	secrets := t.TempDir()
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"api.example.org"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	if err := os.CopyFS(secrets, fstest.MapFS{
		"api/tls.crt": {Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})},
		"api/tls.key": {Data: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})},
	}); err != nil {
		t.Fatal(err)
	}
	server := sim.Start(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	c := harness.New(t, fmt.Sprintf(`http: {routes: [{host: api.example.org, origins: [{url: %q}], auth: {url: %[1]q}}]}
tls: {certificates: [{name: api}]}`, server.URL))
	c.Args = []string{"--secrets-dir", secrets, "--tls-listen", c.Host + ":28443"}
	c.Start()
	return c
}

// startPrometheus scrapes two caches as the pods of one, with a PodMonitor's labels. The function it
// returns gives a query's values, or none while Prometheus starts.
func startPrometheus(t *testing.T, c, other *harness.Cache) func(expr string) []float64 {
	t.Helper()
	dir, address := t.TempDir(), c.Host+":29090"
	config := fmt.Sprintf(`scrape_configs:
- job_name: cache
  scrape_interval: 2s
  static_configs:
  - {targets: [%q], labels: {namespace: grid, cacheproxy: test, pod: test-0}}
  - {targets: [%q], labels: {namespace: grid, cacheproxy: test, pod: test-1}}
`, c.AdminAddr, other.AdminAddr)
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	prometheus := exec.CommandContext(t.Context(), "prometheus", "--config.file="+filepath.Join(dir, "config.yaml"),
		"--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address, "--log.level=error")
	prometheus.Stderr = os.Stderr
	prometheus.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := prometheus.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = prometheus.Wait() })

	client := harness.NewClient("", nil)
	return func(expr string) (values []float64) {
		var reply struct {
			Error string
			Data  struct {
				Result []struct{ Value [2]any }
			}
		}
		answer, _ := harness.Fetch(t.Context(), client, "http://"+address+"/api/v1/query?query="+url.QueryEscape(expr))
		_ = json.Unmarshal(answer.Body, &reply)
		if reply.Error != "" {
			t.Fatalf("%s: %s", expr, reply.Error)
		}
		for _, sample := range reply.Data.Result {
			if value, err := strconv.ParseFloat(fmt.Sprint(sample.Value[1]), 64); err == nil {
				values = append(values, value)
			}
		}
		return values
	}
}

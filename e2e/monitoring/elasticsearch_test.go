package monitoring_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// collector is a Logstash HTTP input that keeps the newest document of each kind.
type collector struct {
	documents sync.Map
	posts     atomic.Int64
	url       atomic.Value
	hang      atomic.Bool
}

func (c *collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var document map[string]any
	if r.Method == http.MethodPost && r.Header.Get("Content-Type") == "application/json" && json.NewDecoder(r.Body).Decode(&document) == nil {
		c.url.Store(r.RequestURI)
		c.documents.Store(document["kind"], document)
		c.posts.Add(1)
	}
	if c.hang.Load() {
		<-r.Context().Done()
	}
}

func (c *collector) newest(kind string) map[string]any {
	stored, _ := c.documents.Load(kind)
	document, _ := stored.(map[string]any)
	return document
}

func postTo(url string) string { return fmt.Sprintf("elasticsearch: {url: %q, interval: 1s}", url) }

func TestElasticsearchGetsV4AsDocumentForEachService(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		logstash := &collector{}
		c := harness.Start(t, s.spec(""))
		get(c, 5, s.object(1))
		get(c, 3, sim.Query("a"))
		c.Apply(s.spec(postTo(sim.Start(t, logstash).URL)))

		for kind, served := range map[string]float64{"cvmfs": 5, "frontier": 3} {
			harness.Eventually(t, "a document of "+kind+" has all requests", func() bool {
				return logstash.newest(kind)["MAIN.client_req"] == served && logstash.newest(kind)["MAIN.n_object"] != 0.0
			})
			document := logstash.newest(kind)
			for field, want := range map[string]any{"site": "TEST-T2", "instance": "test", "version": 1.0, "MAIN.cache_hit": served - 1, "MAIN.cache_miss": 1.0} {
				if document[field] != want {
					t.Errorf("%s: %s is %v, want %v", kind, field, document[field], want)
				}
			}
			if at, err := time.Parse("2006-01-02T15:04:05", fmt.Sprint(document["timestamp"])); err != nil || time.Since(at).Abs() > harness.Patience {
				t.Errorf("%s: the timestamp is %v", kind, document["timestamp"])
			}
			if s.engine == harness.Varnish && document["MAIN.uptime"] == nil {
				t.Errorf("%s: lacks the counters of Varnish itself", kind)
			}
			expected := regexp.MustCompile(`^(kind|site|instance|version|timestamp|(MAIN|SMA|VBE|VCP)\..*)$`)
			for field := range document {
				if !expected.MatchString(field) {
					t.Errorf("%s: has the field %s", kind, field)
				}
			}
		}

		t.Log("a collector that hangs holds up neither clients nor a reload")
		logstash.hang.Store(true)
		harness.Eventually(t, "a post has timed out", func() bool {
			get(c, 1, sim.Query("a"))
			return scrape(t, c)["cacheproxy_elasticsearch_failures_total"] > 0
		})
		logstash.hang.Store(false)

		t.Log("a new URL replaces the old one, and turning it off ends the posts")
		second := &collector{}
		c.Apply(s.spec(postTo(sim.Start(t, second).URL)))
		harness.Eventually(t, "the second collector has a post", func() bool { return second.posts.Load() > 0 })
		c.Apply(s.spec(""))
		time.Sleep(time.Second) // for a post that was on its way
		before := logstash.posts.Load() + second.posts.Load()
		time.Sleep(2 * time.Second)
		if after := logstash.posts.Load() + second.posts.Load(); after != before {
			t.Errorf("%d more posts came", after-before)
		}
	})
}

func TestElasticsearchIsReachedThroughTheParentProxy(t *testing.T) {
	t.Parallel()
	proxy, target := &collector{}, "http://"+harness.LoopbackHost()+":8080/in"
	harness.Start(t, newSite(t).spec(postTo(target))+fmt.Sprintf("upstream: {proxy: %q}", sim.Start(t, proxy).URL))
	harness.Eventually(t, "the proxy has a post for the collector", func() bool { return proxy.url.Load() == target })
}

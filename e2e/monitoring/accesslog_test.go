package monitoring_test

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

var longQuery = sim.Query(strings.Repeat("q", 7900))

func logLines(t *testing.T, c *harness.Cache, count int) []string {
	t.Helper()
	var lines []string
	harness.Eventually(t, "the lines are written", func() bool {
		lines = slices.Collect(strings.Lines(c.AccessLog()))
		return len(lines) >= count && strings.HasSuffix(lines[len(lines)-1], "\n")
	})
	if len(lines) != count {
		t.Fatalf("got %d lines, want %d; the last is %.300s", len(lines), count, lines[len(lines)-1])
	}
	return lines
}

// hammer asks for one thing over eight connections.
func hammer(t *testing.T, c *harness.Cache, times int, target string) {
	t.Helper()
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for range times / 8 {
				if answer, err := c.Fetch(target, frontierID); err != nil || answer.Status != 200 {
					t.Errorf("status %d: %v", answer.Status, err)
					return
				}
			}
		})
	}
	clients.Wait()
}

func TestAccessLogsFollowEditsAndKeepClientsTextAsText(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		const agent = "a \"quoted\" \\ é\tagent"
		c := harness.Start(t, s.spec(""))
		get(c, 1, s.object(1))
		expectMetrics(t, c, series{cvmfsRequests: 1})

		c.Apply(s.spec("accessLog: {}"))
		c.Get(longQuery, frontierID, "User-Agent: "+agent, "Host: frontier.example.org")
		type entry struct {
			Client, Method, URL, Service, Result, FrontierID, UserAgent string
			Status                                                      int
		}
		var got entry
		want := entry{"127.0.0.1", "GET", "http://frontier.example.org" + longQuery, "frontier", "miss", sim.FrontierID, agent, 200}
		if err := json.Unmarshal([]byte(logLines(t, c, 1)[0]), &got); err != nil || got != want {
			t.Errorf("%v: got %+v", err, got)
		}

		c.Apply(s.spec("accessLog: {format: FrontierSquid}"))
		c.Get("http://s1.example.org:8000"+s.object(1), "cvmfs-info: /a/file", "Referer: r", "User-Agent: "+agent)
		layout := regexp.MustCompile(`^127\.0\.0\.1 - - \[\d\d/\w{3}/\d{4}:[\d:]{8}\.\d{3} \+0000\] ` +
			regexp.QuoteMeta(`"GET http://s1.example.org:8000`+s.object(1)+` HTTP/1.1" 200 `) + `10\d{3} TCP_MEM_HIT:HIER_NONE \d+ ` +
			regexp.QuoteMeta(`"- /a/file" "r" "a \"quoted\" \\ \xC3\xA9\x09agent"`) + "\n$")
		if line := logLines(t, c, 2)[1]; !layout.MatchString(line) {
			t.Errorf("got %s", line)
		}

		c.Apply(s.spec(""))
		get(c, 1, s.object(1))
		c.Signal(os.Interrupt)
		c.Wait()
		logLines(t, c, 2)
	})
}

func TestEveryRequestOfABurstHasItsLine(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		c := harness.Start(t, s.spec("accessLog: {}"))
		const burst = 8000
		hammer(t, c, burst, sim.Query("a"))
		logLines(t, c, burst)
		expectMetrics(t, c, series{"cacheproxy_access_log_lines_total": burst, "cacheproxy_access_log_dropped_lines_total": 0})
	})
}

func TestAStandardOutputThatBlocksOrClosesCostsOnlyLines(t *testing.T) {
	t.Parallel()
	unread, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	c := harness.New(t, newSite(t).spec("accessLog: {}"))
	c.Stdout = stdout
	c.Start()

	served := 0.0
	harness.Eventually(t, "lines are dropped", func() bool {
		hammer(t, c, 200, longQuery)
		served += 200
		return expectMetrics(t, c, series{`cacheproxy_requests_total{service="frontier"}`: served})["cacheproxy_access_log_dropped_lines_total"] > 0
	})

	_ = unread.Close()
	harness.Eventually(t, "every line is counted as written or as dropped", func() bool {
		now := scrape(t, c)
		return now["cacheproxy_access_log_lines_total"]+now["cacheproxy_access_log_dropped_lines_total"] == served
	})
	hammer(t, c, 8, longQuery)
}

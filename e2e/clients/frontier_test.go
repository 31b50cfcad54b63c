//go:build clients

package clients

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// query runs fn-req, and fails unless it prints the row of the recorded good answer.
func query(t *testing.T, servers string) {
	t.Helper()
	client := exec.CommandContext(t.Context(), "fn-req")
	client.Env = append(os.Environ(), "FRONTIER_SERVER="+servers, "FRONTIER_LOG_LEVEL=warning")
	client.Stdin = strings.NewReader("select 1 from dual\n")
	if output, err := client.CombinedOutput(); err != nil || !strings.Contains(string(output), "version-1") {
		t.Fatalf("fn-req: %v\n%s", err, output)
	}
}

// through names two servers, as the experiments do, and forbids going to them directly.
func through(cache *harness.Cache) string {
	return "(serverurl=http://f1.example.org:8000/atlr)(serverurl=http://f2.example.org:8000/atlr)(proxyurl=" + cache.URL + ")(failovertoserver=no)"
}

// answering returns a server that gives every query one answer, and the number of its queries.
func answering(answer sim.Fault) (*sim.Frontier, *atomic.Int64) {
	origin, queries := sim.NewFrontier(), new(atomic.Int64)
	origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if !strings.Contains(r.URL.Path, "/Frontier") {
			healthy(w, r)
			return
		}
		queries.Add(1)
		answer(w, r, healthy)
	})
	return origin, queries
}

func TestFrontierAnswersInBothFormsFromOneCopy(t *testing.T) {
	isolatedOnEachEngine(t, func(t *testing.T, engine harness.Engine) {
		origin, queries := answering(sim.Replay("good"))
		cache, _ := onTwoOrigins(t, engine, "frontier", origin, origin)
		query(t, through(cache))
		query(t, "(serverurl="+cache.URL+"/atlr)")
		if queries.Load() != 1 {
			t.Errorf("the database ran %d queries", queries.Load())
		}
	})
}

func TestFrontierGetsItsRowsWhateverTheFirstOriginDoes(t *testing.T) {
	isolatedOnEachEngine(t, func(t *testing.T, engine harness.Engine) {
		faults := map[string]sim.Fault{"hangs": sim.Hang(), "drops": sim.Drop()}
		for _, name := range []string{"bad_md5", "busy_503", "error_early", "error_late", "error_late_abort", "global_error", "truncated"} {
			faults[name] = sim.Replay(name)
		}
		for name, fault := range faults {
			t.Run(name, func(t *testing.T) {
				first, _ := answering(fault)
				second, _ := answering(sim.Replay("good"))
				cache, _ := onTwoOrigins(t, engine, "frontier", first, second)
				query(t, through(cache))
			})
		}
	})
}

func TestFrontierTriesAgainWhenAnAnswerGoesWrongAfterItBegan(t *testing.T) {
	isolatedOnEachEngine(t, func(t *testing.T, engine harness.Engine) {
		for _, name := range []string{"bad_md5", "error_late", "error_late_abort", "truncated"} {
			t.Run(name, func(t *testing.T) {
				release := make(chan struct{})
				first, _ := answering(sim.SlowQuery(time.Second, release, sim.Replay(name)))
				second, _ := answering(sim.Replay("good"))
				cache, _ := onTwoOrigins(t, engine, "frontier", first, second)
				time.AfterFunc(3*time.Second, func() { close(release) })
				query(t, through(cache))
			})
		}
	})
}

func TestFrontierWaitsOutAQueryThatIsLongerThanItsTimeout(t *testing.T) {
	isolatedOnEachEngine(t, func(t *testing.T, engine harness.Engine) {
		release := make(chan struct{})
		origin, queries := answering(sim.SlowQuery(5*time.Second, release, sim.Replay("good")))
		cache, _ := onTwoOrigins(t, engine, "frontier", origin, origin)
		time.AfterFunc(13*time.Second, func() { close(release) })
		query(t, through(cache))
		if queries.Load() != 1 {
			t.Errorf("the database ran %d queries", queries.Load())
		}
	})
}

package monitoring_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	cvmfsRequests = `cacheproxy_requests_total{service="cvmfs"}`
	cvmfsHits     = `cacheproxy_hits_total{service="cvmfs"}`
	cvmfsMisses   = `cacheproxy_misses_total{service="cvmfs"}`
)

func TestMetricsCountExactlyTheClientsRequests(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		c := harness.Start(t, s.spec(""))
		idle := expectMetrics(t, c, series{cvmfsRequests: 0, "cacheproxy_ready": 1, "cacheproxy_engine_up": 1})

		get(c, 5, s.object(1))
		get(c, 3, sim.Query("a"))
		for i := range 20 {
			c.Ready()
			c.Get(fmt.Sprintf("/no/such/%d", i), fmt.Sprintf("Host: host%d.example.org", i))
		}
		origin := fmt.Sprintf(`{origin=%q,service="cvmfs"}`, s.cvmfs.Addr)
		busy := expectMetrics(t, c, series{
			cvmfsRequests: 5, cvmfsHits: 4, cvmfsMisses: 1,
			`cacheproxy_requests_total{service="frontier"}`:            3,
			`cacheproxy_hits_total{service="frontier"}`:                2,
			`cacheproxy_refusals_total{reason="path"}`:                 20,
			`cacheproxy_fetch_duration_seconds_count{service="cvmfs"}`: 1,
			"cacheproxy_origin_requests_total" + origin:                1,
			"cacheproxy_origin_healthy" + origin:                       1,
			`cacheproxy_healthy_origins{pattern="*",service="cvmfs"}`:  1,
		})
		for _, name := range []string{"go_goroutines", "process_open_fds", "process_resident_memory_bytes", "cacheproxy_open_fds", "cacheproxy_resident_memory_bytes"} {
			if busy[name] == 0 {
				t.Errorf("%s is missing", name)
			}
		}
		if sent := busy[`cacheproxy_sent_bytes_total{service="cvmfs"}`]; sent < 5*10<<10 || sent > 5*11<<10 {
			t.Errorf("five objects of 10 KiB came to %v bytes", sent)
		}
		if !slices.Equal(slices.Sorted(maps.Keys(idle)), slices.Sorted(maps.Keys(busy))) {
			t.Errorf("clients changed the set of series, from %d to %d", len(idle), len(busy))
		}

		if s.engine != harness.Varnish {
			return
		}
		// These are the names in the dashboard that comes with prometheus_varnish_exporter.
		body := string(c.Admin("/metrics").Body)
		for name := range strings.FieldsSeq(`main_cache_hit main_cache_miss main_client_req main_backend_req main_sessions_total
		main_vmods main_uptime main_fetch_total main_s_resp_hdrbytes main_s_resp_bodybytes main_n_expired main_n_lru_moved
		main_n_lru_nuked backend_up backend_beresp_hdrbytes backend_beresp_bodybytes sma_g_bytes version`) {
			if !strings.Contains(body, "# TYPE varnish_"+name+" ") {
				t.Errorf("varnish_%s is missing", name)
			}
		}
	})
}

func TestCountersNeverFallAcrossReloadsAndACrash(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		c := harness.Start(t, s.spec("snmp: {}"))
		var last series
		step := func(served, fetched float64) {
			t.Helper()
			get(c, 3, s.object(uint64(served)))
			now := expectMetrics(t, c, series{cvmfsRequests: served})
			for name, before := range last {
				if after, present := now[name]; present && after < before && strings.HasPrefix(name, "cacheproxy_") && strings.Contains(name, "_total") {
					t.Errorf("%s fell from %v to %v", name, before, after)
				}
			}
			last = now
			expectSNMP(t, c, series{requests: served, originRequests: fetched})
		}
		step(3, 1)

		s.cvmfs = sim.Start(t, s.stratum1)
		c.Apply(s.spec("snmp: {}") + "access: {clients: [127.0.0.0/8]}")
		step(6, 2)

		c.Try(s.spec("snmp: {}") + "nonsense: true")
		expectMetrics(t, c, series{"cacheproxy_config_rejected": 1, "cacheproxy_reloads_total": 1, "cacheproxy_reload_failures_total": 1})
		step(9, 3)

		signalEngine(t, c, syscall.SIGKILL)
		expectMetrics(t, c, series{"cacheproxy_engine_restarts_total": 1, "cacheproxy_ready": 1})
		step(12, 4)
	})
}

func TestOutputsAnswerWhileTheEngineHangs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	c := harness.Start(t, s.spec("snmp: {}"))
	get(c, 2, s.object(1))
	expectMetrics(t, c, series{cvmfsRequests: 2})

	signalEngine(t, c, syscall.SIGSTOP)
	defer signalEngine(t, c, syscall.SIGCONT)
	expectSNMP(t, c, series{requests: 2, hits: 1})
	expectMetrics(t, c, series{cvmfsRequests: 2, "cacheproxy_ready": 0})
}

// signalEngine signals the engine that this cache started, and its children.
func signalEngine(t *testing.T, c *harness.Cache, signal syscall.Signal) {
	t.Helper()
	processes, err := procfs.AllProcs()
	if err != nil {
		t.Fatal(err)
	}
	children := map[int][]procfs.ProcStat{}
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	for _, manager := range children[c.PID()] {
		if manager.Comm == harness.VarnishProgram("d") || manager.Comm == "squid" {
			for _, process := range append([]procfs.ProcStat{manager}, children[manager.PID]...) {
				_ = syscall.Kill(process.PID, signal)
			}
			return
		}
	}
	t.Fatal("no engine runs under process " + strconv.Itoa(c.PID()))
}

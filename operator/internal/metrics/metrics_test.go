package metrics

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

func TestVarnishCountersHaveTheExportersNames(t *testing.T) {
	for native, want := range map[string]string{
		"MAIN.cache_hit":              "varnish_main_cache_hit map[]",
		"MAIN.s_fetch":                "varnish_main_fetch_total map[]",
		"MAIN.fetch_304":              "varnish_main_fetch map[type:304]",
		"MAIN.s_sess":                 "varnish_main_sessions_total map[]",
		"MAIN.sess_conn":              "varnish_main_sessions map[type:conn]",
		"MGT.child_start":             "varnish_mgt_child_start map[]",
		"SMA.Transient.g_bytes":       "varnish_sma_g_bytes map[type:transient]",
		"LCK.ban.creat":               "varnish_lock_created map[target:ban]",
		"LCK.ban.dbg_busy":            "varnish_lck_dbg_busy map[id:ban]",
		"MEMPOOL.req0.live":           "varnish_mempool_live map[id:req0]",
		"VBE.fetcher.beresp_hdrbytes": "varnish_backend_beresp_hdrbytes map[backend:fetcher server:unknown]",
	} {
		series := exporterSeries(native)
		if got := fmt.Sprint(series.name, " ", series.labels); got != want {
			t.Errorf("%s: got %s, want %s", native, got, want)
		}
	}
}

func everySeries(context.Context) snapshot.Snapshot {
	return snapshot.Snapshot{
		Traffic:      map[plan.Service]snapshot.Traffic{plan.CVMFS: {}},
		Refusals:     map[engine.Result]uint64{engine.RefusedPath: 0},
		Disk:         &snapshot.Disk{Indexed: true},
		ReadAhead:    &snapshot.ReadAhead{},
		Gateway:      &snapshot.Gateway{},
		Certificates: []snapshot.Certificate{{NotAfter: time.Now()}},
		Origins:      []snapshot.Origin{{}},
		OriginGroups: []snapshot.OriginGroup{{}},
		Engine:       snapshot.Engine{Up: true, Stores: []snapshot.Store{{}}},
	}
}

func TestSeriesFollowPrometheusConventions(t *testing.T) {
	if problems, err := testutil.CollectAndLint(collector(everySeries)); err != nil || len(problems) > 0 {
		t.Error(problems, err)
	}
}

func TestEverySeriesIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(everySeries))
	families, err := registry.Gather()
	if err != nil || len(families) == 0 {
		t.Fatal(len(families), err)
	}
	for _, family := range families {
		if !strings.Contains(string(page), "`"+strings.TrimPrefix(family.GetName(), "cacheproxy_")+"`") {
			t.Errorf("docs/monitoring.md lacks %s", family.GetName())
		}
	}
}

package snmp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

type listed struct {
	http.Transport
	servers []*httptest.Server
}

func (l *listed) Others() (addresses []netip.AddrPort) {
	for _, server := range l.servers {
		addresses = append(addresses, netip.MustParseAddrPort(server.Listener.Addr().String()))
	}
	return addresses
}

func replica(served uint64, peers ...*httptest.Server) *Replicas {
	return NewReplicas(func(context.Context) snapshot.Snapshot {
		return snapshot.Snapshot{Time: time.Now(), Traffic: map[plan.Service]snapshot.Traffic{plan.CVMFS: {Requests: served}}}
	}, &listed{servers: peers})
}

func TestOnlyAWellFormedReportIsMerged(t *testing.T) {
	const report = `{"ledger":{"entries":{"x":{"time":1,"counters":[100]}}}}`
	for body, want := range map[string]uint64{report: 101, "{}": 1, report[:20]: 1, strings.Repeat(" ", maxReport) + report: 1} {
		r := replica(1)
		r.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body)))
		if got := r.totals(t.Context()).counters[requests]; got != want {
			t.Errorf("%.60q: a total of %d, want %d", body, got, want)
		}
	}
}

func TestAPollDoesNotWaitOutAPeerThatHangs(t *testing.T) {
	hung := httptest.NewUnstartedServer(nil) // It listens, and never accepts.
	defer hung.Close()
	r := replica(7, hung)
	r.client.Timeout = time.Hour
	if got := r.totals(t.Context()).counters[requests]; got != 7 {
		t.Errorf("the total is %d", got)
	}
}

package monitor

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// sources are the readings that a test feeds to a Monitor.
type sources struct {
	stats    engine.Stats
	err      error
	origins  []snapshot.Origin
	readings int
}

func (s *sources) monitor() *Monitor {
	return New(Options{
		Stats: func(context.Context) (engine.Stats, error) {
			s.readings++
			time.Sleep(20 * time.Millisecond)
			return s.stats, s.err
		},
		Origins: func() []snapshot.Origin { return s.origins },
		State:   func() State { return State{} },
		Stdout:  io.Discard,
	})
}

var hit = engine.Transaction{Service: plan.CVMFS, Result: engine.Hit, Status: 200, BytesIn: 10, BytesOut: 100}

func TestRecordAllocatesNothing(t *testing.T) {
	m := new(sources).monitor()
	refused := engine.Transaction{Result: engine.RefusedClient}
	if allocations := testing.AllocsPerRun(100, func() { m.Record(hit); m.Record(refused) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestEachRequestIsCountedOnceByItsResult(t *testing.T) {
	m := new(sources).monitor()
	m.Record(hit)
	m.Record(engine.Transaction{Service: plan.CVMFS, Result: engine.Miss, Status: 503, BytesIn: 1, BytesOut: 2})
	m.Record(engine.Transaction{Service: plan.CVMFS, Result: engine.Pass, Status: 404})
	m.Record(engine.Transaction{Service: plan.CVMFS, Result: engine.RefusedOverload})
	s := m.Snapshot(t.Context())
	want := snapshot.Traffic{Requests: 3, Hits: 1, Misses: 1, Passes: 1, Errors: 1, BytesIn: 11, BytesOut: 102, HitBytes: 100}
	if s.Total() != want || s.Refusals[engine.RefusedOverload] != 1 || s.Refused() != 1 {
		t.Errorf("got %+v and %v", s.Total(), s.Refusals)
	}
}

func TestAFloodOfCallersSharesOneReadingOfTheEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var in sources
		m := in.monitor()
		for want := 1; want <= 2; want++ {
			var callers sync.WaitGroup
			for range 100 {
				callers.Go(func() { m.Snapshot(t.Context()); m.Snapshot(t.Context()) })
			}
			callers.Wait()
			if in.readings != want {
				t.Fatalf("%d readings, want %d", in.readings, want)
			}
			time.Sleep(2 * reuse)
		}
	})
}

func TestCountersSurviveRestartsAndRemovedOrigins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var in sources
		m := in.monitor()
		a, b := snapshot.Origin{Address: "a:80", Requests: 10}, snapshot.Origin{Address: "b:80", Requests: 5}
		for i, step := range []struct {
			in                  sources
			evictions, upstream uint64
		}{
			{sources{stats: engine.Stats{Evictions: 50}, origins: []snapshot.Origin{a, b}}, 50, 15},
			{sources{err: errors.New("down"), origins: []snapshot.Origin{b}}, 50, 15},
			{sources{stats: engine.Stats{Evictions: 3}, origins: []snapshot.Origin{{Address: "a:80", Requests: 1}, b}}, 53, 16},
		} {
			in = step.in
			time.Sleep(2 * reuse)
			s := m.Snapshot(t.Context())
			if s.Engine.Evictions != step.evictions || s.Upstream.Requests != step.upstream || s.Engine.Up != (in.err == nil) {
				t.Errorf("step %d: %+v and %+v", i, s.Engine, s.Upstream)
			}
		}
	})
}

func TestAProcessIsCountedOnceEvenIfTheEngineSkipsAReading(t *testing.T) {
	var p processes
	parent := []int{os.Getppid()}
	first := p.read(parent)
	for range 20 {
		p.taken = time.Time{}
		p.read(nil)
		p.taken = time.Time{}
		p.read(parent)
	}
	if len(p.known) != 2 || first.Memory == 0 || first.Descriptors == 0 || p.total.CPU > 5*first.CPU+5*time.Second {
		t.Errorf("first %+v, then %+v of %d processes", first, p.total, len(p.known))
	}
}

func TestWindowsForgetOlderTraffic(t *testing.T) {
	var h history
	now := sample{time: time.Unix(0, 0)}
	for elapsed := sampleEvery; elapsed <= 2*time.Hour; elapsed += sampleEvery {
		h.add(now)
		now.time, now.cpu = now.time.Add(sampleEvery), now.cpu+sampleEvery/4
		now.traffic.Requests++
		if elapsed > 2*time.Hour-time.Minute {
			now.traffic.Hits++
		}
	}
	for _, w := range h.windows(now) {
		if want := 1 / float64(w.Minutes); w.Traffic.HitRatio() != want || w.Cores != 0.25 {
			t.Errorf("%d minutes: a hit ratio of %v, want %v, on %v cores", w.Minutes, w.Traffic.HitRatio(), want, w.Cores)
		}
	}
	if len(h.samples) > maxSamples {
		t.Errorf("%d samples are kept", len(h.samples))
	}
}

func TestPrepareNamesWhatIsWrongAndAbortFreesThePort(t *testing.T) {
	taken, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 7, 7, 7)})
	if err != nil {
		t.Fatal(err)
	}
	m := new(sources).monitor()
	m.options.SNMPListen, m.options.SecretsDir = taken.LocalAddr().String(), t.TempDir()
	public := &plan.Plan{SNMP: &plan.SNMP{Community: "public"}}
	secret := &plan.Plan{SNMP: &plan.SNMP{CommunitySecret: &v1alpha1.SecretKeyReference{Name: "snmp", Key: "community"}}}
	for want, p := range map[string]*plan.Plan{"--snmp-listen": public, "communitySecretRef": secret} {
		if _, err := m.Prepare(p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	_ = taken.Close()
	for range 2 {
		change, err := m.Prepare(public)
		if err != nil {
			t.Fatal(err)
		}
		change.Abort()
	}
}

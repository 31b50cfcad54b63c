package fetcher

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// What clients see is tested through a real engine, in e2e/behaviour. These tests cover the rest.

const budget = 8 << 20

func planFor(servers ...*sim.Server) *plan.Plan {
	upstreams := &plan.Upstreams{}
	for _, server := range servers {
		upstreams.Origins = append(upstreams.Origins, plan.Origin{URL: &url.URL{Scheme: "http", Host: server.Addr}})
	}
	return &plan.Plan{CVMFS: upstreams, Frontier: upstreams, Timeout: 5 * time.Second, Sizing: plan.Sizing{Buffers: budget, Fetches: 100}}
}

type rig struct {
	*Fetcher
	t        *testing.T
	url      string
	observed atomic.Int64
}

func start(t *testing.T, p *plan.Plan) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t}
	r.Fetcher = New(p, Options{
		Engine:  r,
		Expire:  func(context.Context, string, string, time.Duration) error { return errors.New("no engine") },
		Observe: func(plan.Service, time.Duration, int) { r.observed.Add(1) },
	})
	r.url = sim.Start(t, r.Fetcher).URL
	r.options.ListenPort = r.url[strings.LastIndexByte(r.url, ':')+1:]
	return r
}

// RoundTrip stands for an engine that is down.
func (r *rig) RoundTrip(*http.Request) (*http.Response, error) { return nil, engine.ErrDown }

func (r *rig) open(path string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.url+path, nil)
	if err != nil {
		return nil, err
	}
	for _, name := range headers {
		request.Header.Set(name, "1")
	}
	return new(http.Transport{DisableKeepAlives: true}).RoundTrip(request)
}

// get returns the status 0 for an answer that is broken off.
func (r *rig) get(path string, headers ...string) (int, []byte) {
	response, err := r.open(path, headers...)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, body
	}
	return response.StatusCode, body
}

func (r *rig) wantStatus(path string, wanted int, headers ...string) []byte {
	r.t.Helper()
	status, body := r.get(path, headers...)
	if status != wanted {
		r.t.Fatalf("%s: status %d, want %d: %.200q", path, status, wanted, body)
	}
	return body
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

func TestUnderAnyMixOfFaultsNoWrongObjectIsWholeAndEveryBufferComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var objects []sim.Object
	for seed := range uint64(60) {
		objects = append(objects, sim.NewObject(seed, 8+random.Int64N(4<<(4*random.IntN(6))), sim.SHA1))
	}
	var servers []*sim.Server
	for range 3 {
		faults := map[string]sim.Fault{}
		for _, object := range objects {
			at := random.IntN(int(object.Size))
			faults[object.Path] = []sim.Fault{
				sim.WithHeader("Age", "0"), sim.WithHeader("Transfer-Encoding", "chunked"), sim.Trickle(1+at, time.Millisecond),
				sim.Corrupt(), sim.Truncate(at), sim.Stall(at, nil), sim.Hang(), sim.Drop(), sim.Status(404), sim.Status(500),
			}[random.IntN(10)]
		}
		origin := sim.NewStratum1()
		origin.Add(objects...)
		origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			if fault := faults[r.URL.Path]; fault != nil {
				fault(w, r, healthy)
			}
		})
		servers = append(servers, sim.Start(t, origin))
	}
	r := start(t, planFor(servers...))

	var clients sync.WaitGroup
	var served atomic.Int64
	for _, object := range objects {
		clients.Go(func() {
			status, body := r.get(object.Path)
			if _, err := sim.Verify(object.Path, bytes.NewReader(body)); err == nil {
				served.Add(1)
			} else if status == http.StatusOK || status == 0 && int64(len(body)) >= object.Size {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if served.Load() < 30 {
		t.Errorf("only %d of 60 objects were served", served.Load())
	}
	eventually(t, "every request is observed once, and the budget is whole", func() bool {
		return r.observed.Load() == 60 && r.buffers.free.Load() == budget
	})
}

func TestObjectsStreamWhenNoBufferIsLeft(t *testing.T) {
	origin, object := sim.NewStratum1(), sim.NewObject(1, 1<<20, sim.RMD160)
	origin.Add(object)
	r := start(t, planFor(sim.Start(t, origin)))
	lent := 0
	for buffer := r.buffers.get(100_000); buffer != nil; buffer = r.buffers.get(100_000) {
		lent += len(*buffer)
	}
	if lent != budget {
		t.Errorf("%d bytes were lent, of %d", lent, budget)
	}
	if _, err := sim.Verify(object.Path, bytes.NewReader(r.wantStatus(object.Path, http.StatusOK))); err != nil {
		t.Error(err)
	}
}

// slowReader holds up the first write.
type slowReader struct {
	*httptest.ResponseRecorder
	once sync.Once
}

func (s *slowReader) Write(piece []byte) (int, error) {
	s.once.Do(func() { time.Sleep(4 * time.Second) })
	return s.ResponseRecorder.Write(piece)
}

func TestAnOriginMayPauseForAsLongAsASlowReaderIsBehind(t *testing.T) {
	origin, object, release := sim.NewStratum1(), sim.NewObject(1, 5<<20, sim.SHA1), make(chan struct{})
	origin.Add(object)
	origin.SetFault(sim.Stall(1<<20, release))
	r := start(t, planFor(sim.Start(t, origin)))
	time.AfterFunc(8*time.Second, func() { close(release) })
	reader := &slowReader{ResponseRecorder: httptest.NewRecorder()}
	r.ServeHTTP(reader, httptest.NewRequestWithContext(t.Context(), http.MethodGet, object.Path, nil))
	if _, err := sim.Verify(object.Path, reader.Body); err != nil {
		t.Error(err)
	}
}

func TestMissesShareOneConnectionAcrossANewPlan(t *testing.T) {
	origin, other, release := sim.NewStratum1(), sim.Start(t, sim.NewStratum1()), make(chan struct{})
	var ports sync.Map
	server := sim.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, port, _ := net.SplitHostPort(r.RemoteAddr)
		ports.Store(port, true)
		origin.ServeHTTP(w, r)
	}))
	r := start(t, planFor(server))
	paths := sim.Objects()
	for _, path := range paths[:20] {
		r.wantStatus(path, http.StatusOK)
		r.wantStatus(sim.Root+"/missing", http.StatusNotFound)
		r.Apply(planFor(server))
	}
	connections := 0
	for range ports.Range {
		connections++
	}
	// The connection is handed back by another goroutine, which a busy machine may hold up.
	if status := r.Origins()[0]; connections > 3 || status.Requests != 40 || status.Errors != 0 || status.BytesIn < uint64(origin.Bytes()) {
		t.Errorf("%d connections, and %+v", connections, status)
	}

	t.Log("a request in flight outlives its origin's place in the plan")
	origin.SetFault(sim.Hold(release))
	go func() {
		for origin.Count(paths[20]) == 0 {
			time.Sleep(time.Millisecond)
		}
		r.Apply(planFor(other))
		close(release)
	}()
	r.wantStatus(paths[20], http.StatusOK)
	if status := r.Origins()[0]; status.Address != other.Addr || status.Requests != 0 {
		t.Errorf("the new origin: %+v", status)
	}
}

func TestAnAnswerThatWasOnItsWayDoesNotHideThatAnOriginWentSilent(t *testing.T) {
	first, paths, release := sim.NewStratum1(), sim.Objects(), make(chan struct{})
	arrived := make(chan struct{})
	first.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if r.URL.Path == paths[0] {
			close(arrived)
			sim.Hold(release)(w, r, healthy)
			return
		}
		close(release)
		sim.Hang()(w, r, healthy)
	})
	second := sim.NewStratum1()
	second.SetLatency(2 * time.Second)
	r := start(t, planFor(sim.Start(t, first), sim.Start(t, second)))
	go r.get(paths[0])
	<-arrived
	r.wantStatus(paths[1], http.StatusOK)
	if r.Origins()[0].Healthy {
		t.Error("the silent origin is taken for healthy")
	}
}

func TestRememberedManifestCompetesUntilItIsPurgedOrExpires(t *testing.T) {
	lagging, newest := sim.NewStratum1(), sim.NewStratum1()
	r := start(t, planFor(sim.Start(t, lagging), sim.Start(t, newest)))
	lagging.Put(sim.ManifestPath, sim.Manifest(sim.Repository, 8))
	newest.Put(sim.ManifestPath, sim.Manifest(sim.Repository, 9))
	expectRevision := func(revision uint64) {
		t.Helper()
		if body := r.wantStatus(sim.ManifestPath, http.StatusOK); !bytes.Equal(body, sim.Manifest(sim.Repository, revision)) {
			t.Fatalf("expected revision %d: %.100q", revision, body)
		}
	}
	holdNewest := func() {
		t.Helper()
		newest.SetFault(nil)
		eventually(t, "the newest revision is served", func() bool {
			return bytes.Equal(r.wantStatus(sim.ManifestPath, http.StatusOK), sim.Manifest(sim.Repository, 9))
		})
		// A 400 leaves the server healthy, and does not withdraw its file.
		newest.SetFault(sim.Status(http.StatusBadRequest))
		expectRevision(9)
	}
	holdNewest()
	_ = r.Purge(t.Context(), sim.Root, false)
	expectRevision(9)
	_ = r.Purge(t.Context(), sim.Root+"/", true)
	expectRevision(8)

	holdNewest()
	for _, file := range r.signedFiles.getHistory(sim.ManifestPath).files {
		file.received = time.Now().Add(-holdLimit)
	}
	expectRevision(8)

	holdNewest()
	lagging.Put(sim.ManifestPath, sim.Manifest("another.example.org", 7))
	expectRevision(9)
}

func TestAPrefetchAsksOneOriginAndItsFailureIsNotAClients(t *testing.T) {
	lacking, holding, path := sim.NewStratum1(), sim.NewStratum1(), sim.Objects()[0]
	lacking.Remove(path)
	r := start(t, planFor(sim.Start(t, lacking), sim.Start(t, holding)))
	r.wantStatus(path, http.StatusNotFound, engine.HeaderPrefetch)
	if holding.Count(path) != 0 || r.observed.Load() != 0 {
		t.Errorf("%d requests to the second origin, and %d observed", holding.Count(path), r.observed.Load())
	}
	r.wantStatus(path, http.StatusOK)
}

func TestALateErrorIsBrokenOffIfTheEngineCannotDropIt(t *testing.T) {
	origin, release := sim.NewFrontier(), make(chan struct{})
	origin.SetFault(sim.SlowQuery(50*time.Millisecond, release, sim.Replay("error_late")))
	r := start(t, planFor(sim.Start(t, origin)))
	response, err := r.open(sim.Query("a"), "X-Frontier-Id")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	close(release)
	if body, err := io.ReadAll(response.Body); err == nil || bytes.Contains(body, []byte("</frontier>")) {
		t.Errorf("it ended whole: %v", err)
	}
}

func TestASlowQueryWhoseKeptConnectionIsDroppedRunsOnce(t *testing.T) {
	servlet := sim.NewFrontier()
	r := start(t, planFor(sim.Start(t, servlet)))
	r.wantStatus(sim.Query("first"), http.StatusOK, "X-Frontier-Id")
	servlet.SetLatency(2500 * time.Millisecond)
	servlet.SetFault(sim.Drop())
	uri := sim.Query("slow")
	r.wantStatus(uri, http.StatusForbidden, "X-Frontier-Id")
	if runs := servlet.Count(uri); runs != 1 {
		t.Errorf("it ran %d times", runs)
	}
}

func TestTheFetcherChecksPathsItself(t *testing.T) {
	origin := sim.NewStratum1()
	r := start(t, planFor(sim.Start(t, origin)))
	r.wantStatus(engine.ReadyPath, http.StatusOK)
	for _, path := range []string{"/", sim.Root + "/../x", sim.ManifestPath + "?x"} {
		r.wantStatus(path, http.StatusForbidden)
	}
	if origin.Total() != 0 {
		t.Errorf("the origin got %v", origin.Requests())
	}
}

func TestEveryFormOfAHardRefreshGoesPastARememberedFailure(t *testing.T) {
	origin, path := sim.NewStratum1(), sim.Objects()[0]
	r := start(t, planFor(sim.Start(t, origin)))
	origin.SetFault(sim.Status(http.StatusBadGateway))
	r.wantStatus(path, http.StatusBadGateway)
	origin.SetFault(nil)
	entry := r.negativeCache.get(path)
	entry.expires = time.Now().Add(time.Hour)
	r.negativeCache.put(path, entry)
	r.wantStatus(path, http.StatusBadGateway)
	for _, header := range []http.Header{{"Cache-Control": {"no-cache"}}, {"Cache-Control": {"No-Cache"}}, {"Pragma": {"no-cache"}}} {
		request, answer := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header = header
		if r.ServeHTTP(answer, request); answer.Code != http.StatusOK {
			t.Errorf("%v: status %d", header, answer.Code)
		}
	}
}

func TestRememberedFailuresStayWithinTheirBudget(t *testing.T) {
	memory, long := newNegativeCache(), strings.Repeat("a", 8<<10)
	for i := range 2000 {
		memory.put(fmt.Sprint(i, long), negativeEntry{query: &queryError{}})
	}
	if held := memory.entries.Len() * len(long); held > negativeCacheBytes || held == 0 {
		t.Errorf("%d bytes are held", held)
	}
}

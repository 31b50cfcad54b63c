package replicas

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestEachByteComesOnceThoughOnlyAllTheMemoryHoldsIt(t *testing.T) {
	g := newGroup(t, 3)
	g.start(g.replicas...)
	// Each replica has 48 MiB for CVMFS.
	paths := append(g.objects(780, 100_000), g.objects(1, 9<<20)...)
	for range 2 {
		g.readAll(paths, g.replicas...)
	}
	ratio := float64(g.stratum1.Bytes()) / (780*100_000 + 9<<20)
	t.Logf("each byte came %.3f times", ratio)
	if ratio > 1.1 {
		t.Error("too often")
	}

	hot := g.objects(20, 7000)
	g.readAll(hot, g.replicas...)
	for _, path := range hot {
		if status := g.replicas[0].Get(path).Header.Get("Cache-Status"); status != "cacheproxy; hit" {
			t.Errorf("a hot object is not served locally: %s", status)
		}
	}
}

func TestARefreshOrAPurgeThroughOneReplicaIsSeenThroughAll(t *testing.T) {
	g := newGroup(t, 3)
	g.start(g.replicas...)
	query := sim.Query("shared")
	wantEverywhere := func(version int) {
		t.Helper()
		time.Sleep(time.Second)
		for _, replica := range g.replicas {
			if err := sim.VerifyAnswer(query, version, replica.Get(query, withID).Body); err != nil {
				t.Errorf("version %d through %s: %v", version, replica.Host, err)
			}
		}
	}
	wantEverywhere(1)
	for i, replica := range g.replicas {
		g.frontier.SetVersion(i + 2)
		if err := sim.VerifyAnswer(query, i+2, replica.Get(query, withID, "Cache-Control: "+[]string{"no-cache", "max-age=0"}[i%2]).Body); err != nil {
			t.Errorf("the refresh itself: %v", err)
		}
		wantEverywhere(i + 2)
	}

	object := g.objects(1, 1000)
	g.readAll(object, g.replicas...)
	g.frontier.SetVersion(9)
	before := g.fetched(object)
	harness.Run(t, harness.Binary(t), "purge", "--all", "--state-dir", g.replicas[0].StateDir)
	wantEverywhere(9)
	if g.read(g.replicas[2], object[0]); g.fetched(object) != before+1 {
		t.Error("a copy outlived the purge")
	}
}

func TestAReplicaThatWasSilentDuringARefreshDropsItsCopy(t *testing.T) {
	g := newGroup(t, 2)
	g.start(g.replicas...)
	asked, silent := g.replicas[0], g.replicas[1]
	// Enough that each replica owns some.
	var queries []string
	for i := range 20 {
		queries = append(queries, sim.Query("missed"+strconv.Itoa(i)))
		asked.Get(queries[i], withID)
	}

	silent.Signal(syscall.SIGSTOP)
	defer silent.Signal(syscall.SIGCONT)
	g.frontier.SetVersion(2)
	for _, query := range queries {
		asked.Get(query, withID, "Cache-Control: no-cache")
	}
	silent.Signal(syscall.SIGCONT)
	g.settle(g.replicas...)
	for _, query := range queries {
		harness.Eventually(t, "the refreshed answer", func() bool { return sim.VerifyAnswer(query, 2, silent.Get(query, withID).Body) == nil })
	}
}

func TestALateErrorIsNotServedAgainThroughAnyReplica(t *testing.T) {
	g := newGroup(t, 2)
	g.start(g.replicas...)
	for i, replica := range g.replicas {
		// Whichever owns it, one of the two rounds goes through the other.
		query := sim.Query("late")
		release := make(chan struct{})
		time.AfterFunc(2500*time.Millisecond, func() { close(release) })
		g.frontier.SetFault(sim.SlowQuery(200*time.Millisecond, release, sim.Replay("error_late")))
		if body := replica.Get(query, withID, "Cache-Control: no-cache").Body; !bytes.Contains(body, []byte("<global_error")) {
			t.Errorf("round %d: the error did not arrive whole", i)
		}
		g.frontier.SetFault(nil)
		if err := sim.VerifyAnswer(query, 1, replica.Get(query, withID).Body); err != nil {
			t.Errorf("round %d: %v", i, err)
		}
	}
}

func TestALostReplicaFailsNoReadAndMovesOnlyItsKeys(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "cut off": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			g := newGroup(t, 3)
			g.start(g.replicas...)
			// Too many for the copies that each replica borrows, so that reads keep crossing.
			paths := append(g.objects(200, 100_000), g.objects(3, 5<<20)...)
			g.readAll(paths, g.replicas...)
			before := g.fetched(paths)
			stop := g.keepReading(paths, g.replicas[:2]...)
			g.replicas[2].Signal(signal)
			defer g.replicas[2].Signal(syscall.SIGCONT)
			g.settle(g.replicas[:2]...)
			stop()
			g.readAll(paths, g.replicas[:2]...)
			// A third of the keys, which each survivor may fetch before the two agree on a new owner.
			again := g.fetched(paths) - before
			t.Logf("%d fetches for %d keys", again, len(paths))
			if again > len(paths) {
				t.Error("too many keys moved")
			}
		})
	}
}

func TestAnAnswerCutShortByItsOwnersDeathIsFinishedFromTheOrigin(t *testing.T) {
	g := newGroup(t, 2)
	g.start(g.replicas...)
	g.stratum1.SetFault(sim.Trickle(100_000, 100*time.Millisecond))
	paths := g.objects(16, 4_000_000)
	done := make(chan struct{})
	for _, path := range paths {
		go func() {
			g.read(g.replicas[0], path)
			done <- struct{}{}
		}()
	}
	harness.Eventually(t, "the other replica's answers have begun", func() bool { return g.sharing(g.replicas[0]).Fetches > 0 })
	g.replicas[1].Signal(syscall.SIGKILL)
	for range paths {
		<-done
	}
	if g.sharing(g.replicas[0]).Fallbacks == 0 {
		t.Error("nothing was cut short")
	}
}

func TestReplicasThatEachTakeTheOtherForTheOwnerDoNotDeadlock(t *testing.T) {
	g := newGroup(t, 2)
	a, b := g.replicas[0], g.replicas[1]
	g.setPeers(a, b)
	g.setPeers(b, a)
	a.Start()
	b.Start()
	harness.Eventually(t, "each sends its misses to the other", func() bool {
		g.readAll(g.objects(1, 1000), a, b)
		return g.sharing(a).Fetches > 0 && g.sharing(b).Fetches > 0
	})
	g.stratum1.SetLatency(100 * time.Millisecond)
	fallbacks := g.sharing(a).Fallbacks + g.sharing(b).Fallbacks
	for range 10 {
		g.readAll(g.objects(1, 1000), a, b)
	}
	if g.sharing(a).Fallbacks+g.sharing(b).Fallbacks >= fallbacks+10 {
		t.Error("they waited for each other until they gave up")
	}
}

func TestOnlyReplicasMayUseThePeerPortOrItsHeaders(t *testing.T) {
	g := newGroup(t, 2)
	g.start(g.replicas...)
	for _, path := range []string{sim.ManifestPath, "/.cacheproxy/holdings", "/.cacheproxy/ping"} {
		answer, err := harness.Fetch(t.Context(), http.DefaultClient, "http://"+g.replicas[0].PeerAddr+path, "Cacheproxy-Secret: guess")
		if err != nil || answer.Status != http.StatusForbidden {
			t.Errorf("%s: %d, %v", path, answer.Status, err)
		}
	}
	for _, path := range g.objects(20, 1000) {
		answer := g.replicas[0].Get(path, "Cacheproxy-Hop: 1", "Cacheproxy-Source: x", "Cacheproxy-Only-Held: 1", "Cacheproxy-Prefetch: 1", "Cacheproxy-Owner: x")
		if answer.Status != http.StatusOK || strings.Contains(fmt.Sprint(answer.Header), "Cacheproxy-") {
			t.Errorf("%d, %v", answer.Status, answer.Header)
		}
	}
	if g.sharing(g.replicas[0]).Fetches == 0 {
		t.Error("a client's headers kept its misses from their owner")
	}
}

func TestAnAnswerTooLargeToBorrowStillComesFromItsOwner(t *testing.T) {
	g := newGroup(t, 2)
	g.start(g.replicas...)
	query := sim.SizedQuery("large", 6<<20)
	for range 2 {
		for _, replica := range g.replicas {
			if err := sim.VerifyAnswer(query, 1, replica.Get(query, withID).Body); err != nil {
				t.Error(err)
			}
		}
	}
	if count := g.frontier.Count(query); count != 1 {
		t.Errorf("the query ran %d times", count)
	}
}

func TestAnOwnerThatReachesNoOriginFailsNoReadOnTheOthers(t *testing.T) {
	g := newGroup(t, 2)
	g.replicas[1].Write("cvmfs: {origins: [{url: 'http://" + harness.LoopbackHost() + ":8000'}]}")
	g.start(g.replicas...)
	g.readAll(g.objects(30, 1000), g.replicas[0])
	if g.sharing(g.replicas[0]).Fallbacks == 0 {
		t.Error("the other replica owned nothing")
	}
}

package replicas

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestANewReplicaFillsFromTheOneThatItReplaces(t *testing.T) {
	g := newGroup(t, 2)
	old, replacement := g.replicas[0], g.replicas[1]
	g.start(old)
	paths := append(g.objects(300, 30_000), g.objects(2, 4<<20)...)
	g.readAll(paths, old)
	lasting, capped := sim.Query("lasting"), sim.Query("capped")
	g.frontier.SetFault(sim.WithHeader("Age", "100"))
	old.Get(lasting, withID)
	fetched := time.Now()
	g.frontier.SetFault(sim.Replay("empty_late"))
	old.Get(capped, withID)
	g.frontier.SetFault(nil)

	replacement.Start()
	old.Signal(syscall.SIGKILL)
	g.settle(replacement)
	g.readAll(paths, replacement)
	if again := g.fetched(paths) - len(paths); again != 0 {
		t.Errorf("%d objects were fetched again", again)
	}
	answer := replacement.Get(lasting, withID)
	age, _ := strconv.Atoi(answer.Header.Get("Age"))
	if want := 100 + int(time.Since(fetched).Seconds()); !answer.Hit() || age < want-2 || age > want+2 {
		t.Errorf("the age is not %d: %v", want, answer.Header)
	}
	if replacement.Get(capped, withID).Hit() {
		t.Error("an answer was copied without the cap on its lifetime")
	}
}

func TestReplicasComeAndGoUnderLoadWithoutGoingBackToTheOrigin(t *testing.T) {
	g := newGroup(t, 3)
	g.start(g.replicas[:2]...)
	paths := g.objects(300, 50_000)
	g.readAll(paths, g.replicas[:2]...)
	before := g.fetched(paths)
	stop := g.keepReading(paths, g.replicas[0])
	g.replicas[2].Launch()
	g.settle(g.replicas...)
	g.replicas[1].Signal(syscall.SIGTERM)
	g.replicas[1].Wait()
	g.settle(g.replicas[0], g.replicas[2])
	stop()
	g.readAll(paths, g.replicas[0], g.replicas[2])
	again := g.fetched(paths) - before
	t.Logf("%d of %d keys were fetched again", again, len(paths))
	// A cold join and a cold leave would cost a third of the keys each.
	if again > len(paths)/3 {
		t.Error("too many")
	}
}

func TestAKeyThatComesBackBringsNeitherAnOldAnswerNorAnError(t *testing.T) {
	g := newGroup(t, 2)
	stays, visits := g.replicas[0], g.replicas[1]
	g.start(stays)
	queries := func(kind string, each func(query string)) {
		var clients sync.WaitGroup
		for i := range 12 {
			clients.Go(func() { each(sim.Query(kind + strconv.Itoa(i))) })
		}
		clients.Wait()
	}
	queries("refreshed", func(query string) { _, _ = stays.Fetch(query, withID) })

	// These queries begin under one ring and fail under the next.
	release := make(chan struct{})
	g.frontier.SetFault(sim.SlowQuery(200*time.Millisecond, release, sim.Replay("error_late")))
	var slow sync.WaitGroup
	slow.Go(func() { queries("failed", func(query string) { _, _ = stays.Fetch(query, withID) }) })
	visits.Launch()
	g.settle(stays, visits)
	close(release)
	slow.Wait()

	g.frontier.SetFault(nil)
	g.frontier.SetVersion(2)
	queries("refreshed", func(query string) { _, _ = stays.Fetch(query, withID, "Cache-Control: no-cache") })
	time.Sleep(time.Second)
	visits.Signal(syscall.SIGKILL)
	g.settle(stays)
	for _, kind := range []string{"refreshed", "failed"} {
		queries(kind, func(query string) {
			answer, _ := stays.Fetch(query, withID)
			if err := sim.VerifyAnswer(query, 2, answer.Body); err != nil {
				t.Errorf("%s: %v", query, err)
			}
		})
	}
}

func TestKeysFollowTheirDisksToNewAddresses(t *testing.T) {
	g := newGroupWith(t, 4, "{memory: 64Mi, disk: {size: 1Gi}}")
	old, replacements := g.replicas[:2], g.replicas[2:]
	g.start(old...)
	paths := g.objects(100, 3000)
	g.readAll(paths, old...)
	for _, replica := range old {
		replica.Signal(syscall.SIGINT)
	}
	for i, replica := range old {
		replica.Wait()
		if err := os.CopyFS(filepath.Join(replacements[i].StateDir, "disk"), os.DirFS(filepath.Join(replica.StateDir, "disk"))); err != nil {
			t.Fatal(err)
		}
	}
	before := g.fetched(paths)
	g.start(replacements...)
	g.readAll(paths, replacements...)
	// By their addresses, half the keys would move. A busy machine may take a replica for silent.
	if again := g.fetched(paths) - before; again > len(paths)/5 {
		t.Errorf("%d of %d objects were fetched again", again, len(paths))
	}
}

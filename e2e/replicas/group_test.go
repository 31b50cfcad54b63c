// Package replicas tests several real caches that share one set of keys.
package replicas

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const withID = "X-Frontier-Id: " + sim.FrontierID

// group is some replicas, not all of them started, in front of one origin of each kind.
type group struct {
	t        *testing.T
	stratum1 *sim.Stratum1
	frontier *sim.Frontier
	replicas []*harness.Cache
	secret   string
}

func newGroup(t *testing.T, size int) *group {
	t.Helper()
	return newGroupWith(t, size, "{memory: 64Mi}")
}

func newGroupWith(t *testing.T, size int, storage string) *group {
	t.Helper()
	g := &group{t: t, stratum1: sim.NewStratum1(), frontier: sim.NewFrontier(), secret: filepath.Join(t.TempDir(), "secret")}
	if err := os.WriteFile(g.secret, []byte("a secret of the replicas\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	spec := fmt.Sprintf("cvmfs: {origins: [{url: %q}]}\nfrontier: {origins: [{url: %q}]}\nstorage: %s",
		sim.Start(t, g.stratum1).URL, sim.Start(t, g.frontier).URL, storage)
	for range size {
		g.replicas = append(g.replicas, harness.New(t, spec))
	}
	for _, replica := range g.replicas {
		g.setPeers(replica, g.replicas...)
	}
	return g
}

func (g *group) setPeers(replica *harness.Cache, peers ...*harness.Cache) {
	var addresses []string
	for _, peer := range peers {
		addresses = append(addresses, peer.PeerAddr)
	}
	replica.Args = []string{"--peers", strings.Join(addresses, ","), "--peer-secret-file", g.secret, "--drain-delay", "3s"}
}

// start runs replicas, and waits until each shares with all of them.
func (g *group) start(replicas ...*harness.Cache) {
	g.t.Helper()
	for _, replica := range replicas {
		replica.Launch()
	}
	g.settle(replicas...)
}

func (g *group) settle(replicas ...*harness.Cache) {
	g.t.Helper()
	for _, replica := range replicas {
		harness.Eventually(g.t, "the replicas agree", func() bool { return replica.Ready() && g.sharing(replica).Owners == len(replicas) })
	}
}

type sharing struct{ Owners, Fetches, Fallbacks, Warmed int }

func (g *group) sharing(replica *harness.Cache) sharing {
	g.t.Helper()
	var status struct{ Replicas sharing }
	if err := json.Unmarshal(replica.Admin("/status").Body, &status); err != nil {
		g.t.Fatal(err)
	}
	return status.Replicas
}

var seeds atomic.Uint64

func (g *group) objects(count int, size int64) []string {
	paths := make([]string, count)
	for i := range paths {
		object := sim.NewObject(seeds.Add(1), size, sim.SHA1)
		g.stratum1.Add(object)
		paths[i] = object.Path
	}
	return paths
}

func (g *group) read(replica *harness.Cache, path string) {
	answer, err := replica.Fetch(path)
	if err == nil && answer.Status != http.StatusOK {
		err = fmt.Errorf("status %d", answer.Status)
	}
	if err == nil {
		_, err = sim.Verify(path, bytes.NewReader(answer.Body))
	}
	if err != nil {
		g.t.Errorf("%s through %s: %v", path, replica.Host, err)
	}
}

// readAll reads every path through every replica, all replicas at once.
func (g *group) readAll(paths []string, replicas ...*harness.Cache) {
	var readers sync.WaitGroup
	for n, replica := range replicas {
		readers.Go(func() {
			for i := 0; i < len(paths) && !g.t.Failed(); i++ {
				g.read(replica, paths[(i+n*len(paths)/len(replicas))%len(paths)])
			}
		})
	}
	readers.Wait()
}

// keepReading repeats readAll until stop is called.
func (g *group) keepReading(paths []string, replicas ...*harness.Cache) (stop func()) {
	ctx, cancel := context.WithTimeout(g.t.Context(), 3*harness.Patience)
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx.Err() == nil && !g.t.Failed() {
			g.readAll(paths, replicas...)
		}
	})
	stop = func() {
		cancel()
		reader.Wait()
	}
	g.t.Cleanup(stop)
	return stop
}

// fetched is how often the origin was asked for these paths.
func (g *group) fetched(paths []string) (count int) {
	for _, path := range paths {
		count += g.stratum1.Count(path)
	}
	return count
}

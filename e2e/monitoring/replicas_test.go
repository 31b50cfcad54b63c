package monitoring_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

func TestEveryReplicaShowsOneSteadySeries(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var (
		replicas []*harness.Cache
		peers    []string
	)
	for range 3 {
		c := harness.New(t, s.spec("snmp: {}"))
		replicas, peers = append(replicas, c), append(peers, c.PeerAddr)
	}
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("the replicas' own secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range replicas {
		c.Args = []string{"--peers", strings.Join(peers, ","), "--peer-secret-file", secret}
		c.Start()
	}
	a, b, c := replicas[0], replicas[1], replicas[2]
	// Objects have one owner among the replicas, so the totals are those of a single cache.
	path := s.object(1)
	for _, replica := range replicas {
		expectMetrics(t, replica, series{"cacheproxy_replica_owners": 3})
	}

	var oneStore float64
	for name, size := range scrape(t, a) {
		if strings.HasPrefix(name, "cacheproxy_storage_size_bytes") {
			oneStore += size / (1 << 20)
		}
	}

	highest := series{}
	expectAll := func(want series, polled ...*harness.Cache) {
		t.Helper()
		for _, replica := range polled {
			expect(t, func() series {
				tree := walk(t, replica)
				for _, name := range []string{requests, hits, originRequests} {
					if tree[name] < highest[name] {
						t.Fatalf("%s fell from %v to %v", name, highest[name], tree[name])
					}
					highest[name] = tree[name]
				}
				return tree
			}, want)
		}
	}

	for round := 1; round <= 10; round++ {
		get(a, 1, path)
		get(b, 2, path)
		get(c, 3, path)
		expectAll(nil, replicas[round%3], replicas[(round+1)%3])
	}
	expectAll(series{requests: 60, originRequests: 1, storeSize: math.Floor(3 * oneStore)}, a, b, c)
	age := walk(t, a)[uptime]

	t.Log("what a replica has told a poller outlives it")
	get(a, 5, path)
	expectAll(series{requests: 65}, a)
	a.Signal(os.Kill)
	a.Wait()
	expectAll(series{requests: 65}, b, c)
	harness.Eventually(t, "its memory no longer counts", func() bool { return walk(t, b)[storeSize] == math.Floor(2*oneStore) })

	t.Log("a replica that is stopped hands over what no poller has seen")
	get(b, 5, path)
	expectMetrics(t, b, series{cvmfsRequests: 25})
	b.Signal(os.Interrupt)
	b.Wait()
	expectAll(series{requests: 70}, c)

	t.Log("a new replica carries on the series, even once all the first ones are gone")
	b.Start()
	expectAll(series{requests: 70}, b)
	c.Signal(syscall.SIGSTOP)
	defer c.Signal(syscall.SIGCONT)
	get(b, 2, path)
	expectAll(series{requests: 72}, b)
	if now := walk(t, b)[uptime]; now <= age {
		t.Errorf("the uptime went from %v to %v", age, now)
	}
}

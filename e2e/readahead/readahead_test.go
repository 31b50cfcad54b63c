package readahead

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestAMissBringsItsSiblingsAndEachIsFetchedOnce(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := newSite(t, release.Uniform(2, 20, 3000))
		near, far := s.Reads[:20], s.Reads[20:]
		s.Cache = harness.Start(t, engine.Spec(s.spec("", "")))
		s.read(near[19])
		s.mount()
		t.Log("a miss from before the index counts")
		s.awaitFetched(19)
		for _, o := range near[:19] {
			if first, second := s.get(o.Path), s.get(o.Path); !strings.HasSuffix(first.Header.Get("Cache-Status"), "fwd=miss") || !second.Hit() {
				t.Errorf("got %q and then %q, want a miss and a hit", first.Header.Get("Cache-Status"), second.Header.Get("Cache-Status"))
			}
		}
		s.wantFetched(1, near...)
		s.wantFetched(0, far...)
		if got := s.origin.Count(s.Catalog.Path); got != 1 {
			t.Errorf("the catalog was fetched %d times", got)
		}
		s.await("all are used, and none is held", func(c counts) bool { return c == counts{Fetched: 19, Used: 19, Catalogs: 1} })
		harness.Eventually(t, "the metrics show it", func() bool {
			return strings.Contains(string(s.Admin("/metrics").Body), "cacheproxy_readahead_used_total 19\n")
		})
		if status := harness.Run(t, harness.Binary(t), "status", "--state-dir", s.StateDir); !strings.Contains(status, "READ-AHEAD") {
			t.Errorf("status does not show read-ahead:\n%s", status)
		}
	})
}

func TestWhatIsHeldIsNotFetchedAndTheSwitchWorksLive(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := start(t, engine, release.Uniform(1, 20, 3000))
		s.Apply(engine.Spec(s.spec("readAhead: false", "")))
		s.read(s.Reads[:10]...)
		s.wantFetched(0, s.Reads[10:]...)

		s.Apply(engine.Spec(s.spec("", "")))
		s.read(s.Reads[10])
		s.awaitFetched(9)
		s.wantFetched(1, s.Reads...)

		s.Apply(engine.Spec(s.spec("readAhead: false", "")))
		s.await("nothing is held", func(c counts) bool { return c.HeldBytes == 0 })
	})
}

func TestARealRepositoryIsReadAheadInEveryAlgorithm(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.Cache = harness.Start(t, s.spec("", ""))
	paths := sim.Objects()
	for _, path := range paths {
		if strings.HasSuffix(path, "-shake128C") {
			s.get(path)
		}
	}
	s.await("the catalog is indexed", func(c counts) bool { return c.Catalogs == 1 })
	for _, suffix := range []string{"-rmd160", "-shake128"} {
		same := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !strings.HasSuffix(path, suffix) })
		s.get(same[0])
		harness.Eventually(t, "another "+suffix+" object is fetched", func() bool {
			return slices.ContainsFunc(same[1:], func(path string) bool { return s.origin.Count(path) > 0 })
		})
	}
	for _, path := range paths {
		s.get(path)
	}
	if c := s.counts(); c.Used == 0 || c.SkippedCatalogs > 0 {
		t.Errorf("got %+v", c)
	}
	for _, request := range s.origin.Requests() {
		if strings.Contains(request.URI, "/data/") && !slices.Contains(paths, request.URI) {
			t.Errorf("asked for %s, which is no object", request.URI)
		}
	}
}

func TestChunksAreFetchedAheadOfAReader(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		s := start(t, engine, chunked(20, 2<<20))
		s.read(s.Reads[0])
		s.awaitFetched(2)
		s.read(s.Reads[1])
		s.awaitFetched(5)
		s.read(s.Reads[2])
		s.awaitFetched(10)
		s.read(s.Reads[3:5]...)
		s.awaitFetched(12)
		s.wantFetched(1, s.Reads[:13]...)
		s.wantFetched(0, s.Reads[13:]...)
	})
}

func TestAPurgeAndAHardRefreshReachWhatWasFetchedAhead(t *testing.T) {
	t.Parallel()
	s := start(t, harness.Varnish, release.Uniform(1, 5, 3000))
	s.read(s.Reads[0])
	s.awaitFetched(4)
	s.get(s.Reads[1].Path, "Cache-Control: no-cache")
	s.wantFetched(2, s.Reads[1])

	harness.Run(t, harness.Binary(t), "purge", "--state-dir", s.StateDir, "--repository", sim.Repository)
	s.await("nothing is held", func(c counts) bool { return c.HeldBytes == 0 && c.Catalogs == 0 })
	s.read(s.Reads...)
	s.wantFetched(2, s.Reads[2:]...)
}

func TestTheDiskTierGetsOnlyWhatIsUsedAndIsNotFetchedAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, release.Uniform(1, 20, 3000))
	s.Cache = harness.Start(t, s.spec("", "disk: {size: 1Gi}"))
	onDisk := func(what string) {
		harness.Eventually(t, what, func() bool {
			return strings.Contains(string(s.Admin("/metrics").Body), "cacheproxy_disk_objects "+what+"\n")
		})
	}
	onDisk("0")
	s.mount()
	s.read(s.Reads[0])
	s.awaitFetched(19)
	s.read(s.Reads[1:10]...)
	onDisk("11")

	s.Signal(os.Interrupt)
	s.Wait()
	s.Start()
	s.mount()
	s.read(s.Reads[0])
	s.awaitFetched(10)
	s.read(s.Reads...)
	s.wantFetched(1, s.Reads[:10]...)
	s.wantFetched(2, s.Reads[10:]...)
}

func TestReplicasFetchAheadAtEachObjectsOwner(t *testing.T) {
	t.Parallel()
	a := newSite(t, release.Uniform(1, 30, 3000))
	b := new(*a)
	a.Cache, b.Cache = harness.New(t, a.spec("", "")), harness.New(t, a.spec("", ""))
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("a secret of the replicas\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*site{a, b} {
		s.Args = []string{"--peers", a.PeerAddr + "," + b.PeerAddr, "--peer-secret-file", secret}
		s.Launch()
	}
	for _, s := range []*site{a, b} {
		harness.Eventually(t, "the replicas share", func() bool {
			return s.Ready() && strings.Contains(string(s.Admin("/metrics").Body), "cacheproxy_replica_owners 2\n")
		})
	}
	a.mount()
	a.read(a.Reads[0])
	harness.Eventually(t, "the siblings are fetched", func() bool { return a.counts().Fetched+b.counts().Fetched == 29 })
	if a.counts().Fetched == 0 || b.counts().Fetched == 0 {
		t.Errorf("one replica fetched all: %+v and %+v", a.counts(), b.counts())
	}
	b.read(a.Reads...)
	a.read(a.Reads...)
	a.wantFetched(1, a.Reads...)
}

package readahead

import (
	"fmt"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestNoClientFailsBecauseAFetchAheadDid(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]sim.Fault{
		"missing": sim.Status(404), "corrupt": sim.Corrupt(), "cut short": sim.Truncate(100), "silent": sim.Hang(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, harness.Varnish, release.Uniform(1, 2, 3000))
			s.failFirst(fault, s.Reads[1])
			s.read(s.Reads[0])
			harness.Eventually(t, "the sibling is asked for", func() bool { return s.requested(s.Reads...) == 2 })
			s.read(s.Reads...)
		})
	}
}

func TestAMissFailsOverPastAFetchAheadFromASilentOrigin(t *testing.T) {
	t.Parallel()
	s := newSite(t, release.Uniform(3, 30, 3000))
	second := sim.NewStratum1()
	s.Publish(second)
	s.Cache = harness.Start(t, fmt.Sprintf("cvmfs: {origins: [{url: %q}, {url: %q}]}\nstorage: {memory: 64Mi}", s.url, sim.Start(t, second).URL))
	s.mount()
	s.origin.SetFault(sim.Hang())
	s.read(s.Reads[0], s.Reads[30], s.Reads[60], s.Reads[1], s.Reads[89])
	if got := second.Count(s.Reads[1].Path); got != 1 {
		t.Errorf("the second origin was asked %d times for an object that the first kept waiting", got)
	}
}

func TestItBacksOffWhereLittleIsUsed(t *testing.T) {
	t.Parallel()
	const directories, files = 40, 30
	trace := release.Uniform(directories, files, 200<<10)
	for i := range trace {
		trace[i].Stored = 100
	}
	s := start(t, harness.Varnish, trace)
	for i := range directories {
		s.read(s.Reads[i*files])
	}
	s.await("it backs off", func(c counts) bool { return c.BackOffs >= directories*3/4 && c.Fetched > 100 })
	if got := s.requested(s.Reads...); got > len(s.Reads)/5 {
		t.Errorf("fetched %d of %d objects for %d reads", got, len(s.Reads), directories)
	}
}

func TestABadCatalogIsServedAndSkipped(t *testing.T) {
	t.Parallel()
	s := newSite(t, release.Uniform(1, 5, 3000))
	s.Cache = harness.Start(t, s.spec("", ""))
	bad := release.Pack([]byte("no database"))
	s.origin.Put(bad.Path, bad.Body)
	s.get(bad.Path)
	s.await("it is skipped", func(c counts) bool { return c.SkippedCatalogs == 1 })
	s.mount()
	s.read(s.Reads[0])
	s.awaitFetched(4)
}

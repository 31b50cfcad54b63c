// Package readahead tests what real caches fetch before their clients ask.
package readahead

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// site is a cache in front of an origin that has a release.
type site struct {
	*harness.Cache
	*release.Release
	t      *testing.T
	origin *sim.Stratum1
	url    string
}

// newSite starts only the origin.
func newSite(t *testing.T, trace release.Trace) *site {
	t.Helper()
	r, err := release.New(t.Context(), trace)
	if err != nil {
		t.Fatal(err)
	}
	s := &site{Release: r, t: t, origin: sim.NewStratum1()}
	r.Publish(s.origin)
	s.url = sim.Start(t, s.origin).URL
	return s
}

// start runs a cache that has indexed the release.
func start(t *testing.T, engine harness.Engine, trace release.Trace) *site {
	t.Helper()
	s := newSite(t, trace)
	s.Cache = harness.Start(t, engine.Spec(s.spec("", "")))
	s.mount()
	return s
}

func (s *site) spec(cvmfs, storage string) string {
	return fmt.Sprintf("cvmfs: {origins: [{url: %q}], %s}\nstorage: {memory: 256Mi, %s}", s.url, cvmfs, storage)
}

func (s *site) mount() {
	s.t.Helper()
	s.get(s.Catalog.Path)
	s.await("the catalog is indexed", func(c counts) bool { return c.Catalogs == 1 })
}

type counts struct{ Fetched, Used, Failed, HeldBytes, BackOffs, Catalogs, SkippedCatalogs int }

func (s *site) counts() counts {
	s.t.Helper()
	var status struct{ ReadAhead counts }
	if err := json.Unmarshal(s.Admin("/status").Body, &status); err != nil {
		s.t.Fatal(err)
	}
	return status.ReadAhead
}

func (s *site) await(what string, holds func(counts) bool) {
	s.t.Helper()
	harness.Eventually(s.t, what, func() bool { return holds(s.counts()) })
}

func (s *site) awaitFetched(count int) {
	s.t.Helper()
	s.await(fmt.Sprint(count, " objects are fetched ahead"), func(c counts) bool { return c.Fetched >= count })
}

func (s *site) get(path string, headers ...string) harness.Answer {
	s.t.Helper()
	answer := s.Get(path, headers...)
	if _, err := sim.Verify(path, bytes.NewReader(answer.Body)); err != nil || answer.Status != http.StatusOK {
		s.t.Fatalf("status %d: %v", answer.Status, err)
	}
	return answer
}

func (s *site) read(objects ...sim.Object) {
	s.t.Helper()
	for _, o := range objects {
		s.get(o.Path)
	}
}

func (s *site) wantFetched(times int, objects ...sim.Object) {
	s.t.Helper()
	for _, o := range objects {
		if got := s.origin.Count(o.Path); got != times {
			s.t.Errorf("object %d was fetched %d times, want %d", slices.Index(s.Objects, o), got, times)
		}
	}
}

// requested is how many of some objects the origin has been asked for.
func (s *site) requested(objects ...sim.Object) (count int) {
	for _, o := range objects {
		count += min(s.origin.Count(o.Path), 1)
	}
	return count
}

// failFirst applies a fault to the first request for an object.
func (s *site) failFirst(fault sim.Fault, o sim.Object) {
	s.origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if r.URL.Path == o.Path && s.origin.Count(o.Path) == 1 {
			fault(w, r, healthy)
		} else {
			healthy(w, r)
		}
	})
}

// chunked is a file of so many chunks, each stored in so many bytes.
func chunked(chunks, stored int64) release.Trace {
	return release.Trace{{Path: "data/large", Size: chunks * release.ChunkSize, Stored: chunks * stored, Turn: 1}}
}

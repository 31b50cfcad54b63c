package readahead

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/release"
	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// hintsFor gives the places in r.Objects of what a miss leads to.
func hintsFor(r *release.Release, x *index, missed int, now time.Time) (places []int) {
	hints, _, _ := x.missed(inTest(r.Objects[missed].Path), now)
	for _, h := range hints {
		places = append(places, slices.IndexFunc(r.Objects, func(o sim.Object) bool { return o.Path == sim.Root+h.getFile() }))
	}
	return places
}

func TestTheLikeliestNeighboursComeFirstAndOnlyOnce(t *testing.T) {
	file := func(path string, size int64) release.File { return release.File{Path: path, Size: size, Stored: 8} }
	r, x := indexed(t, release.Trace{
		file("a/lib/missed.py", 1), file("a/lib/notes.txt", 1), file("a/lib/larger.py", 5000), file("a/lib/small.py", 1),
		file("a/lib/below/x.py", 1), file("a/beside/x.py", 2000), file("a/lib/huge.py", 2<<20), file("b/lib/x.py", 1),
	})
	now, want := time.Now(), []int{3, 2, 4, 1, 5}
	if got := hintsFor(r, x, 0, now); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := hintsFor(r, x, 0, now); got != nil {
		t.Errorf("got %v again", got)
	}
	if got := hintsFor(r, x, 0, now.Add(2*holdTime)); !slices.Equal(got, want) {
		t.Errorf("once they have expired, got %v, want %v", got, want)
	}
	if _, known, _ := x.missed(inTest("/cvmfs/other.org"+r.Objects[0].Path[len(sim.Root):]), now); known {
		t.Error("a catalog spoke for another repository")
	}
}

func TestChunksFollowAReaderButNotAJump(t *testing.T) {
	r, x := indexed(t, release.Trace{{Path: "large", Size: 30 * release.ChunkSize, Stored: 3000}})
	for _, step := range []struct {
		missed int
		want   []int
	}{{20, nil}, {21, []int{22, 23, 24, 25}}, {22, []int{26, 27, 28, 29}}, {10, nil}, {0, []int{1, 2}}} {
		if got := hintsFor(r, x, step.missed, time.Now()); !slices.Equal(got, step.want) {
			t.Errorf("after chunk %d got %v, want %v", step.missed, got, step.want)
		}
	}
}

func TestItComesBackOnceItsGuessesAreUsedAgain(t *testing.T) {
	r, x := indexed(t, release.Uniform(1, 300, 20<<10))
	x.listings[0].credit = 0
	if got := simulate(r, x).speedUp; got < 5 {
		t.Errorf("only %.1f times as fast", got)
	}
}

func TestTheLeastUsedCatalogGivesWayAndOneTooLargeIsSkipped(t *testing.T) {
	first, x := indexed(t, release.Uniform(1, 100, 1))
	x.room = x.used * 5 / 2
	add := func(files int) (object, error) {
		r, _ := indexed(t, release.Uniform(1, files, 1))
		return inTest(r.Catalog.Path), x.add(t.Context(), t.TempDir(), inTest(r.Catalog.Path), bytes.NewReader(r.Catalog.Body))
	}
	second, _ := add(100)
	hintsFor(first, x, 0, time.Now())
	third, _ := add(100)
	if _, err := add(1000); err == nil {
		t.Error("a catalog larger than the index was taken")
	}
	if !x.has(inTest(first.Catalog.Path)) || x.has(second) || !x.has(third) || x.used > x.room {
		t.Errorf("%d listings take %d bytes of %d", len(x.listings), x.used, x.room)
	}

	t.Log("of those that give way, one that was of use is read again, once")
	_, _ = add(200)
	missed, now := inTest(first.Objects[1].Path), time.Now()
	if s, ok := x.recall(missed, now); !ok || s.uri != first.Catalog.Path {
		t.Errorf("recalled %v", s)
	}
	if s, ok := x.recall(missed, now.Add(time.Hour)); ok {
		t.Errorf("recalled %v too", s)
	}
}

func TestHalfAMillionEntriesFitTheDefaultMemory(t *testing.T) {
	t.Parallel()
	c, err := release.LargeCatalog(t.Context(), 500_000)
	if err != nil {
		t.Fatal(err)
	}
	r := New(&plan.Plan{Sizing: plan.Sizing{ReadAhead: 30 * plan.MiB}}, t.TempDir(), nil)
	if err := r.index.add(t.Context(), t.TempDir(), inTest(c.Path), bytes.NewReader(c.Body)); err != nil {
		t.Fatal(err)
	}
	l := r.index.listings[0]
	for place := range l.files {
		f := &l.files[place]
		if !slices.Contains(l.find(f.digest), uint32(place)) || place < int(l.groups[f.group].first) || place >= int(l.groups[f.group+1].first) {
			t.Fatalf("file %d of %d is out of place", place, len(l.files))
		}
	}
	if len(l.files) != 450_000 {
		t.Errorf("got %d files", len(l.files))
	}
}

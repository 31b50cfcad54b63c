package disk

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

func TestObjectsOfEverySizeAreStored(t *testing.T) {
	inBothModes(t, func(_ *testing.T, r *rig) {
		for _, size := range []int{1, 4092, segmentSize - 1, segmentSize, segmentSize + 1, 3 * segmentSize, 300_000} {
			r.expect(1, pathOf("a", size), pathOf("a", size))
		}
		r.expect(2, pathOf("a", 0), pathOf("a", 0))
	})
}

func TestRangesOfAStoredObject(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *rig) {
		path := pathOf("a", 200_000)
		r.expect(1, path)
		for header, want := range map[string]struct{ status, from, to int }{
			"bytes=0-0": {206, 0, 1}, "bytes=65535-131072": {206, 65535, 131073}, "bytes=199000-": {206, 199_000, 200_000},
			"bytes=-5": {206, 199_995, 200_000}, "bytes=65536-999999": {206, 65536, 200_000},
			"bytes=200000-": {416, 0, 0}, "bytes=-0": {416, 0, 0},
			"bytes=0-": {200, 0, 200_000}, "bytes=5-1": {200, 0, 200_000}, "bytes=0-1,5-6": {200, 0, 200_000}, "bytes=-": {200, 0, 200_000},
		} {
			answer, _ := r.ask(http.MethodGet, path, http.Header{engine.HeaderBypass: {"1"}, "Range": {header}})
			if answer.Code != want.status || !bytes.Equal(answer.Body.Bytes(), bodyOf(path)[want.from:want.to]) {
				t.Errorf("%s: %d with %d bytes", header, answer.Code, answer.Body.Len())
			}
		}
		if head, _ := r.ask(http.MethodHead, path, nil); head.Header().Get("Content-Length") != "200000" || head.Body.Len() > 0 || r.fetched.Load() != 1 {
			t.Errorf("HEAD: %v after %d fetches", head.Header(), r.fetched.Load())
		}
	})
}

func TestAFullIndexEvictsAndAStartKeepsWithinIt(t *testing.T) {
	dir := t.TempDir()
	for _, most := range []int{3, 2} {
		r := open(t, dir, roomy, "")
		r.maxObjects = most
		r.run()
		for size := range 5 {
			r.expect(1, pathOf("a", 10*most+size))
		}
		if files, _ := filepath.Glob(r.dir.root + "/*/*"); len(files) != most || r.Snapshot().Objects != uint64(most) {
			t.Errorf("%d files, want %d: %+v", len(files), most, r.Snapshot())
		}
		r.stop()
	}
	if memory := int64(8 << 20); int64(maxObjects(memory))*bytesPerObject+maxBacklog(memory) > memory || maxObjects(72<<20) < 1_000_000 {
		t.Errorf("%d objects and a backlog of %d in %d bytes", maxObjects(memory), maxBacklog(memory), memory)
	}
}

func TestSmallerIndexEvictsLeastRecentlyUsedAtStart(t *testing.T) {
	const objectCount, keptCount = 200, 50
	dir := t.TempDir()
	r := start(t, dir, roomy, "")
	var paths []string
	for i := range objectCount {
		paths = append(paths, pathOf("a", 1+i))
		r.expect(1, paths[i])
		if err := os.Chtimes(r.file(paths[i]), time.Time{}, time.Now().Add(-time.Duration(i)*time.Minute)); err != nil {
			t.Fatal(err)
		}
	}
	r.stop()

	r = open(t, dir, roomy, "")
	r.maxObjects = keptCount
	r.run()
	files, _ := filepath.Glob(r.dir.root + "/*/*")
	if s := r.Snapshot(); len(files) != keptCount || s.Objects != keptCount || s.Evictions != objectCount-keptCount {
		t.Errorf("%d files, expected %d: %+v", len(files), keptCount, s)
	}
	r.expect(0, paths[:keptCount]...)
}

func TestOnlyAWholeAnswerIsStored(t *testing.T) {
	r, path := start(t, t.TempDir(), roomy, ""), pathOf("a", 100_000)
	answering := func(status int, length string, size int, abort bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", length)
			w.WriteHeader(status)
			_, _ = w.Write(bodyOf(path)[:size])
			if abort {
				panic(http.ErrAbortHandler)
			}
		}
	}
	for _, r.fault = range []http.HandlerFunc{
		answering(404, "9", 9, false), answering(206, "9", 9, false), answering(200, "100000", 99_999, true),
		answering(200, "100000", 70_000, false), answering(200, "", 99_999, true),
	} {
		r.ask(http.MethodGet, path, nil)
		r.settle()
	}
	if files, _ := filepath.Glob(r.dir.root + "/*/*"); len(files) > 0 {
		t.Fatalf("stored %v", files)
	}
	r.fault = answering(200, "", 100_000, false)
	r.ask(http.MethodGet, path, nil)
	r.settle()
	r.expect(0, path)
}

func TestADiskThatIsBehindSlowsNoMiss(t *testing.T) {
	r := open(t, t.TempDir(), 1<<30, "") // Nothing writes, as if the disk hung.
	for i := range 40 {
		if answer, _ := r.ask(http.MethodGet, pathOf("a", 1<<20+i), nil); answer.Body.Len() != 1<<20+i {
			t.Fatalf("got %d bytes", answer.Body.Len())
		}
	}
	if r.Snapshot().SkippedWrites == 0 {
		t.Error("40 MiB were all queued")
	}
}

func TestWideSocketsLeaveHalfOfTheBacklogToWrites(t *testing.T) {
	r, all := open(t, t.TempDir(), roomy, ""), maxBacklog(memory)
	var ends []func()
	for range 100 {
		_, end := r.widen(&http.Request{}, 1<<20)
		ends = append(ends, end)
	}
	if r.backlog.TryAcquire(all) || !r.backlog.TryAcquire(all/2) {
		t.Fatal("they take nothing, or too much")
	}
	for _, end := range ends {
		end()
	}
	if !r.backlog.TryAcquire(all/2) || !r.sockets.TryAcquire(all/2) {
		t.Error("not all was given back")
	}
}

func TestTheLeastRecentlyUsedGoFirstAlsoAfterARestart(t *testing.T) {
	dir, size := t.TempDir(), directoriesCost+3*costOf(25)
	a, b, c, d := pathOf("a", 100_000), pathOf("b", 100_000), pathOf("c", 100_000), pathOf("d", 100_000)
	r := start(t, dir, size, "")
	r.expect(4, a, b, c, a, d)
	r.expect(0, a, c, d)
	r.expect(1, pathOf("too-large", 400_000), a)
	r.stop()

	for age, path := range []string{d, c, a} {
		_ = os.Chtimes(r.file(path), time.Time{}, time.Now().Add(-time.Duration(age+1)*time.Hour))
	}
	r = start(t, dir, size, "")
	r.expect(0, a)
	r.stop()
	r = start(t, dir, size, "")
	r.expect(1, b, a, d)
}

func TestPurge(t *testing.T) {
	a1, a2, b := pathOf("a.org", 1), pathOf("a.org", 2), pathOf("b.org", 1)
	inBothModes(t, func(t *testing.T, r *rig) {
		r.expect(3, a1, a2, b)
		for target, removed := range map[string]int64{
			a1: 1, "/cvmfs/a.org/": 0, "/cvmfs/a.org/*": 2, "/cvmfs/a.org/data/00*": 2, "/*": 3, "/cvmfs/*": 3,
			"/atlr/*": 0, "/cvmfs/a.org/.cvmfspublished*": 0, "/cvmfs/c.org/*": 0,
		} {
			target, prefix := strings.CutSuffix(target, "*")
			if err := r.Purge(t.Context(), target, prefix); err != nil {
				t.Fatal(err)
			}
			r.expect(removed, a1, a2, b)
		}
	})
}

func TestOnlyItsOwnFilesAreEverRemoved(t *testing.T) {
	dir := t.TempDir()
	r := start(t, dir, roomy, "")
	r.expect(1, pathOf("a", 1))
	r.stop()
	_ = os.Mkdir(dir+"/format-2", 0o700)
	partial := r.dir.pathWith(name{}, partialSuffix)
	foreign := []string{dir + "/notes", dir + "/format-2/" + filepath.Base(partial), r.dir.root + "/0/notes.object", r.file(pathOf("a", 1)) + ".copy"}
	for _, path := range append(foreign, partial) {
		write(t, path, []byte("text"))
	}
	r = start(t, dir, roomy, "")
	if err := r.Purge(t.Context(), "/", true); err != nil || r.Snapshot().Objects != 0 {
		t.Fatal(err, r.Snapshot())
	}
	for _, path := range append(foreign, partial) {
		if _, err := os.Stat(path); (err == nil) == (path == partial) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestFailedWriteLeavesStoredObjectsServed(t *testing.T) {
	inBothModes(t, func(t *testing.T, r *rig) {
		stored, unwritable := pathOf("a", 10), pathOf("a", 11)
		r.expect(1, stored)
		label := r.label.Swap("")
		// A directory in the place of the partial file fails the write, even for root.
		if err := os.Mkdir(r.dir.pathWith(r.nameOf("a", unwritable), partialSuffix), 0o700); err != nil {
			t.Fatal(err)
		}
		r.expect(1, unwritable)
		r.await(func() bool { s := r.Snapshot(); return s.ReadOnly && s.Indexed })
		r.expect(0, stored)
		if s := r.Snapshot(); s.Up || s.Objects != 1 || r.label.Load() != label {
			t.Errorf("label %q, expected %q: %+v", r.label.Load(), label, s)
		}
	})
}

func TestASecondTierWaitsForTheDirectory(t *testing.T) {
	dir, path := t.TempDir(), pathOf("a", 10)
	first, second := start(t, dir, roomy, ""), start(t, dir, roomy, "")
	first.expect(1, path)
	second.expect(2, path, path)
	if s := second.Snapshot(); s.Up || s.Errors > 0 || second.label.Load() != nil || !strings.Contains(s.Error, "another process") {
		t.Errorf("%+v", s)
	}
	first.stop()
	second.await(func() bool { return second.Snapshot().Up })
	second.expect(0, path)
	if other := start(t, t.TempDir(), roomy, ""); second.label.Load() != first.label.Load() || other.label.Load() == first.label.Load() {
		t.Errorf("the labels are %v, then %v, and elsewhere %v", first.label.Load(), second.label.Load(), other.label.Load())
	}
}

package behaviour

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const mib = 1 << 20

var algorithms = []sim.Algorithm{sim.SHA1, sim.RMD160, sim.SHAKE128}

func TestTheRealRepositoryIsFetchedOnceWhicheverServerIsNamed(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		paths := sim.Objects()
		for _, path := range paths {
			if strings.HasSuffix(path, "X") {
				alternative := sim.Root + "/.cvmfsalt-" + strings.ReplaceAll(strings.TrimPrefix(path, sim.Root+"/data/"), "/", "")
				origin.Put(alternative, sim.File(path))
				paths = append(paths, alternative)
			}
		}
		for _, path := range paths {
			want(t, path+" hits at first", s.read(path).Hit(), false)
			again := s.getFrom("another.invalid", path)
			wantObject(t, path, again)
			want(t, path+" hits", again.Hit(), true)
			want(t, path+" is fetched", origin.Count(path), 1)
		}
	})
}

func TestObjectsOutliveTheOriginsLifetime(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		object := publish(1000, origin)
		origin.SetFault(sim.WithHeader("Age", "259199"))
		s.read(object.Path)
		time.Sleep(2 * time.Second)
		want(t, "hit", s.read(object.Path).Hit(), true)
		want(t, "hit despite max-age", s.read(object.Path, "Cache-Control: max-age=0").Hit(), true)
		want(t, "requests", origin.Count(object.Path), 1)

		s.read(object.Path, "Cache-Control: no-cache", "Pragma: no-cache")
		requests := origin.RequestsFor(object.Path)
		want(t, "requests after a client's retry", len(requests), 2)
		want(t, "the retry's Cache-Control", requests[len(requests)-1].Header.Get("Cache-Control"), "no-cache")
	})
}

func TestACorruptObjectIsNeverDeliveredOrStored(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		for _, algorithm := range algorithms {
			for _, size := range []int64{1, 200_000, 5 * mib} {
				object := publishIn(sim.Repository, size, algorithm, origin)
				origin.SetFault(sim.Corrupt())
				if answer, err := s.fetch(object.Path); answer.Status == http.StatusOK && (err == nil || int64(len(answer.Body)) >= size) {
					t.Errorf("%s: %d corrupt bytes of %d were delivered: %v", object.Path, len(answer.Body), size, err)
				}
				origin.SetFault(nil)
				want(t, "hit", s.read(object.Path, "Cache-Control: no-cache").Hit(), false)
			}
		}
		harness.Eventually(t, "the bad hashes are counted", func() bool { return s.origins()[0].BadHashes >= 9 })
	})
}

func TestACorruptObjectOfUnknownLengthIsNotDeliveredWholeToAnOldClient(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		object := publish(5*mib, origin)
		origin.SetFault(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
			_, _ = io.Copy(w, io.MultiReader(strings.NewReader("bad"), io.NewSectionReader(object.Reader(), 3, object.Size)))
		})
		answer := s.dial().send(http.MethodGet, object.Path, "HTTP/1.0")
		if answer.Status == http.StatusOK && int64(len(answer.Body)) >= object.Size {
			t.Error("it was delivered whole")
		}
		origin.SetFault(func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { _, _ = io.Copy(w, object.Reader()) })
		want(t, "hit", s.read(object.Path).Hit(), false)
	})
}

func TestACorruptCopyInACacheOnTheWayIsReplaced(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			if r.Header.Get("Cache-Control") == "no-cache" {
				healthy(w, r)
			} else {
				sim.Corrupt()(w, r, healthy)
			}
		})
		object := publish(1000, origin)
		s.read(object.Path)
		want(t, "requests", origin.Count(object.Path), 2)
	})
}

func TestAfterALargeCorruptObjectTheClientsRetryGoesElsewhere(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		origins[0].SetFault(sim.Corrupt())
		object := publish(6*mib, origins...)
		_, _ = s.fetch(object.Path)
		s.read(object.Path)
		want(t, "requests to the corrupt origin", origins[0].Count(object.Path), 1)
	})
}

func TestAnObjectThatBreaksOffIsResumedAtAnotherOrigin(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(4)
		origins[0].SetFault(sim.Truncate(mib))
		origins[1].SetFault(sim.Stall(mib, nil))
		origins[2].SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			r.Header.Del("Range")
			sim.Truncate(3*mib)(w, r, healthy)
		})
		object := publishIn(sim.Repository, 6*mib, sim.SHAKE128, origins...)
		s.read(object.Path)
		want(t, "hit", s.read(object.Path).Hit(), true)
		if requests := origins[3].RequestsFor(object.Path); len(requests) == 0 || requests[len(requests)-1].Header.Get("Range") == "" {
			t.Errorf("the last origin was not asked for the rest: %v", requests)
		}
	})
}

func TestASlowObjectStreams(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		origin.SetFault(sim.Trickle(10_000, 300*time.Millisecond))
		object := publish(200_000, origin)
		var response *http.Response
		start := make([]byte, 1000)
		within(t, cvmfsSilence-time.Second, func() {
			response = s.open(object.Path) //nolint:bodyclose // Below.
			_, err := io.ReadFull(response.Body, start)
			must(t, err)
		})
		defer response.Body.Close()
		_, err := sim.Verify(object.Path, io.MultiReader(bytes.NewReader(start), response.Body))
		must(t, err)
		want(t, "requests", origin.Count(object.Path), 1)
	})
}

func TestA404StandsOnlyOnceEveryOriginHasSaidSoAndNotForLong(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(3)
		missing := publish(100)
		origins[2].SetFault(sim.Status(404))
		for range 3 {
			wantStatus(t, s.getFrom(origins[0].Addr, missing.Path), http.StatusNotFound)
			wantStatus(t, s.Get(missing.Path), http.StatusNotFound)
			expectProxyFailover(t, s.getFrom("unlisted.invalid", missing.Path))
		}
		for i, origin := range origins {
			want(t, fmt.Sprint("requests to origin ", i), origin.Count(missing.Path), 1)
		}
		origins[1].Add(missing)
		time.Sleep(4 * time.Second)
		s.read(missing.Path)

		origins[2].Stop()
		missing = publish(100)
		expectProxyFailover(t, s.Get(missing.Path))
		expectProxyFailover(t, s.getFrom(origins[2].Addr, missing.Path))
		wantStatus(t, s.getFrom(origins[0].Addr, missing.Path), http.StatusNotFound)
	})
}

func TestRangesAndHeadAreServedFromACachedObject(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		object := publish(100_000, origin)
		whole, err := io.ReadAll(object.Reader())
		must(t, err)
		for range 2 {
			answer := s.get(object.Path, "Range: bytes=70000-70099")
			wantStatus(t, answer, http.StatusPartialContent)
			want(t, "range", string(answer.Body), string(whole[70000:70100]))
		}
		head := s.dial().send(http.MethodHead, object.Path, "HTTP/1.1")
		want(t, "HEAD's length", head.Header.Get("Content-Length"), "100000")
		want(t, "hit", s.read(object.Path).Hit(), true)
		want(t, "requests", origin.Count(object.Path), 1)
	})
}

func TestALargeObjectFindsRoomInACacheFullOfSmallOnes(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		first := publish(100_000, origin)
		s.read(first.Path)
		for range 1400 {
			wantStatus(t, s.Get(publish(100_000, origin).Path), http.StatusOK)
		}
		want(t, "the cache was full: the oldest object hits", s.read(first.Path).Hit(), false)
		large := publish(24*mib, origin)
		s.read(large.Path)
		want(t, "hit", s.read(large.Path).Hit(), true)
	})
}

func TestAnObjectLargerThanTheCachePassesCheckedAndEvictsNothing(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		small, huge := publish(1000, origin), publish(140*mib, origin)
		s.read(small.Path)
		stream := func() (int64, error) {
			response := s.open(huge.Path)
			defer response.Body.Close()
			want(t, "Cache-Status", response.Header.Get("Cache-Status"), "cacheproxy; fwd=bypass")
			return sim.Verify(huge.Path, response.Body)
		}
		_, err := stream()
		must(t, err)
		want(t, "the small object hits", s.read(small.Path).Hit(), true)
		wantStatus(t, s.get(huge.Path, "Range: bytes=5-9"), http.StatusPartialContent)

		origin.SetFault(sim.Corrupt())
		if size, _ := stream(); size >= huge.Size {
			t.Error("a corrupt one was delivered whole")
		}
	})
}

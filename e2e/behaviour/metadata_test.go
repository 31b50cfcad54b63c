package behaviour

import (
	"bytes"
	"net/http"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// refreshed reads a file past the engine's copy.
func (s *site) refreshed(path string) []byte {
	s.t.Helper()
	answer := s.get(path, "Cache-Control: no-cache")
	wantStatus(s.t, answer, http.StatusOK)
	return answer.Body
}

func (s *site) settlesOn(manifest []byte) {
	s.t.Helper()
	// An answer that a busy machine delays counts from the next read on.
	for range 3 {
		if bytes.Equal(s.refreshed(sim.ManifestPath), manifest) {
			return
		}
	}
	s.t.Fatalf("the manifest is %.150q, want %.150q", s.refreshed(sim.ManifestPath), manifest)
}

func TestTheManifestIsTheNewestOfTheNearestOrigins(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(5)
		origins[0].Lag()
		origins[1].Lag()
		s.settlesOn(sim.File(sim.ManifestPath))
		wantAtMost(t, "requests to the farthest origin", origins[4].Count(sim.ManifestPath), origins[2].Count(sim.ManifestPath)-1)
		lagging := 0
		for _, path := range sim.NewerObjects() {
			s.read(path)
			lagging += origins[0].Count(path)
		}
		wantAtMost(t, "new objects asked of the lagging origin", lagging, 1)
	})
}

func TestTheManifestIsCachedForTheOriginsLifetime(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origin := s.withStratum1s(1)[0]
		s.get(sim.WhitelistPath)
		want(t, "hit", s.get(sim.WhitelistPath).Hit(), true)

		origin.SetMaxAge(1)
		s.get(sim.ManifestPath)
		origin.Put(sim.ManifestPath, sim.Manifest(sim.Repository, 4))
		time.Sleep(1100 * time.Millisecond)
		want(t, "manifest", string(s.get(sim.ManifestPath).Body), string(sim.Manifest(sim.Repository, 4)))
	})
}

func TestADamagedManifestIsPassedOver(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(4)
		origins[0].Put(sim.ManifestPath, bytes.Replace(sim.File(sim.ManifestPath), []byte("\nS3\n"), []byte("\nS9\n"), 1))
		origins[1].Put(sim.ManifestPath, []byte("<html>Please log in</html>"))
		origins[2].SetFault(sim.Truncate(400))
		want(t, "manifest", string(s.refreshed(sim.ManifestPath)), string(sim.File(sim.ManifestPath)))

		const other = "/cvmfs/other.example.org/.cvmfspublished"
		origins[0].Put(other, sim.Manifest("other.example.org", 1)[1:])
		wantFailure(t, s.getFrom(origins[0].Addr, other))
	})
}

func TestAHungOriginDoesNotHoldUpTheManifest(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		origins[0].SetFault(sim.Hang())
		within(t, cvmfsSilence/2, func() { s.refreshed(sim.ManifestPath) })
		s.refreshed(sim.WhitelistPath)
		want(t, "later requests to the hung origin", origins[0].Count(sim.WhitelistPath), 0)
	})
}

func TestNewMountsWorkWithEveryOriginDown(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		mount := func() {
			for _, path := range []string{sim.ManifestPath, sim.WhitelistPath} {
				within(t, cvmfsSilence, func() { want(t, path, string(s.get(path).Body), string(sim.File(path))) })
			}
			s.read(sim.Objects()[0])
		}
		origins[0].SetMaxAge(1)
		origins[1].SetMaxAge(1)
		mount()
		origins[0].Stop()
		origins[1].SetFault(sim.Hang())
		time.Sleep(1100 * time.Millisecond)
		mount()

		origins[1].SetFault(nil)
		origins[1].Put(sim.ManifestPath, sim.Manifest(sim.Repository, 4))
		harness.Eventually(t, "a new revision is served", func() bool {
			return bytes.Equal(s.get(sim.ManifestPath).Body, sim.Manifest(sim.Repository, 4))
		})
	})
}

func TestARepositoryThatEveryOriginDropsIsGone(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(4)
		s.refreshed(sim.ManifestPath)
		for _, origin := range origins {
			origin.Remove(sim.Root)
		}
		wantStatus(t, s.getFrom(origins[0].Addr, sim.ManifestPath, "Cache-Control: no-cache"), http.StatusNotFound)
	})
}

func TestTheGeoAPIAndTheServersInfoAreCachedByTheirWholePath(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		origins[0].Stop()
		const geo = sim.Root + "/api/v1.0/geo/"
		for path, order := range map[string]string{
			geo + "cache.example.org/s1a.example.org,s1b.example.org":                   "2,1\n",
			geo + "@proxy@/s1a.example.org,s1b.example.org,+PXYSEP+,[2001:db8::1]:3128": "4,3,2,1\n",
		} {
			want(t, path, string(s.get(path).Body), order)
			want(t, "hit", s.get(path).Hit(), true)
		}
		wantStatus(t, s.get("/cvmfs/info/v1/repositories.json"), http.StatusOK)
	})
}

func TestExternalDataPassesThroughWithItsRanges(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		const path = sim.Root + "/user/run%201/.events..root"
		origins[1].Put(sim.Root+"/user/run 1/.events..root", []byte("0123456789"))
		for range 2 {
			answer := s.get(path, "Range: bytes=2-4")
			wantStatus(t, answer, http.StatusPartialContent)
			want(t, "body", string(answer.Body), "234")
			want(t, "Content-Range", answer.Header.Get("Content-Range"), "bytes 2-4/10")
			want(t, "Cache-Status", answer.Header.Get("Cache-Status"), "cacheproxy; fwd=bypass")
		}
		want(t, "requests", origins[1].Count(path), 2)
		want(t, "the whole", string(s.get(path).Body), "0123456789")
		wantStatus(t, s.get(path, "Range: bytes=20-"), http.StatusRequestedRangeNotSatisfiable)
		head := s.dial().send(http.MethodHead, path, "HTTP/1.1")
		want(t, "HEAD's length", head.Header.Get("Content-Length"), "10")
	})
}

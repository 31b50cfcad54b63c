package behaviour

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

var getPublisher = sync.OnceValue(func() *sim.Publisher { return sim.NewPublisher(time.Unix(1_700_000_000, 0)) })

// signRevision returns a revision with a root catalog of its own, published that many hours into the repository's life.
func signRevision(repository string, number uint64, hour int64) sim.Revision {
	catalog := sim.Compress(fmt.Appendf(nil, "catalog %d %d", number, hour))
	return getPublisher().Publish(repository, number, time.Unix(1_700_000_000+3600*hour, 0), catalog)
}

func formatManifestPath(repository string) string { return "/cvmfs/" + repository + "/.cvmfspublished" }

func (s *site) expectManifest(revision sim.Revision, headers ...string) {
	s.t.Helper()
	if response := s.get(formatManifestPath(revision.Repository), headers...); !bytes.Equal(response.Body, revision.Manifest) {
		s.t.Errorf("status %d, expected revision %d of %s: %.200q", response.Status, revision.Number, revision.Repository, response.Body)
	}
}

func (s *site) waitForManifest(revision sim.Revision) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprintf("revision %d of %s is served", revision.Number, revision.Repository), func() bool {
		return bytes.Equal(s.get(formatManifestPath(revision.Repository)).Body, revision.Manifest)
	})
}

func TestUsableManifestWinsOverANewerOne(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(4)
		for name, putDefective := range map[string]func(origin stratum1, repository string){
			"catalog":   func(o stratum1, repository string) { o.PutRevision(signRevision(repository, 8, 8).OmitCatalog()) },
			"signature": func(o stratum1, repository string) { o.PutRevision(signRevision(repository, 8, 8).CorruptSignature()) },
			"name": func(o stratum1, repository string) {
				other := signRevision("other.example.org", 8, 8)
				other.Repository = repository
				o.PutRevision(other)
			},
		} {
			// The usable one is on the last origin, which a poll does not start with.
			repository := name + ".example.org"
			usable := signRevision(repository, 7, 7)
			origins[3].PutRevision(usable)
			for _, origin := range origins[:3] {
				putDefective(origin, repository)
			}
			s.expectManifest(usable)
			for path := range usable.Objects {
				path = "/cvmfs/" + repository + path
				want(t, path+" hits", s.read(path).Hit(), true)
				wantAtMost(t, "requests for "+path, origins[3].Count(path), 1)
			}
		}

		t.Log("a missing catalog is worse than an invalid signature, and a defect that all have is a tie")
		unsigned := signRevision("order.example.org", 6, 6).CorruptSignature()
		origins[0].PutRevision(signRevision("order.example.org", 8, 8).OmitCatalog())
		origins[1].PutRevision(signRevision("order.example.org", 5, 5).CorruptSignature())
		origins[2].PutRevision(unsigned)
		s.expectManifest(unsigned)
	})
}

func TestSlowCatalogIsNotAMissingOne(t *testing.T) {
	each(t, func(_ *testing.T, s *site) {
		origins, release := s.withStratum1s(2), make(chan struct{})
		newest := signRevision("slow.example.org", 8, 8)
		origins[0].PutRevision(signRevision("slow.example.org", 7, 7))
		origins[1].PutRevision(newest)
		origins[1].SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			if strings.HasSuffix(r.URL.Path, "C") {
				<-release
			}
			healthy(w, r)
		})
		s.expectManifest(newest)
		close(release)
		s.read("/cvmfs/slow.example.org" + newest.CatalogPath)
	})
}

func TestSlowOriginsStillDeliverANewManifest(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		older, newer, private := signRevision("sw.example.org", 1, 1), signRevision("sw.example.org", 9, 9), signRevision("private.example.org", 1, 1)
		for _, origin := range origins {
			origin.SetMaxAge(0)
			origin.PutRevision(older)
		}
		s.expectManifest(older)
		origins[1].PutRevision(newer)
		origins[1].PutRevision(private)
		origins[1].SetLatency(4 * time.Second)

		t.Log("the first origin's 404 is not the slow one's")
		wantStatus(t, s.getFrom(origins[0].Addr, formatManifestPath(private.Repository)), http.StatusNotFound)
		want(t, "manifest", string(s.getFrom(origins[1].Addr, formatManifestPath(private.Repository)).Body), string(private.Manifest))

		origins[0].Stop()
		s.expectManifest(newer, "Cache-Control: no-cache")
	})
}

func TestRememberedManifestNeedsNoPurge(t *testing.T) {
	each(t, func(_ *testing.T, s *site) {
		origins := s.withStratum1s(2)
		lagging, newest := origins[0], origins[1]
		lagging.SetMaxAge(0)
		newest.SetMaxAge(0)
		// hold leaves revision 9 remembered, from a healthy origin that does not send it now. It returns revision 8.
		hold := func(repository string) sim.Revision {
			older, held := signRevision(repository, 8, 8), signRevision(repository, 9, 9)
			lagging.PutRevision(older)
			newest.PutRevision(held)
			newest.SetFault(nil)
			s.waitForManifest(held)
			newest.SetFault(sim.Status(http.StatusBadRequest))
			s.expectManifest(held)
			return older
		}

		older := hold("refreshed.example.org")
		s.expectManifest(older, "Cache-Control: no-cache")

		hold("recreated.example.org")
		recreated := signRevision("recreated.example.org", 1, 10)
		lagging.PutRevision(recreated)
		s.waitForManifest(recreated)

		older = hold("restored.example.org")
		newest.PutRevision(older)
		newest.SetFault(nil)
		s.waitForManifest(older)

		// Only the failed origin has the objects of revision 9.
		older = hold("orphaned.example.org")
		newest.Stop()
		s.waitForManifest(older)
	})
}

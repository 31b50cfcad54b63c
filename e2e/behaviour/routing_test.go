package behaviour

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestOnlyTheMissingObjectGoesToTheNextOrigin(t *testing.T) {
	each(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		partial, complete := origins[0], origins[1]
		partial.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			if strings.Contains(r.URL.Path, "/api/") {
				http.NotFound(w, r)
				return
			}
			healthy(w, r)
		})
		want(t, "geo order", string(s.get(sim.Root+"/api/v1.0/geo/x/a,b").Body), "2,1\n")
		for range 5 {
			s.read(publish(100, complete).Path)
		}
		object := publish(100, partial, complete)
		s.read(object.Path)
		want(t, "requests to the partial replica", partial.Count(object.Path), 1)
	})
}

func TestPerServerFilesAndVerdictsComeFromTheNamedServer(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		origins := s.withStratum1s(2)
		for _, path := range []string{sim.Root + "/.cvmfs_status.json", "/cvmfs/info/v1/repositories.json"} {
			for _, origin := range origins {
				origin.Put(path, []byte(origin.Addr))
			}
			for _, origin := range origins {
				want(t, path, string(s.getFrom(origin.Addr, path).Body), origin.Addr)
			}
			want(t, path+" for another host", string(s.get(path).Body), origins[0].Addr)
		}
		const marker = sim.Root + "/.cvmfs_partial_replication"
		origins[1].Put(marker, []byte("yes"))
		wantStatus(t, s.getFrom(origins[0].Addr, marker), http.StatusNotFound)
		wantStatus(t, s.get(marker), http.StatusNotFound)

		origins[0].SetFault(sim.Status(http.StatusBadRequest))
		origins[1].SetFault(sim.Status(http.StatusBadRequest))
		wantStatus(t, s.get(sim.Root+"/api/v1.0/geo/x/a,b"), http.StatusBadRequest)

		t.Log("a silent origin does not withhold the named server's 404")
		origins[0].SetFault(sim.Hang())
		origins[1].SetFault(nil)
		for _, path := range []string{publish(100).Path, formatManifestPath("absent.example.org")} {
			wantStatus(t, s.getFrom(origins[1].Addr, path), http.StatusNotFound)
		}
	})
}

// mountAt serves a handler's paths that start with from under to, and nothing else.
func mountAt(handler http.Handler, from, to string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest, ok := strings.CutPrefix(r.URL.Path, to+"/")
		if !ok {
			http.NotFound(w, r)
			return
		}
		r.URL.Path = from + "/" + rest
		handler.ServeHTTP(w, r)
	})
}

func TestBasePathsAndRepeatedSlashesAreServedAndVerified(t *testing.T) {
	eachForm(t, func(t *testing.T, s *site) {
		bucket, frontier := sim.NewStratum1(), sim.NewFrontier()
		bucketServer, frontierServer := sim.Start(t, mountAt(bucket, "/cvmfs", "/My-Bucket")), sim.Start(t, mountAt(frontier, "", "/db"))
		origin := stratum1{bucket, bucketServer}
		s.start(service("cvmfs", bucketServer.URL+"/My-Bucket/"), service("frontier", frontierServer.URL+"/db"))
		moveToBucket := func(path string) string { return strings.Replace(path, "/cvmfs", "/My-Bucket", 1) }
		doubleSlashes := func(path string) string { return strings.ReplaceAll(path, "/", "//") }

		object := publish(1000, origin)
		wantObject(t, object.Path, s.getFrom(origin.Addr, moveToBucket(object.Path)))
		for _, path := range []string{object.Path, doubleSlashes(object.Path), strings.Replace(object.Path, "/cvmfs", "/opt", 1)} {
			response := s.get(path)
			wantObject(t, object.Path, response)
			want(t, path+" hits", response.Hit(), true)
		}
		want(t, "requests", bucket.Count(object.Path), 1)
		for _, path := range []string{sim.ManifestPath, moveToBucket(sim.ManifestPath), sim.Root + "//.cvmfspublished"} {
			want(t, path, string(s.getFrom(origin.Addr, path).Body), string(sim.File(sim.ManifestPath)))
		}
		harness.Run(t, harness.Binary(t), "purge", "--state-dir", s.StateDir, "--repository", sim.Repository)
		want(t, "hit after a purge", s.getFrom(origin.Addr, moveToBucket(object.Path)).Hit(), false)
		bucket.SetFault(sim.Corrupt())
		wantFailure(t, s.getFrom(origin.Addr, moveToBucket(publish(1000, origin).Path)))

		// The slashes in a query's parameters are data.
		uri := sim.Query("conditions//run.db")
		for _, path := range []string{uri, "/" + uri, regexp.MustCompile(`/(Frontier|type)`).ReplaceAllString(uri, "//$1")} {
			wantVersion(t, uri, 1, s.query(path))
		}
		want(t, "queries", frontier.Count(uri), 1)
		wantVersion(t, uri, 1, s.getFrom(frontierServer.Addr, "/db"+uri, frontierID))
		wantStatus(t, s.get("/atlr/Frontier", frontierID), http.StatusOK)
	})
}

func TestOriginsExtendThePresetsAndRepositoriesAreLearned(t *testing.T) {
	each(t, isolated(func(t *testing.T, s *site) {
		names, own, public, gsi := harness.StartDNSServer(t), newStratum1(t), stratum1At(t, "192.0.2.1"), sim.NewStratum1()
		names.SetAddresses("cvmfs01.nikhef.nl", "192.0.2.1")
		names.SetAddresses("cvmfs-s1.gsi.de", "192.0.2.1")
		sim.StartAt(t, "192.0.2.1:80", gsi)
		s.start(fmt.Sprintf(`cvmfs: {presets: true, origins: [{url: %q, repositories: ["*.site.test"]}]}`, own.URL))
		s.read(publishIn("sw.site.test", 100, sim.SHA1, own).Path)
		fairsoft := signRevision("fairsoft.gsi.de", 1, 1)
		gsi.PutRevision(fairsoft)
		s.expectManifest(fairsoft)
		want(t, "requests to a preset that is not in use", public.Total(), 0)

		const absent = "absent.example.org"
		expectProxyFailover(t, s.getFrom("s1.example.org", formatManifestPath(absent)))
		object := publishIn(absent, 100, sim.SHA1)
		expectProxyFailover(t, s.getFrom("s1.example.org", object.Path))
		want(t, "requests to a preset that lacks the repository", public.Count(object.Path), 0)
		wantStatus(t, s.getFrom("s1nikhef-cvmfs.openhtc.io:8080", formatManifestPath(absent)), http.StatusNotFound)
	}))
}

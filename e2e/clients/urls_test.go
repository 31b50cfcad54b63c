//go:build clients

package clients

import (
	"net/http"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// serveUnder serves the repositories of origin under basePath, in place of /cvmfs.
func serveUnder(basePath string, origin http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		rest, found := strings.CutPrefix(r.URL.Path, basePath+"/")
		if !found {
			http.NotFound(w, r)
			return
		}
		r.URL.Path = "/cvmfs/" + rest
		origin.ServeHTTP(w, r)
	}
}

func TestClientsAcceptAServerURLWithATrailingSlash(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		frontier, _ := answering(sim.Replay("good"))
		f.addHost("s1.example.org", sim.NewStratum1())
		f.addHost("f1.example.org", frontier)
		cache := f.startCache(cvmfsOriginSpec, frontierOriginSpec)
		readRepository(t, formatSettings(formatServerURL("s1.example.org")+"/", cache.URL))
		readRepository(t, formatSettings(cache.URL+"/cvmfs/@fqrn@/", "DIRECT"))
		query(t, "(serverurl=http://f1.example.org:8000/atlr/)(proxyurl="+cache.URL+")(failovertoserver=no)")
		query(t, "(serverurl="+cache.URL+"/atlr/)")
		// Frontier clients 2.8.21 and 2.9.0 send this path for any server URL.
		query(t, "(serverurl="+cache.URL+"//atlr)")
	})
}

func TestCVMFSReadsAnOriginWithABasePath(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		corrupt := sim.NewStratum1()
		corrupt.SetFault(sim.Corrupt())
		f.addHost("s1.example.org", serveUnder("/opt", corrupt))
		f.addHost("s3.example.org", serveUnder("/bucket", sim.NewStratum1()))
		cache := f.startCache(`cvmfs: {origins: [{url: "http://s1.example.org:8000/opt"}, {url: "http://s3.example.org:8000/bucket"}]}`)
		// The client names only the corrupt server, so the job depends on the cache's hash verification.
		readRepository(t, formatSettings("http://s1.example.org:8000/opt/@fqrn@", cache.URL))
		readRepository(t, asServer(cache))
	})
}

func TestCVMFSReadsADestinationWithABasePath(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		origin := sim.NewStratum1()
		f.addHost("s3.example.org", serveUnder("/bucket", origin))
		cache := f.startCache("cvmfs: {}", "access: {destinations: [s3.example.org]}")
		settings := formatSettings("http://s3.example.org:8000/bucket/@fqrn@", cache.URL)
		readRepository(t, settings)
		firstBytes := origin.Bytes()
		readRepository(t, settings)
		if secondBytes := origin.Bytes() - firstBytes; secondBytes > firstBytes/100 {
			t.Errorf("the origin sent %d bytes for the second client, expected at most 1%% of the first client's %d", secondBytes, firstBytes)
		}
	})
}

func TestCVMFSReadsFromAnOriginThatRedirects(t *testing.T) {
	for name, accessSpec := range map[string]string{
		"to a destination":    "access: {destinations: [store.example.org]}",
		"to an unlisted host": "access: {}",
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				origin := sim.NewStratum1()
				origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
					if strings.Contains(r.URL.Path, "/data/") {
						sim.Redirect("http://store.example.org:8000")(w, r, healthy)
						return
					}
					healthy(w, r)
				})
				f.addHost("s1.example.org", origin)
				f.addHost("store.example.org", sim.NewStratum1())
				proxyURLs := []string{f.startCache(cvmfsOriginSpec, accessSpec).URL}
				if !strings.Contains(accessSpec, "destinations") {
					proxyURLs = append(proxyURLs, f.startBackupProxy())
				}
				readRepository(t, formatSettings(formatServerURL("s1.example.org"), proxyURLs...)+"CVMFS_FOLLOW_REDIRECTS=yes")
			})
		})
	}
}

//go:build clients

package clients

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	cvmfsOriginSpec    = `cvmfs: {origins: [{url: "http://s1.example.org:8000"}]}`
	frontierOriginSpec = `frontier: {origins: [{url: "http://f1.example.org:8000"}]}`
)

// delayFirstByte delays the responses whose paths contain any of substrings, and then calls respond.
func delayFirstByte(delay time.Duration, respond sim.Fault, substrings ...string) sim.Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		if slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(r.URL.Path, substring) }) {
			select {
			case <-time.After(delay):
			case <-r.Context().Done():
				return
			}
		}
		respond(w, r, healthy)
	}
}

// releaseAfter returns a channel that is closed after delay.
func releaseAfter(delay time.Duration) <-chan struct{} {
	release := make(chan struct{})
	time.AfterFunc(delay, func() { close(release) })
	return release
}

func respondNormally(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) { healthy(w, r) }

func TestCVMFSWaitsForASlowOriginUpToItsOwnTimeout(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		revision := publishRevision(sim.Repository, 3)
		origin := newReplica(revision)
		origin.SetFault(delayFirstByte(4500*time.Millisecond, respondNormally, ".cvmfspublished", revision.CatalogPath))
		f.addHost("s1.example.org", origin)
		mountAndVerify(t, sim.Repository, getPublisher().EncodeMasterKey(), asServer(f.startCache(cvmfsOriginSpec)))
	})
}

func TestCVMFSRetryJoinsTheFetchThatOutlastedItsTimeout(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		objects := sim.Objects()
		chunk := objects[slices.IndexFunc(objects, func(path string) bool { return strings.HasSuffix(path, "P") })]
		origin := sim.NewStratum1()
		// The client's two attempts time out after 5 s each, so neither could complete a fetch of its own.
		origin.SetFault(delayFirstByte(8*time.Second, respondNormally, chunk))
		f.addHost("s1.example.org", origin)
		readRepository(t, asProxy(f.startCache(`cvmfs: {readAhead: false, origins: [{url: "http://s1.example.org:8000"}]}`)))
		if count := origin.Count(chunk); count != 1 {
			t.Errorf("the origin received %d requests for the slow chunk, expected 1", count)
		}
	})
}

func TestFrontierWaitsForASilentServerUpToItsOwnTimeout(t *testing.T) {
	for name, fault := range map[string]sim.Fault{
		"before the header": delayFirstByte(11*time.Second, sim.Replay("good"), "/Frontier"),
		"in the body": func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			sim.SlowQuery(time.Hour, releaseAfter(17*time.Second), sim.Replay("good"))(w, r, healthy)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				origin, queryCount := answering(fault)
				f.addHost("f1.example.org", origin)
				query(t, through(f.startCache(frontierOriginSpec))+"(readtimeoutsecs=30)")
				if count := queryCount.Load(); count != 1 {
					t.Errorf("the database ran %d queries, expected 1", count)
				}
			})
		})
	}
}

// startUplinkOutage starts a cache and a backup proxy, and then disconnects the cache from both origins.
// It returns the settings of both clients.
func startUplinkOutage(f *fixture, verdict string, specLines ...string) (cvmfsSettings, frontierSettings string) {
	f.t.Helper()
	frontier, _ := answering(sim.Replay("good"))
	f.addHost("s1.example.org", sim.NewStratum1())
	f.addHost("f1.example.org", frontier)
	cache, backupURL := f.startCache(append(specLines, cvmfsOriginSpec, frontierOriginSpec)...), f.startBackupProxy()
	f.disconnectUplink(verdict)
	return formatSettings(formatServerURL("s1.example.org"), cache.URL, backupURL),
		"(serverurl=http://f1.example.org:8000/atlr)(proxyurl=" + cache.URL + ")(backupproxyurl=" + backupURL + ")"
}

func TestClientsUseTheirBackupProxyWhenTheCacheLosesItsUplink(t *testing.T) {
	for name, verdict := range map[string]string{
		"packets dropped":  "drop",
		"host unreachable": "reject with icmp type host-unreachable",
	} {
		t.Run(name, func(t *testing.T) {
			runWithFixture(t, func(t *testing.T, f *fixture) {
				cvmfsSettings, frontierSettings := startUplinkOutage(f, verdict)
				readRepository(t, cvmfsSettings)
				query(t, frontierSettings)
			})
		})
	}
}

func TestUpstreamTimeoutMovesClientsWithLongTimeoutsToTheirBackupProxy(t *testing.T) {
	runWithFixture(t, func(t *testing.T, f *fixture) {
		cvmfsSettings, frontierSettings := startUplinkOutage(f, "drop", "upstream: {timeout: 5s}")
		startTime := time.Now()
		readRepository(t, cvmfsSettings+"CVMFS_TIMEOUT=80")
		query(t, frontierSettings+"(readtimeoutsecs=80)")
		if elapsed := time.Since(startTime); elapsed >= 80*time.Second {
			t.Errorf("the clients took %v, expected less than one client timeout of 80 s", elapsed)
		}
	})
}

//go:build clients

// Package clients runs the real CVMFS and Frontier clients, which must be on PATH, through the cache.
// Each test has a network of its own, so the servers that the clients name need not exist.
package clients

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/e2e/testdata"
)

// isolatedOnEachEngine runs a test in a network of its own for each engine, one at a time.
func isolatedOnEachEngine(t *testing.T, test func(*testing.T, harness.Engine)) {
	t.Helper()
	for _, engine := range harness.Engines {
		t.Run(string(engine), func(t *testing.T) {
			if harness.Isolated(t) {
				test(t, engine)
			}
		})
	}
}

func asProxy(cache *harness.Cache) string {
	return "CVMFS_SERVER_URL=http://s1.example.org:8000/cvmfs/@fqrn@\nCVMFS_HTTP_PROXY=" + cache.URL
}

func asServer(cache *harness.Cache) string {
	return "CVMFS_SERVER_URL=" + cache.URL + "/cvmfs/@fqrn@\nCVMFS_HTTP_PROXY=DIRECT"
}

// readRepository mounts the real repository with an empty local cache, and verifies every file.
func readRepository(t *testing.T, settings string) {
	t.Helper()
	mountAndVerify(t, sim.Repository, testdata.Read("cvmfs/"+sim.Repository+".pub"), settings)
}

// mountAndVerify is readRepository for a copy under any name and master key. settings override the defaults.
func mountAndVerify(t *testing.T, repository string, masterKey []byte, settings string) {
	t.Helper()
	dir := t.TempDir()
	mount := t.TempDir()
	for name, content := range map[string][]byte{
		"key.pub": masterKey,
		"sums":    testdata.Read("cvmfs/content.sha256"),
		"config": fmt.Appendf(nil, "CVMFS_PUBLIC_KEY=%[1]s/key.pub\nCVMFS_CACHE_BASE=%[1]s\nCVMFS_RELOAD_SOCKETS=%[1]s\n"+
			"CVMFS_USYSLOG=%[1]s/log\nCVMFS_SHARED_CACHE=no\nCVMFS_TIMEOUT=5\nCVMFS_TIMEOUT_DIRECT=10\nCVMFS_MAX_RETRIES=1\n%s\n", dir, settings),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	defer func() {
		if log, _ := os.ReadFile(dir + "/log"); t.Failed() {
			t.Logf("the client's log:\n%s", log)
		}
	}()
	client := exec.CommandContext(t.Context(), "cvmfs2", "-f", "-o", "disable_watchdog,config="+dir+"/config", repository, mount)
	if err := client.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan error, 1)
	go func() { exited <- client.Wait() }()
	harness.Eventually(t, "the repository is mounted", func() bool {
		select {
		case err := <-exited:
			t.Fatalf("cvmfs2 failed to mount %s: %v", repository, err)
		default:
		}
		files, _ := os.ReadDir(mount)
		return len(files) > 0
	})
	defer func() {
		harness.Run(t, "umount", mount)
		<-exited
	}()
	harness.Run(t, "env", "--chdir", mount, "sha256sum", "--check", "--quiet", dir+"/sums")
}

func onTwoOrigins(t *testing.T, engine harness.Engine, service string, first, second http.Handler) (*harness.Cache, [2]*sim.Server) {
	t.Helper()
	servers := [2]*sim.Server{sim.Start(t, first), sim.Start(t, second)}
	spec := fmt.Sprintf("%s: {origins: [{url: %q}, {url: %q}]}\nstorage: {memory: 128Mi}", service, servers[0].URL, servers[1].URL)
	return harness.Start(t, engine.Spec(spec)), servers
}

func TestCVMFSMountsInBothFormsAndThenWithNoOrigin(t *testing.T) {
	isolatedOnEachEngine(t, func(t *testing.T, engine harness.Engine) {
		origin := sim.NewStratum1()
		cache, servers := onTwoOrigins(t, engine, "cvmfs", origin, origin)
		readRepository(t, asProxy(cache))
		fetched := origin.Bytes()
		readRepository(t, asServer(cache))
		if again := origin.Bytes() - fetched; again > fetched/100 {
			t.Errorf("the second client cost the origins %d bytes, after the first's %d", again, fetched)
		}
		servers[0].Stop()
		servers[1].Stop()
		readRepository(t, asProxy(cache))
	})
}

func TestCVMFSReadsEveryFileWhateverTheFirstOriginDoes(t *testing.T) {
	slowlyCorrupt := func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
		// Too slow to be checked before it is sent, so that the client must try again.
		if strings.HasSuffix(r.URL.Path, "P") {
			sim.Trickle(256<<10, 200*time.Millisecond)(w, r, func(w http.ResponseWriter, r *http.Request) { sim.Corrupt()(w, r, healthy) })
			return
		}
		healthy(w, r)
	}
	isolatedOnEachEngine(t, func(t *testing.T, engine harness.Engine) {
		for name, spoil := range map[string]func(*sim.Stratum1){
			"hangs":           func(o *sim.Stratum1) { o.SetFault(sim.Hang()) },
			"drops":           func(o *sim.Stratum1) { o.SetFault(sim.Drop()) },
			"answers 503":     func(o *sim.Stratum1) { o.SetFault(sim.Status(http.StatusServiceUnavailable)) },
			"answers 404":     func(o *sim.Stratum1) { o.SetFault(sim.Status(http.StatusNotFound)) },
			"corrupts":        func(o *sim.Stratum1) { o.SetFault(sim.Corrupt()) },
			"corrupts slowly": func(o *sim.Stratum1) { o.SetFault(slowlyCorrupt) },
			"truncates":       func(o *sim.Stratum1) { o.SetFault(sim.Truncate(1000)) },
			"stalls":          func(o *sim.Stratum1) { o.SetFault(sim.Stall(1000, nil)) },
			"lags":            (*sim.Stratum1).Lag,
		} {
			t.Run(name, func(t *testing.T) {
				first := sim.NewStratum1()
				cache, _ := onTwoOrigins(t, engine, "cvmfs", first, sim.NewStratum1())
				spoil(first)
				readRepository(t, asProxy(cache))
			})
		}
	})
}

package squid

import (
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestAKilledProcessComesBackOnTheLatestEdit(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]int{"squid": 1, "helper": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, spec := site(t, "64Mi")
			_, frontier := servlet(t)
			cache := harness.Start(t, spec+frontier)
			cache.Apply(spec + frontier + noStranger)
			harness.Eventually(t, "the old helper is gone", func() bool { return len(harness.Family(cache.PID())) == 3 })
			killed := harness.Family(cache.PID())[place]
			if err := syscall.Kill(killed, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			harness.Eventually(t, "it is gone", func() bool { return syscall.Kill(killed, 0) != nil })
			harness.Eventually(t, "hits are served and counted again", func() bool {
				answer, err := cache.Fetch(sim.Objects()[0])
				return err == nil && answer.Hit() && cache.Ready() && harness.Metric(t, cache, "cacheproxy_hits_total") > 0
			})
			want(t, "a stranger", getFrom(t, stranger, cache.Addr, sim.ManifestPath).Status, http.StatusForbidden)
			cache.Apply(spec + frontier)
		})
	}
}

func TestItWritesOnlyToItsStateDirectoryAndLeavesNoSharedMemory(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	_, spec := site(t, "64Mi")
	cache := harness.New(t, spec)
	// A path that squid.conf could not hold.
	cache.StateDir = filepath.Join(filepath.Dir(cache.File), `a "b" %c`)
	harness.Run(t, "mkdir", cache.StateDir)
	harness.Run(t, "mount", "-t", "tmpfs", "-o", "noexec,mode=700", "none", cache.StateDir)
	harness.Run(t, "mount", "-t", "tmpfs", "none", "/dev/shm")
	harness.Run(t, "mount", "-o", "remount,bind,ro", "/")
	t.Cleanup(func() {
		_ = syscall.Mount("", "/", "", syscall.MS_REMOUNT|syscall.MS_BIND, "")
		_ = syscall.Unmount(cache.StateDir, syscall.MNT_DETACH)
	})
	cache.Start()
	wantServed(t, "a miss", cache.Get(sim.Objects()[0]), "fwd=miss")
	wantServed(t, "a hit", cache.Get(sim.Objects()[0]), "hit")
	want(t, "/dev/shm", harness.Run(t, "ls", "/dev/shm"), "")
	if strings.Contains(cache.Log(), "msg=squid") {
		t.Error("Squid complained")
	}
}

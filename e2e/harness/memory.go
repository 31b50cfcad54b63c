package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Resident is the memory of all the cache's processes, in MiB, with shared pages counted once.
func Resident(cache *Cache) int {
	return sumMemory(cache, regexp.MustCompile(`(?m)^Pss: +(\d+)`))
}

// Allocated is the part of Resident in which a leak would show. It leaves out the programs, and
// Varnish's log, a file of a fixed size that becomes resident as requests fill it.
func Allocated(cache *Cache) int {
	return sumMemory(cache, regexp.MustCompile(`(?m)^Pss_Anon: +(\d+)`))
}

func sumMemory(cache *Cache, field *regexp.Regexp) int {
	total := 0
	for _, pid := range Family(cache.PID()) {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if match := field.FindSubmatch(rollup); match != nil {
			kib, _ := strconv.Atoi(string(match[1]))
			total += kib
		}
	}
	return total >> 10
}

// underRaceDetector reports whether the tests, and so the cache, are built with it. It takes several
// times the memory, so the load is then run and the memory is not judged.
func underRaceDetector() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// WantMemoryBelow fails the test if a measure of memory has reached a limit.
func WantMemoryBelow(t *testing.T, what string, gotMiB, limitMiB int) {
	t.Helper()
	t.Logf("%s: %d MiB, of %d", what, gotMiB, limitMiB)
	if gotMiB >= limitMiB && !underRaceDetector() {
		t.Errorf("%s is over the limit", what)
	}
}

// StartWithin is Start under a memory limit. The test fails if the cache reaches it.
func StartWithin(t *testing.T, spec string, limitMiB int) *Cache {
	t.Helper()
	cache := New(t, spec)
	if !underRaceDetector() {
		limitMemory(t, cache, limitMiB)
	}
	cache.Start()
	peak := make(chan int)
	go func() {
		highest := 0
		for ; t.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
			highest = max(highest, Resident(cache))
		}
		peak <- max(highest, Resident(cache))
	}()
	t.Cleanup(func() { WantMemoryBelow(t, "the peak", <-peak, limitMiB) })
	return cache
}

// limitMemory makes a cache start in a cgroup of its own, with a limit and no swap.
func limitMemory(t *testing.T, cache *Cache, limitMiB int) {
	t.Helper()
	groups, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		t.Fatal(err)
	}
	own := regexp.MustCompile(`(?m)^\d+:memory:(.*)$`).FindSubmatch(groups)
	if own == nil {
		// Under cgroup v2, systemd hands out the groups.
		manager := "--user"
		if os.Geteuid() == 0 {
			manager = "--system"
		}
		cache.Wrapper = []string{"systemd-run", manager, "--quiet", "--scope", "-p", fmt.Sprintf("MemoryMax=%dM", limitMiB), "-p", "MemorySwapMax=0"}
		return
	}
	group := filepath.Join("/sys/fs/cgroup/memory", string(own[1]), "cacheproxy-"+cache.Host)
	if err := os.Mkdir(group, 0o750); err != nil {
		t.Fatalf("cgroup v1 needs root: %v", err)
	}
	t.Cleanup(func() {
		if control, _ := os.ReadFile(filepath.Join(group, "memory.oom_control")); !strings.Contains(string(control), "oom_kill 0") {
			t.Errorf("the kernel killed a process:\n%s", control)
		}
		for range 100 {
			if os.Remove(group) == nil {
				return
			}
			time.Sleep(50 * time.Millisecond)
		}
		t.Errorf("a process outlived the cache in %s", group)
	})
	for file, value := range map[string]int{"memory.limit_in_bytes": limitMiB << 20, "memory.swappiness": 0} {
		if err := os.WriteFile(filepath.Join(group, file), []byte(strconv.Itoa(value)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cache.Wrapper = []string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, group}
}

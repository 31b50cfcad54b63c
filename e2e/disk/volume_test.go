package disk_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// getFreePercent returns the available share of the space and of the inodes of the tier's file system.
func (s *site) getFreePercent() (space, inodes uint64) {
	var stat syscall.Statfs_t
	must(s.t, syscall.Statfs(s.dir(), &stat))
	return 100 * stat.Bavail / stat.Blocks, 100 * stat.Ffree / stat.Files
}

// mountEmptyDir bind-mounts a subdirectory of a new file system, as the kubelet does, and returns that file system's root.
func (s *site) mountEmptyDir(options string) string {
	node := s.t.TempDir()
	mountTmpfs(s.t, node, options)
	must(s.t, os.Mkdir(filepath.Join(node, "volume"), 0o755))
	must(s.t, syscall.Mount(filepath.Join(node, "volume"), s.dir(), "", syscall.MS_BIND, ""))
	s.t.Cleanup(func() { _ = syscall.Unmount(s.dir(), syscall.MNT_DETACH) })
	return node
}

// storeObjects reads new objects, and waits for the write of each.
func (s *site) storeObjects(count int, size int64) {
	s.t.Helper()
	for range count {
		writeCount := s.state().Writes
		s.read(s.publish(1, size))
		s.await("the object is written", func(d state) bool { return d.Writes > writeCount })
	}
}

func TestSharedFileSystemStaysAboveTheEvictionThreshold(t *testing.T) {
	t.Parallel()
	for name, mount := range map[string]func(s *site) (otherDir string){
		"emptyDir": func(s *site) string { return s.mountEmptyDir("size=20m") },
		"otherFiles": func(s *site) string {
			mountTmpfs(s.t, s.dir(), "size=20m")
			must(s.t, os.WriteFile(filepath.Join(s.dir(), "notes"), nil, 0o600))
			return s.dir()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !harness.Isolated(t) {
				return
			}
			s := newSite(t, "size: 1Gi")
			otherFile := filepath.Join(mount(s), "other")
			s.Start()
			for range 60 {
				s.storeObjects(1, 500_000)
				if space, _ := s.getFreePercent(); space < 16 {
					t.Fatalf("%d%% of the space is free: %+v", space, s.state())
				}
			}
			if d := s.state(); d.Used < 15<<20 || d.Errors > 0 {
				t.Errorf("expected 15 MiB or more in use and no error: %+v", d)
			}

			t.Log("it shrinks when another file grows, and grows when that is removed")
			must(t, os.WriteFile(otherFile, make([]byte, 3<<20), 0o600))
			harness.Eventually(t, "the reserve is free again", func() bool { space, _ := s.getFreePercent(); return space >= 16 })
			must(t, os.Remove(otherFile))
			s.await("the size is restored", func(d state) bool { return d.Size > 16<<20 })
		})
	}
}

func TestSharedFileSystemKeepsFreeInodes(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	s := newSite(t, "size: 1Gi")
	s.mountEmptyDir("size=20m,nr_inodes=100")
	s.Start()
	s.storeObjects(100, 1000)
	if _, inodes := s.getFreePercent(); inodes < 6 || inodes > 10 || s.state().Errors > 0 {
		t.Errorf("%d%% of the inodes are free: %+v", inodes, s.state())
	}
}

func TestDedicatedFileSystemHasNoReserve(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	s := newSite(t, "size: 19Mi")
	mountTmpfs(t, s.dir(), "size=20m")
	must(t, os.Mkdir(filepath.Join(s.dir(), "lost+found"), 0o700))
	s.Start()
	s.storeObjects(45, 500_000)
	if space, _ := s.getFreePercent(); space > 10 {
		t.Errorf("%d%% of the space is free: %+v", space, s.state())
	}
}

func TestReadOnlyVolumeServesStoredObjects(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	s := newSite(t, "size: 1Gi")
	remount := func(flags uintptr) {
		must(t, syscall.Mount("", s.dir(), "", syscall.MS_REMOUNT|flags, ""))
	}
	remount(syscall.MS_RDONLY)
	s.Start()
	t.Log("an empty one does not stop a start")
	s.expectFetches(3, s.publish(3, 1000))
	s.await("the tier is off", func(d state) bool { return !d.Up && !d.ReadOnly })

	s.restart(os.Interrupt, func() { remount(0) })
	objects := s.publish(10, 200_000)
	s.expectFetches(10, objects)
	s.await("all are written", func(d state) bool { return d.Writes == 10 })
	s.restart(os.Interrupt, func() {
		paths, _ := s.files()
		must(t, os.Truncate(paths[0], 100))
		must(t, os.WriteFile(strings.TrimSuffix(paths[0], ".object")+".partial", []byte("unfinished"), 0o600))
		remount(syscall.MS_RDONLY)
	})
	t.Log("only the damaged file and new objects are fetched")
	s.await("it is indexed", func(d state) bool { return d.Indexed && d.ReadOnly })
	s.expectFetches(1, objects)
	s.expectFetches(3, s.publish(3, 1000))
	if metrics := string(s.Admin("/metrics").Body); !strings.Contains(metrics, "\ncacheproxy_disk_up 0") || !strings.Contains(s.state().Error, "read-only") {
		t.Errorf("%+v", s.state())
	}

	t.Log("purged files are no longer served")
	harness.Run(t, harness.Binary(t), "purge", "--state-dir", s.StateDir, "--repository", sim.Repository)
	s.expectFetches(10, objects)

	t.Log("it stores again once the volume is writable")
	remount(0)
	s.await("the tier is up", func(d state) bool { return d.Up && !d.ReadOnly })
	s.storeObjects(1, 1000)
}

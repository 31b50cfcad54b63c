// Package disk_test puts the disk tier of a real cache through restarts and faults.
package disk_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// site is a cache with 64 MiB of RAM, and its origin.
type site struct {
	*harness.Cache
	t      *testing.T
	origin *sim.Stratum1
	url    string
	seed   uint64
}

// newSite needs harness.Isolated. It gives the tier a file system of its own, so that no test depends
// on how full this machine's disk is.
func newSite(t *testing.T, disk string) *site {
	t.Helper()
	s := &site{t: t, origin: sim.NewStratum1()}
	s.url = sim.Start(t, s.origin).URL
	s.Cache = harness.New(t, s.spec(disk))
	mountTmpfs(t, s.dir(), "size=1g")
	return s
}

func mountTmpfs(t *testing.T, dir, options string) {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, options))
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
}

func (s *site) spec(disk string) string {
	return fmt.Sprintf("cvmfs: {origins: [{url: %q}], readAhead: false}\nstorage: {memory: 64Mi, disk: {%s}}\nmonitoring: {snmp: {}}", s.url, disk)
}

func (s *site) dir() string { return filepath.Join(s.StateDir, "disk") }

func (s *site) publish(count int, size int64) (objects []sim.Object) {
	for range count {
		s.seed++
		objects = append(objects, sim.NewObject(s.seed, size, sim.SHA1))
	}
	s.origin.Add(objects...)
	return objects
}

type state struct {
	Up, Indexed, ReadOnly                                       bool
	Error                                                       string
	Size, Used, Objects, Writes, SkippedWrites, Errors, Damaged int64
}

func (s *site) state() state {
	var status struct{ Disk state }
	if err := json.Unmarshal(s.Admin("/status").Body, &status); err != nil {
		s.t.Fatal(err)
	}
	return status.Disk
}

func (s *site) await(what string, condition func(state) bool) {
	s.t.Helper()
	harness.Eventually(s.t, what, func() bool { return condition(s.state()) })
}

// read checks each object against its name, and returns the number of requests that the origin got for them.
func (s *site) read(objects []sim.Object, headers ...string) (fetched int) {
	s.t.Helper()
	for _, object := range objects {
		before := s.origin.Count(object.Path)
		answer := s.Get(object.Path, headers...)
		if _, err := sim.Verify(object.Path, bytes.NewReader(answer.Body)); err != nil {
			s.t.Fatalf("status %d: %v", answer.Status, err)
		}
		fetched += s.origin.Count(object.Path) - before
	}
	return fetched
}

func (s *site) expectFetches(want int, objects []sim.Object, headers ...string) {
	s.t.Helper()
	if got := s.read(objects, headers...); got != want {
		s.t.Fatalf("%d objects took %d fetches, want %d: %+v", len(objects), got, want, s.state())
	}
}

func (s *site) restart(signal os.Signal, meanwhile func()) {
	s.t.Helper()
	s.Signal(signal)
	s.Wait()
	if meanwhile != nil {
		meanwhile()
	}
	s.Start()
}

// files lists what the tier has stored, and sums what its whole directory takes on disk.
func (s *site) files() (paths []string, taken int64) {
	_ = filepath.Walk(s.dir(), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			taken += info.Sys().(*syscall.Stat_t).Blocks * 512
			if info.Mode().IsRegular() && info.Size() > 0 {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths, taken
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestObjectsSurviveRestartsCrashesAndDamage(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		if !harness.Isolated(t) {
			return
		}
		s := newSite(t, "size: 1Gi")
		s.Write(engine.Spec(s.spec("size: 1Gi")))
		s.Start()
		objects := append(s.publish(200, 3000), s.publish(20, 500_000)...)
		s.expectFetches(220, objects)

		t.Log("a restart costs the origin nothing")
		s.restart(os.Interrupt, nil)
		if answer := s.Get(objects[0].Path); !strings.HasSuffix(answer.Header.Get("Cache-Status"), "detail=disk; hit") || answer.Header.Get("Cacheproxy-Tier") != "" {
			t.Errorf("the headers are %v", answer.Header)
		}
		s.expectFetches(0, objects)
		s.await("the files are indexed", func(d state) bool { return d.Objects == 220 })
		if stored := harness.Run(t, "snmpget", "-m", "", "-v2c", "-cpublic", "-t30", "-Oqv", s.SNMPAddr, ".1.3.6.1.4.1.3495.1.1.2"); !strings.HasSuffix(stored, fmt.Sprintln(s.state().Used/1024)) {
			t.Errorf("SNMP has %s KB on disk, of %+v", stored, s.state())
		}

		t.Log("a hard refresh goes past the disk")
		s.expectFetches(1, objects[:1], "Pragma: no-cache", "Cache-Control: no-cache")
		s.await("it is written again", func(d state) bool { return d.Writes == 1 })

		t.Log("kill -9 in the middle of a write, then torn files and flipped bits")
		unfinished, release := s.publish(1, 4<<20), make(chan struct{})
		defer close(release)
		s.origin.SetFault(sim.Stall(2<<20, release))
		go func() { _, _ = s.Fetch(unfinished[0].Path) }()
		harness.Eventually(t, "half an object is on disk", func() bool { paths, _ := s.files(); return len(paths) == 221 })
		s.restart(os.Kill, func() {
			s.origin.SetFault(nil)
			paths, _ := s.files()
			for i, path := range paths {
				content, _ := os.ReadFile(path)
				if i%2 == 0 {
					content = content[:len(content)/2]
				} else {
					content[len(content)*3/4] ^= 4
				}
				must(t, os.WriteFile(path, content, 0o600))
			}
		})
		objects = append(objects, unfinished...)
		s.expectFetches(221, objects)
		s.await("all is stored again", func(d state) bool { return d.Damaged == 220 && d.Objects == 221 })

		t.Log("a purge reaches the disk")
		harness.Run(t, harness.Binary(t), "purge", "--state-dir", s.StateDir, "--repository", sim.Repository)
		if paths, _ := s.files(); len(paths) > 0 {
			t.Errorf("%d files are left", len(paths))
		}
		s.expectFetches(5, objects[:5])
	})
}

func TestAnObjectLargerThanRAMIsServedFromDiskWithRanges(t *testing.T) {
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		if !harness.Isolated(t) {
			return
		}
		s := newSite(t, "size: 1Gi")
		s.Write(engine.Spec(s.spec("size: 1Gi")))
		s.Start()
		large := s.publish(1, 70<<20)
		// A busy machine's disk may fall behind once.
		s.await("it is stored", func(d state) bool { return d.Objects == 1 || s.read(large) == 0 })
		s.expectFetches(0, large)

		before := s.origin.Total()
		answer := s.Get(large[0].Path, "Range: bytes=50000000-50099999")
		want, _ := io.ReadAll(io.NewSectionReader(large[0].Reader(), 50_000_000, 100_000))
		if answer.Status != http.StatusPartialContent || !bytes.Equal(answer.Body, want) || s.origin.Total() != before || answer.Header.Get("Cacheproxy-Tier") != "" {
			t.Errorf("status %d with %d bytes and %v", answer.Status, len(answer.Body), answer.Header)
		}

		t.Log("damage near its end costs the origin only that end")
		paths, _ := s.files()
		content, err := os.ReadFile(paths[0])
		must(t, err)
		content[len(content)-100_000]++
		must(t, os.WriteFile(paths[0], content, 0o600))
		s.origin.SetFault(func(w http.ResponseWriter, r *http.Request, healthy http.HandlerFunc) {
			if got, want := r.Header.Get("Range"), fmt.Sprintf("bytes=%d-%d", 70<<20-128<<10, 70<<20-1); r.URL.Path == large[0].Path && got != want {
				t.Errorf("the origin was asked for %q, want %q", got, want)
			}
			healthy(w, r)
		})
		s.expectFetches(1, large)
	})
}

func TestTheTierStaysWithinASizeThatChangesLive(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	s := newSite(t, "size: 8Mi")
	s.Start()
	s.read(s.publish(60, 200_000))
	s.await("all are written", func(d state) bool { return d.Writes == 60 })
	if _, taken := s.files(); taken > 8<<20 || taken < 7<<20 {
		t.Errorf("the directory takes %d bytes", taken)
	}
	s.Apply(s.spec("size: 1Mi"))
	harness.Eventually(t, "it has shrunk", func() bool { _, taken := s.files(); return taken <= 1<<20 })
	if s.Config().RestartNeeded {
		t.Error("a new size asks for a restart")
	}
}

func TestAFullOrBrokenVolumeCostsClientsNothing(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	s := newSite(t, "size: 1Gi")
	mountTmpfs(t, s.dir(), "size=2m")
	s.Start()

	t.Log("a volume smaller than the size is used as far as it goes")
	s.expectFetches(30, s.publish(30, 200_000))
	s.await("it goes on storing", func(d state) bool { return d.Up && d.Errors > 0 && d.Size < 3<<20 && d.Writes > 20 })

	t.Log("one that loses its files is left for a while, and then made anew")
	must(t, os.RemoveAll(filepath.Join(s.dir(), "format-1")))
	s.await("the tier is off", func(d state) bool { return !d.Up || s.read(s.publish(1, 1000)) == 0 })
	s.expectFetches(3, s.publish(3, 1000))
	s.await("it stores again", func(d state) bool { return d.Objects > 0 || s.read(s.publish(1, 1000)) == 0 })
}

func TestEncryptionHidesContentAndNamesAndAWrongKeyOnlyMisses(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	const encrypted = "size: 1Gi, encryption: {keySecretRef: {name: disk, key: key}}"
	s, secrets := newSite(t, "size: 1Gi"), t.TempDir()
	s.Args = []string{"--secrets-dir", secrets}
	must(t, os.Mkdir(filepath.Join(secrets, "disk"), 0o700))
	useKey := func(key string) func() {
		return func() {
			s.Write(s.spec(encrypted))
			must(t, os.WriteFile(filepath.Join(secrets, "disk", "key"), []byte(key), 0o600))
		}
	}
	objects := s.publish(5, 150_000)
	revealing := func() (count int) {
		paths, _ := s.files()
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			for _, object := range objects {
				sample, _ := io.ReadAll(io.NewSectionReader(object.Reader(), 1000, 32))
				if bytes.Contains(content, sample) || strings.Contains(path+string(content), filepath.Base(object.Path)[:16]) {
					count++
					break
				}
			}
		}
		return count
	}
	s.Start()
	s.expectFetches(5, objects)
	harness.Eventually(t, "plain files show their content", func() bool { return revealing() == 5 })

	s.restart(os.Interrupt, useKey(strings.Repeat("a", 32)))
	s.expectFetches(5, objects)
	s.await("all are written", func(d state) bool { return d.Writes == 5 })
	if count := revealing(); count > 0 {
		t.Errorf("%d files show their content", count)
	}

	s.restart(os.Interrupt, useKey(strings.Repeat("b", 32)))
	s.expectFetches(5, objects)
	s.restart(os.Interrupt, useKey(strings.Repeat("a", 32)+"\r\n"))
	s.expectFetches(0, objects)

	s.Signal(os.Interrupt)
	s.Wait()
	useKey("short")()
	s.Launch()
	if code := s.Wait(); code != 1 || !strings.Contains(s.Log(), "keySecretRef: the key has 5 bytes") {
		t.Errorf("a short key gave exit code %d", code)
	}
}

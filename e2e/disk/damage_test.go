package disk_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// damageFile truncates, overwrites or removes a file in place. The tier may have removed it already.
func damageFile(path string, maxOffset int64) {
	switch offset := rand.Int64N(maxOffset); rand.IntN(5) {
	case 0:
		_ = os.Remove(path)
	case 1, 2:
		_ = os.Truncate(path, offset)
	default:
		if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			_, _ = file.WriteAt([]byte("damaged"), offset)
			_ = file.Close()
		}
	}
}

func TestReadsAreCompleteWhileFilesAreDamaged(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	const objectBytes, readerCount, readsPerReader = 1 << 20, 8, 150
	s := newSite(t, "size: 1Gi")
	s.Start()
	// Three times the RAM, so that most reads reach the disk.
	objects := s.publish(200, objectBytes)
	s.read(objects)

	ctx, stopDamage := context.WithCancel(t.Context())
	var damager, readers sync.WaitGroup
	damager.Go(func() {
		for ctx.Err() == nil {
			// Repeated damage to the files that are open hits reads and repairs in progress.
			for _, path := range s.listOpenObjectFiles() {
				damageFile(path, objectBytes)
			}
		}
	})
	for range readerCount {
		readers.Go(func() {
			for range readsPerReader {
				path := objects[rand.IntN(len(objects))].Path
				response, err := s.Fetch(path)
				if err == nil {
					_, err = sim.Verify(path, bytes.NewReader(response.Body))
				}
				if err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		})
	}
	readers.Wait()
	stopDamage()
	damager.Wait()
	if d := s.state(); d.Damaged == 0 {
		t.Errorf("no read met a damaged file: %+v", d)
	}
}

func (s *site) listOpenObjectFiles() (paths []string) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.PID()))
	for _, descriptor := range descriptors {
		if path, _ := os.Readlink(descriptor); strings.HasPrefix(path, s.dir()) && strings.HasSuffix(path, ".object") {
			paths = append(paths, path)
		}
	}
	return paths
}

package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

const (
	repositoryName = "soak.example.org"
	manifestPath   = "/cvmfs/" + repositoryName + "/.cvmfspublished"
	manifestMaxAge = 5 * time.Second
	// manifestLag is how long an outdated manifest may be served. The only origin that has the new one
	// may have been down, and the cache then probes it only every 30 s.
	manifestLag = manifestMaxAge + 30*time.Second + staleness
)

// repository is what the Stratum 1s hold: the real test repository, and a far larger one that grows.
type repository struct {
	servers []*sim.Stratum1
	// behind has none of the objects that are added during the run.
	behind             *sim.Stratum1
	real, small, large []string
	revisions          history
	objects            atomic.Uint64
}

func newRepository(random *rand.Rand) *repository {
	r := &repository{servers: []*sim.Stratum1{sim.NewStratum1(), sim.NewStratum1()}, behind: sim.NewStratum1(), real: sim.Objects()}
	add := func(size int64) string {
		object := r.add(size)
		r.behind.Add(object)
		return object.Path
	}
	for range 20_000 {
		r.small = append(r.small, add(objectSize(random)))
	}
	// These stream before they are checked, and the last is too large for RAM.
	for _, mebibytes := range []int64{3, 4, 5, 6, 7, 8, 12, 16, 60} {
		r.large = append(r.large, add(mebibytes<<20))
	}
	for _, server := range append(r.servers, r.behind) {
		server.SetMaxAge(int(manifestMaxAge.Seconds()))
	}
	r.publish()
	return r
}

// objectSize is 200 bytes to 400 KB, evenly on a log scale. The mean is 53 KB.
func objectSize(random *rand.Rand) int64 { return int64(200 * math.Pow(2000, random.Float64())) }

func (r *repository) add(size int64) sim.Object {
	object := sim.NewObject(r.objects.Add(1), size, sim.SHA1).In(repositoryName)
	for _, server := range r.servers {
		server.Add(object)
	}
	return object
}

func (r *repository) publish() {
	r.revisions.advance(func(revision int) {
		for _, server := range r.servers {
			server.Put(manifestPath, manifest(revision))
		}
	})
}

func manifest(revision int) []byte { return sim.Manifest(repositoryName, uint64(revision)) }

// lag is a Stratum 1 that stays at the present revision.
func (r *repository) lag() sim.Fault {
	r.behind.Put(manifestPath, manifest(r.revisions.at(time.Now())))
	return func(w http.ResponseWriter, request *http.Request, _ http.HandlerFunc) { r.behind.ServeHTTP(w, request) }
}

// next picks a job's next read.
func (r *repository) next(random *rand.Rand) read {
	var next read
	switch n := random.IntN(2000); {
	case n < 40:
		return read{path: manifestPath, check: r.checkManifest}
	case n < 41:
		next.path = r.large[random.IntN(len(r.large))]
	case n < 140:
		next.path = r.add(objectSize(random)).Path
	case n < 240:
		next.path = r.real[random.IntN(len(r.real))]
	default:
		next.path = r.small[popular(random, len(r.small))]
	}
	if random.IntN(200) == 0 {
		next.refresh = hardRefresh
	}
	next.check = matchesHash(next.path)
	return next
}

// nextNewName is a small object that is never read again. What the cache keeps for each name then
// reaches its bound in the first minutes or, if it has none, grows for all to see.
func (r *repository) nextNewName(*rand.Rand) read {
	path := r.add(1000).Path
	return read{path: path, check: matchesHash(path)}
}

func matchesHash(path string) func(answer) error {
	return func(a answer) error {
		_, err := sim.Verify(path, bytes.NewReader(a.body))
		return err
	}
}

// popular picks one of so many by Zipf's law.
func popular(random *rand.Rand, count int) int {
	return int(math.Pow(float64(count+1), random.Float64())) - 1
}

func (r *repository) checkManifest(a answer) error {
	oldest := r.revisions.at(a.asked.Add(-manifestLag))
	for revision := r.revisions.newest(); revision >= oldest; revision-- {
		if bytes.Equal(a.body, manifest(revision)) {
			return nil
		}
	}
	return fmt.Errorf("not the manifest of revision %d or later: %.80q", oldest, a.body)
}

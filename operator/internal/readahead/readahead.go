// Package readahead fetches the CVMFS objects that a job is about to read.
//
// It has two halves. Watch sees a replica's misses, learns from the catalogs among them which files
// lie together, and sends hints through the engine. A hint for an object that the engine or the disk
// tier holds ends there. The others reach Serve, on the replica that owns the object, which fetches
// it and holds it apart from every store until a client asks for it.
package readahead

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// holdTime is how long an object waits for a client.
const holdTime = 5 * time.Minute

// Reader is the read-ahead of one replica.
type Reader struct {
	engine  http.RoundTripper
	scratch string
	on      atomic.Bool

	index index
	hold  *hold

	misses   chan object
	hints    chan routedHint
	catalogs chan object
	// indexed tells the planner that the index has grown.
	indexed chan struct{}
	// noticed are the catalogs that wait to be read, or that could not be.
	noticed *lru.Cache[string, struct{}]

	backOffs, skipped atomic.Uint64
}

// New makes a Reader that sends its requests through engine, and has the directory scratch to itself.
func New(p *plan.Plan, scratch string, engine http.RoundTripper) *Reader {
	// The directory itself may be a mount point, so ours is below it.
	scratch = filepath.Join(scratch, "readahead")
	indexRoom := p.Sizing.ReadAhead * 2 / 3
	r := &Reader{
		engine: engine, scratch: scratch,
		index:  index{room: indexRoom},
		hold:   newHold(p.Sizing.ReadAhead-indexRoom, scratch),
		misses: make(chan object, longestQueue), hints: make(chan routedHint, longestQueue),
		catalogs: make(chan object, waitingCatalogs), indexed: make(chan struct{}, 1),
	}
	r.noticed, _ = lru.New[string, struct{}](2 * waitingCatalogs)
	r.turn(p.ReadAhead)
	return r
}

// Run works until ctx ends.
func (r *Reader) Run(ctx context.Context) {
	_ = os.RemoveAll(r.scratch)
	if err := os.MkdirAll(r.scratch, 0o700); err != nil {
		slog.Warn("read-ahead cannot unpack catalogs", "error", err)
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	defer r.turn(false)
	workers.Go(func() { r.readCatalogs(ctx) })
	workers.Go(func() { r.plan(ctx) })
	for range hinters {
		workers.Go(func() { r.sendHints(ctx) })
	}
	sweep := time.Tick(holdTime / 10)
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-sweep:
			r.hold.expire(now)
		}
	}
}

// Prepare returns what turns read-ahead on or off as a plan says.
func (r *Reader) Prepare(p *plan.Plan) (commit func(), err error) {
	return func() { r.turn(p.ReadAhead) }, nil
}

// turn keeps the index, since the catalogs that the engine holds by now would not pass again.
func (r *Reader) turn(on bool) {
	r.on.Store(on)
	r.hold.turn(on)
}

// Purge forgets the objects and catalogs whose paths equal target or, with prefix, start with it.
func (r *Reader) Purge(_ context.Context, target string, prefix bool) error {
	matches := engine.CompilePurge(target, prefix).MatchString
	r.index.drop(matches)
	r.hold.drop(matches)
	for _, uri := range r.noticed.Keys() {
		if matches(uri) {
			r.noticed.Remove(uri)
		}
	}
	return nil
}

// Snapshot reports on read-ahead.
func (r *Reader) Snapshot() snapshot.ReadAhead {
	s := r.hold.snapshot()
	catalogs, bytes := r.index.size()
	s.Catalogs, s.IndexBytes = uint64(catalogs), uint64(bytes)
	s.BackOffs, s.SkippedCatalogs = r.backOffs.Load(), r.skipped.Load()
	return s
}

// offer sends on a channel unless that is full.
func offer[T any](to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	default:
		return false
	}
}

package replicas

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/http"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// journalSize holds the last few thousand refreshes.
	journalSize     = 1 << 20
	journalPatience = time.Second
	// A drop waits for a fetch of the same response, so many run at once.
	dropTimeout = plan.DefaultUpstreamTimeout
	maxDrops    = 64
	// maxOutdated is about as many as a journal holds.
	maxOutdated   = 4096
	lastRefreshes = 128
)

// journal lists what this replica has fetched for clients' refreshes. The others read it and drop
// their own copies, which they have as the owner that was passed over, or from an earlier ring.
// So even one that was silent or unknown just then catches up.
type journal struct {
	mu      sync.Mutex
	entries []holding
	size    int64
	// forgotten is the number of entries before the first.
	forgotten uint64
}

func (j *journal) add(entry holding) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
	for j.size += entry.size(); j.size > journalSize; j.forgotten++ {
		j.size -= j.entries[0].size()
		j.entries[0], j.entries = holding{}, j.entries[1:]
	}
}

// length counts all entries that were ever added.
func (j *journal) length() uint64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.forgotten + uint64(len(j.entries))
}

// between lists what is still known of the entries that took it from one length to another.
func (j *journal) between(from, to uint64) []holding {
	j.mu.Lock()
	defer j.mu.Unlock()
	index := func(length uint64) uint64 { return min(max(length, j.forgotten)-j.forgotten, uint64(len(j.entries))) }
	return slices.Clone(j.entries[index(from):index(max(from, to))])
}

// outdated remembers what was refreshed of late on any replica. None of that is copied, since its
// source may have yet to read the journal.
type outdated struct {
	seed maphash.Seed
	when *lru.Cache[uint64, time.Time]
}

func newOutdated() outdated {
	when, _ := lru.New[uint64, time.Time](maxOutdated)
	return outdated{maphash.MakeSeed(), when}
}

func (o outdated) add(uri string) { o.when.Add(maphash.String(o.seed, uri), time.Now()) }

func (o outdated) has(uri string) bool {
	when, ok := o.when.Peek(maphash.String(o.seed, uri))
	return ok && time.Since(when) < warmDeadline
}

// noteRefreshes enters in the journal each refresh that next answers. One that fails leaves the owner's copy in place.
func (g *Group) noteRefreshes(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !refreshesWhatChanges(r) {
			next.ServeHTTP(w, r)
			return
		}
		if r.Header.Get(engine.HeaderOwner) == "" {
			g.forewarn(r)
		}
		next.ServeHTTP(w, r)
		if w.Header().Get("Cache-Control") != "no-store" {
			g.outdated.add(r.RequestURI)
			g.refreshes.add(holding{uri: r.RequestURI, host: r.Host})
		}
	})
}

func refreshesWhatChanges(r *http.Request) bool {
	if !engine.AsksFor(r, "no-cache") && !engine.AsksFor(r, "max-age") {
		return false
	}
	if path, ok := cvmfs.ParsePath(r.RequestURI); ok {
		return path.Kind != cvmfs.Object && path.Kind != cvmfs.External
	}
	// A query without an ID neither reads nor changes the store.
	path, _ := frontier.ParsePath(r.RequestURI)
	return path.Query && r.Header.Get(frontier.HeaderID) != ""
}

// forewarn has the others drop their spare copies at once. Should the owner die just after it
// answers, its journal goes unread, and the key falls to one of them.
func (g *Group) forewarn(r *http.Request) {
	for _, other := range g.Members.others() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), dropTimeout)
		notice := r.Clone(ctx)
		go func() {
			defer cancel()
			if answer, err := g.ask(other.ID, notice, http.Header{engine.HeaderExpire: {"0s"}}); err == nil {
				_ = answer.Body.Close()
			}
		}()
	}
}

// followRefreshes reads the others' journals until ctx ends, and drops what they list.
func (g *Group) followRefreshes(ctx context.Context, atStart []view) {
	var drops errgroup.Group
	drops.SetLimit(maxDrops)
	defer func() { _ = drops.Wait() }()
	// Of what they had listed by the start, only the last matter: a source of copies may have yet to read them.
	read := map[string]uint64{}
	for _, other := range atStart {
		read[other.ID] = other.Refreshes - min(other.Refreshes, lastRefreshes)
	}
	for ticks := time.Tick(pingInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		known := map[string]uint64{}
		for _, other := range g.Members.all() {
			known[other.ID] = read[other.ID]
			if other.ID == g.Members.id || !other.answers || other.Refreshes <= read[other.ID] {
				continue
			}
			entries, err := g.readJournal(ctx, other, read[other.ID])
			if err != nil {
				continue
			}
			known[other.ID] = other.Refreshes
			for _, entry := range entries {
				g.outdated.add(entry.uri)
				drops.Go(func() error { return g.drop(ctx, entry) })
			}
		}
		read = known
	}
}

func (g *Group) readJournal(ctx context.Context, other view, from uint64) ([]holding, error) {
	ctx, cancel := context.WithTimeout(ctx, journalPatience)
	defer cancel()
	body, err := g.Members.call(ctx, http.MethodGet, other.address, fmt.Sprintf("%s?from=%d&to=%d", refreshesPath, from, other.Refreshes))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	entries := readHoldings(body, journalSize)
	return entries, ctx.Err()
}

// drop fails only if the engine is down, and then that comes back empty.
func (g *Group) drop(ctx context.Context, entry holding) error {
	ctx, cancel := context.WithTimeout(ctx, dropTimeout)
	defer cancel()
	answer, err := g.askEngine(ctx, entry, http.Header{engine.HeaderExpire: {"0s"}})
	if err != nil {
		return err
	}
	return answer.Body.Close()
}

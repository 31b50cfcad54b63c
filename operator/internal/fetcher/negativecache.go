package fetcher

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

const (
	// negativeCacheBytes bounds the memory of all entries, at negativeEntryOverhead each and their text.
	negativeCacheBytes    = 2 << 20
	negativeEntryOverhead = 512
)

// negativeCache remembers failed fetches. The engines do not store them, since the response to a
// failure depends on the server that each client names.
type negativeCache struct {
	mu        sync.Mutex
	entries   *simplelru.LRU[string, negativeEntry]
	sizeBytes int
}

// negativeEntry has either a failure or a query's error.
type negativeEntry struct {
	failure *origin.Failure
	query   *queryError
	// firstFailure starts a query's backoff, and failureCount counts its failed fetches since.
	firstFailure, lastFailure, expires time.Time
	failureCount                       int
	sizeBytes                          int
}

func (e negativeEntry) isFresh() bool { return time.Now().Before(e.expires) }

func newNegativeCache() *negativeCache {
	c := &negativeCache{}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, entry negativeEntry) { c.sizeBytes -= entry.sizeBytes })
	return c
}

// get also returns an expired entry, and the zero value for a missing one.
func (c *negativeCache) get(key string) negativeEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, _ := c.entries.Get(key)
	return entry
}

func (c *negativeCache) put(key string, entry negativeEntry) {
	entry.sizeBytes = negativeEntryOverhead + len(key)
	if entry.query != nil {
		entry.sizeBytes += len(entry.query.body)
	} else {
		entry.sizeBytes += 4 * len(entry.failure.Err().Error())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, entry)
	for c.sizeBytes += entry.sizeBytes; c.sizeBytes > negativeCacheBytes; {
		c.entries.RemoveOldest()
	}
}

func (c *negativeCache) remove(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}

func (c *negativeCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}

// getCachedFailure returns the request's recent failure, or nil.
func (x *exchange) getCachedFailure() *origin.Failure {
	if entry := x.negativeCache.get(x.negativeKey); entry.isFresh() && entry.failure != nil && entry.failure.Covers(x.targets) {
		return entry.failure
	}
	return nil
}

// cacheFailure remembers a failure, unless it is nil or the request was canceled.
func (x *exchange) cacheFailure(failure *origin.Failure, ttl time.Duration) {
	if failure != nil && failure.Err() != nil && x.negativeKey != "" && x.r.Context().Err() == nil {
		x.negativeCache.put(x.negativeKey, negativeEntry{failure: failure, expires: time.Now().Add(ttl)})
	}
}

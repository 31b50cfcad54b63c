package fetcher

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// An engine keys an object by host if the request names a destination or has a base path. Otherwise a
// client that fails over from a silent destination would wait for that destination's fetch again. An
// object is still fetched once per repository, because a miss looks under the repository's other keys.

const (
	maxKeyedRepositories = 1024
	maxKeysPerRepository = 4
	// lookupTimeout ends a lookup that Squid has collapsed onto a miss of the other key.
	lookupTimeout = 500 * time.Millisecond
	// mirrorHost is a host that selects the key which all mirrors share.
	mirrorHost = "cache.invalid"
)

// objectKey is the part of a cache key that precedes an object's file.
type objectKey struct{ host, root string }

type objectKeys struct {
	mu sync.Mutex
	// byRepository has the most recently added key first.
	byRepository *simplelru.LRU[string, []objectKey]
	fetchCounts  map[cvmfs.Hash]int
}

func newObjectKeys() *objectKeys {
	byRepository, _ := simplelru.NewLRU[string, []objectKey](maxKeyedRepositories, nil)
	return &objectKeys{byRepository: byRepository, fetchCounts: map[cvmfs.Hash]int{}}
}

func (k *objectKeys) add(repository string, key objectKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if keys, _ := k.byRepository.Get(repository); !slices.Contains(keys, key) {
		added := objectKey{strings.Clone(key.host), strings.Clone(key.root)}
		k.byRepository.Add(strings.Clone(repository), append([]objectKey{added}, keys[:min(len(keys), maxKeysPerRepository-1)]...))
	}
}

// list returns the keys that can hold an object. It is empty during another fetch of it, which can be stalled.
func (k *objectKeys) list(path cvmfs.Path) []objectKey {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.fetchCounts[path.Hash] > 1 {
		return nil
	}
	keys, _ := k.byRepository.Peek(path.Repository)
	return keys
}

func (k *objectKeys) beginFetch(hash cvmfs.Hash) (endFetch func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.fetchCounts[hash]++
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.fetchCounts[hash]--; k.fetchCounts[hash] == 0 {
			delete(k.fetchCounts, hash)
		}
	}
}

func (x *exchange) getObjectKey(path cvmfs.Path) objectKey {
	if x.r.Header.Get(engine.HeaderDestination) == "" && path.Root == cvmfs.DefaultBase+"/"+path.Repository {
		return objectKey{mirrorHost, path.Root}
	}
	return objectKey{x.r.Host, path.Root}
}

// copyFromOtherKey serves an object that the engine holds under another key. It is false if it has written nothing.
func (x *exchange) copyFromOtherKey(path cvmfs.Path) bool {
	if x.isBypass || x.r.Method != http.MethodGet || engine.AsksFor(x.r, "no-cache") {
		return false
	}
	ownKey := x.getObjectKey(path)
	return slices.ContainsFunc(x.objectKeys.list(path), func(key objectKey) bool { return key != ownKey && x.copyFromKey(key, path) })
}

func (x *exchange) copyFromKey(key objectKey, path cvmfs.Path) bool {
	ctx, cancel := context.WithCancel(x.r.Context())
	defer cancel()
	timer := time.AfterFunc(lookupTimeout, cancel)
	response, err := x.requestFromEngine(ctx, key.host, key.root+path.File, http.Header{engine.HeaderOnlyHeld: {"1"}})
	isInTime := timer.Stop()
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if !isInTime || response.StatusCode != http.StatusOK {
		return false
	}
	relay.DescribeObject(x.w.Header())
	x.setEngineHeader(engine.HeaderTier, "memory")
	x.writeHeader(http.StatusOK, response.ContentLength)
	if _, err := io.Copy(struct{ io.Writer }{x.w}, response.Body); err != nil {
		x.abort()
	}
	return true
}

func (f *Fetcher) requestFromEngine(ctx context.Context, host, uri string, header http.Header) (*http.Response, error) {
	request := &http.Request{Method: http.MethodGet, URL: unixhttp.Target("fetcher", host, uri), Host: host, Header: header}
	return f.options.Engine.RoundTrip(request.WithContext(ctx))
}

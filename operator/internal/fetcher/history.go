package fetcher

import (
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

// maxSignedPaths allows for a manifest and a whitelist of 1,024 repositories.
const maxSignedPaths = 2048

// signedFiles remembers the mirrors' manifests and whitelists.
type signedFiles struct {
	histories *lru.Cache[string, *history]
	// defects has the last result of a manifest's checks, by the hash of its bytes.
	defects *lru.Cache[uint64, defects]
	// unpublished has the objects for which the server that sent their manifest responded with 404.
	unpublished *lru.Cache[cvmfs.Hash, struct{}]
}

func newSignedFiles() *signedFiles {
	histories, _ := lru.New[string, *history](maxSignedPaths)
	results, _ := lru.New[uint64, defects](maxSignedPaths)
	unpublished, _ := lru.New[cvmfs.Hash, struct{}](maxSignedPaths)
	return &signedFiles{histories, results, unpublished}
}

// getHistory returns a path's history, which is empty and not yet stored if the path is new.
func (s *signedFiles) getHistory(path string) *history {
	if h, ok := s.histories.Get(path); ok {
		return h
	}
	h := &history{}
	// Paths that no mirror has must not evict those that are needed in an outage.
	h.store = sync.OnceFunc(func() { s.histories.Add(strings.Clone(path), h) })
	return h
}

func (s *signedFiles) purge(matches func(path string) bool) {
	s.defects.Purge()
	for _, path := range s.histories.Keys() {
		if matches(path) {
			s.histories.Remove(path)
		}
	}
}

// history is what the mirrors last sent for one path.
type history struct {
	store func()

	mu sync.Mutex
	// files has at most one for each target, so a server that replaces or removes its file withdraws it.
	files []*signedFile
	// detached are the targets whose request has outlived its poll.
	detached []origin.Target
}

// update replaces a target's file. Nil removes it.
func (h *history) update(target origin.Target, file *signedFile) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.files = slices.DeleteFunc(h.files, func(old *signedFile) bool { return old.source.IsSame(target) })
	if file != nil {
		h.files = append(h.files, file)
		h.store()
	}
}

// listFiles returns the files of those targets, oldest first.
func (h *history) listFiles(targets []origin.Target) []*signedFile {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.files), func(file *signedFile) bool { return !slices.ContainsFunc(targets, file.source.IsSame) })
}

// listFallbacks returns the files to choose from while no target responds: the latest, of any age, and
// those that competed with it.
func (h *history) listFallbacks(targets []origin.Target) (candidates []candidate) {
	files := h.listFiles(targets)
	for _, file := range files {
		if latest := files[len(files)-1]; latest.received.Sub(file.received) < holdLimit {
			candidates = append(candidates, candidate{signedFile: file})
		}
	}
	return candidates
}

// detach allows one request per target to continue in the background, so that a slow server's file
// still arrives. It is false if there is one already. release ends it.
func (h *history) detach(target origin.Target) (release func(), ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if slices.ContainsFunc(h.detached, target.IsSame) {
		return nil, false
	}
	h.detached = append(h.detached, target)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.detached = slices.DeleteFunc(h.detached, target.IsSame)
	}, true
}

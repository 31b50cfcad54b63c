package fetcher

import (
	"cmp"
	"context"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
)

const (
	// checkTimeout is how long a manifest waits for its certificate and root catalog.
	checkTimeout = 2 * time.Second
	// checkAgent is the User-Agent of those requests. They start at the server that sent the manifest.
	checkAgent = "cacheproxy-manifest-check"
)

// defects is a bit set of what would make a client reject a file. A larger value is worse.
type defects uint8

const (
	invalidSignature defects = 1 << iota
	missingCatalog
	wrongRepository
)

// candidate is a file that can be served.
type candidate struct {
	*signedFile
	// isOrphaned is set for a remembered file whose server is failing. Even with its root catalog in the
	// cache, no origin could provide the rest of that revision.
	isOrphaned bool
}

// selector compares the manifests or whitelists of one request.
type selector struct {
	*exchange
	path cvmfs.Path
	// defects is by the body of each file that was checked.
	defects     map[string]defects
	hasTimedOut bool
}

func (s *selector) isDefective(file *signedFile) bool { return s.defects[file.body] != 0 }

// selectBest returns the candidate with the least defects, and of those the newest. Of equally new ones
// it takes the most common, since a whitelist's signature cannot be verified here.
func (s *selector) selectBest(candidates []candidate) *signedFile {
	copyCounts := map[string]int{}
	for _, c := range candidates {
		copyCounts[c.body] += 2
		if c.source.IsNamed {
			copyCounts[c.body]++
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.Revision, a.Revision), cmp.Compare(b.Timestamp, a.Timestamp), cmp.Compare(copyCounts[b.body], copyCounts[a.body]))
	})
	var best *signedFile
	var bestDefects defects
	for _, c := range candidates {
		found := s.getDefects(c.signedFile)
		if c.isOrphaned && s.path.Kind == cvmfs.Manifest {
			found |= missingCatalog
		}
		if best == nil || found < bestDefects {
			best, bestDefects = c.signedFile, found
		}
		// Older revisions are checked only if the newer ones are defective.
		if bestDefects == 0 {
			break
		}
	}
	return best
}

func (s *selector) getDefects(file *signedFile) defects {
	found, ok := s.defects[file.body]
	if ok {
		return found
	}
	// With one server there is nothing to choose from.
	if len(s.targets) > 1 {
		if !strings.EqualFold(file.Repository, s.path.Repository) {
			found = wrongRepository
		}
		if s.path.Kind == cvmfs.Manifest {
			found |= s.checkManifest(file)
		}
	}
	s.defects[file.body] = found
	return found
}

var bodySeed = maphash.MakeSeed()

// checkManifest fetches the certificate and the root catalog through the cache, where the client then
// finds them. A check that times out continues, and meanwhile the previous result applies.
func (s *selector) checkManifest(file *signedFile) defects {
	key := maphash.String(bodySeed, file.body)
	previous, isKnown := s.signedFiles.defects.Get(key)
	if isKnown && previous == 0 {
		return 0
	}
	var mu sync.Mutex
	var found defects
	var checks sync.WaitGroup
	isConclusive := true
	check := func(objectFile string, defect defects, verify func(*http.Response) error) {
		isValid, ok := s.verifyObject(file, objectFile, verify)
		mu.Lock()
		defer mu.Unlock()
		if isConclusive = isConclusive && ok; ok && !isValid {
			found |= defect
		}
	}
	catalog, _ := cvmfs.ParsePath(file.CatalogFile)
	s.signedFiles.unpublished.Remove(catalog.Hash)
	checks.Go(func() { check(file.CatalogFile, missingCatalog, func(*http.Response) error { return nil }) })
	checks.Go(func() {
		check(file.CertificateFile, invalidSignature, func(response *http.Response) error { return file.VerifySignature(response.Body) })
	})
	done := make(chan struct{})
	go func() {
		defer close(done)
		if checks.Wait(); isConclusive {
			s.signedFiles.defects.Add(key, found)
		}
	}()

	select {
	case <-done:
		if isConclusive {
			return found
		}
	case <-time.After(s.limitDelay(checkTimeout)):
	}
	s.hasTimedOut = true
	// The server's own 404 is evidence, even though other mirrors have not responded yet.
	if s.signedFiles.unpublished.Contains(catalog.Hash) {
		previous |= missingCatalog
	}
	mu.Lock()
	defer mu.Unlock()
	return found | previous
}

// verifyObject requests an object of a manifest, naming the server that sent the manifest. ok is false
// after a timeout or the cache's own 403, which say nothing about the object.
func (s *selector) verifyObject(file *signedFile, objectFile string, verify func(*http.Response) error) (isValid, ok bool) {
	if objectFile == "" {
		return false, true
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.pool.GetTimeout())
	defer cancel()
	response, err := s.requestFromEngine(ctx, file.source.GetHost(), cvmfs.DefaultBase+"/"+s.path.Repository+objectFile, http.Header{"User-Agent": {checkAgent}})
	if err != nil {
		return false, false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && verify(response) == nil,
		response.StatusCode != http.StatusGatewayTimeout && response.StatusCode != http.StatusForbidden
}

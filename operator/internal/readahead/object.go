package readahead

import (
	"net/http"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// An object is a request path under /data/.
type object struct {
	uri, root, repository string
	digest                cvmfs.Digest
	// host is the server that the request named, from which related objects are prefetched.
	host          string
	isDestination bool
}

func (o object) isCatalog() bool { return strings.HasSuffix(o.uri, "C") }
func (o object) isChunk() bool   { return strings.HasSuffix(o.uri, "P") }

// objectOf is false unless a request is for a file, a chunk or a catalog.
func objectOf(r *http.Request) (object, bool) {
	o, ok := objectAt(r.URL.RequestURI())
	o.host, o.isDestination = r.Host, r.Header.Get(engine.HeaderDestination) != ""
	return o, ok
}

func objectAt(uri string) (object, bool) {
	if !strings.Contains(uri, "/data/") {
		return object{}, false
	}
	path, ok := cvmfs.ParsePath(uri)
	return object{uri: uri, root: path.Root, repository: path.Repository, digest: path.Hash.Digest}, ok && path.Kind == cvmfs.Object
}

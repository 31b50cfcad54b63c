package relay

import (
	"fmt"
	"net/http"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// FetchRest asks next for an object's bytes from one offset up to another, so that a client which has
// the start waits no longer than for any miss. It aborts unless take has taken them all.
//
// A check, unless it is nil, has seen the start. As in the fetcher, the end is then held back until
// the whole matches its name.
func FetchRest(next http.Handler, r *http.Request, from, to int64, check *cvmfs.Check, take func(data []byte) error) {
	request := r.Clone(r.Context())
	request.Header.Set(engine.HeaderBypass, "1") // Only such a request's range is passed on.
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", from, to-1))
	request.Header.Del("If-Range")
	var offset int64
	var taken bool
	Divert(next, request, func(status int, header http.Header) bool {
		if status == http.StatusPartialContent {
			offset = from
			return strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", from))
		}
		// An origin may ignore the range.
		return status == http.StatusOK
	}, func(piece []byte) error {
		if taken {
			return errUnwanted
		}
		data := Within(from, to, piece, offset)
		offset += int64(len(piece))
		if check != nil {
			if _, _ = check.Write(data); offset >= to && !check.Matches() {
				return errUnwanted
			}
		}
		err := take(data)
		taken = err == nil && offset >= to
		return err
	})
	if !taken {
		panic(http.ErrAbortHandler)
	}
}

// Within returns what lies between two offsets of the bytes that begin at a third.
func Within(from, to int64, data []byte, offset int64) []byte {
	index := func(at int64) int64 { return min(max(at-offset, 0), int64(len(data))) }
	return data[index(from):index(to)]
}

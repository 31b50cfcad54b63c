package relay

import (
	"hash/maphash"
	"net/http"
	"strconv"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// Send passes on a piece of a body at once.
func Send(w http.ResponseWriter, piece []byte) error {
	if _, err := w.Write(piece); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// longestRefetch is above the largest chunk. To fetch a larger object again from its start would leave
// the client in silence, so it is hashed as it is sent, and then only its rest is needed.
const longestRefetch = 32 << 20

// An Answer is sent from a source that may break off, and can then be finished from another.
type Answer struct {
	w            http.ResponseWriter
	r            *http.Request
	status       int
	header       http.Header
	length, sent int64
	// What is sent goes into check if there is one, and else into digest.
	check  *cvmfs.Check
	digest maphash.Hash
}

// Begin writes an answer's headers.
func Begin(w http.ResponseWriter, r *http.Request, status int) *Answer {
	a := &Answer{w: w, r: r, status: status, header: w.Header().Clone()}
	a.length, _ = strconv.ParseInt(a.header.Get("Content-Length"), 10, 64)
	if status == http.StatusOK && a.length > longestRefetch {
		if path, _ := cvmfs.ParsePath(r.URL.RequestURI()); path.Kind == cvmfs.Object {
			a.check = path.Hash.NewCheck()
		}
	}
	w.WriteHeader(status)
	return a
}

// Send passes on the next piece. It aborts if the engine has left.
func (a *Answer) Send(piece []byte) {
	if Send(a.w, piece) != nil {
		panic(http.ErrAbortHandler)
	}
	if a.sent += int64(len(piece)); a.check != nil {
		_, _ = a.check.Write(piece)
	} else {
		_, _ = a.digest.Write(piece)
	}
}

// Finish gets the rest from next. It aborts rather than make one answer of two that differ.
func (a *Answer) Finish(next http.Handler) {
	if a.check == nil {
		a.refetch(next)
		return
	}
	FetchRest(next, a.r, a.sent, a.length, a.check, func(data []byte) error { return Send(a.w, data) })
}

// refetch needs the whole answer again, to see that it begins with the very bytes that were sent.
func (a *Answer) refetch(next http.Handler) {
	var again maphash.Hash
	again.SetSeed(a.digest.Seed())
	toSkip := a.sent
	whole := Divert(next, a.r, a.describes, func(piece []byte) error {
		known := min(toSkip, int64(len(piece)))
		_, _ = again.Write(piece[:known])
		if toSkip -= known; toSkip == 0 && again.Sum64() != a.digest.Sum64() {
			return errUnwanted
		}
		return Send(a.w, piece[known:])
	})
	if !whole || toSkip > 0 {
		panic(http.ErrAbortHandler)
	}
}

// describes reports whether the headers that were sent are true of another answer.
func (a *Answer) describes(status int, other http.Header) bool {
	same := func(name string) bool { return a.header.Get(name) == other.Get(name) }
	return status == a.status && other.Get(engine.HeaderFailed) == "" && same("Last-Modified") && same("Cache-Control") &&
		(a.header.Get("Content-Length") == "" || same("Content-Length"))
}

package readahead

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/catalog"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

const (
	// hinters is the most hints on their way. Each takes two of the engine's threads for a moment.
	hinters = 4
	// hintTimeout ends a hint that waits for a slow miss of the same object, or for a silent replica.
	hintTimeout = time.Second

	waitingCatalogs = 256
	// catalogTimeout is for fetching, unpacking and reading one catalog.
	catalogTimeout = time.Minute
	// earlyMisses is how many misses are kept for a catalog that is still being read.
	earlyMisses = 32
)

// A routedHint has the server and the repository path of the miss that caused it.
type routedHint struct {
	hint
	host, root string
}

// Watch notes the misses that pass on their way to next, and delays none.
func (r *Reader) Watch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !r.on.Load() || request.Method != http.MethodGet || request.Header["Range"] != nil {
			next.ServeHTTP(w, request)
			return
		}
		o, ok := objectOf(request)
		switch {
		case ok && o.isCatalog():
			// Another replica's request counts too: the catalog will be a hit here from now on.
			answer := &statusNoter{ResponseWriter: w}
			next.ServeHTTP(answer, request)
			if answer.status == http.StatusOK {
				r.queueCatalog(o)
			}
			return
		case ok && request.Header[engine.HeaderHop] == nil && request.Header[engine.HeaderSource] == nil:
			offer(r.misses, o)
		}
		next.ServeHTTP(w, request)
	})
}

type statusNoter struct {
	http.ResponseWriter
	status int
}

func (s *statusNoter) WriteHeader(status int) {
	s.status = status
	s.ResponseWriter.WriteHeader(status)
}

func (s *statusNoter) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (r *Reader) queueCatalog(s object) {
	if r.index.has(s) {
		return
	}
	if known, _ := r.noticed.ContainsOrAdd(s.uri, struct{}{}); !known && !offer(r.catalogs, s) {
		r.noticed.Remove(s.uri)
		r.skipped.Add(1)
	}
}

// errUnavailable says nothing about the catalog itself, which is tried again when it next passes.
var errUnavailable = errors.New("the cache did not give it")

func (r *Reader) readCatalogs(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case s := <-r.catalogs:
			if !r.noticed.Contains(s.uri) {
				continue // It was purged while it waited.
			}
			err := r.readCatalog(ctx, s)
			if _, ofScratch := errors.AsType[*fs.PathError](err); err == nil || ofScratch || errors.Is(err, errUnavailable) {
				r.noticed.Remove(s.uri)
			}
			if err == nil {
				offer(r.indexed, struct{}{})
			} else if count := r.skipped.Add(1); count&(count-1) == 0 && ctx.Err() == nil {
				slog.Warn("read-ahead skips a catalog", "catalog", s.uri, "error", err, "skippedSoFar", count)
			}
		}
	}
}

// readCatalog gets the bytes again from the engine, so that no request had to keep a copy.
func (r *Reader) readCatalog(ctx context.Context, s object) error {
	ctx, cancel := context.WithTimeout(ctx, catalogTimeout)
	defer cancel()
	answer, err := r.engine.RoundTrip(newRequest(ctx, http.MethodGet, s.host, s.uri, http.Header{}))
	if err != nil {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%w: %s", errUnavailable, answer.Status)
	}
	return r.index.add(ctx, r.scratch, s, io.LimitReader(transfer{answer.Body}, catalog.MaxSize))
}

// transfer tells a body that breaks off from a catalog that is cut short.
type transfer struct{ io.Reader }

func (t transfer) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", errUnavailable, err)
	}
	return n, err
}

func newRequest(ctx context.Context, method, host, uri string, header http.Header) *http.Request {
	return (&http.Request{Method: method, URL: unixhttp.Target("readahead", host, uri), Host: host, Header: header}).WithContext(ctx)
}

// plan turns misses into hints. A job reads on while its catalog is indexed, so the latest misses
// that no catalog knew are tried again after each.
func (r *Reader) plan(ctx context.Context) {
	var unknown []object
	follow := func(o object) bool {
		hints, known, heldBack := r.index.missed(o, time.Now())
		if heldBack {
			r.backOffs.Add(1)
		}
		for _, h := range hints {
			offer(r.hints, routedHint{h, o.host, o.root})
		}
		return known
	}
	for {
		select {
		case <-ctx.Done():
			return
		case o := <-r.misses:
			if follow(o) {
				continue
			}
			unknown = append(unknown[max(len(unknown)+1-earlyMisses, 0):], o)
			if s, ok := r.index.recall(o, time.Now()); ok {
				r.queueCatalog(s)
			}
		case <-r.indexed:
			unknown = slices.DeleteFunc(unknown, follow)
		}
	}
}

func (r *Reader) sendHints(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case h := <-r.hints:
			if file, isNeeded := r.index.stillWanted(h.hint); isNeeded && r.on.Load() && r.sendHint(ctx, h.host, h.root+file) == http.StatusOK {
				r.index.wasHeld(h.hint)
			}
		}
	}
}

// sendHint returns the status of the answer, or 0.
func (r *Reader) sendHint(ctx context.Context, host, uri string) int {
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	answer, err := r.engine.RoundTrip(newRequest(ctx, http.MethodHead, host, uri, http.Header{engine.HeaderPrefetch: {"1"}}))
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	return answer.StatusCode
}

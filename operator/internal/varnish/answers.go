package varnish

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

const (
	// headerClass, on a request, is the class that the VCL gave its path.
	headerClass = "Cacheproxy-Class"
	// headerStored, on a request, is the bytes that the stores count.
	headerStored = "Cacheproxy-Stored"

	// smallObject is the size below which an object is not worth counting as pinned, and at which
	// its cost to the allocator falls to 8% of what the store counts.
	smallObject = 64 << 10

	// jamPause is how long large objects bypass the stores after Varnish had to cut one short.
	jamPause = 10 * time.Second
)

var errNotAdmitted = errors.New("the store cannot take this object")

// writeMarker answers with what makes Varnish pipe the client to the fetcher.
func writeMarker(w http.ResponseWriter, lifetime time.Duration) {
	header := w.Header()
	clear(header)
	header.Set(engine.HeaderBypass, "1")
	header.Set("Cache-Control", "max-age="+strconv.Itoa(int(lifetime.Seconds())))
	header.Set("Content-Length", "0")
	// The fetcher may yet abort this connection, so Varnish must not use it again.
	header.Set("Connection", "close")
	w.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(w).Flush()
}

// storedAnswer is an answer on its way into a store.
type storedAnswer struct {
	http.ResponseWriter
	admission *admission
	request   *http.Request
	cancel    context.CancelFunc
	id        uint64
	pins      *pins

	hasClient, decided, refused bool
	pinned, written             int64
}

func (s *storedAnswer) WriteHeader(status int) {
	if s.decided {
		return
	}
	s.decided = true
	borrowed := s.admission.pins[borrowedStore]
	if borrowed != nil && s.Header().Get(engine.HeaderBorrowed) != "" {
		s.pins = borrowed
	}
	// An answer with no length counts as small until it proves otherwise.
	size, _ := strconv.ParseInt(s.Header().Get("Content-Length"), 10, 64)
	switch {
	case size < smallObject:
		stored, _ := strconv.ParseInt(s.request.Header.Get(headerStored), 10, 64)
		if s.admission.crowding.over(stored) {
			pad(s.Header())
		}
	case size > s.pins.limit && s.pins != borrowed:
		// One that is only too large to borrow may soon be ours to keep.
		s.refuse(time.Minute)
		return
	case s.admission.jammed() || !s.pins.take(s.request.Context(), s.id, s.request.RequestURI, size, s.hasClient):
		s.refuse(time.Second)
		return
	default:
		s.pinned = size
	}
	s.ResponseWriter.WriteHeader(status)
}

func (s *storedAnswer) refuse(lifetime time.Duration) {
	s.refused = true
	writeMarker(s.ResponseWriter, lifetime)
	s.cancel()
}

func (s *storedAnswer) Write(body []byte) (int, error) {
	s.WriteHeader(http.StatusOK)
	if s.refused {
		return 0, errNotAdmitted
	}
	if s.written += int64(len(body)); s.written > s.pins.limit {
		s.admission.oversized.Add(s.admission.key(s.request), struct{}{})
		panic(http.ErrAbortHandler)
	}
	n, err := s.ResponseWriter.Write(body)
	if err != nil && s.pinned > 0 {
		// Varnish reads every answer to its end, whatever the client does, unless it has no room.
		s.admission.jammedUntil.Store(time.Now().Add(jamPause).UnixNano())
	}
	return n, err
}

// FlushError is what http.ResponseController calls.
func (s *storedAnswer) FlushError() error {
	s.WriteHeader(http.StatusOK)
	return http.NewResponseController(s.ResponseWriter).Flush()
}

func (s *storedAnswer) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *storedAnswer) end() {
	if s.pinned == 0 {
		return
	}
	s.pins.fetched(s.id)
	if s.written < s.pinned {
		// Varnish drops an object that is cut short, and may restart its client under another ID.
		s.pins.read(s.id)
	}
}

// pipedAnswer is an answer on its way straight to the client.
type pipedAnswer struct {
	http.ResponseWriter
	admission *admission
	id        uint64
}

func (p *pipedAnswer) WriteHeader(status int) {
	p.admission.piped.Add(p.id, pipedOutcome{status, p.Header().Get(engine.HeaderTier) != ""})
	p.Header().Del(engine.HeaderTier)
	p.ResponseWriter.WriteHeader(status)
}

func (p *pipedAnswer) Unwrap() http.ResponseWriter { return p.ResponseWriter }

package readahead

import (
	"context"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

const (
	// headStart is how long a fetch ahead is left alone. It asks one origin only, so after this a client
	// that waits for it starts a fetch of its own, which fails over, and takes whichever answers first.
	headStart = 300 * time.Millisecond
	// stallTime is the silence in mid-body after which a client's own fetch takes over.
	stallTime = 3 * time.Second
)

// Serve takes hints, and answers misses with what it fetched for them from next. Call it once.
func (r *Reader) Serve(next http.Handler) http.Handler {
	r.hold.next = next
	return r.hold
}

func (h *hold) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header[engine.HeaderPrefetch] != nil {
		if o, ok := objectOf(r); ok {
			h.hint(o)
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Length", "0")
		w.WriteHeader(http.StatusAccepted)
		return
	}
	o, ok := objectOf(r)
	if !ok || r.Method != http.MethodGet || (relay.Bypasses(r) && r.Header["Range"] != nil) {
		h.next.ServeHTTP(w, r)
		return
	}
	if c := h.take(o); c != nil {
		how := interrupted
		defer func() { h.giveBack(c, how) }()
		how = h.answer(w, r, c)
		return
	}
	h.passOn(w, r)
}

// passOn does not count a bypass, which lasts as long as its reader likes.
func (h *hold) passOn(w http.ResponseWriter, r *http.Request) {
	if !relay.Bypasses(r) {
		defer h.miss()()
	}
	h.next.ServeHTTP(w, r)
}

func (h *hold) answer(w http.ResponseWriter, r *http.Request, c *earlyCopy) ending {
	// A client that believes it got bad bytes says no-cache.
	if engine.AsksFor(r, "no-cache") {
		h.passOn(w, r)
		return replaced
	}
	alone, cancel := context.WithDeadline(r.Context(), c.started.Add(headStart))
	defer cancel()
	if _, err := c.await(alone, 0); err != nil && h.race(w, r, c) {
		return replaced
	}
	return h.deliver(w, r, c)
}

// race runs a client's own fetch. It is false, and has written nothing, if the copy began first.
func (h *hold) race(w http.ResponseWriter, r *http.Request, c *earlyCopy) bool {
	defer h.miss()()
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	var decided atomic.Bool
	go func() {
		if _, err := c.await(ctx, 0); err == nil && decided.CompareAndSwap(false, true) {
			cancel(engine.ErrOvertaken)
		}
	}()
	won := relay.ServeIf(h.next, w, r.WithContext(ctx), func(int) bool {
		if !decided.CompareAndSwap(false, true) {
			return false
		}
		c.cancel()
		return true
	})
	if decided.CompareAndSwap(false, true) {
		panic(http.ErrAbortHandler)
	}
	return won
}

// deliver sends a copy that has begun. If that breaks off, the client's own fetch finishes it.
func (h *hold) deliver(w http.ResponseWriter, r *http.Request, c *earlyCopy) ending {
	relay.DescribeObject(w.Header())
	w.Header().Set("Content-Length", strconv.FormatInt(c.length, 10))
	if relay.Bypasses(r) {
		relay.DescribeBypass(w.Header())
	}
	answer := relay.Begin(w, r, http.StatusOK)

	space := unixhttp.Buffers.Get()
	defer unixhttp.Buffers.Put(space)
	for sent, there := int64(0), int64(0); sent < c.length; {
		var err error
		if sent == there {
			patience, cancel := context.WithTimeout(r.Context(), stallTime)
			there, err = c.await(patience, sent)
			cancel()
		}
		piece := space[:min(max(there-sent, 0), int64(len(space)))]
		if err == nil {
			_, err = c.body.ReadAt(piece, sent)
		}
		if err != nil {
			c.cancel()
			answer.Finish(http.HandlerFunc(h.passOn))
			return replaced
		}
		answer.Send(piece)
		sent += int64(len(piece))
	}
	return delivered
}

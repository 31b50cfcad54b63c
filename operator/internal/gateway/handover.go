package gateway

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// ticketLife is how long an answer waits for its client. Varnish brings it at once, or never.
const ticketLife = 10 * time.Second

// heldAnswers are origins' answers that have begun, by ticket. Because of them, finding out that an
// answer must be piped never costs a second request to the origin.
type heldAnswers struct {
	mu      sync.Mutex
	waiting map[string]heldAnswer
}

type heldAnswer struct {
	answer *http.Response
	end    context.CancelFunc
}

func (h *heldAnswers) hold(held heldAnswer, limit int) (ticket string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// Varnish stops claiming answers when its pipes are all in use.
	if len(h.waiting) >= limit {
		return "", errOverload
	}
	ticket = rand.Text()
	h.waiting[ticket] = held
	time.AfterFunc(ticketLife, func() {
		if held, unclaimed := h.take(ticket); unclaimed {
			held.end()
		}
	})
	return ticket, nil
}

func (h *heldAnswers) take(ticket string) (heldAnswer, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	held, found := h.waiting[ticket]
	delete(h.waiting, ticket)
	return held, found
}

// handOver holds an answer, and returns the marker that makes Varnish pipe the client to it.
func (x *exchange) handOver(answer *http.Response) (*http.Response, error) {
	ticket, err := x.gateway.held.hold(heldAnswer{answer, x.end}, 2*x.table.plan.Sizing.Fetches)
	if err != nil {
		return nil, err
	}
	x.detach()
	kind := "body"
	if eventStream(answer.Header) {
		kind = "stream"
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Header: http.Header{
		engine.HeaderBypass: {kind},
		headerTicket:        {ticket},
		"Content-Length":    {"0"},
	}}, nil
}

// serveHeld reports whether the request had the ticket of an answer, which it then sends.
func (g *Gateway) serveHeld(w http.ResponseWriter, r *http.Request) bool {
	held, found := g.held.take(r.Header.Get(headerTicket))
	if !found {
		return false
	}
	// Varnish fetches with GET, whole, what a client wants the head or a part of.
	if r.Method == http.MethodHead {
		held.answer.Body = http.NoBody
	} else if r.Method == http.MethodGet && r.ContentLength == 0 && r.Header.Get("Range") != "" && held.answer.StatusCode == http.StatusOK &&
		held.answer.Header.Get("Accept-Ranges") == "bytes" {
		held.end()
		return false
	}
	context.AfterFunc(r.Context(), held.end)
	// The body that the request announces went to the origin before. Only waiting for it shows when the client leaves.
	go func() { _, _ = io.Copy(io.Discard, r.Body) }()
	bodiless := r.WithContext(r.Context())
	bodiless.Body, bodiless.ContentLength = http.NoBody, 0
	g.relay(w, bodiless, func(*httputil.ProxyRequest) {}, held)
	return true
}

// RoundTrip returns the answer, whatever the request.
func (h heldAnswer) RoundTrip(*http.Request) (*http.Response, error) { return h.answer, nil }

package varnish

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// admission stands between Varnish and the fetcher, and keeps out of the stores what would not fit.
// In place of such an object Varnish gets a marker, which makes it pipe the client to the fetcher.
type admission struct {
	fetcher http.Handler
	sizing  plan.Sizing
	// pins are by the store's name.
	pins     map[string]*pins
	crowding *crowding
	// jammedUntil is in Unix nanoseconds. It is the last resort, for what pins cannot see.
	jammedUntil atomic.Int64
	// oversized are URIs that came with no length and turned out too large.
	oversized *expirable.LRU[string, struct{}]
	// piped are the outcomes of piped answers, by transaction. Varnish does not look at them.
	piped *expirable.LRU[uint64, pipedOutcome]
}

type pipedOutcome struct {
	status int
	hit    bool
}

func newAdmission(fetcher http.Handler, sizing plan.Sizing, pid func() int) *admission {
	a := &admission{
		fetcher:   fetcher,
		sizing:    sizing,
		pins:      map[string]*pins{},
		crowding:  &crowding{pid: pid},
		oversized: expirable.NewLRU[string, struct{}](128, nil, 0),
		piped:     expirable.NewLRU[uint64, pipedOutcome](2*(sizing.Fetches+sizing.Streams), nil, 0),
	}
	for _, store := range stores(sizing) {
		a.pins[store.Name] = newPins(store.Size)
	}
	return a
}

func (a *admission) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.ParseUint(r.Header.Get(engine.HeaderTransaction), 10, 64)
	if r.Header.Get(engine.HeaderBypass) != "" {
		a.fetcher.ServeHTTP(&pipedAnswer{ResponseWriter: w, admission: a, id: id}, r)
		return
	}
	if r.Header.Get(engine.HeaderPrefetch) != "" || !a.admits(r) {
		a.fetcher.ServeHTTP(w, r)
		return
	}
	service := serviceOf([]byte(r.Header.Get(headerClass)))
	if a.oversized.Len() > 0 && a.oversized.Contains(a.key(r)) {
		writeMarker(w, time.Minute)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	answer := &storedAnswer{ResponseWriter: w, admission: a, request: r, cancel: cancel, id: id, hasClient: id != 0, pins: a.pins[string(storeOwner(a.sizing, service))]}
	if !answer.hasClient {
		answer.id = rand.Uint64()
	}
	defer answer.end()
	a.fetcher.ServeHTTP(answer, r.WithContext(ctx))
}

// finish takes note that a client's request has ended, and adds what only the fetcher's side knows.
func (a *admission) finish(transaction *engine.Transaction) {
	a.release(transaction.ID)
	// Only a pipe ends with no status.
	if transaction.Result != engine.Pass || transaction.Status != 0 {
		return
	}
	outcome, _ := a.piped.Peek(transaction.ID)
	a.piped.Remove(transaction.ID)
	transaction.Status = outcome.status
	if outcome.hit {
		transaction.Result = engine.Hit
	} else if outcome.status == 0 && transaction.BytesOut == 0 {
		transaction.Result = engine.RefusedOverload
	}
}

// hold takes note that a client has begun to read a stored object.
func (a *admission) hold(store string, id uint64, uri string, size int64) {
	if pins := a.pins[store]; pins != nil {
		pins.hold(id, uri, size)
	}
}

// release takes note that a client reads no more.
func (a *admission) release(id uint64) {
	for _, pins := range a.pins {
		pins.read(id)
	}
}

// reset is called when the log may have missed a reader's end.
func (a *admission) reset() {
	for _, pins := range a.pins {
		pins.reset()
	}
}

func (a *admission) jammed() bool { return time.Now().UnixNano() < a.jammedUntil.Load() }

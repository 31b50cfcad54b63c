package disk

import (
	"net/http"
	"sync"

	"cacheproxy.dev/cacheproxy/operator/internal/relay"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

const (
	// wideSocket is what may wait in the socket of a large hit.
	wideSocket = 1 << 20
	// usualSocket is about what waits in any other.
	usualSocket = 256 << 10
)

// widen gives a large hit a wide socket, out of at most half of the backlog's memory. A bypass gets
// none, since it lasts as long as its reader likes. To call narrow before the last write makes that
// wait until the socket has drained; end then gives the memory back.
func (t *Tier) widen(r *http.Request, length int64) (narrow, end func()) {
	const charge = wideSocket - usualSocket
	nothing := func() {}
	if length <= usualSocket || relay.Bypasses(r) || !t.sockets.TryAcquire(charge) {
		return nothing, nothing
	}
	if !t.backlog.TryAcquire(charge) {
		t.sockets.Release(charge)
		return nothing, nothing
	}
	narrow = sync.OnceFunc(unixhttp.Widen(r, wideSocket))
	return narrow, func() {
		narrow()
		t.backlog.Release(charge)
		t.sockets.Release(charge)
	}
}

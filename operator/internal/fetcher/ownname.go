package fetcher

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// A client that uses the cache as its server names the cache, and access.destinations can match that name.

const (
	ownNameTTL       = 10 * time.Minute
	loopProbeTimeout = time.Second
)

func (x *exchange) isKnownOwnName() bool {
	isOwn, _ := x.ownNames.Get(x.r.Host)
	return isOwn
}

// namesCache reports whether the client probably uses the cache as its server.
func (x *exchange) namesCache() bool {
	return (&url.URL{Host: x.r.Host}).Port() == x.options.ListenPort && !x.isDestination || x.isKnownOwnName()
}

// detectOwnName reports whether a destination failed because it is this cache, and remembers the result.
func (x *exchange) detectOwnName(failure *origin.Failure) bool {
	if len(x.targets) == 0 {
		return false
	}
	host, err := url.URL{Host: x.r.Host}, failure.GetError(x.targets[0])
	isOwn := errors.Is(err, origin.ErrLoop) || host.Port() == x.options.ListenPort && errors.Is(err, origin.ErrForbidden)
	if !isOwn {
		// Frontier's client omits the port from Host.
		if x.service != plan.Frontier || host.Port() != "" || x.ownNames.Contains(x.r.Host) {
			return false
		}
		isOwn = x.probeLoop(net.JoinHostPort(host.Hostname(), x.options.ListenPort))
	}
	x.ownNames.Add(x.r.Host, isOwn)
	return isOwn
}

// probeLoop reports whether a request to a destination arrives at this cache.
func (x *exchange) probeLoop(host string) bool {
	request := &origin.Request{
		Pool: x.pool, Method: http.MethodHead, URL: &url.URL{Path: "/"}, Header: http.Header{},
		LoopMarks: x.request.LoopMarks, Timeout: loopProbeTimeout, IsSingleAttempt: true,
	}
	_, failure := origin.Race(x.r.Context(), request, []origin.Target{x.pool.GetDestination(host, "")},
		func(response *origin.Response) (*origin.Response, error) {
			return nil, origin.StatusError(response.Status)
		})
	return errors.Is(failure.Err(), origin.ErrLoop)
}

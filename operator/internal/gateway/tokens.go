package gateway

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

const (
	checkTimeout = 5 * time.Second
	// maxIdentity bounds the copied headers together, as they are encoded.
	maxIdentity = 8 << 10
	// maxRefusal bounds the body of a 401 or a 403. A longer one is left out.
	maxRefusal = 16 << 10
)

// guard is a token check. Routes with equal settings share one, and its verdicts: the service sees
// nothing by which it could tell them apart.
type guard struct {
	*plan.Auth
	id string
}

func guardID(auth *plan.Auth) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", auth.URL, auth.CopyHeaders, auth.CacheFor))
	return hex.EncodeToString(sum[:12])
}

// verdict lets a request in if it has an identity. Otherwise the client gets its reply.
type verdict struct {
	identity string
	reply
}

var noVerdict = verdict{reply: plainly(http.StatusBadGateway, "the token could not be checked")}

func refusalIn(response *http.Response) verdict {
	v := verdict{reply: reply{status: response.StatusCode, header: http.Header{"Www-Authenticate": response.Header["Www-Authenticate"]}}}
	if body, err := io.ReadAll(io.LimitReader(response.Body, maxRefusal+1)); err == nil && len(body) <= maxRefusal {
		v.body = body
		v.header["Content-Type"], v.header["Content-Encoding"] = response.Header["Content-Type"], response.Header["Content-Encoding"]
	}
	return v
}

// tokenCounts are the calls to token services.
type tokenCounts struct {
	accepted, refused, errors atomic.Uint64
	lastError                 atomic.Pointer[string]
	failing                   atomic.Bool
}

// serveVerdict answers the request that Varnish makes when it has no verdict on a token.
func (g *Gateway) serveVerdict(w http.ResponseWriter, r *http.Request) {
	t := g.table.Load()
	guard := t.guards[r.Header.Get(headerGuard)]
	if guard == nil {
		w.Header().Set(headerRetired, "1")
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	v := g.callService(r.Context(), t, guard, r.Header["Authorization"])
	if v.status != noVerdict.status {
		w.Header().Set(headerLifetime, formatVCLDuration(guard.CacheFor))
	}
	if v.identity == "" {
		refuse(w, r, engine.RefusedToken, v.reply)
		return
	}
	w.Header().Set(headerIdentity, v.identity)
	w.WriteHeader(http.StatusOK)
}

// callService asks the token service, which is the only source of verdicts.
func (g *Gateway) callService(ctx context.Context, t *table, guard *guard, token []string) verdict {
	v, err := guard.call(ctx, t, token)
	switch {
	case err != nil:
		g.tokens.errors.Add(1)
		g.tokens.lastError.Store(new(err.Error()))
		if !g.tokens.failing.Swap(true) {
			slog.Warn("a token service failed, so its routes answer 502", "error", err)
		}
		return noVerdict
	case v.identity != "":
		g.tokens.accepted.Add(1)
	default:
		g.tokens.refused.Add(1)
	}
	g.tokens.failing.Store(false)
	return v
}

// call words its errors itself, since a service's malformed answer may hold the token.
func (guard *guard) call(ctx context.Context, t *table, token []string) (verdict, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, guard.URL, nil)
	if err != nil {
		return verdict{}, err
	}
	request.Header = http.Header{"Authorization": token, "User-Agent": {"cacheproxy"}}
	response, err := t.transport.RoundTrip(request)
	if err != nil {
		return verdict{}, fmt.Errorf("%s: %w", request.URL.Host, withoutPeerText(err))
	}
	defer response.Body.Close()
	var v verdict
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		v = refusalIn(response)
	case status/100 == 2:
		copied := url.Values{}
		for _, name := range guard.CopyHeaders {
			copied[name] = response.Header[name]
		}
		// The mark keeps an identity with no headers from being empty.
		v.identity = "&" + copied.Encode()
		// Reading to the end keeps the connection.
		_, _ = io.CopyN(io.Discard, response.Body, maxRefusal)
	default:
		return verdict{}, fmt.Errorf("%s answered %d", request.URL.Host, status)
	}
	if len(v.identity) > maxIdentity || !t.headerLimits.allowsHeader(v.header) {
		return verdict{}, fmt.Errorf("%s answered with headers to pass on of over %d bytes", request.URL.Host, maxIdentity)
	}
	return v, nil
}

// check gives the verdict on a request that the VCL did not check. It asks through Varnish, so that
// all requests share one cache of verdicts.
func (g *Gateway) check(r *http.Request, t *table, guard *guard) verdict {
	if identity := r.Header.Get(headerIdentity); identity != "" && r.Header.Get(headerGuard) == guard.id {
		return verdict{identity: identity}
	}
	token := r.Header["Authorization"]
	question := &http.Request{
		Method: http.MethodGet, URL: unixhttp.Target("varnish", "", "/"),
		Header: http.Header{headerStep: {stepCheck}, headerGuard: {guard.id}, "Authorization": token},
	}
	response, err := g.hooks.Ask(question.WithContext(r.Context()))
	if err != nil {
		return noVerdict
	}
	defer response.Body.Close()
	switch identity := response.Header.Get(headerIdentity); {
	case identity != "":
		return verdict{identity: identity}
	case response.Header.Get(headerRetired) != "":
		// The routes have changed since this request came.
		return g.callService(r.Context(), t, guard, token)
	case response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden:
		return refusalIn(response)
	}
	return noVerdict
}

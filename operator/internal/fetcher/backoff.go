package fetcher

import (
	"net/http"
	"slices"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

// A query that fails on every server is retried with exponential backoff, on one server at a time. With
// more servers the retries are closer together, at the same load for each.
const (
	minBackoff = time.Second
	// With one server, the first retry follows after firstBackoff, and each later one after backoffFactor
	// times the failure's age. Both are divided by the number of servers, up to backoffFactor.
	firstBackoff  = 3 * time.Second
	backoffFactor = 4
	// maxBackoff is how long Frontier's client accepts a cached error.
	maxBackoff = 5 * time.Minute
	// retryWindow is how long after its backoff a query still counts as failing.
	retryWindow = 10 * time.Second
)

// queryError is a response with status 200 that reports an error.
type queryError struct {
	body   []byte
	maxAge time.Duration
}

func (*queryError) Error() string { return "the query failed" }

func (*queryError) Unwrap() error { return origin.ErrDeclined }

func (x *exchange) sendQueryError(query *queryError) {
	x.sendError(errorResponse{http.StatusOK, query.Error(), "text/xml;charset=US-ASCII", query.body})
}

// getBackoff returns the entry of a failing query, or the zero value.
func (x *exchange) getBackoff() negativeEntry {
	if entry := x.negativeCache.get(x.negativeKey); entry.query != nil && time.Since(entry.expires) < retryWindow {
		return entry
	}
	return negativeEntry{}
}

// isBackingOff reports whether to repeat the cached error. A client's refresh applies to it as to any response.
func (x *exchange) isBackingOff(entry negativeEntry) bool {
	age := time.Since(entry.lastFailure)
	maxAge, hasMaxAge := parseMaxAge(x.r.Header)
	isRefresh := engine.AsksFor(x.r, "no-cache") || hasMaxAge && age > maxAge
	return entry.isFresh() && (!isRefresh || age < minBackoff)
}

// selectRetryTargets returns one healthy target in turn for a query that has failed on all, and else all.
func (x *exchange) selectRetryTargets(entry negativeEntry) []origin.Target {
	healthy := slices.DeleteFunc(slices.Clone(x.targets), func(target origin.Target) bool { return !target.Healthy() })
	// An entry that is still fresh is being refreshed, and one that never was has servers left to try.
	if entry.isFresh() || !entry.expires.After(entry.lastFailure) || len(healthy) == 0 {
		return x.targets
	}
	return healthy[(entry.failureCount-1)%len(healthy):][:1]
}

// recordQueryError starts or extends a query's backoff. An error that reached the client before every
// server was tried starts it only after as many failures as there are servers, and one more.
func (x *exchange) recordQueryError(query *queryError, hasTriedAll bool) {
	entry, now := x.getBackoff(), time.Now()
	if entry.query == nil {
		entry.firstFailure = now
	}
	wasBackingOff := entry.expires.After(entry.lastFailure)
	entry.query, entry.lastFailure, entry.expires = query, now, now
	if entry.failureCount++; hasTriedAll || wasBackingOff || entry.failureCount > len(x.targets) {
		delay := max(firstBackoff, backoffFactor*now.Sub(entry.firstFailure)) / time.Duration(min(len(x.targets), backoffFactor))
		entry.expires = now.Add(max(min(delay, query.maxAge, maxBackoff), minBackoff))
	}
	x.negativeCache.put(x.negativeKey, entry)
}

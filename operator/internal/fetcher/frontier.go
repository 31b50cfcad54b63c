package fetcher

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

const (
	// queryHold is how long a response is buffered, in order to inspect its end before it is sent.
	queryHold = 500 * time.Millisecond
	// maxQueryErrorBytes is the largest error that is kept while other origins are tried.
	maxQueryErrorBytes = 32 << 10
	// queryFailureTTL is how long a failure without an error document is cached.
	queryFailureTTL = time.Second
)

var (
	errTruncated = fmt.Errorf("%w: the body ends before </frontier>", origin.ErrIncomplete)
	errChecksum  = fmt.Errorf("%w: a payload does not match its MD5", origin.ErrCorrupt)
)

// queryResult is a response to a query. The trailer has seen its buffered bytes.
type queryResult struct {
	*bufferedResponse
	trailer *frontier.Trailer
}

func (x *exchange) serveFrontier(path frontier.Path) *origin.Failure {
	lookup := origin.Lookup{Name: path.Servlet, Root: path.Root, Scope: origin.Mirrored}
	if path.Signed {
		lookup.Scope = origin.PerServer
	}
	lookup = x.route(lookup)
	if path.Signed && len(x.targets) > 0 && !x.targets[0].IsNamed {
		// The client verifies each signature with one server's certificate, so there is no failover.
		x.targets = x.pool.GetFirstOrigin(lookup)
	}
	// After an error from every server, Frontier's client tries its next proxy too.
	x.acceptsAnyVerdict = true
	x.request.IsCostly, x.request.ReturnsRedirects = path.Query, !path.Query
	if !x.expiredQueries.Contains(x.getQueryKey()) {
		x.forwardHeaders(conditionalHeaders)
	}

	// The servlet's error about a missing ID must reach neither the store nor other clients.
	if !path.Query || x.r.Header.Get(frontier.HeaderID) == "" || x.r.Method == http.MethodHead {
		x.w.Header().Set("Cache-Control", "no-store")
		return x.relayFirst(isSuccessOrRedirect)
	}
	if failure := x.getCachedFailure(); failure != nil {
		return failure
	}
	return x.serveQuery()
}

func (x *exchange) serveQuery() *origin.Failure {
	backoff := x.getBackoff()
	if x.isBackingOff(backoff) {
		x.sendQueryError(backoff.query)
		return nil
	}
	targets := x.selectRetryTargets(backoff)
	result, failure := x.fetchQuery(targets)
	if failure != nil && len(targets) < len(x.targets) && !errors.Is(failure.Err(), origin.ErrDeclined) {
		targets = x.targets
		result, failure = x.fetchQuery(targets)
	}
	if failure != nil {
		if query, ok := errors.AsType[*queryError](failure.Err()); ok {
			isUntried := func(target origin.Target) bool {
				err := failure.GetError(target)
				return err == nil || errors.Is(err, origin.ErrCanceled)
			}
			hasTriedAll := len(targets) == len(x.targets) && !slices.ContainsFunc(targets, func(target origin.Target) bool { return isUntried(target) && target.Healthy() })
			x.recordQueryError(query, slices.DeleteFunc(slices.Clone(targets), isUntried), hasTriedAll)
		} else {
			x.cacheFailure(failure, queryFailureTTL)
		}
		return failure
	}

	defer result.Close()
	// This response replaces the stored one.
	if !x.isBypass {
		x.expiredQueries.Remove(x.getQueryKey())
	}
	if result.Status != http.StatusNotModified && (!result.isComplete() || result.trailer.Failed) {
		x.streamResult(result)
		return nil
	}
	x.negativeCache.remove(x.negativeKey)
	if result.trailer.Capped {
		x.w.Header().Set("Cache-Control", "max-age="+strconv.Itoa(int(result.getTTL().Seconds())))
		x.setEngineHeader(engine.HeaderCapped, "1")
		result.Header.Del("Last-Modified")
	}
	x.relayResponse(result.bufferedResponse)
	return nil
}

func (x *exchange) fetchQuery(targets []origin.Target) (queryResult, *origin.Failure) {
	request := x.request
	return origin.Race(x.r.Context(), &request, targets, x.validateResult)
}

func (x *exchange) validateResult(response *origin.Response) (queryResult, error) {
	if !isOKOrNotModified(response.Status) {
		return queryResult{}, origin.StatusError(response.Status)
	}
	buffered, err := bufferBody(response, x.buffers, x.limitDelay(queryHold), false)
	if err != nil {
		return queryResult{}, fmt.Errorf("%w: %w", origin.ErrIncomplete, err)
	}
	result := queryResult{buffered, &frontier.Trailer{}}
	_, _ = result.trailer.Write(buffered.getBuffered())
	switch trailer := result.trailer; {
	case !buffered.isComplete() || buffered.Status == http.StatusNotModified:
		return result, nil
	case trailer.Failed && buffered.available <= maxQueryErrorBytes && (time.Since(buffered.Start) < origin.SlowQuery || x.hasUntriedNamedTarget(response)):
		err = &queryError{bytes.Clone(buffered.getBuffered()), result.getTTL()}
	case !trailer.Failed && trailer.Truncated():
		err = errTruncated
	case !trailer.Failed && trailer.Damaged:
		err = errChecksum
	default:
		return result, nil
	}
	buffered.Close()
	return queryResult{}, err
}

// hasUntriedNamedTarget reports whether a plain proxy would have used another, healthy server than response's.
func (x *exchange) hasUntriedNamedTarget(response *origin.Response) bool {
	named := x.getNamedTarget()
	return named.Server != nil && !response.Target.IsNamed && named.Healthy()
}

var maxAgeDirective = regexp.MustCompile(`(?i)(?:^|[ ,])max-age=([0-9]+)`)

func parseMaxAge(header http.Header) (maxAge time.Duration, ok bool) {
	match := maxAgeDirective.FindStringSubmatch(header.Get("Cache-Control"))
	if match == nil {
		return 0, false
	}
	maxAge, err := time.ParseDuration(match[1] + "s")
	return maxAge, err == nil
}

// getTTL returns the lesser of the header's max-age and the payload's max_age, or 0 if there is neither.
func (r queryResult) getTTL() time.Duration {
	maxAge, ok := parseMaxAge(r.Header)
	if r.trailer.Capped && (!ok || r.trailer.MaxAge < maxAge) {
		return r.trailer.MaxAge
	}
	return maxAge
}

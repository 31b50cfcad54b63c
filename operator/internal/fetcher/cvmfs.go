package fetcher

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

const (
	// missingTTL is how long a redirect or a 4xx is cached.
	missingTTL = 3 * time.Second
	// transientTTL is how long any other failure is cached. It lets the clients that waited for the fetch
	// pass, and ends before a client's retry.
	transientTTL = 250 * time.Millisecond
	// optionalFetchTimeout limits a request that no client waits for.
	optionalFetchTimeout = 4 * time.Second
)

var cvmfsScopes = map[cvmfs.Kind]origin.Scope{
	cvmfs.Object: origin.Immutable, cvmfs.Manifest: origin.Mirrored, cvmfs.Whitelist: origin.Mirrored, cvmfs.Metadata: origin.Mirrored,
	cvmfs.External: origin.NamedFirst, cvmfs.ServerFile: origin.PerServer,
}

func (x *exchange) serveCVMFS(path cvmfs.Path) *origin.Failure {
	lookup := origin.Lookup{
		Name: path.Repository, Root: path.Root, DefaultBase: cvmfs.DefaultBase, MatchesAll: path.Repository == cvmfs.Info, Scope: cvmfsScopes[path.Kind],
	}
	if path.Kind == cvmfs.Object && x.r.UserAgent() == checkAgent {
		lookup.Scope = origin.NamedFirst
	}
	x.route(lookup)
	// A job does not fail for lack of these files, so they must not move a client to its backup proxy.
	x.acceptsAnyVerdict = path.Kind == cvmfs.Metadata || path.Kind == cvmfs.ServerFile
	if x.isBypass && (path.Kind == cvmfs.External || path.Kind == cvmfs.Object) {
		x.forwardHeaders(rangeHeaders)
	}
	if x.request.Header["Range"] != nil || x.isPrefetch() || path.Kind == cvmfs.External {
		x.negativeKey = ""
	}
	// A client that got corrupt data repeats its request once, with no-cache.
	if failure := x.getCachedFailure(); failure != nil && !engine.AsksFor(x.r, "no-cache") {
		return failure
	}
	failure := x.fetchCVMFS(path)
	if failure != nil {
		x.cacheFailure(failure, x.getNegativeTTL(failure))
	}
	return failure
}

func (x *exchange) fetchCVMFS(path cvmfs.Path) *origin.Failure {
	switch path.Kind {
	case cvmfs.Object:
		return x.serveObject(path)
	case cvmfs.Manifest, cvmfs.Whitelist:
		return x.serveSigned(path)
	case cvmfs.External:
		x.forwardHeaders(conditionalHeaders)
		x.request.ReturnsRedirects = true
		return x.relayFirst(isSuccessOrRedirect)
	default:
		x.forwardHeaders(conditionalHeaders)
		// That one server lacks a per-server file is its response, and no reason to query the next.
		x.request.ReturnsNotFound = path.Kind == cvmfs.ServerFile
		return x.relayFirst(isOKOrNotModified)
	}
}

func (x *exchange) getNegativeTTL(failure *origin.Failure) time.Duration {
	status, ok := errors.AsType[origin.StatusError](failure.GetAnyVerdict(x.targets))
	if ok && status < http.StatusInternalServerError && status != http.StatusTooManyRequests {
		return missingTTL
	}
	return transientTTL
}

// checkRepository finds out, in the background, whether a server that lacks objects has their repository.
// One that has it, such as a partial replica, keeps its rank.
func checkRepository(request origin.Request, target origin.Target) {
	if !target.CountMissing() {
		return
	}
	request.Method, request.URL, request.Header = http.MethodHead, &url.URL{Path: cvmfs.ManifestFile}, http.Header{"User-Agent": request.Header["User-Agent"]}
	request.Timeout, request.IsSingleAttempt, request.OnMissing = optionalFetchTimeout, true, origin.Target.MarkAbsent
	go func() {
		response, failure := origin.Race(context.Background(), &request, []origin.Target{target}, func(response *origin.Response) (*origin.Response, error) {
			if response.Status != http.StatusOK {
				return nil, origin.StatusError(response.Status)
			}
			return response, nil
		})
		if failure == nil {
			response.Close()
		}
	}()
}

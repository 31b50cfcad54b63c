package fetcher

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

const (
	// objectHold is how long an object is buffered, in order to verify it before its first byte is sent.
	objectHold = time.Second
	// largePrefetch is the size above which a prefetch is not buffered, which leaves the buffers to clients.
	largePrefetch = 1 << 20
)

func (x *exchange) serveObject(path cvmfs.Path) *origin.Failure {
	defer x.objectKeys.beginFetch(path.Hash)()
	if x.copyFromOtherKey(path) {
		return nil
	}
	if x.isPrefetch() {
		// A prefetch costs one request, to a server that is expected to have the object.
		if len(x.targets) == 0 || !x.targets[0].Healthy() || x.targets[0].IsSpeculative {
			return &origin.Failure{}
		}
		x.targets, x.acceptsAnyVerdict = x.targets[:1], true
		x.request.Timeout, x.request.IsSingleAttempt = optionalFetchTimeout, true
	}

	wasCorrupt := x.corruptHashes.Contains(path.Hash)
	response, failure := x.fetchObject(path.Hash, wasCorrupt)
	if failure != nil && !wasCorrupt && errors.Is(failure.Err(), origin.ErrCorrupt) {
		// The client would now retry with no-cache, had it received the corrupt bytes itself.
		response, failure = x.fetchObject(path.Hash, true)
	}
	if failure != nil {
		return failure
	}
	defer response.Close()
	if !x.isVerifiable(response.Response) {
		x.relayResponse(response)
		return nil
	}

	x.objectKeys.add(path.Repository, x.getObjectKey(path))
	relay.DescribeObject(x.w.Header())
	x.writeHeader(http.StatusOK, x.getLength(response))
	if response.isComplete() {
		x.write(response.getBuffered())
	} else {
		x.streamObject(response, path.Hash)
	}
	if wasCorrupt {
		x.corruptHashes.Remove(path.Hash)
	}
	return nil
}

// isVerifiable is false for a response to HEAD and for a range.
func (x *exchange) isVerifiable(response *origin.Response) bool {
	return response.Status == http.StatusOK && x.r.Method == http.MethodGet
}

func (x *exchange) fetchObject(hash cvmfs.Hash, bypassesCaches bool) (*bufferedResponse, *origin.Failure) {
	request := x.request
	if bypassesCaches {
		request = withHeader(withHeader(request, "Cache-Control", "no-cache"), "Pragma", "no-cache")
	}
	request.OnMissing = func(target origin.Target) {
		if target.IsNamed && x.r.UserAgent() == checkAgent {
			x.signedFiles.unpublished.Add(hash, struct{}{})
		}
		checkRepository(x.request, target)
	}
	isPrefetch, isGet := x.isPrefetch(), x.r.Method == http.MethodGet
	return origin.Race(x.r.Context(), &request, x.targets, func(response *origin.Response) (*bufferedResponse, error) {
		isRange := request.Header["Range"] != nil &&
			(response.Status == http.StatusPartialContent || response.Status == http.StatusRequestedRangeNotSatisfiable)
		if !isRange && response.Status != http.StatusOK {
			return nil, origin.StatusError(response.Status)
		}
		hold := x.limitDelay(objectHold)
		if isPrefetch && response.Length > largePrefetch {
			hold = 0
		}
		buffered, err := bufferBody(response, x.buffers, hold, true)
		if err != nil || isRange || !isGet || !buffered.isComplete() {
			return buffered, err
		}
		check := hash.NewCheck()
		if _, _ = check.Write(buffered.getBuffered()); !check.Matches() {
			buffered.Close()
			return nil, x.recordCorrupt(hash)
		}
		return buffered, nil
	})
}

func (x *exchange) recordCorrupt(hash cvmfs.Hash) error {
	x.corruptHashes.Add(hash, struct{}{})
	return fmt.Errorf("%w in %s", origin.ErrCorrupt, x.uri)
}

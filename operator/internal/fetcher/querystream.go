package fetcher

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

// queryStallTimeout is the idle time in the middle of a payload after which retries must go to another
// server. It ends before a client's default timeout of 10 s.
const queryStallTimeout = 8500 * time.Millisecond

var (
	errLateFailure = fmt.Errorf("%w: a query failed after its response had begun", origin.ErrDeclined)
	errStalled     = fmt.Errorf("%w: a response stalled for %s", origin.ErrDeclined, queryStallTimeout)
)

// dropped is the TTL of a response that has been removed from the store.
const dropped time.Duration = -1

const dataTag, keepAliveTag = "<data>", "<keepalive />"

// queryStream is a response to a query on its way to the engine.
type queryStream struct {
	*exchange
	result queryResult
	// sent is the start of what has been written, up to the limit of the negative cache.
	sent []byte
	// knownTTL is the limit that the engine knows of.
	knownTTL time.Duration
	// payloadStart is the progress at the first byte of a payload. Before that the query was running.
	payloadStart *origin.Progress
}

// streamResult sends a response as it arrives. Its end can revoke the TTL in its headers, so the engine
// is told before that end is sent: then no client can find the response afterwards.
func (x *exchange) streamResult(result queryResult) {
	x.copyHeaders(result.Header, responseHeaders)
	x.writeHeader(http.StatusOK, x.getLength(result.bufferedResponse))
	x.writeAndFlush(nil)
	s := &queryStream{exchange: x, result: result, knownTTL: math.MaxInt64}
	defer func() { s.result.Close() }()
	for hasFailed := false; ; {
		// The trailer has seen the buffered bytes.
		isInspected := s.result.consumed < s.result.available
		data, err := s.readNext()
		if !isInspected {
			_, _ = s.result.trailer.Write(data)
		}
		isEnd := errors.Is(err, io.EOF)
		if fault := s.getFault(err); fault != nil && (!hasFailed || !errors.Is(fault, errLateFailure)) {
			s.result.RecordFailure(fault)
			if s.continueOnNamedTarget() {
				continue
			}
			if !errors.Is(fault, errLateFailure) {
				x.abort()
			}
			hasFailed = true
			s.shortenTTL(dropped)
		} else if s.result.trailer.Capped {
			age, _ := strconv.ParseUint(s.result.Header.Get("Age"), 10, 31)
			s.capTTL(time.Duration(age)*time.Second + time.Since(s.result.Start) - s.result.Latency)
		}
		s.sent = append(s.sent, data[:min(len(data), maxQueryErrorBytes+1-len(s.sent))]...)
		if !isEnd {
			s.checkThroughput()
			x.writeAndFlush(data)
			continue
		}
		if !s.result.trailer.Failed {
			x.negativeCache.remove(x.negativeKey)
		} else if len(s.sent) <= maxQueryErrorBytes {
			x.recordQueryError(&queryError{s.sent, s.result.getTTL()}, []origin.Target{s.result.Target}, false)
		}
		x.write(data)
		return
	}
}

// getFault returns what is wrong with the response after a read that returned err, or nil.
func (s *queryStream) getFault(err error) error {
	switch trailer := s.result.trailer; {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case trailer.Failed:
		return errLateFailure
	case trailer.Damaged:
		return errChecksum
	case err != nil && trailer.Truncated():
		return errTruncated
	default:
		return nil
	}
}

func (s *queryStream) hasSentPayload() bool {
	_, payload, _ := bytes.Cut(s.sent, []byte(dataTag))
	return len(bytes.TrimSpace(bytes.ReplaceAll(payload, []byte(keepAliveTag), nil))) > 0
}

// checkThroughput sends later queries elsewhere if the payload arrives very slowly. A response cannot
// be resumed on another server.
func (s *queryStream) checkThroughput() {
	progress := s.result.GetProgress()
	if s.payloadStart == nil {
		if s.hasSentPayload() {
			s.payloadStart = &progress
		}
		return
	}
	elapsed := progress.ReadTime - s.payloadStart.ReadTime
	if elapsed >= throughputWindow && float64(progress.Bytes-s.payloadStart.Bytes) < minThroughput*elapsed.Seconds() {
		s.result.Target.MarkSlow()
	}
}

// continueOnNamedTarget replaces a failed response by that of the server which the client named, if no
// payload has been sent. The result is not stored, since its headers are the other server's.
func (s *queryStream) continueOnNamedTarget() bool {
	if !bytes.Contains(s.sent, []byte(dataTag)) || s.hasSentPayload() || s.w.Header().Get("Content-Length") != "" || !s.hasUntriedNamedTarget(s.result.Response) {
		return false
	}
	s.shortenTTL(dropped)
	s.writeAndFlush([]byte(keepAliveTag))
	s.request.Header = s.request.Header.Clone()
	s.request.Header.Del("If-Modified-Since")
	replacement, failure := s.fetchQuery([]origin.Target{s.getNamedTarget()})
	if failure != nil {
		return false
	}
	head, _, hasData := bytes.Cut(replacement.getBuffered(), []byte(dataTag))
	if !hasData {
		replacement.Close()
		return false
	}
	replacement.consumed = int64(len(head) + len(dataTag))
	s.result.Close()
	s.result = replacement
	return true
}

// capTTL applies the payload's max_age to a response of that age.
func (s *queryStream) capTTL(age time.Duration) {
	if maxAge := s.result.trailer.MaxAge; maxAge < s.knownTTL {
		s.shortenTTL(max(0, s.result.getTTL()-age))
		s.knownTTL = maxAge
	}
}

// shortenTTL aborts the response, so that it is not stored, if the engine cannot be told.
func (s *queryStream) shortenTTL(ttl time.Duration) {
	if s.knownTTL == dropped {
		return
	}
	s.knownTTL = ttl
	if err := s.expire(max(ttl, 0)); err != nil {
		slog.Warn("a Frontier response is aborted, because its TTL could not be shortened", "ttl", max(ttl, 0), "error", err)
		s.abort()
	}
}

// readNext reads the next bytes. If the transfer stalls and there is another server, the response is
// dropped from the store, so that the client's retry does not wait for it again. Silence after a
// keep-alive is no stall: the servlet stops sending them while a long query still runs.
func (s *queryStream) readNext() ([]byte, error) {
	if s.knownTTL == dropped || len(s.targets) < 2 || bytes.HasSuffix(bytes.TrimSpace(s.sent), []byte(keepAliveTag)) {
		return s.result.readNext(s.pool.GetTimeout())
	}
	expired := make(chan error, 1)
	timer := time.AfterFunc(queryStallTimeout, func() {
		s.result.RecordFailure(errStalled)
		expired <- s.expire(0)
	})
	data, err := s.result.readNext(s.pool.GetTimeout())
	if !timer.Stop() && <-expired == nil {
		s.knownTTL = dropped
	}
	return data, err
}

// expire shortens the TTL of the response that the engine is storing. Zero drops it.
func (x *exchange) expire(ttl time.Duration) error {
	if x.isBypass {
		return nil
	}
	x.expiredQueries.Add(x.getQueryKey(), struct{}{})
	return x.options.Expire(x.r.Context(), x.r.Host, x.uri, ttl)
}

var querySeed = maphash.MakeSeed()

// getQueryKey stands for the request's cache key, which can have 8 KB.
func (x *exchange) getQueryKey() uint64 { return maphash.String(querySeed, x.negativeKey) }

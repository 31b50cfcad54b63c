package fetcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/cvmfs"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

// An object is aborted after maxResumes consecutive failures that each followed less than minProgress bytes.
const (
	maxResumes  = 4
	minProgress = 1 << 20
)

// objectStream is an object on its way to the engine, from one origin or from several in turn.
type objectStream struct {
	*exchange
	hash   cvmfs.Hash
	check  *cvmfs.Check
	length int64
	// received is also read by the transfer's monitor.
	received atomic.Int64
	// lastByte is withheld when there is no length, since any byte can be the last.
	lastByte []byte

	// sources are the responses that contributed bytes, the first from each target.
	sources     []*origin.Response
	resumeCount int
	resumedAt   int64
}

// remainder is a response whose body starts at an offset of the object.
type remainder struct {
	*bufferedResponse
	offset int64
}

// streamObject sends an object as it arrives, except for its end, which waits for the hash to match.
func (x *exchange) streamObject(response *bufferedResponse, hash cvmfs.Hash) {
	s := &objectStream{exchange: x, hash: hash, check: hash.NewCheck(), length: response.Length}
	for source := (&remainder{response, 0}); source != nil; {
		replacement, err := s.transfer(source)
		if replacement == nil && err != nil {
			replacement = s.resume(source.Response, err)
		}
		source = replacement
	}
}

// transfer sends a source's bytes until the object is complete, the source fails, or a faster one replaces it.
func (s *objectStream) transfer(source *remainder) (replacement *remainder, err error) {
	defer source.Close()
	if !slices.ContainsFunc(s.sources, func(earlier *origin.Response) bool { return earlier.Target.IsSame(source.Target) }) {
		s.sources = append(s.sources, source.Response)
	}
	stopMonitor := s.startMonitor(source.Response)
	defer func() {
		// Without an error the object is complete, or the exchange is being aborted.
		if replacement = stopMonitor(); replacement != nil && err == nil {
			replacement.Close()
			replacement = nil
		}
	}()
	for offset := source.offset; ; {
		data, err := source.readNext(s.pool.GetTimeout())
		// The previous source can have continued past this one's start.
		overlap := min(s.received.Load()-offset, int64(len(data)))
		offset, data = offset+int64(len(data)), data[overlap:]
		_, _ = s.check.Write(data)
		if received := s.received.Add(int64(len(data))); errors.Is(err, io.EOF) || s.length >= 0 && received >= s.length {
			s.finish(data)
			return nil, nil
		}
		s.sendData(data)
		if err != nil {
			return nil, err
		}
	}
}

func (s *objectStream) sendData(data []byte) {
	if s.length < 0 && len(data) > 0 {
		s.write(s.lastByte)
		s.lastByte = append(s.lastByte[:0], data[len(data)-1])
		data = data[:len(data)-1]
	}
	s.writeAndFlush(data)
}

func (s *objectStream) finish(data []byte) {
	// A resumed response can exceed the announced length, which would truncate even a valid object.
	if (s.length < 0 || s.received.Load() == s.length) && s.check.Matches() {
		s.write(s.lastByte)
		s.write(data)
		return
	}
	// Any source can be at fault. The first is charged with it, and so is tried last.
	for _, source := range s.sources[1:] {
		source.Target.Demote(origin.ShortDemotion)
	}
	s.abortForOrigin(s.sources[0], s.recordCorrupt(s.hash))
}

// resume requests the remainder from the other targets, and then from the one that failed.
func (s *objectStream) resume(failed *origin.Response, cause error) *remainder {
	if s.received.Load()-s.resumedAt >= minProgress {
		s.resumeCount = 0
	}
	if s.resumeCount++; s.resumeCount > maxResumes || s.r.Context().Err() != nil {
		s.abortForOrigin(failed, cause)
	}
	failed.RecordFailure(cause)
	s.resumedAt = s.received.Load()
	s.targets = append(slices.DeleteFunc(slices.Clone(s.targets), failed.Target.IsSame), failed.Target)
	rest := s.fetchRemainder(s.r.Context(), s.targets, 0)
	if rest == nil {
		s.abort()
	}
	return rest
}

// fetchRemainder requests the bytes that have not been received, and buffers them for hold. It is nil on failure.
func (s *objectStream) fetchRemainder(ctx context.Context, targets []origin.Target, hold time.Duration) *remainder {
	offset := s.received.Load()
	request := withHeader(s.request, "Range", fmt.Sprintf("bytes=%d-", offset))
	request.Header.Del("If-Range")
	response, failure := origin.Race(ctx, &request, targets, func(response *origin.Response) (*bufferedResponse, error) {
		if err := skipTo(response, offset); err != nil {
			return nil, err
		}
		return bufferBody(response, s.buffers, hold, true)
	})
	if failure != nil {
		return nil
	}
	return &remainder{response, offset}
}

// skipTo advances the response to a range request to its offset, also if the server ignores Range.
func skipTo(response *origin.Response, offset int64) error {
	switch {
	case response.Status == http.StatusOK:
		_, err := io.CopyN(io.Discard, response, offset)
		return err
	case response.Status == http.StatusPartialContent && strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)):
		return nil
	default:
		return origin.StatusError(response.Status)
	}
}

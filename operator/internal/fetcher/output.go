package fetcher

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
)

// maxHeaderValue keeps an origin's headers within what engines accept.
const maxHeaderValue = 512

// The response headers that cross the fetcher.
var (
	responseHeaders = []string{"Content-Type", "Cache-Control", "Expires", "Date", "Age", "Last-Modified"}
	bypassHeaders   = []string{"Content-Range", "Content-Encoding", "Accept-Ranges", "Etag"}
)

// relayResponse sends a response unchanged.
func (x *exchange) relayResponse(response *bufferedResponse) {
	x.copyHeaders(response.Header, responseHeaders)
	x.copyHeaders(response.Header, []string{"Location"})
	if x.isBypass {
		x.copyHeaders(response.Header, bypassHeaders)
	}
	x.writeHeader(response.Status, x.getLength(response))
	for {
		data, err := response.readNext(x.pool.GetTimeout())
		if errors.Is(err, io.EOF) {
			x.write(data)
			return
		}
		if err != nil {
			x.abortForOrigin(response.Response, err)
		}
		x.writeAndFlush(data)
	}
}

func (x *exchange) getLength(response *bufferedResponse) int64 {
	if response.isComplete() && x.r.Method == http.MethodGet {
		return response.available
	}
	return response.Length
}

func (x *exchange) copyHeaders(from http.Header, names []string) {
	for _, name := range names {
		// Cache-Control can come in several lines, and the engine reads one.
		values := from[name]
		if name != "Cache-Control" {
			values = values[:min(1, len(values))]
		}
		if value := strings.Join(values, ", "); value != "" && len(value) <= maxHeaderValue && x.w.Header()[name] == nil {
			x.w.Header()[name] = []string{value}
		}
	}
}

// writeHeader writes the headers. length is -1 if unknown.
func (x *exchange) writeHeader(status int, length int64) {
	header := x.w.Header()
	if length >= 0 {
		header["Content-Length"] = []string{strconv.FormatInt(length, 10)}
	}
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // so that none is guessed
	}
	if x.isBypass {
		relay.DescribeBypass(header)
	}
	x.status = status
	x.w.WriteHeader(status)
}

// setEngineHeader sets one of the headers that clients must not see.
func (x *exchange) setEngineHeader(name, value string) {
	if !x.isBypass {
		x.w.Header().Set(name, value)
	}
}

// write aborts the exchange if the engine has disconnected.
func (x *exchange) write(data []byte) {
	if len(data) == 0 {
		return
	}
	if _, err := x.w.Write(data); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// writeAndFlush is write for bytes that are not the last.
func (x *exchange) writeAndFlush(data []byte) {
	if relay.Send(x.w, data) != nil {
		panic(http.ErrAbortHandler)
	}
}

// abortForOrigin is abort after an origin's fault.
func (x *exchange) abortForOrigin(response *origin.Response, err error) {
	response.RecordFailure(err)
	x.abort()
}

// abort ends a response that has begun, so that it is neither stored nor taken as complete.
func (x *exchange) abort() {
	x.status = http.StatusBadGateway
	panic(http.ErrAbortHandler)
}

package gateway

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Varnish fails a fetch in the same way for a response that it rejects as for overload, so no
// malformed response may reach it.

// abortDelay is the time that Varnish gets to begin delivering a response whose body has failed.
const abortDelay = 100 * time.Millisecond

// validateStatus rejects a status that is out of range, or that responds to something not requested.
func (x *exchange) validateStatus(request *http.Request, status int) error {
	hasHeader := func(name string) bool { return request.Header.Get(name) != "" }
	var isValid bool
	switch status {
	case http.StatusSwitchingProtocols:
		isValid = hasHeader("Upgrade")
	case http.StatusNotModified:
		isValid = !MayStore(x.in) || hasHeader("If-None-Match") || hasHeader("If-Modified-Since")
	default:
		isValid = status >= http.StatusOK
	}
	if !isValid {
		return fmt.Errorf("status %03d is not a valid response to the request", status)
	}
	return nil
}

// delayedAbortBody makes a failed body reach the client as a truncated response, and not as a 503.
type delayedAbortBody struct {
	io.ReadCloser
	varnish *http.ResponseController
	// needsFlush is false for a body with no length, which the proxy flushes from another goroutine.
	needsFlush bool
}

func (b delayedAbortBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		if b.needsFlush {
			_ = b.varnish.Flush()
		}
		time.Sleep(abortDelay)
	}
	return n, err
}

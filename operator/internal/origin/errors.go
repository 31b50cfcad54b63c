package origin

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// The errors that a validator can wrap. Any other error means that the transfer failed.
var (
	// ErrCorrupt is a response that does not match its hash.
	ErrCorrupt = errors.New("corrupt data")
	// ErrIncomplete is a document that ends early.
	ErrIncomplete = errors.New("incomplete response")
	// ErrDeclined is a working server's rejection of one request.
	ErrDeclined = errors.New("declined")
)

var (
	// ErrCanceled is the error of a target whose response was no longer needed.
	ErrCanceled = errors.New("request canceled")
	// ErrLoop is this cache's own response to its mark in CDN-Loop.
	ErrLoop = errors.New("the request came back to this cache")
)

var (
	errTimeout     = errors.New("timeout waiting for a response")
	errUnreachable = errors.New("unreachable")
	errSlowConnect = errors.New("timeout waiting for a connection")
	errDropped     = errors.New("connection closed without a response")
)

// StatusError is a response with an unexpected status.
type StatusError int

func (s StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("responded with %d %s", int(s), http.StatusText(int(s))))
}

func (s StatusError) isServerFault() bool {
	return s >= http.StatusInternalServerError || s == http.StatusTooManyRequests
}

// RedirectError is a redirect that was not followed.
type RedirectError struct {
	Status   int
	Location string
}

func (e *RedirectError) Error() string {
	return fmt.Sprintf("redirects to %.200q, which is neither an origin nor in access.destinations", e.Location)
}

func (e *RedirectError) Unwrap() error { return StatusError(e.Status) }

// IsNotFound reports whether a server responded with 404 or 410.
func IsNotFound(err error) bool {
	return errors.Is(err, StatusError(http.StatusNotFound)) || errors.Is(err, StatusError(http.StatusGone))
}

// IsMissing is IsNotFound, or the 403 with which S3 responds for a key that does not exist.
func IsMissing(err error) bool {
	return IsNotFound(err) || errors.Is(err, StatusError(http.StatusForbidden))
}

// IsVerdict reports whether an error is the server's own response, and not a failure to obtain one.
func IsVerdict(err error) bool {
	_, hasStatus := errors.AsType[StatusError](err)
	return hasStatus || errors.Is(err, ErrCorrupt) || errors.Is(err, ErrIncomplete) || errors.Is(err, ErrDeclined)
}

// isServerFault reports whether an error counts against the server's health.
func isServerFault(err error) bool {
	if status, ok := errors.AsType[StatusError](err); ok {
		return status.isServerFault()
	}
	return !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrDeclined)
}

package fetcher

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// errorResponse is what a client gets when no target gave a valid response.
type errorResponse struct {
	status int
	// reason is one short line of ASCII, for an engine that generates its own error page.
	reason      string
	contentType string
	body        []byte
}

func newTextError(status int, text string) errorResponse {
	reason := strings.Map(func(c rune) rune {
		if c < ' ' || c > '~' {
			return '?'
		}
		return c
	}, strings.ReplaceAll(text, "\n", "; "))
	return errorResponse{status, reason[:min(len(reason), maxHeaderValue)], "text/plain; charset=utf-8", []byte(text + "\n")}
}

// sendFailure sends a server's verdict, which moves the client to its next server. Without one it sends
// 403, which moves the client to its next proxy.
func (x *exchange) sendFailure(failure *origin.Failure) {
	if query, ok := errors.AsType[*queryError](failure.Err()); ok {
		x.sendQueryError(query)
		return
	}
	verdict := failure.GetNamedVerdict(x.targets)
	if x.acceptsAnyVerdict || x.namesCache() {
		verdict = failure.GetAnyVerdict(x.targets)
	}
	status, text := http.StatusBadGateway, fmt.Sprint(failure.Err())
	if redirect, ok := errors.AsType[*origin.RedirectError](verdict); ok {
		x.w.Header().Set("Location", redirect.Location)
		status = redirect.Status
	} else if code, ok := errors.AsType[origin.StatusError](verdict); ok && code >= http.StatusBadRequest {
		status = int(code)
	} else if verdict == nil {
		status, text = http.StatusForbidden, x.explainProxyFailure(failure)
	}
	x.sendError(newTextError(status, text))
}

func (x *exchange) explainProxyFailure(failure *origin.Failure) string {
	switch err := failure.Err(); {
	case err == nil:
		return fmt.Sprintf("no origin has this repository or servlet, and %q is not in access.destinations", plan.NormalizeHost(x.r.Host))
	case x.getNamedTarget().Server != nil || x.namesCache():
		return err.Error()
	default:
		return fmt.Sprintf("%q is not in access.destinations, and the origins failed:\n%v", plan.NormalizeHost(x.r.Host), err)
	}
}

// sendError sends a response that must neither be stored nor replace a stored one.
func (x *exchange) sendError(response errorResponse) {
	x.w.Header().Set("Cache-Control", "no-store")
	x.w.Header().Set("Content-Type", response.contentType)
	x.setEngineHeader(engine.HeaderFailed, response.reason)
	x.writeHeader(response.status, int64(len(response.body)))
	x.write(response.body)
}

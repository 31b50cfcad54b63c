package gateway

import (
	"errors"
	"maps"
	"net/http"
	"strconv"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

// reply is an answer that the gateway gives in an origin's place.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func plainly(status int, text string) reply {
	return reply{status: status, header: http.Header{"Content-Type": {"text/plain"}}, body: []byte(text + "\n")}
}

// failure is the answer for origins that gave none. The cause is in the log, and not for clients.
func failure(err error) reply {
	switch {
	case errors.Is(err, errTimeout):
		return plainly(http.StatusGatewayTimeout, "no origin answered in time")
	case errors.Is(err, errUpload):
		return plainly(http.StatusBadRequest, err.Error())
	case errors.Is(err, errOverload):
		return plainly(http.StatusServiceUnavailable, err.Error())
	default:
		return plainly(http.StatusBadGateway, "no origin gave a good answer")
	}
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, errOverload) {
		refuse(w, r, engine.RefusedOverload, failure(err))
	} else {
		failure(err).write(w)
	}
}

func refuse(w http.ResponseWriter, r *http.Request, reason engine.Result, answer reply) {
	// The VCL does not see a piped answer, and could not remove the header.
	if !piped(r) {
		w.Header().Set(headerRefused, string(reason))
	}
	answer.write(w)
}

func (r reply) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Length", strconv.Itoa(len(r.body)))
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body)
}

package squid

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/origin"
)

// destination proxies any GET or HEAD to one of the hosts in access.destinations.
type destination struct {
	pool   *origin.Pool
	target origin.Target
}

func (d destination) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := &origin.Request{
		Pool: d.pool, Method: r.Method, URL: r.URL, Header: endToEnd(r.Header), Timeout: d.pool.GetTimeout(),
		// A plain proxy does not repeat a request for an arbitrary URL.
		IsSingleAttempt: true, ReturnsRedirects: true,
	}
	// One copy then serves every client.
	request.Header.Del("Accept-Encoding")
	response, failure := origin.Race(r.Context(), request, []origin.Target{d.target},
		func(response *origin.Response) (*origin.Response, error) { return response, nil })
	if failure != nil {
		status := http.StatusBadGateway
		if verdict, ok := errors.AsType[origin.StatusError](failure.Err()); ok && verdict >= http.StatusBadRequest {
			status = int(verdict)
		} else if errors.Is(failure.Err(), origin.ErrForbidden) {
			status = http.StatusForbidden
		}
		w.Header().Set(engine.HeaderFailed, "1")
		http.Error(w, failure.Err().Error(), status)
		return
	}
	defer response.Close()

	w.Header()["Content-Type"] = nil // so that none is guessed
	maps.Copy(w.Header(), endToEnd(response.Header))
	if strings.EqualFold(strings.Join(w.Header()["Vary"], ","), "Accept-Encoding") {
		w.Header().Del("Vary")
	}
	w.WriteHeader(response.Status)
	if _, err := io.Copy(flushing{w}, response); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// endToEnd leaves out the headers that are meant for one connection, for Squid or for us.
func endToEnd(header http.Header) http.Header {
	kept := header.Clone()
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		kept.Del(strings.TrimSpace(name))
	}
	maps.DeleteFunc(kept, func(name string, _ []string) bool {
		switch name {
		case "Connection", "Keep-Alive", "Te", "Trailer", "Upgrade", "X-Squid-Error":
			return true
		}
		return isInternal(name) || strings.HasPrefix(name, "Proxy-") || strings.HasPrefix(name, "Surrogate-")
	})
	return kept
}

// flushing passes each piece on as it comes.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(piece []byte) (int, error) {
	n, err := f.w.Write(piece)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}

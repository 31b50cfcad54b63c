package squid

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"strconv"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// statusFailedRefresh stands for a 5xx on its way through Squid, which would hide that behind its old
// copy. For CVMFS that copy is the better answer.
const statusFailedRefresh = http.StatusConflict

var errNoRoom = errors.New("there is no room for this answer in Squid")

// answer is a response on its way to Squid. It decides whether Squid stores it, and makes room.
type answer struct {
	http.ResponseWriter
	request *http.Request
	route   route
	daemon  *daemon
	// fetch is nil if the answer cannot be stored, whatever it is.
	fetch *fetch
	// scratch is charged for a large answer that is not stored.
	scratch *fetch
	passage *passage
	// stopKeepAlive is called when the headers are written, or the fetch ends without them.
	stopKeepAlive func()
	// conditional is set if Squid may be refreshing a copy.
	conditional bool

	decided, refused, storing, whole bool
	written                          int64
}

func (a *answer) WriteHeader(status int) {
	if a.decided {
		return
	}
	a.decided = true
	a.stopKeepAlive()
	header := a.Header()
	size, _ := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if a.request.Method == http.MethodGet && !a.passage.reserve(a.request.Context(), size, headerWait) {
		a.refused = true
		clear(header)
		// The fetcher will abort this connection, so the refusal must be whole before then.
		header.Set("Connection", "close")
		refuseOverload(a.ResponseWriter)
		_ = http.NewResponseController(a.ResponseWriter).Flush()
		return
	}
	failed, outcome := header[engine.HeaderFailed] != nil, header.Get(engine.HeaderTier)
	maps.DeleteFunc(header, func(name string, _ []string) bool { return isInternal(name) || name == "Cache-Status" })
	if a.route.service != plan.HTTP {
		// Squid would take an origin's slow clock for age, and keep the older Age through a 304.
		header.Del("Date")
		if header["Age"] == nil && !a.route.immutable {
			header.Set("Age", "0")
		}
	}

	unstored, bypassed := true, a.fetch == nil
	switch {
	case a.conditional && a.route.service != plan.CVMFS && status >= http.StatusInternalServerError:
		status, outcome = statusFailedRefresh, outcomeFailedRefresh
		fallthrough
	case failed:
		// To Squid, no-store alone means that the copy it has stays.
		header.Set("Cache-Control", "no-store")
		unstored = false
	case bypassed:
	case status == http.StatusNotModified:
		// Squid shares it among the clients that wait, and does not store it.
		unstored = false
	case status == http.StatusOK && a.hasLifetime():
		a.storing = size+pageSize <= a.passage.largest && a.fetch.admit(size)
		unstored, bypassed = !a.storing, !a.storing
	}
	if unstored {
		header.Set(headerUnstored, "1")
	}
	if outcome == "" && bypassed {
		outcome = outcomeBypass
	}
	if outcome != "" {
		header.Set(headerOutcome, outcome)
	}
	if a.storing && a.route.immutable {
		header.Set("Cache-Control", header.Get("Cache-Control")+", immutable")
	}
	a.ResponseWriter.WriteHeader(status)
}

// hasLifetime leaves only a destination's answers to Squid's guess at how long they stay fresh.
func (a *answer) hasLifetime() bool {
	header, control := a.Header(), a.Header()["Cache-Control"]
	switch {
	case engine.Mentions(control, "no-store"), engine.Mentions(control, "private"), header["Vary"] != nil, header["Set-Cookie"] != nil:
		// A PURGE does not reach the variants that Vary makes.
		return false
	case a.route.service == plan.HTTP:
		return true
	default:
		return engine.Mentions(control, "max-age=") || header["Expires"] != nil
	}
}

func (a *answer) Write(body []byte) (int, error) {
	a.WriteHeader(http.StatusOK)
	if a.refused || !a.passage.grow(a.request.Context(), a.written+int64(len(body))) {
		return 0, errNoRoom
	}
	a.makeRoom(len(body))
	return a.ResponseWriter.Write(body)
}

// makeRoom evicts as the answer flows, so that a large one does not keep its client waiting.
func (a *answer) makeRoom(more int) {
	a.written += int64(more)
	charged := a.fetch
	if !a.storing {
		if a.written < smallObject {
			return
		}
		if a.scratch == nil {
			a.scratch = a.daemon.index.scratch()
		}
		charged = a.scratch
	}
	victims := charged.grow(min(a.written, a.passage.largest))
	if err := a.daemon.purgeAll(context.WithoutCancel(a.request.Context()), victims); err != nil {
		slog.Warn("an eviction is put off", "error", err)
	}
}

// FlushError is what http.ResponseController calls.
func (a *answer) FlushError() error {
	a.WriteHeader(http.StatusOK)
	return http.NewResponseController(a.ResponseWriter).Flush()
}

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

// finish is called unless the answer was aborted.
func (a *answer) finish() {
	a.WriteHeader(http.StatusOK)
	a.makeRoom(0)
	a.whole = true
}

func (a *answer) end() {
	a.stopKeepAlive()
	stored, fetch, scratch := a.storing && a.whole && a.written <= a.passage.largest, a.fetch, a.scratch
	a.passage.end(func() {
		if fetch != nil {
			fetch.end(stored)
		}
		if scratch != nil {
			scratch.end(false)
		}
	})
}

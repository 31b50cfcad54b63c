package replicas

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/frontier"
	"cacheproxy.dev/cacheproxy/operator/internal/relay"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

const (
	// warmDeadline is the longest that a new replica fills before it goes ready.
	warmDeadline = time.Minute
	copiers      = 8
)

// wanted is an object to copy, and who has it.
type wanted struct {
	holding
	source view
}

// warmUp fills a new replica: with the keys that it will own, and then, while there is room, with the
// rest, since it will own those of the replica that it replaces.
func (g *Group) warmUp(ctx context.Context, sources []view) {
	if len(sources) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, warmDeadline)
	defer cancel()
	start := time.Now()
	objects := g.list(ctx, sources)
	var room atomic.Int64
	// Beyond this, the least useful objects would push out the most useful.
	room.Store(g.Sizing.Memory() * 4 / 5)
	g.copyAll(ctx, objects, true, &room)
	g.copyAll(ctx, objects, false, &room)
	slog.Info("filled from the other replicas", "objects", g.warmed.Load(), "took", time.Since(start).Round(time.Millisecond))
}

// inherit copies from a replica that is leaving the keys that now fall to this one.
func (g *Group) inherit(ctx context.Context, source view) {
	ctx, cancel := context.WithTimeout(ctx, warmDeadline)
	defer cancel()
	var room atomic.Int64
	room.Store(g.Sizing.Memory() / 3)
	g.copyAll(ctx, g.list(ctx, []view{source}), true, &room)
}

// list takes the sources' holdings in turn, so that the most useful of each come first.
func (g *Group) list(ctx context.Context, sources []view) []wanted {
	lists := make([][]holding, len(sources))
	var calls sync.WaitGroup
	for i, source := range sources {
		calls.Go(func() {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(source.alive, cancel)()
			if body, err := g.Members.call(ctx, http.MethodGet, source.address, holdingsPath); err == nil {
				defer body.Close()
				lists[i] = readHoldings(body, 2*g.Sizing.Holdings/int64(len(sources)))
			}
		})
	}
	calls.Wait()
	var objects []wanted
	for rank, more := 0, true; more; rank++ {
		more = false
		for i, list := range lists {
			if rank < len(list) {
				objects, more = append(objects, wanted{list[rank], sources[i]}), true
			}
		}
	}
	return objects
}

func (g *Group) copyAll(ctx context.Context, objects []wanted, onlyOwned bool, room *atomic.Int64) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range copiers {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(objects)) && room.Load() > 0 && ctx.Err() == nil; i = next.Add(1) - 1 {
				if objects[i].source.alive.Err() == nil {
					room.Add(-g.copyOne(ctx, objects[i], onlyOwned))
				}
			}
		})
	}
	workers.Wait()
}

// copyOne has the engine miss an object, which brings the request to copyFrom. It returns its size.
func (g *Group) copyOne(ctx context.Context, object wanted, onlyOwned bool) int64 {
	header := http.Header{engine.HeaderSource: {object.source.ID}}
	if onlyOwned {
		header.Set(engine.HeaderOnlyOwned, "1")
	}
	answer, err := g.askEngine(ctx, object.holding, header)
	if err != nil {
		return 0
	}
	defer answer.Body.Close()
	size, err := io.Copy(io.Discard, answer.Body)
	if err != nil || answer.StatusCode != http.StatusOK {
		return 0
	}
	g.warmed.Add(1)
	return size + 1024
}

// askEngine makes a request about this replica's lasting copy, as another replica would.
func (g *Group) askEngine(ctx context.Context, object holding, header http.Header) (*http.Response, error) {
	target := unixhttp.Target("replicas", object.host, object.uri)
	header.Set(engine.HeaderHop, "1")
	header.Set(frontier.HeaderID, "cacheproxy")
	return g.Engine.RoundTrip((&http.Request{Method: http.MethodGet, URL: target, Host: object.host, Header: header}).WithContext(ctx))
}

// copyFrom answers a miss with another replica's copy, at its true age, and never from an origin.
func (g *Group) copyFrom(source string, w http.ResponseWriter, r *http.Request) {
	answer, err := g.ask(source, r, http.Header{engine.HeaderOnlyHeld: {"1"}})
	if err == nil {
		defer answer.Body.Close()
	}
	if err != nil || answer.StatusCode != http.StatusOK || answer.ContentLength < 0 || relay.Bypasses(r) || g.outdated.has(r.RequestURI) {
		w.Header().Set(engine.HeaderFailed, "The replica has no copy")
		w.WriteHeader(http.StatusGatewayTimeout)
		return
	}
	relay.CopyHeaders(w.Header(), answer.Header, answerHeaders)
	// The engine rounds it down, so an answer would grow younger with every copy.
	age, _ := strconv.Atoi(answer.Header.Get("Age"))
	w.Header().Set("Age", strconv.Itoa(age+1))
	if _, err := pass(w, r, answer); err != nil {
		panic(http.ErrAbortHandler)
	}
	g.holdings.add(r.RequestURI, r.Host)
}

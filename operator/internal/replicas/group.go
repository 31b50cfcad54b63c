package replicas

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// Options connect a Group to the rest of the cache.
type Options struct {
	Members *Members
	Sizing  plan.Sizing
	// Engine takes requests past the ACL.
	Engine http.RoundTripper
	// State is asked at each ping. An error says that this replica cannot serve the others.
	State func(context.Context) (State, error)
	// Purge purges this replica alone.
	Purge func(ctx context.Context, target string, prefix bool) error
}

// Group is this replica's part in the whole.
type Group struct {
	Options
	holdings  *holdings
	refreshes journal
	outdated  outdated

	owners                     atomic.Uint64
	fetches, fallbacks, warmed atomic.Uint64
}

// New returns a Group that shares nothing until it runs.
func New(options Options) *Group {
	return &Group{Options: options, outdated: newOutdated(), holdings: newHoldings(options.Sizing.Holdings)}
}

// Share keeps the engine's ring in line with the replicas until ctx ends. First it fills the engine
// from the others, and then calls warm. Members must have been surveyed.
func (g *Group) Share(ctx context.Context, sharder engine.Sharder, warm func()) {
	var ring []engine.Replica
	follow := func() error {
		next := g.Members.ring()
		if slices.Equal(ring, next) {
			return nil
		}
		if err := sharder.SetReplicas(ctx, next); err != nil {
			return err
		}
		ring = next
		g.owners.Store(uint64(len(ring)))
		slog.Info("the replicas have changed", "owners", max(len(ring), 1))
		return nil
	}

	var fills sync.WaitGroup
	defer fills.Wait()
	var leaving []view
	for first := true; ; first = false {
		var retry <-chan time.Time
		if err := follow(); err != nil && ctx.Err() == nil {
			slog.Warn("the replicas have changed, but the engine has not", "error", err)
			retry = time.After(2 * time.Second)
		}
		others := g.Members.others()
		if first {
			fills.Go(func() { g.followRefreshes(ctx, others) })
			fills.Go(func() {
				g.warmUp(ctx, slices.DeleteFunc(slices.Clone(others), func(v view) bool { return v.State == Apart }))
				warm()
			})
		}
		draining := slices.DeleteFunc(slices.Clone(others), func(v view) bool { return v.State != Draining })
		for _, other := range draining {
			if !first && !slices.ContainsFunc(leaving, func(v view) bool { return v.ID == other.ID }) {
				fills.Go(func() { g.inherit(ctx, other) })
			}
		}
		leaving = draining
		select {
		case <-ctx.Done():
			return
		case <-g.Members.changed:
		case <-retry:
		}
	}
}

// PurgeAll purges this replica and every other that answers.
func (g *Group) PurgeAll(ctx context.Context, target string, prefix bool) error {
	path := purgePath + "?" + url.Values{"target": {target}, "prefix": {strconv.FormatBool(prefix)}}.Encode()
	others := g.Members.others()
	errs := make([]error, len(others))
	var calls sync.WaitGroup
	for i, other := range others {
		calls.Go(func() {
			body, err := g.Members.call(ctx, http.MethodPost, other.address, path)
			if err != nil {
				errs[i] = fmt.Errorf("the replica at %s: %w", other.address, err)
				return
			}
			_ = body.Close()
		})
	}
	err := g.Purge(ctx, target, prefix)
	calls.Wait()
	return errors.Join(err, errors.Join(errs...))
}

// Record takes note of which objects are in demand.
func (g *Group) Record(transaction *engine.Transaction) {
	if transaction.Sample != "" {
		g.holdings.hit(transaction.Sample)
	}
}

// Snapshot reports on the sharing.
func (g *Group) Snapshot() snapshot.Replicas {
	return snapshot.Replicas{Owners: max(g.owners.Load(), 1), Fetches: g.fetches.Load(), Fallbacks: g.fallbacks.Load(), Warmed: g.warmed.Load()}
}

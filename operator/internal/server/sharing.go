package server

import (
	"context"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/replicas"
)

func (s *server) share(ctx context.Context, surveyed <-chan struct{}) {
	sharder, ok := s.engine.(engine.Sharder)
	if !ok || !s.applied.Load().plan.Shares() {
		return
	}
	select {
	case <-ctx.Done():
	case <-surveyed:
		s.group.Share(ctx, sharder, func() { s.health.warm.Store(true) })
	}
}

// replicaState is what the other replicas are told. They ask often, and so learn at once of a frozen engine.
func (s *server) replicaState(ctx context.Context) (replicas.State, error) {
	switch {
	case !s.health.warm.Load():
		return replicas.Apart, nil
	case s.health.draining.Load():
		return replicas.Draining, s.probe(ctx)
	default:
		return replicas.Serving, s.probe(ctx)
	}
}

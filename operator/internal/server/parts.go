package server

import (
	"context"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// part is how the server looks after one piece of a cache. Any of its fields may be unset.
type part struct {
	run func(ctx context.Context)
	// prepare does whatever can fail in taking a new plan, and commit the rest.
	prepare func(p *plan.Plan) (commit func(), err error)
	purge   func(ctx context.Context, target string, prefix bool) error
	report  func(*snapshot.Snapshot)
	// heap is the memory that it needs beyond the plan's sizing.
	heap int64
}

func (s *server) report(now *snapshot.Snapshot) {
	for _, part := range s.parts {
		if part.report != nil {
			part.report(now)
		}
	}
}

// prepare readies every part for a plan, and returns what makes them all take it.
func (s *server) prepare(p *plan.Plan) (commit func(), err error) {
	var commits []func()
	for _, part := range s.parts {
		if part.prepare == nil {
			continue
		}
		commit, err := part.prepare(p)
		if err != nil {
			return nil, err
		}
		commits = append(commits, commit)
	}
	return func() {
		for _, commit := range commits {
			commit()
		}
	}, nil
}

// purge empties this replica from the back to the front, so that no part is refilled from another.
func (s *server) purge(ctx context.Context, target string, prefix bool) error {
	for _, part := range s.parts {
		if part.purge == nil {
			continue
		}
		if err := part.purge(ctx, target, prefix); err != nil {
			return err
		}
	}
	if !s.health.started.Load() {
		return nil
	}
	return s.engine.Purge(ctx, target, prefix)
}

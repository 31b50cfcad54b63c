package server

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const (
	// The file is polled, which also sees through a ConfigMap's links and a bind mount. Its content
	// must be the same twice running, so that a file that is half written is not taken for an edit.
	pollInterval = 100 * time.Millisecond

	// A valid revision may fail for a passing reason, such as a Secret that is not there yet.
	retryInterval        = 2 * time.Second
	refusedRetryInterval = time.Minute
)

// follow applies the file's edits until the server is told to end.
func (s *server) follow(ctx context.Context, first *revision) {
	seen, tried := first.id, first.id
	var retry <-chan time.Time
	if s.applied.Load() != first {
		// It started on a fallback.
		retry = retryAfter(engine.ErrRefused)
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.Terminate:
			return
		case <-retry:
			tried = ""
		case <-poll.C:
		}
		content, err := document.ReadFile(s.File)
		id := document.Revision(content)
		steady := id == seen
		if seen = id; !steady || id == tried {
			continue
		}
		tried, retry = id, nil
		var next *revision
		if err == nil {
			next, err = s.parseRevision(content)
		}
		if err == nil {
			err = s.apply(ctx, next)
			retry = retryAfter(err)
		}
		if err != nil {
			s.reject(id, err)
		}
	}
}

func retryAfter(err error) <-chan time.Time {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, engine.ErrRefused):
		return time.After(refusedRetryInterval)
	default:
		return time.After(retryInterval)
	}
}

// apply makes a revision live, whole or not at all: the steps that can fail come first.
func (s *server) apply(ctx context.Context, next *revision) error {
	restartNeeded := next.plan.HoldTo(s.applied.Load().plan)
	commit, err := s.prepare(next.plan)
	if err != nil {
		return err
	}
	outputs, err := s.monitor.Prepare(next.plan)
	if err != nil {
		return err
	}
	if err := s.engine.Apply(ctx, next.plan); err != nil {
		outputs.Abort()
		return err
	}
	commit()
	outputs.Commit()
	s.applied.Store(next)
	s.updateConfig(func(config *snapshot.Config) {
		config.Applied, config.Rejected, config.RestartNeeded = next.id, nil, restartNeeded
		config.Reloads++
	})
	slog.Info("applied", "revision", next.id)
	if restartNeeded {
		slog.Warn("the new engine or storage takes effect at the next restart")
	}
	return nil
}

func (s *server) reject(id string, reason error) {
	s.updateConfig(func(config *snapshot.Config) {
		if config.Rejected == nil || config.Rejected.Revision != id {
			config.FailedReloads++
			slog.Error("refused: what runs is unchanged", "revision", id, "error", reason)
		}
		config.Rejected = &snapshot.Rejection{Revision: id, Message: reason.Error()}
	})
}

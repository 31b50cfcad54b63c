package server

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

const (
	probeTimeout = 3 * time.Second
	// downTooLong is far more than the engine takes to come back by itself.
	downTooLong = 30 * time.Second
	// transferGrace is how long transfers may go on after the drain delay. A pod's
	// terminationGracePeriodSeconds covers both.
	transferGrace = 55 * time.Second
	// Clients that still come after the drain delay show that their routes lag. They are served until
	// there is a lull, for at most so many delays more: outside Kubernetes they never stop coming.
	lull        = time.Second
	extraDelays = 3
)

type health struct {
	started, warm, draining atomic.Bool
	downSince               atomic.Pointer[time.Time]
	// lastClient is when a client's request last ended during the drain, in Unix nanoseconds.
	lastClient atomic.Int64
}

func (h *health) noteClient() {
	if h.draining.Load() {
		h.lastClient.Store(time.Now().UnixNano())
	}
}

// ready passes through the engine and the fetcher. It never depends on origins or peers: an outage
// there must not take every replica out of the Service.
func (s *server) ready(ctx context.Context) error {
	switch {
	case s.health.draining.Load():
		return errors.New("draining")
	case !s.health.started.Load():
		return errors.New("starting")
	case s.applied.Load().plan.Shares() && !s.health.warm.Load():
		return errors.New("filling from the other replicas")
	}
	return s.probe(ctx)
}

// live fails only when the engine stays down. An overloaded one is left alone, since a restart
// would empty it.
func (s *server) live(ctx context.Context) error {
	if !s.health.started.Load() || s.health.downSince.Load() == nil {
		return nil
	}
	err := s.probe(ctx)
	if since := s.health.downSince.Load(); since != nil && time.Since(*since) > downTooLong {
		return err
	}
	return nil
}

func (s *server) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := s.engine.Ready(ctx)
	if errors.Is(err, engine.ErrDown) {
		s.health.downSince.CompareAndSwap(nil, new(time.Now()))
	} else {
		s.health.downSince.Store(nil)
	}
	return err
}

// drain keeps serving while the Service's endpoints catch up, then waits for the last transfer.
func (s *server) drain(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	s.health.draining.Store(true)
	slog.Info("draining", "delay", s.DrainDelay)
	ctx, cancel := context.WithTimeout(ctx, s.DrainDelay+transferGrace)
	defer cancel()
	delay, lastCall := time.After(s.DrainDelay), time.Now().Add((1+extraDelays)*s.DrainDelay)
	s.tls.Drain()
	if err := s.engine.Drain(ctx); err != nil {
		slog.Warn("clients are not told to reconnect", "error", err)
	}
	for {
		select {
		case <-ctx.Done():
			slog.Warn("stopping before all transfers have finished")
			return
		case <-delay:
		}
		delay = time.After(100 * time.Millisecond)
		if time.Since(time.Unix(0, s.health.lastClient.Load())) < lull && time.Now().Before(lastCall) {
			continue
		}
		if stats, err := s.engine.Stats(ctx); err != nil || (stats.InFlight == 0 && s.tls.Idle()) {
			return
		}
	}
}

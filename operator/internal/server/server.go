// Package server is `cacheproxy serve`: it runs the engine, the fetcher and the monitors on one
// file, follows that file's edits, and shuts down without losing a request.
package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/monitor"
	"cacheproxy.dev/cacheproxy/operator/internal/replicas"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
	"cacheproxy.dev/cacheproxy/operator/internal/tlsfront"
)

// Options are the flags of `cacheproxy serve`.
type Options struct {
	File, FallbackFile, SecretsDir, PeerSecretFile, StateDir string

	Listen, ProxyListen, TLSListen, AdminListen, SNMPListen, PeerListen string
	Peers                                                               []string

	// DrainDelay is how long clients are still served once Terminate is closed.
	DrainDelay time.Duration
	// Terminate is closed to ask for an orderly end.
	Terminate <-chan struct{}
	AccessLog io.Writer
}

type server struct {
	Options
	engine  engine.Engine
	monitor *monitor.Monitor
	group   *replicas.Group
	tls     *tlsfront.Front
	// parts are the rest, from the origins to the engine.
	parts []part

	// applied is the revision that runs.
	applied  atomic.Pointer[revision]
	health   health
	configMu sync.Mutex
	config   snapshot.Config
}

// Run serves until ctx ends, which stops it at once, or until it has drained.
func Run(ctx context.Context, options Options) error {
	first, err := options.readRevision()
	if err != nil {
		return err
	}
	release, err := claimStateDir(&options.StateDir)
	if err != nil {
		return err
	}
	defer release()
	if err := prepareProcess(); err != nil {
		return err
	}
	s, err := newServer(options, first)
	if err != nil {
		return err
	}
	closeListeners, err := s.listen()
	if err != nil {
		return err
	}
	defer closeListeners()
	outputs, err := s.monitor.Prepare(first.plan)
	if err != nil {
		return err
	}
	outputs.Commit()

	// The monitors outlast the engine, to write out its last requests.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stopBackground()
	workers.Go(func() { s.monitor.Run(background) })
	for _, part := range s.parts {
		if part.run != nil {
			workers.Go(func() { part.run(background) })
		}
	}
	surveyed := make(chan struct{})
	workers.Go(func() { s.group.Members.Run(background, surveyed) })

	serveTLS, err := s.tls.Prepare(first.plan)
	if err != nil {
		return err
	}
	if err := s.start(ctx, first); err != nil {
		return err
	}
	defer s.engine.Stop()
	serveTLS()
	s.health.started.Store(true)
	slog.Info("serving", "listen", s.Listen, "services", first.plan.Services(), "memoryMiB", first.plan.Sizing.Memory()>>20, "revision", first.id)

	sharing, stopSharing := context.WithCancel(ctx)
	defer stopSharing()
	workers.Go(func() { s.share(sharing, surveyed) })
	s.follow(ctx, first)
	stopSharing()
	s.drain(ctx)
	return nil
}

// start runs the engine on the first revision. If that revision's varnish block is refused, it runs
// the rest of the revision, and so its ACL, with the newest earlier block that works.
func (s *server) start(ctx context.Context, first *revision) error {
	refusal := s.engine.Start(ctx, first.plan)
	if refusal == nil {
		s.updateConfig(func(config *snapshot.Config) { config.Applied = first.id })
	}
	if !errors.Is(refusal, engine.ErrRefused) {
		return refusal
	}
	blocks, err := readFallbacks(s.FallbackFile)
	if err != nil {
		return errors.Join(refusal, err)
	}
	for _, block := range blocks {
		fallback, err := s.withVarnish(first, block)
		if err == nil {
			err = s.engine.Start(ctx, fallback.plan)
		}
		if err == nil {
			slog.Warn("started on an earlier varnish block")
			s.applied.Store(fallback)
			s.reject(first.id, refusal)
			return nil
		}
	}
	return refusal
}

func (s *server) state() monitor.State {
	ready := s.ready(context.Background()) == nil
	s.configMu.Lock()
	defer s.configMu.Unlock()
	return monitor.State{Config: s.config, Ready: ready, Draining: s.health.draining.Load()}
}

func (s *server) updateConfig(update func(*snapshot.Config)) {
	s.configMu.Lock()
	defer s.configMu.Unlock()
	update(&s.config)
}

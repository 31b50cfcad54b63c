package monitor

import (
	"context"
	"sync"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const (
	// reuse is how long a good reading of the engine serves further callers. Each reading starts a process.
	reuse        = 200 * time.Millisecond
	statsTimeout = 3 * time.Second
)

// engineReader shares one reading of the engine among its callers.
type engineReader struct {
	stats func(context.Context) (engine.Stats, error)

	mu sync.Mutex
	// busy is set during a reading, and closed at its end.
	busy  chan struct{}
	taken time.Time
	state snapshot.Engine
	pids  []int

	evictions, overflows rising
}

func (r *engineReader) read(ctx context.Context) (snapshot.Engine, []int) {
	r.mu.Lock()
	if r.busy == nil && (!r.state.Up || time.Since(r.taken) > reuse) {
		r.busy = make(chan struct{})
		go r.refresh(context.WithoutCancel(ctx))
	}
	busy := r.busy
	r.mu.Unlock()

	if busy != nil {
		select {
		case <-busy:
		case <-ctx.Done():
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state, r.pids
}

func (r *engineReader) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, statsTimeout)
	defer cancel()
	stats, err := r.stats(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.state, r.pids = r.down(&stats, err), nil
	} else {
		r.state, r.pids = r.up(&stats), stats.PIDs
	}
	close(r.busy)
	r.busy, r.taken = nil, time.Now()
}

func (r *engineReader) up(stats *engine.Stats) snapshot.Engine {
	r.evictions.advance(stats.Evictions)
	r.overflows.advance(stats.WorkspaceOverflows)
	state := snapshot.Engine{
		Name: stats.Name, Version: stats.Version, Up: true,
		Restarts: stats.Restarts, Evictions: r.evictions.total, WorkspaceOverflows: r.overflows.total,
		Objects: stats.Objects, Threads: stats.Threads, Connections: stats.Connections, InFlight: stats.InFlight,
		Native: stats.Native,
	}
	for _, store := range stats.Stores {
		state.Stores = append(state.Stores, snapshot.Store(store))
	}
	return state
}

// down takes from stats what an engine knows without its program.
func (r *engineReader) down(stats *engine.Stats, cause error) snapshot.Engine {
	return snapshot.Engine{
		Name: stats.Name, Version: stats.Version, Error: cause.Error(),
		Restarts: max(stats.Restarts, r.state.Restarts), Evictions: r.evictions.total, WorkspaceOverflows: r.overflows.total,
	}
}

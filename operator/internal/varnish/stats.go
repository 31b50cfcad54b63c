package varnish

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/process"
)

// counters reads varnishstat, and carries each backend's counts from one VCL to the next.
type counters struct {
	mu sync.Mutex
	// loaded is the last reading of the backends of the VCLs that were loaded then.
	loaded map[string]engine.Counter
	// retired sums, by backend, what VCLs had counted when they went.
	retired map[string]uint64
}

func (c *counters) read(ctx context.Context, d *daemon) (map[string]engine.Counter, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output, err := d.tool(ctx, "stat", "-n", d.workDir, "-t", "1", "-j").Output()
	if err != nil {
		return nil, fmt.Errorf("varnishstat: %w", err)
	}
	var report struct {
		Counters map[string]struct {
			Description string `json:"description"`
			Flag        string `json:"flag"`
			Value       uint64 `json:"value"`
		} `json:"counters"`
	}
	if err := json.Unmarshal(output, &report); err != nil {
		return nil, fmt.Errorf("varnishstat: %w", err)
	}
	all := make(map[string]engine.Counter, len(report.Counters))
	backends := map[string]engine.Counter{}
	for name, read := range report.Counters {
		counter := engine.Counter{Value: read.Value, Gauge: read.Flag != "c", Description: read.Description}
		switch {
		case strings.Contains(name, ".replica_"):
			// These backends only name replicas, and the names never repeat.
		case strings.HasPrefix(name, "VBE."):
			backends[name] = counter
		default:
			all[name] = counter
		}
	}
	maps.Copy(all, c.foldBackends(backends))
	return all, nil
}

// foldBackends turns "VBE.<vcl>.<backend>.<counter>" into sums named "VBE.<backend>.<counter>".
func (c *counters) foldBackends(loaded map[string]engine.Counter) map[string]engine.Counter {
	withoutVCL := func(name string) string { return "VBE." + strings.SplitN(name, ".", 3)[2] }
	if c.retired == nil {
		c.retired = map[string]uint64{}
	}
	for name, last := range c.loaded {
		if !last.Gauge && loaded[name].Value < last.Value {
			c.retired[withoutVCL(name)] += last.Value
		}
	}
	c.loaded = loaded
	sums := map[string]engine.Counter{}
	for name, counter := range loaded {
		name = withoutVCL(name)
		if sum, seen := sums[name]; seen {
			counter.Value += sum.Value
		} else {
			counter.Value += c.retired[name]
		}
		sums[name] = counter
	}
	return sums
}

var varnishVersion = sync.OnceValue(func() string { return process.Version(program("d"), "-V") })

// Stats implements engine.Engine.
func (e *Engine) Stats(ctx context.Context) (engine.Stats, error) {
	stats := engine.Stats{Name: "varnish", Version: varnishVersion(), Restarts: e.restarts.Load()}
	d := e.daemon.Load()
	if d == nil {
		return stats, engine.ErrDown
	}
	native, err := e.counters.read(ctx, d)
	if err != nil {
		return stats, err
	}
	stats.Native = native
	stats.PIDs = []int{d.PID, int(d.child.Load())}
	stats.Objects = native["MAIN.n_object"].Value
	stats.Evictions = native["MAIN.n_lru_nuked"].Value
	stats.Threads = native["MAIN.threads"].Value
	for _, name := range slices.Sorted(maps.Keys(native)) {
		value := native[name].Value
		switch kind, rest, _ := strings.Cut(name, "."); {
		case kind == "SMA" && strings.HasSuffix(rest, ".g_bytes"):
			store := strings.TrimSuffix(rest, ".g_bytes")
			stats.Stores = append(stats.Stores, engine.Store{Name: store, Used: value, Size: value + native["SMA."+store+".g_space"].Value})
		case kind == "MAIN" && strings.HasPrefix(rest, "ws_") && strings.HasSuffix(rest, "_overflow"):
			stats.WorkspaceOverflows += value
		case kind == "MEMPOOL" && strings.HasPrefix(rest, "sess") && strings.HasSuffix(rest, ".live"):
			stats.Connections += value
		case kind == "MEMPOOL" && strings.HasPrefix(rest, "req") && strings.HasSuffix(rest, ".live"):
			stats.InFlight += value
		}
	}
	return stats, nil
}

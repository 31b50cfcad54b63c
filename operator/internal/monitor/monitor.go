// Package monitor counts what a cache does, and feeds every monitoring output from one snapshot of that.
package monitor

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/accesslog"
	"cacheproxy.dev/cacheproxy/operator/internal/elasticsearch"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/metrics"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
	"cacheproxy.dev/cacheproxy/operator/internal/snmp"
	"cacheproxy.dev/cacheproxy/operator/internal/version"
)

// lastWords is how long a blocked standard output or a dead peer may hold up the exit.
const lastWords = 2 * time.Second

// Options connect a Monitor to the rest of the cache.
type Options struct {
	Stats   func(context.Context) (engine.Stats, error)
	Origins func() []snapshot.Origin
	State   func() State
	// Parts, unless nil, fills in what the optional parts of the cache count.
	Parts func(*snapshot.Snapshot)

	// Stdout takes the access log.
	Stdout     io.Writer
	SNMPListen string
	// Peers is nil for a cache that has no other replicas.
	Peers      snmp.Peers
	SecretsDir string
}

// State is what only the supervisor knows.
type State struct {
	Config          snapshot.Config
	Ready, Draining bool
}

// Monitor is safe for concurrent use.
type Monitor struct {
	options  Options
	started  time.Time
	instance string
	plan     atomic.Pointer[plan.Plan]
	groups   atomic.Pointer[[]originGroup]
	state    atomic.Pointer[State]

	traffic   *traffic
	engine    engineReader
	origins   origins
	processes processes
	history   history

	log      *accesslog.Log
	agent    snmp.Agent
	reporter elasticsearch.Reporter
	outputs  outputs
}

// New returns a Monitor whose optional outputs are off until a Change is committed.
func New(options Options) *Monitor {
	m := &Monitor{options: options, started: time.Now(), traffic: newTraffic(), log: accesslog.New(options.Stdout)}
	m.instance, _ = os.Hostname() // It is only a label.
	m.plan.Store(&plan.Plan{})
	m.groups.Store(new([]originGroup))
	m.state.Store(&State{})
	m.engine.stats = options.Stats
	m.history.add(sample{time: m.started})
	m.agent.Replicas = snmp.NewReplicas(m.Snapshot, options.Peers)
	m.reporter.Snapshot, m.reporter.Replicated = m.Snapshot, options.Peers != nil
	return m
}

// Record counts one request of a client, and logs it.
func (m *Monitor) Record(t engine.Transaction) {
	m.traffic.record(t)
	if format := m.plan.Load().AccessLog; format != "" && t.Detail != nil {
		m.log.Add(format, t)
	}
}

// ObserveFetch times one request that reached the fetcher.
func (m *Monitor) ObserveFetch(service plan.Service, elapsed time.Duration, status int) {
	m.traffic.observeFetch(service, elapsed, status)
}

// Run samples the counters and writes the access log until ctx ends, and then stops all outputs.
func (m *Monitor) Run(ctx context.Context) {
	var logging sync.WaitGroup
	logging.Go(func() { m.log.Run(ctx) })

	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			s := m.Snapshot(ctx)
			m.history.add(sampleOf(&s))
		case <-ctx.Done():
		}
	}

	stopped := make(chan struct{})
	go func() {
		m.outputs.stop()
		logging.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(lastWords):
	}
}

// Snapshot takes a reading. If ctx ends before the engine answers, what depends on it is as last read.
func (m *Monitor) Snapshot(ctx context.Context) snapshot.Snapshot {
	// State may probe the engine, and a poller must not wait for one that hangs.
	stateRead := make(chan struct{})
	go func() {
		m.state.Store(new(m.options.State()))
		close(stateRead)
	}()
	engineState, pids := m.engine.read(ctx)
	select {
	case <-stateRead:
	case <-ctx.Done():
	}

	p, state := m.plan.Load(), m.state.Load()
	s := snapshot.Snapshot{
		Time: time.Now(), Started: m.started,
		Name: p.Name, Site: p.Site, Instance: m.instance, Version: version.Version, Services: p.Services(),
		Ready: state.Ready, Draining: state.Draining, Config: state.Config,
		Engine:  engineState,
		Process: m.processes.read(pids),
	}
	s.Traffic, s.Refusals = m.traffic.read(s.Services)
	s.Origins, s.Upstream = m.origins.read(m.options.Origins)
	s.OriginGroups = groupHealth(*m.groups.Load(), s.Origins)
	if m.options.Parts != nil {
		m.options.Parts(&s)
	}
	s.Windows = m.history.windows(sampleOf(&s))
	s.Outputs.LogLines, s.Outputs.DroppedLogLines = m.log.Counts()
	s.Outputs.SNMPAnswers, s.Outputs.SNMPIgnored = m.agent.Counts()
	s.Outputs.ElasticsearchPosts, s.Outputs.ElasticsearchFailures = m.reporter.Counts()
	return s
}

// MetricsHandler serves /metrics.
func (m *Monitor) MetricsHandler() http.Handler { return metrics.Handler(m.Snapshot) }

// PeerHandler serves POST /counters to the other replicas. It trusts whoever reaches it.
func (m *Monitor) PeerHandler() http.Handler { return m.agent.Replicas }

// StatusHandler serves /status.
func (m *Monitor) StatusHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(m.Snapshot(r.Context())) // Only a caller that has gone makes this fail.
	})
}

package server

import (
	"context"
	"net"
	"net/http"
	"path/filepath"
	"runtime/debug"
	"time"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/disk"
	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/fetcher"
	"cacheproxy.dev/cacheproxy/operator/internal/gateway"
	"cacheproxy.dev/cacheproxy/operator/internal/monitor"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/readahead"
	"cacheproxy.dev/cacheproxy/operator/internal/replicas"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
	"cacheproxy.dev/cacheproxy/operator/internal/snmp"
	"cacheproxy.dev/cacheproxy/operator/internal/squid"
	"cacheproxy.dev/cacheproxy/operator/internal/tlsfront"
	"cacheproxy.dev/cacheproxy/operator/internal/varnish"
)

// newServer puts a cache together. Nothing runs yet.
func newServer(options Options, first *revision) (*server, error) {
	members, err := replicas.NewMembers(options.Peers, options.PeerSecretFile)
	if err != nil {
		return nil, err
	}
	s := &server{Options: options}
	s.applied.Store(first)
	s.group = replicas.New(replicas.Options{Members: members, Sizing: first.plan.Sizing, State: s.replicaState, Purge: s.purge})

	missPath := s.missPath
	if first.plan.Routes != nil {
		missPath = s.gatewayPath
	}
	misses, origins, err := missPath(first.plan)
	if err != nil {
		return nil, err
	}
	s.addTLS()
	var others snmp.Peers
	if len(options.Peers) > 0 {
		others = members
	}
	s.monitor = monitor.New(monitor.Options{
		Stats:      func(ctx context.Context) (engine.Stats, error) { return s.engine.Stats(ctx) },
		Origins:    origins,
		Parts:      s.report,
		State:      s.state,
		Stdout:     options.AccessLog,
		SNMPListen: options.SNMPListen,
		Peers:      others,
		SecretsDir: options.SecretsDir,
	})
	s.engine = s.newEngine(first.plan, engine.Options{
		StateDir:    options.StateDir,
		Listen:      options.Listen,
		ProxyListen: options.ProxyListen,
		Fetcher:     misses,
		Record: func(transaction engine.Transaction) {
			s.health.noteClient()
			s.group.Record(&transaction)
			s.monitor.Record(transaction)
		},
	})
	s.group.Engine = s.engine

	heap := first.plan.Sizing.Heap
	for _, part := range s.parts {
		heap += part.heap
	}
	debug.SetMemoryLimit(heap)
	return s, nil
}

func (s *server) newEngine(p *plan.Plan, options engine.Options) engine.Engine {
	if p.Engine == v1alpha1.EngineSquid {
		s.parts = append(s.parts, part{heap: squid.Heap(p)})
		return squid.New(options)
	}
	return varnish.New(options)
}

// missPath chains what a miss passes through, from the origins back to the engine.
func (s *server) missPath(p *plan.Plan) (http.Handler, func() []snapshot.Origin, error) {
	_, listenPort, _ := net.SplitHostPort(s.Listen)
	origins := fetcher.New(p, fetcher.Options{
		Engine: throughEngine{s},
		Expire: func(ctx context.Context, host, uri string, ttl time.Duration) error {
			return s.engine.Expire(ctx, host, uri, ttl)
		},
		Observe:    s.observeFetch,
		ListenPort: listenPort,
	})
	var next http.Handler = origins
	s.parts = append(s.parts, part{
		run:     origins.Run,
		prepare: func(p *plan.Plan) (func(), error) { return func() { origins.Apply(p) }, nil },
		purge:   origins.Purge,
	})
	watch := func(next http.Handler) http.Handler { return next }
	if p.CVMFS != nil {
		// It holds its objects behind the disk tier, which therefore stores only those that are used.
		ahead := readahead.New(p, filepath.Join(s.StateDir, "scratch"), throughEngine{s})
		next, watch = ahead.Serve(next), ahead.Watch
		s.parts = append(s.parts, part{
			run: ahead.Run, prepare: ahead.Prepare, purge: ahead.Purge,
			report: func(now *snapshot.Snapshot) { now.ReadAhead = new(ahead.Snapshot()) },
		})
	}
	if p.Disk != nil {
		tier, err := disk.Open(filepath.Join(s.StateDir, "disk"), p, s.SecretsDir, next, s.group.Members.SetDisk)
		if err != nil {
			return nil, nil, err
		}
		next = tier
		s.parts = append(s.parts, part{
			run: tier.Run, prepare: tier.Prepare, purge: tier.Purge,
			report: func(now *snapshot.Snapshot) { now.Disk = new(tier.Snapshot()) },
		})
	}
	s.parts = append(s.parts, part{report: func(now *snapshot.Snapshot) { now.Replicas = s.group.Snapshot() }})
	return watch(s.group.Forward(next)), origins.Origins, nil
}

// gatewayPath is a gateway's whole miss path.
func (s *server) gatewayPath(p *plan.Plan) (misses http.Handler, origins func() []snapshot.Origin, err error) {
	routes, err := gateway.New(p, s.StateDir, gateway.Hooks{
		Ask:     func(request *http.Request) (*http.Response, error) { return s.engine.RoundTrip(request) },
		Observe: s.observeFetch,
	})
	if err != nil {
		return nil, nil, err
	}
	s.parts = append(s.parts, part{prepare: routes.Prepare, report: func(now *snapshot.Snapshot) { now.Gateway = routes.Snapshot() }})
	return routes, routes.Origins, nil
}

func (s *server) addTLS() {
	s.tls = tlsfront.New(tlsfront.Options{Listen: s.TLSListen, Socket: filepath.Join(s.StateDir, varnish.TLSSocket), SecretsDir: s.SecretsDir})
	s.parts = append(s.parts, part{
		run: s.tls.Run, prepare: s.tls.Prepare,
		report: func(now *snapshot.Snapshot) { now.Certificates = s.tls.Snapshot() },
	})
}

// throughEngine is the engine, for a part that is made before it.
type throughEngine struct{ *server }

func (t throughEngine) RoundTrip(r *http.Request) (*http.Response, error) {
	return t.engine.RoundTrip(r)
}

func (s *server) observeFetch(service plan.Service, elapsed time.Duration, status int) {
	s.monitor.ObserveFetch(service, elapsed, status)
}

// Package squid runs Squid as the engine: it generates squid.conf, supervises Squid, stands between
// it and the fetcher, and decides what it keeps.
package squid

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/process"
)

// Engine is a supervised Squid.
type Engine struct {
	options engine.Options
	gate    *gate
	// public are the clients' addresses, and private is ours.
	public  []netip.AddrPort
	private netip.AddrPort

	daemon   atomic.Pointer[daemon]
	restarts atomic.Uint64
	stop     func()

	// changing is held for each change to Squid, and guards the fields below it.
	changing sync.Mutex
	plan     *plan.Plan
	instance instance
}

var _ engine.Engine = (*Engine)(nil)

// New returns an engine that is not yet started.
func New(options engine.Options) *Engine {
	return &Engine{options: options, instance: instance{Secret: rand.Text(), Identity: "cacheproxy-" + strings.ToLower(rand.Text())}}
}

// Start implements engine.Engine.
func (e *Engine) Start(ctx context.Context, p *plan.Plan) error {
	if _, err := exec.LookPath("squid"); err != nil {
		return errors.New("squid is not on PATH: install Squid 5 or later (it is often in /usr/sbin)")
	}
	public, err := e.options.FreeAddresses(ctx)
	if err != nil {
		return err
	}
	e.public, e.instance.Ports.Cache = public, portText(public[0])
	if len(public) > 1 {
		e.instance.Ports.Proxy = portText(public[1])
	}
	var descriptors unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &descriptors); err != nil {
		return err
	}
	e.instance.MaxDescriptors = min(descriptors.Max, maxDescriptors(p.Sizing))
	private, reservation, err := reservePort()
	if err != nil {
		return err
	}
	// Squid cannot reach a Unix socket.
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return errors.Join(err, reservation.Close())
	}
	e.plan, e.private = p, private
	e.instance.Ports.Private, e.instance.Ports.Fetcher = private, listener.Addr().(*net.TCPAddr).AddrPort()
	e.gate = &gate{
		fetcher: e.options.Fetcher, secret: e.instance.Secret, identity: e.instance.Identity,
		fetches: semaphore.NewWeighted(int64(p.Sizing.Fetches)), daemon: &e.daemon,
	}
	e.gate.apply(p)
	// Squid closes an idle connection after a minute, and must be the one to do so.
	server := &http.Server{Handler: e.gate, ReadHeaderTimeout: time.Minute, IdleTimeout: 3 * time.Minute, MaxHeaderBytes: 2 * plan.MaxRequestSize}
	go func() { _ = server.Serve(listener) }()
	if err := e.launch(ctx); err != nil {
		return errors.Join(err, server.Close(), reservation.Close())
	}
	stop := process.Supervise(ctx, "squid", &e.restarts, func() *process.Group { return e.daemon.Load().Group }, func(ctx context.Context) error {
		<-e.daemon.Load().logged
		return e.launch(ctx)
	})
	e.stop = func() {
		stop()
		<-e.daemon.Load().logged
		_ = errors.Join(server.Close(), reservation.Close())
	}
	return nil
}

func (e *Engine) settings(p *plan.Plan) (settings, error) {
	config, err := render(p, e.instance)
	keyRules, keyRulesErr := json.Marshal(p.GetKeyRules())
	return settings{config, string(keyRules)}, errors.Join(err, keyRulesErr)
}

// launch starts a Squid on the present plan, and returns once it serves.
func (e *Engine) launch(ctx context.Context) (err error) {
	e.changing.Lock()
	defer e.changing.Unlock()
	d := &daemon{
		name: newName(), index: newIndex(e.plan.Sizing), transit: newTransit(e.plan.Sizing),
		private: privateTransport(e.private), secret: e.instance.Secret,
		fetcher: e.instance.Ports.Fetcher, listening: make(chan struct{}, 1), logged: make(chan struct{}),
	}
	if d.applied, err = e.settings(e.plan); err != nil {
		return err
	}
	if err := d.start(ctx, e.private, e.options.Record); err != nil {
		return err
	}
	defer d.unlinkSegments()
	// Its first misses may come before it has answered us.
	e.daemon.Store(d)
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	if err := d.awaitPorts(ctx); err != nil {
		d.Kill()
		return err
	}
	d.serving.Store(true)
	return nil
}

func (e *Engine) load(ctx context.Context, p *plan.Plan) error {
	next, err := e.settings(p)
	if err != nil {
		return err
	}
	return e.daemon.Load().reload(ctx, next, append([]netip.AddrPort{e.private}, e.public...))
}

// Apply implements engine.Engine. Squid itself reloads only if its configuration differs.
func (e *Engine) Apply(ctx context.Context, p *plan.Plan) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	if err := e.load(ctx, p); err != nil {
		return err
	}
	e.plan = p
	e.gate.apply(p)
	return nil
}

// Drain implements engine.Engine.
func (e *Engine) Drain(ctx context.Context) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	e.instance.Draining = true
	return e.load(ctx, e.plan)
}

// Stop implements engine.Engine.
func (e *Engine) Stop() { e.stop() }

// Ready implements engine.Engine.
func (e *Engine) Ready(ctx context.Context) error {
	d := e.daemon.Load()
	if d == nil {
		return engine.ErrDown
	}
	return d.ready(ctx)
}

// RoundTrip implements engine.Engine, on Squid's private port.
func (e *Engine) RoundTrip(request *http.Request) (*http.Response, error) {
	d := e.daemon.Load()
	if d == nil {
		return nil, engine.ErrDown
	}
	uri := request.URL.RequestURI()
	if !strings.HasPrefix(uri, "/") || strings.HasPrefix(uri, "/squid-internal") || request.Method != http.MethodGet && request.Method != http.MethodHead {
		return nil, fmt.Errorf("%s %s is not a request that this cache serves", request.Method, uri)
	}
	header := http.Header{}
	maps.Copy(header, request.Header)
	// The private port skips the helper, so its work is done here.
	host := cmp.Or(request.Host, request.URL.Host)
	k := e.gate.routes.Load().getKey(host, uri)
	header.Set(headerHost, cmp.Or(k.host, none)+" "+url.PathEscape(cmp.Or(host, none)))
	if header.Get(engine.HeaderOnlyHeld) != "" {
		header.Set("Cache-Control", "only-if-cached")
	}
	return d.send(request.Context(), request.Method, k.url(d.fetcher), header)
}

// Purge implements engine.Engine.
func (e *Engine) Purge(ctx context.Context, target string, prefix bool) error {
	d := e.daemon.Load()
	return d.purgeAll(ctx, d.index.take(engine.CompilePurge(target, prefix).MatchString))
}

// settleTime is ample for Squid to read the headers that it has been sent.
const settleTime = time.Second

// Expire implements engine.Engine. Squid cannot shorten a lifetime, so the answer is purged at its end.
func (e *Engine) Expire(ctx context.Context, host, uri string, lifetime time.Duration) error {
	d, k := e.daemon.Load(), e.gate.routes.Load().getKey(host, uri)
	// The answer to a refresh takes the key only once Squid has read its headers, so one purge may be too soon.
	d.index.expire(k, cmp.Or(max(lifetime, 0), settleTime), func() {
		if err := d.purge(context.WithoutCancel(ctx), k); err != nil {
			slog.Warn("a Frontier answer outlives its lifetime", "error", err)
		}
	})
	if lifetime > 0 {
		return nil
	}
	return d.purge(ctx, k)
}

var squidVersion = sync.OnceValue(func() string { return process.Version("squid", "-v") })

// Stats implements engine.Engine.
func (e *Engine) Stats(ctx context.Context) (stats engine.Stats, err error) {
	stats = engine.Stats{Name: "squid", Version: squidVersion(), Restarts: e.restarts.Load()}
	d := e.daemon.Load()
	if d == nil {
		return stats, engine.ErrDown
	}
	if stats.InFlight, err = d.inFlight(ctx, e.private); err != nil {
		return stats, err
	}
	connections, err := socketsAt(e.public, unix.BPF_TCP_ESTABLISHED)
	if err != nil {
		return stats, err
	}
	stats.Connections, stats.Threads, stats.PIDs = uint64(len(connections)), 1, append([]int{d.PID}, children(d.PID)...)
	d.index.report(&stats)
	return stats, nil
}

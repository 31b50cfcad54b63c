// Package varnish runs Varnish or Vinyl Cache as the engine: it generates the VCL, supervises varnishd,
// and reads its counters and its log.
package varnish

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/process"
	"cacheproxy.dev/cacheproxy/operator/internal/unixhttp"
)

// Names in the state directory.
const (
	workDir       = "varnish"
	fetcherSocket = "fetcher.sock"
	privateSocket = "private.sock"
	// TLSSocket is where the TLS front hands clients on, with the PROXY protocol.
	TLSSocket = "tls.sock"
)

// Engine is a supervised varnishd.
type Engine struct {
	options  engine.Options
	identity string
	private  *http.Transport

	daemon    atomic.Pointer[daemon]
	restarts  atomic.Uint64
	counters  counters
	admission *admission
	stop      func()

	// changing is held for each change to varnishd, and guards the fields below it.
	changing sync.Mutex
	plan     *plan.Plan
	now      circumstances
}

var _ engine.Engine = (*Engine)(nil)

// New returns an engine that is not yet started.
func New(options engine.Options) *Engine {
	return &Engine{
		options:  options,
		identity: "cacheproxy-" + strings.ToLower(rand.Text()),
		private:  unixhttp.Transport(filepath.Join(options.StateDir, privateSocket)),
	}
}

// Start implements engine.Engine. After an error it may be called again.
func (e *Engine) Start(ctx context.Context, p *plan.Plan) error {
	if err := checkHost(e.options.StateDir); err != nil {
		return err
	}
	if _, err := e.options.FreeAddresses(ctx); err != nil {
		return err
	}
	e.plan = p
	e.admission = newAdmission(e.options.Fetcher, p.Sizing, e.childPID)
	fetcher, err := unixhttp.Serve(filepath.Join(e.options.StateDir, fetcherSocket), e.admission)
	if err != nil {
		return err
	}
	if err := e.launch(ctx); err != nil {
		return errors.Join(err, fetcher.Close())
	}
	stop := process.Supervise(ctx, "varnishd", &e.restarts, func() *process.Group { return e.daemon.Load().Group }, e.launch)
	e.stop = func() {
		stop()
		_ = fetcher.Close()
	}
	return nil
}

func checkHost(stateDir string) error {
	for _, ending := range []string{"d", "adm", "stat", "log"} {
		if _, err := exec.LookPath(program(ending)); err != nil {
			return fmt.Errorf("%s is not on PATH: install Varnish 7.1 or later, or Vinyl Cache (its daemon is often in /usr/sbin)", program(ending))
		}
	}
	var filesystem unix.Statfs_t
	if err := unix.Statfs(stateDir, &filesystem); err != nil {
		return err
	}
	if filesystem.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("the state directory %s is mounted noexec, but Varnish runs its compiled VCL from there: choose another with --state-dir", stateDir)
	}
	return nil
}

// launch starts a varnishd on the present plan, and returns once it serves and its log is read.
func (e *Engine) launch(ctx context.Context) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	d, err := startDaemon(ctx, &e.options, e.plan, e.identity, func(first bool) {
		e.admission.reset()
		if !first {
			e.restarts.Add(1)
		}
	})
	if err != nil {
		return err
	}
	if err := e.open(ctx, d); err != nil {
		d.Kill()
		return err
	}
	e.daemon.Store(d)
	return nil
}

func (e *Engine) open(ctx context.Context, d *daemon) error {
	if err := e.load(ctx, d, e.plan); err != nil {
		return err
	}
	// vcl_init and some parameters can only fail here.
	if err := d.command(ctx, "start"); err != nil {
		if e.plan.Varnish.VCL != "" || len(e.plan.Varnish.Parameters) > 0 {
			return fmt.Errorf("%w: %w", engine.ErrRefused, err)
		}
		return fmt.Errorf("varnishd did not start: %w", err)
	}
	// The log is read from its end, so requests count only once a probe has shown up in it.
	log := &transactionLog{usual: storeOwner(e.plan.Sizing, plan.CVMFS), record: e.record, stores: e.admission}
	go log.follow(context.WithoutCancel(ctx), d)
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	for !log.attached.Load() {
		err := e.Ready(ctx)
		select {
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("waiting for varnishd's log: %w", ctx.Err()), err)
		case <-d.Exited:
			return errors.New("varnishd ended as it started")
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (e *Engine) record(transaction engine.Transaction) {
	e.admission.finish(&transaction)
	if transaction.Result != internalResult {
		e.options.Record(transaction)
	}
}

func (e *Engine) load(ctx context.Context, d *daemon, p *plan.Plan) error {
	vcl, err := render(p, e.options.StateDir, e.now)
	if err != nil {
		return err
	}
	return d.apply(ctx, p, vcl, func() { _, _ = e.counters.read(ctx, d) })
}

// Apply implements engine.Engine.
func (e *Engine) Apply(ctx context.Context, p *plan.Plan) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	if err := e.load(ctx, e.daemon.Load(), p); err != nil {
		return err
	}
	e.plan = p
	return nil
}

// Drain implements engine.Engine.
func (e *Engine) Drain(ctx context.Context) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	e.now.Draining = true
	return e.load(ctx, e.daemon.Load(), e.plan)
}

// SetReplicas implements engine.Sharder.
func (e *Engine) SetReplicas(ctx context.Context, replicas []engine.Replica) error {
	e.changing.Lock()
	defer e.changing.Unlock()
	e.now.Replicas = replicas
	return e.load(ctx, e.daemon.Load(), e.plan)
}

// Purge implements engine.Engine. A ban covers every Host's copy, which a lookup would not.
func (e *Engine) Purge(ctx context.Context, target string, prefix bool) error {
	ban := []string{"ban", "req.url", "==", target}
	switch {
	case prefix && (target == "" || target == "/"):
		// A ban that needs no request frees the memory at once.
		ban = []string{"ban", "obj.status", "!=", "0"}
	case prefix:
		ban = []string{"ban", "req.url", "~", engine.CompilePurge(target, prefix).String()}
	}
	return e.daemon.Load().command(ctx, ban...)
}

// Stop implements engine.Engine.
func (e *Engine) Stop() { e.stop() }

func (e *Engine) childPID() int {
	if d := e.daemon.Load(); d != nil {
		return int(d.child.Load())
	}
	return 0
}

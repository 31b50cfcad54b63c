// Package tlsfront ends clients' TLS and HTTP/2, and passes their requests to the engine with
// their real addresses. All that decides on a request stays in the engine.
package tlsfront

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pires/go-proxyproto"
	"golang.org/x/net/netutil"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

const (
	// renewInterval is how often the Secrets are read. Polling sees through a volume's links.
	renewInterval    = 500 * time.Millisecond
	handshakeTimeout = 10 * time.Second
)

// Options are what the front needs besides a plan.
type Options struct {
	// Listen is the clients' address. It is bound only while the plan has certificates.
	Listen string
	// Socket is the engine's, where it expects the PROXY protocol.
	Socket     string
	SecretsDir string
}

// Front is the TLS terminator.
type Front struct {
	options  Options
	proxy    *httputil.ReverseProxy
	draining atomic.Bool
	inFlight atomic.Int64

	plan         atomic.Pointer[plan.Plan]
	certificates atomic.Pointer[[]certificate]

	// mu orders the changes to the fields above, and guards those below.
	mu       sync.Mutex
	listener net.Listener
	server   *http.Server
}

// New returns a front that does not yet listen.
func New(options Options) *Front {
	f := &Front{options: options}
	f.proxy = newProxy(options.Socket, f.draining.Load)
	f.certificates.Store(new([]certificate))
	return f
}

// Prepare reads a plan's certificates and binds the port, and returns the function that serves them.
func (f *Front) Prepare(p *plan.Plan) (commit func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	certificates, err := f.load(p.Certificates)
	if err != nil {
		return nil, err
	}
	if len(certificates) > 0 && f.listener == nil {
		if f.listener, err = new(net.ListenConfig).Listen(context.Background(), "tcp", f.options.Listen); err != nil {
			return nil, fmt.Errorf("--tls-listen: %w", err)
		}
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.plan.Store(p)
		f.use(certificates)
		if len(certificates) == 0 {
			f.unbind()
		} else if f.server == nil {
			f.serve(p.Sizing)
		}
	}, nil
}

// load refuses an edit that adds a Secret with no certificate. At the start one good Secret is
// enough, so that a bad one cannot keep a restarted pod from serving the other names.
func (f *Front) load(secrets []string) ([]certificate, error) {
	if len(secrets) > 0 && f.options.SecretsDir == "" {
		return nil, errors.New("spec.tls needs --secrets-dir, which holds each certificate as NAME/tls.crt and NAME/tls.key")
	}
	var certificates []certificate
	var problems []error
	for i, secret := range secrets {
		c, known := f.current(secret)
		if c = c.reread(f.options.SecretsDir); c.inUse == nil && !known {
			problems = append(problems, fmt.Errorf("spec.tls.certificates[%d]: the Secret %s: %w", i, secret, c.problem))
		}
		certificates = append(certificates, c)
	}
	if starting := f.plan.Load() == nil; starting && len(problems) < len(secrets) {
		return certificates, nil
	}
	return certificates, errors.Join(problems...)
}

func (f *Front) current(secret string) (c certificate, known bool) {
	all := *f.certificates.Load()
	if i := slices.IndexFunc(all, func(c certificate) bool { return c.secret == secret }); i >= 0 {
		return all[i], true
	}
	return certificate{secret: secret}, false
}

func (f *Front) use(certificates []certificate) {
	for _, c := range certificates {
		was, _ := f.current(c.secret)
		c.report(was)
	}
	f.certificates.Store(&certificates)
}

func (f *Front) serve(sizing plan.Sizing) {
	// The engine could not work on more requests than this, so further ones wait here, at less cost.
	slots := make(chan struct{}, sizing.Threads)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case slots <- struct{}{}:
				defer func() { <-slots }()
				f.forward(w, r)
			case <-r.Context().Done():
			}
		}),
		TLSConfig: &tls.Config{
			MinVersion: tls.VersionTLS12,
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
				return choose(*f.certificates.Load(), hello)
			},
		},
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: 100, MaxReceiveBufferPerConnection: 512 << 10},
		ReadHeaderTimeout: handshakeTimeout,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    plan.MaxGatewayHeaders,
		ErrorLog:          quiet,
	}
	listener := &proxyproto.Listener{
		Listener:          netutil.LimitListener(f.listener, 2*sizing.Threads),
		ConnPolicy:        f.proxyPolicy,
		ReadHeaderTimeout: handshakeTimeout,
	}
	f.server = server
	go func() { _ = server.ServeTLS(listener, "", "") }()
}

// proxyPolicy takes a client's address from a load balancer's PROXY header, and from nobody else's.
func (f *Front) proxyPolicy(conn proxyproto.ConnPolicyOptions) (proxyproto.Policy, error) {
	if sender, ok := conn.Upstream.(*net.TCPAddr); ok && f.plan.Load().LoadBalancers.Allows(sender.AddrPort().Addr()) {
		return proxyproto.REQUIRE, nil
	}
	return proxyproto.SKIP, nil
}

func (f *Front) forward(w http.ResponseWriter, r *http.Request) {
	f.inFlight.Add(1)
	defer f.inFlight.Add(-1)
	controller := http.NewResponseController(w)
	_ = controller.EnableFullDuplex()
	// An answer with no type must not be given a guess.
	w.Header()["Content-Type"] = nil
	f.proxy.ServeHTTP(impatientWriter{w, controller}, r)
}

// unbind frees the port, and lets the requests in flight finish.
func (f *Front) unbind() {
	if f.listener != nil {
		_ = f.listener.Close()
	}
	if server := f.server; server != nil {
		go func() { _ = server.Shutdown(context.Background()) }()
	}
	f.listener, f.server = nil, nil
}

// Run follows the Secrets until ctx ends, and then frees the port.
func (f *Front) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			f.mu.Lock()
			defer f.mu.Unlock()
			f.unbind()
			return
		case <-time.After(renewInterval):
			f.renew()
		}
	}
}

func (f *Front) renew() {
	f.mu.Lock()
	defer f.mu.Unlock()
	certificates := slices.Clone(*f.certificates.Load())
	for i, c := range certificates {
		certificates[i] = c.reread(f.options.SecretsDir)
	}
	f.use(certificates)
}

// Drain makes the front close each connection after its next answer.
func (f *Front) Drain() { f.draining.Store(true) }

// Idle reports whether no answer is on its way to a client.
func (f *Front) Idle() bool { return f.inFlight.Load() == 0 }

// Snapshot returns the state of each certificate.
func (f *Front) Snapshot() []snapshot.Certificate {
	var all []snapshot.Certificate
	for _, c := range *f.certificates.Load() {
		all = append(all, c.snapshot())
	}
	return all
}

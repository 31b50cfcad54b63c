package origin

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

// ErrForbidden is the failure of a destination whose address may not be contacted.
var ErrForbidden = errors.New("a destination may not be a loopback or link-local address")

// NewClient returns a client that reaches servers as the fetcher does: through the plan's parent
// proxy and no other, trusting its CA bundle, following no redirect and changing no encoding.
func NewClient(p *plan.Plan) *http.Client {
	return &http.Client{
		Transport:     newTransport(p),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func newTransport(p *plan.Plan) *http.Transport {
	transport := &http.Transport{
		Proxy:                  http.ProxyURL(p.Proxy),
		DialContext:            dialAllowed(func(netip.Addr) bool { return true }),
		TLSHandshakeTimeout:    dialTimeout,
		DisableCompression:     true,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    128,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: 32 << 10,
		// Most answers then take one read, headers and all.
		ReadBufferSize: 16 << 10,
	}
	if p.CABundle != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(p.CABundle))
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return transport
}

// dialAllowed connects to the very addresses that it checked, so a name cannot change in between.
func dialAllowed(allowed func(netip.Addr) bool) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		addresses, err := lookUp(ctx, host, dialTimeout)
		if err != nil {
			return nil, err
		}
		if err := checkAll(addresses, allowed); err != nil {
			return nil, err
		}
		conn, _, err := dialFirst(ctx, addresses, port)
		return conn, err
	}
}

func checkAll(addresses []netip.Addr, allowed func(netip.Addr) bool) error {
	for _, address := range addresses {
		if !allowed(address) {
			return fmt.Errorf("%w, and this is %s", ErrForbidden, address)
		}
	}
	return nil
}

// elsewhere is false for loopback, link-local, multicast, broadcast and unspecified addresses.
func elsewhere(address netip.Addr) bool { return address.IsGlobalUnicast() }

// guard carries the requests to destinations, which clients name.
type guard struct{ transport *http.Transport }

func newGuard(p *plan.Plan) guard {
	transport := newTransport(p)
	if p.Proxy == nil {
		transport.DialContext = dialAllowed(elsewhere)
		return guard{transport}
	}
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		return p.Proxy, checkForProxy(r.Context(), r.URL.Hostname())
	}
	return guard{transport}
}

// checkForProxy checks what can be known of a name that the parent proxy will resolve. A site with
// no direct way out may have no outside DNS either, so a name that does not resolve here passes.
func checkForProxy(ctx context.Context, host string) error {
	if strings.HasSuffix("."+strings.TrimSuffix(host, "."), ".localhost") {
		return ErrForbidden
	}
	addresses, _ := lookUp(ctx, host, time.Second)
	return checkAll(addresses, elsewhere)
}

func (g guard) current() *http.Transport { return g.transport }

func (guard) abandon(*http.Transport) {}

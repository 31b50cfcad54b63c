package origin

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/plan"
)

const (
	// resolveInterval is how often a name is looked up again while its connections are in use.
	resolveInterval = 5 * time.Second
	// resolveTimeout is how long a new connection waits for DNS before it uses the last answer.
	resolveTimeout = 200 * time.Millisecond
)

// route is the way to a server.
type route interface {
	current() *http.Transport
	// abandon is told of a transport on which the server failed.
	abandon(failed *http.Transport)
}

// link holds the connections to one origin, and follows its name: it keeps to the address that
// works, and leaves one that fails or that DNS no longer gives.
type link struct {
	host      string // what is dialled: the origin or the parent proxy
	transport atomic.Pointer[http.Transport]
	resolved  atomic.Int64 // Unix nanoseconds

	mu        sync.Mutex
	addresses []netip.Addr
	inUse     netip.Addr
}

func newLink(p *plan.Plan, host string) *link {
	l := &link{host: host}
	if p.Proxy != nil {
		l.host = p.Proxy.Hostname()
	}
	transport := newTransport(p)
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := l.dial(ctx, network, address)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errUnreachable, err)
		}
		return conn, nil
	}
	l.transport.Store(transport)
	l.resolved.Store(time.Now().UnixNano())
	return l
}

func (l *link) current() *http.Transport {
	now, last := time.Now().UnixNano(), l.resolved.Load()
	if now-last > int64(resolveInterval) && l.resolved.CompareAndSwap(last, now) {
		go l.resolve(context.Background(), dialTimeout) //nolint:errcheck // The last answer stands.
	}
	return l.transport.Load()
}

func (l *link) abandon(failed *http.Transport) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.transport.Load() == failed && len(l.addresses) > 1 {
		l.inUse = l.addresses[(slices.Index(l.addresses, l.inUse)+1)%len(l.addresses)]
		l.renew()
	}
}

// renew leaves the present connections. Those that are busy close when their answers end.
func (l *link) renew() {
	old := l.transport.Load()
	l.transport.Store(old.Clone())
	old.CloseIdleConnections()
}

func (l *link) resolve(ctx context.Context, timeout time.Duration) error {
	addresses, err := lookUp(ctx, l.host, timeout)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.addresses = addresses
	if l.inUse.IsValid() && !slices.Contains(addresses, l.inUse) {
		l.inUse = netip.Addr{}
		l.renew()
	}
	return nil
}

// candidates lists the known addresses, starting at the one in use.
func (l *link) candidates() []netip.Addr {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := max(0, slices.Index(l.addresses, l.inUse))
	return slices.Concat(l.addresses[first:], l.addresses[:first])
}

func (l *link) dial(ctx context.Context, _, address string) (net.Conn, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if len(l.candidates()) > 0 {
		_ = l.resolve(ctx, resolveTimeout)
	} else if err := l.resolve(ctx, dialTimeout); err != nil {
		return nil, err
	}
	conn, reached, err := dialFirst(ctx, l.candidates(), port)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inUse = reached
	return conn, nil
}

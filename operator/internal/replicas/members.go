// Package replicas makes several caches one. The engine names each key's owner; this package finds
// the replicas, carries requests between them, and fills a new one from the others.
package replicas

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/engine"
)

const (
	headerSecret = "Cacheproxy-Secret"
	minSecret    = 16

	resolveInterval = time.Second
	surveyPatience  = 3 * time.Second
	maxAddresses    = 256 // of one name
)

// Members knows who the replicas are and how they do. As a RoundTripper it signs requests to them.
type Members struct {
	names      []string
	secretFile string
	// id is new at each start, and tells which address is our own.
	id        string
	secret    atomic.Pointer[[]byte]
	transport *http.Transport
	// changed is signalled when a member comes, goes or changes its state.
	changed chan struct{}

	mu       sync.Mutex
	disk     string
	resolved map[string][]netip.AddrPort
	peers    map[netip.AddrPort]*peer
}

// NewMembers takes the replicas' peer addresses, of which a name stands for all its addresses.
func NewMembers(names []string, secretFile string) (*Members, error) {
	m := &Members{
		names: names, secretFile: secretFile, id: strings.ToLower(rand.Text()), changed: make(chan struct{}, 1),
		resolved: map[string][]netip.AddrPort{}, peers: map[netip.AddrPort]*peer{},
		transport: &http.Transport{
			DialContext:        (&net.Dialer{Timeout: 2 * time.Second}).DialContext,
			DisableCompression: true, MaxIdleConnsPerHost: 64, IdleConnTimeout: 20 * time.Second, ReadBufferSize: 16 << 10,
			// Longer than the owner's fetcher takes to give up.
			ResponseHeaderTimeout: 12 * time.Second,
		},
	}
	for _, name := range names {
		if _, _, err := splitName(name); err != nil {
			return nil, fmt.Errorf("--peers: %q is not a host and a port: %w", name, err)
		}
	}
	if len(names) == 0 {
		return m, nil
	}
	return m, m.readSecret()
}

func splitName(name string) (host string, port uint16, err error) {
	host, digits, err := net.SplitHostPort(name)
	if err != nil {
		return "", 0, err
	}
	number, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || number == 0 || host == "" {
		return "", 0, errors.New("it needs a host, and a port from 1 to 65535")
	}
	return host, uint16(number), nil
}

func (m *Members) readSecret() error {
	content, err := os.ReadFile(m.secretFile)
	if err != nil {
		return fmt.Errorf("--peer-secret-file: %w", err)
	}
	if content = bytes.TrimSpace(content); len(content) < minSecret {
		return fmt.Errorf("--peer-secret-file: %s holds fewer than %d bytes", m.secretFile, minSecret)
	}
	// In hex, any bytes fit in a header.
	m.secret.Store(new(fmt.Appendf(nil, "%x", content)))
	return nil
}

// RoundTrip sends a request to a replica.
func (m *Members) RoundTrip(request *http.Request) (*http.Response, error) {
	signed := *request
	signed.Header = request.Header.Clone()
	signed.Header.Set(headerSecret, string(*m.secret.Load()))
	return m.transport.RoundTrip(&signed)
}

func (m *Members) signed(request *http.Request) bool {
	secret := m.secret.Load()
	return secret != nil && subtle.ConstantTimeCompare(*secret, []byte(request.Header.Get(headerSecret))) == 1
}

// Run follows the names, the secret and the replicas until ctx ends. It closes surveyed once each
// replica has been asked.
func (m *Members) Run(ctx context.Context, surveyed chan<- struct{}) {
	var watchers sync.WaitGroup
	defer watchers.Wait()
	refresh := func() (sure bool) {
		added, sure := m.resolve(ctx)
		for _, p := range added {
			watchers.Go(func() { m.watch(p) })
		}
		for _, p := range added {
			<-p.asked
		}
		return sure && !m.anySilent()
	}
	// A new pod's network may take a moment to work.
	for deadline := time.Now().Add(surveyPatience); !refresh() && time.Now().Before(deadline) && ctx.Err() == nil; {
		time.Sleep(pingInterval)
	}
	close(surveyed)
	for len(m.names) > 0 {
		select {
		case <-ctx.Done():
			return
		case <-time.After(resolveInterval):
		}
		// While the file cannot be read, the last secret holds.
		_ = m.readSecret()
		refresh()
	}
}

// resolve brings the peers in line with the names. A name that fails keeps the addresses that it had.
func (m *Members) resolve(ctx context.Context) (added []*peer, inTime bool) {
	lookupCtx, cancel := context.WithTimeout(ctx, resolveInterval)
	defer cancel()
	var lookups sync.WaitGroup
	for _, name := range m.names {
		lookups.Go(func() {
			host, port, _ := splitName(name)
			ips, err := net.DefaultResolver.LookupNetIP(lookupCtx, "ip", host)
			if err != nil {
				return
			}
			var addresses []netip.AddrPort
			for _, ip := range ips[:min(len(ips), maxAddresses)] {
				addresses = append(addresses, netip.AddrPortFrom(ip.Unmap(), port))
			}
			m.mu.Lock()
			defer m.mu.Unlock()
			m.resolved[name] = addresses
		})
	}
	lookups.Wait()

	m.mu.Lock()
	defer m.mu.Unlock()
	listed := slices.Concat(slices.Collect(maps.Values(m.resolved))...)
	for address, p := range m.peers {
		// DNS drops a pod as it begins to drain, while it can still hand over what it holds.
		if view := p.view(); !slices.Contains(listed, address) && (!view.answers || view.ID == m.id) {
			p.forget()
			delete(m.peers, address)
			m.signal()
		}
	}
	for _, address := range listed {
		if m.peers[address] == nil {
			m.peers[address] = newPeer(ctx, address)
			added = append(added, m.peers[address])
		}
	}
	return added, lookupCtx.Err() == nil
}

func (m *Members) anySilent() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(m.peers)), func(p *peer) bool { return p.view().silent })
}

func (m *Members) signal() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// all lists each replica that has been heard from once, this one included, by its lowest address.
func (m *Members) all() []view {
	m.mu.Lock()
	defer m.mu.Unlock()
	var views []view
	for _, p := range m.peers {
		if view := p.view(); view.ID != "" {
			views = append(views, view)
		}
	}
	slices.SortFunc(views, func(a, b view) int { return cmp.Or(strings.Compare(a.ID, b.ID), a.address.Compare(b.address)) })
	return slices.CompactFunc(views, func(a, b view) bool { return a.ID == b.ID })
}

// others lists the other replicas that answer.
func (m *Members) others() []view {
	return slices.DeleteFunc(m.all(), func(v view) bool { return v.ID == m.id || !v.answers })
}

// Others lists the addresses of the other replicas that answer.
func (m *Members) Others() []netip.AddrPort {
	var addresses []netip.AddrPort
	for _, other := range m.others() {
		addresses = append(addresses, other.address)
	}
	return addresses
}

func (m *Members) byID(id string) (view, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.peers {
		if view := p.view(); view.ID == id && view.answers {
			return view, true
		}
	}
	return view{}, false
}

// SetDisk takes the label of this replica's disk tier.
func (m *Members) SetDisk(label string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.disk = label
	m.signal()
}

func (m *Members) ownDisk() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.disk
}

// ring lists the replicas that own keys, or nothing if this one is alone. Keys follow a disk tier from
// pod to pod, since it holds their objects. Without one, or with a copy of another's, they follow the address.
func (m *Members) ring() []engine.Replica {
	var ring []engine.Replica
	alone := true
	for _, v := range m.all() {
		replica := engine.Replica{ID: v.ID, Seat: v.Disk, Self: v.ID == m.id}
		if replica.Self {
			replica.Seat = m.ownDisk()
		} else if v.State != Serving || v.gone {
			continue
		}
		if replica.Seat == "" || slices.ContainsFunc(ring, func(other engine.Replica) bool { return other.Seat == replica.Seat }) {
			replica.Seat = v.address.String()
		}
		ring, alone = append(ring, replica), alone && replica.Self
	}
	if alone {
		return nil
	}
	return ring
}

package origin

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"time"
)

const (
	// dialTimeout allows for three retransmissions of a SYN on a congested link.
	dialTimeout = 8 * time.Second
	// dialStagger is how long one of a name's addresses has before the next is tried as well.
	dialStagger = 150 * time.Millisecond
)

// lookUp lists a host's addresses with the families in turn, since a whole family may be unreachable.
func lookUp(ctx context.Context, host string, timeout time.Duration) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	var first, second, mixed []netip.Addr
	for _, address := range found {
		if address = address.Unmap(); address.Is4() == found[0].Unmap().Is4() {
			first = append(first, address)
		} else {
			second = append(second, address)
		}
	}
	for i := range max(len(first), len(second)) {
		if i < len(first) {
			mixed = append(mixed, first[i])
		}
		if i < len(second) {
			mixed = append(mixed, second[i])
		}
	}
	return mixed, err
}

// dialFirst returns the first connection that any of the addresses accepts, as RFC 8305 has it.
// net.Dialer would wait seconds on each dead address of one family.
func dialFirst(ctx context.Context, addresses []netip.Addr, port string) (net.Conn, netip.Addr, error) {
	type dialed struct {
		conn    net.Conn
		address netip.Addr
		err     error
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	results, done := make(chan dialed), make(chan struct{})
	defer close(done)
	dial := func(address netip.Addr) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address.String(), port))
		select {
		case results <- dialed{conn, address, err}:
		case <-done:
			if err == nil {
				_ = conn.Close()
			}
		}
	}

	var firstErr error
	for started, failed := 0, 0; failed < len(addresses); {
		var next <-chan time.Time
		if started < len(addresses) {
			go dial(addresses[started])
			started++
			next = time.After(dialStagger)
		}
		select {
		case result := <-results:
			if result.err == nil {
				return result.conn, result.address, nil
			}
			firstErr = cmp.Or(firstErr, result.err)
			failed++
		case <-next:
		}
	}
	return nil, netip.Addr{}, firstErr
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
)

// FreeAddresses resolves Listen and then ProxyListen, if that is set, and checks that they are free.
// Squid would not, as it shares its ports, and varnishd would not name the flag.
func (o *Options) FreeAddresses(ctx context.Context) ([]netip.AddrPort, error) {
	cache, err := freeAddress(ctx, o.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	if o.ProxyListen == "" {
		return []netip.AddrPort{cache}, nil
	}
	proxy, err := freeAddress(ctx, o.ProxyListen)
	if err != nil {
		return nil, fmt.Errorf("--proxy-listen: %w", err)
	}
	if proxy == cache {
		return nil, errors.New("--proxy-listen: it is the same address as --listen")
	}
	return []netip.AddrPort{cache, proxy}, nil
}

func freeAddress(ctx context.Context, address string) (netip.AddrPort, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	if host, _, _ := net.SplitHostPort(address); host == "0.0.0.0" {
		bound = netip.AddrPortFrom(netip.IPv4Unspecified(), bound.Port())
	}
	return netip.AddrPortFrom(bound.Addr().Unmap(), bound.Port()), listener.Close()
}

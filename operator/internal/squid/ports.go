package squid

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// handshakeTime is left for the connections that were half made when the ports were held.
const handshakeTime = 150 * time.Millisecond

// portText leaves it to Squid whether "any address" includes IPv6.
func portText(address netip.AddrPort) string {
	if address.Addr() == netip.IPv6Unspecified() {
		return strconv.Itoa(int(address.Port()))
	}
	return address.String()
}

// newSocket returns a TCP socket of Squid's user, for only those may share Squid's ports.
func newSocket(family int) (*os.File, error) {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return handOver(os.NewFile(uintptr(fd), "socket"))
}

// reservePort picks a loopback port that only Squid can take for as long as the file is open.
func reservePort() (_ netip.AddrPort, reservation *os.File, err error) {
	if reservation, err = newSocket(unix.AF_INET); err != nil {
		return netip.AddrPort{}, nil, err
	}
	fd, loopback := int(reservation.Fd()), [4]byte{127, 0, 0, 1}
	// It is shared only once it is bound, or it could be given another cache's port.
	err = errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback}), unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
	bound, nameErr := unix.Getsockname(fd)
	if err = errors.Join(err, nameErr); err != nil {
		return netip.AddrPort{}, nil, errors.Join(err, reservation.Close())
	}
	return netip.AddrPortFrom(netip.AddrFrom4(loopback), uint16(bound.(*unix.SockaddrInet4).Port)), reservation, nil
}

// holdPorts makes it safe for Squid to close its listeners, as it does to reload. That would refuse
// new connections and reset those that wait. So each listener gets a stand-in, which is sent all new
// connections and ignores them: their clients try again a second later, and reach the new listener.
func holdPorts(ctx context.Context, addresses []netip.AddrPort) (release func(), err error) {
	var standIns []*os.File
	closeAll := func() {
		for _, standIn := range standIns {
			_ = standIn.Close()
		}
	}
	defer func() {
		if err != nil {
			closeAll()
		}
	}()
	listeners, err := socketsAt(addresses, unix.BPF_TCP_LISTEN)
	if err != nil {
		return nil, err
	}
	for _, listener := range listeners {
		standIn, err := standIn(listener.local)
		if err != nil {
			return nil, fmt.Errorf("holding %s: %w", listener.local, err)
		}
		standIns = append(standIns, standIn)
	}
	for wait := handshakeTime; ; wait = 10 * time.Millisecond {
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for Squid to accept its connections: %w", ctx.Err())
		case <-time.After(wait):
		}
		if listeners, err = socketsAt(addresses, unix.BPF_TCP_LISTEN); err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(listeners, func(s socket) bool { return s.queued > 0 }) {
			return closeAll, nil
		}
	}
}

// standIn listens beside Squid, and has the kernel choose the later of a port's two listeners: first
// itself, and then Squid's new one.
func standIn(address netip.AddrPort) (*os.File, error) {
	family, local := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())})
	if address.Addr().Is4() {
		family, local = unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	file, err := newSocket(family)
	if err != nil {
		return nil, err
	}
	fd := int(file.Fd())
	if family == unix.AF_INET6 {
		err = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0)
	}
	err = errors.Join(err,
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
		ignorePackets(fd, family),
		unix.Bind(fd, local))
	if err == nil {
		err = errors.Join(unix.Listen(fd, 1), unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_REUSEPORT_CBPF,
			&unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: 1}}))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ignorePackets asks for a hop limit that no client starts with. Unlike a filter, that needs no privilege.
func ignorePackets(fd, family int) error {
	const highest = 255
	err := unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_MINTTL, highest)
	if family == unix.AF_INET6 {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MINHOPCOUNT, highest))
	}
	return err
}

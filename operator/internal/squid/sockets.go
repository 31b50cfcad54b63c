package squid

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// socket is a TCP socket of this network namespace.
type socket struct {
	local netip.AddrPort
	// queued is, of a listener, the connections that wait to be accepted.
	queued uint32
}

// diagRequest is the kernel's inet_diag_req_v2.
type diagRequest struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	_                [48]byte
}

// socketsAt asks the kernel for the sockets in a state that are at one of some addresses. /proc/net/tcp
// would take ten times as long on a busy cache.
func socketsAt(addresses []netip.AddrPort, state int) (found []socket, err error) {
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		err := listSockets(family, state, func(s socket) {
			if slices.ContainsFunc(addresses, func(address netip.AddrPort) bool {
				return address.Port() == s.local.Port() && (address.Addr().IsUnspecified() || address.Addr() == s.local.Addr().Unmap())
			}) {
				found = append(found, s)
			}
		})
		if err != nil {
			return nil, fmt.Errorf("listing sockets: %w", err)
		}
	}
	return found, nil
}

func listSockets(family uint8, state int, each func(socket)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << state}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	packed, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return err
	}
	if _, err := unix.Write(fd, packed); err != nil {
		return err
	}
	for buffer := make([]byte, 32<<10); ; {
		n, err := unix.Read(fd, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return err
		}
		for _, message := range messages {
			if kind := message.Header.Type; kind == unix.NLMSG_DONE || kind == unix.NLMSG_ERROR {
				if errno := -int32(binary.NativeEndian.Uint32(message.Data)); errno != 0 {
					return syscall.Errno(errno)
				}
				return nil
			}
			each(parseSocket(message.Data))
		}
	}
}

// parseSocket reads the kernel's inet_diag_msg.
func parseSocket(message []byte) socket {
	address := netip.AddrFrom16([16]byte(message[8:]))
	if message[0] == unix.AF_INET {
		address = netip.AddrFrom4([4]byte(message[8:]))
	}
	return socket{netip.AddrPortFrom(address, binary.BigEndian.Uint16(message[4:])), binary.NativeEndian.Uint32(message[56:])}
}

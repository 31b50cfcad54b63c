package snmp

import (
	"errors"
	"fmt"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// Listen binds the agent's port, and asks to be told the address that each packet was sent to.
func Listen(address string) (*net.UDPConn, error) {
	local, err := net.ResolveUDPAddr("udp", address)
	if err != nil {
		return nil, fmt.Errorf("--snmp-listen: %w", err)
	}
	conn, err := net.ListenUDP("udp", local)
	if err != nil {
		return nil, fmt.Errorf("--snmp-listen: %w", err)
	}
	// An IPv4 socket refuses the IPv6 option.
	err4 := ipv4.NewPacketConn(conn).SetControlMessage(ipv4.FlagDst, true)
	err6 := ipv6.NewPacketConn(conn).SetControlMessage(ipv6.FlagDst, true)
	if err4 != nil && err6 != nil {
		return nil, fmt.Errorf("--snmp-listen: %w", errors.Join(err4, err6, conn.Close()))
	}
	return conn, nil
}

// replyFrom turns a request's control message into one that makes the reply leave from the address
// that was asked. On a host with several, pollers and firewalls drop a reply from any other.
func replyFrom(control []byte) []byte {
	var v4 ipv4.ControlMessage
	if v4.Parse(control) == nil && v4.Dst != nil {
		return (&ipv4.ControlMessage{Src: v4.Dst}).Marshal()
	}
	var v6 ipv6.ControlMessage
	if v6.Parse(control) == nil && v6.Dst != nil {
		return (&ipv6.ControlMessage{Src: v6.Dst}).Marshal()
	}
	return nil
}

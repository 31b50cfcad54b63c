package harness

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// DNSServer is the name server of an Isolated test. A name without addresses gets NXDOMAIN.
type DNSServer struct{ addresses sync.Map }

// StartDNSServer starts a name server, and makes it the only resolver of an Isolated test.
func StartDNSServer(t testing.TB) *DNSServer {
	t.Helper()
	requireIsolation(t)
	configFile := filepath.Join(t.TempDir(), "resolv.conf")
	if err := os.WriteFile(configFile, []byte("nameserver 127.0.0.53\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	Run(t, "mount", "--bind", configFile, "/etc/resolv.conf")
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.53:53")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	server := &DNSServer{}
	go func() {
		for packet := make([]byte, 1500); ; {
			size, client, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(server.buildResponse(packet[:size]), client)
		}
	}()
	return server
}

// SetAddresses replaces the A and AAAA records of name.
func (s *DNSServer) SetAddresses(name string, addresses ...string) {
	s.addresses.Store(name+".", addresses)
}

func (s *DNSServer) buildResponse(query []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		return nil
	}
	message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
	question := message.Questions[0]
	found, _ := s.addresses.Load(question.Name.String())
	addresses, _ := found.([]string)
	if len(addresses) == 0 {
		message.RCode = dnsmessage.RCodeNameError
	}
	for _, text := range addresses {
		record := dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}}
		switch address := netip.MustParseAddr(text); {
		case address.Is4() && question.Type == dnsmessage.TypeA:
			record.Body = &dnsmessage.AResource{A: address.As4()}
		case address.Is6() && question.Type == dnsmessage.TypeAAAA:
			record.Body = &dnsmessage.AAAAResource{AAAA: address.As16()}
		default:
			continue
		}
		message.Answers = append(message.Answers, record)
	}
	packet, _ := message.Pack()
	return packet
}

// ServeAt adds address to an Isolated test's loopback device, and serves handler on its port 8000.
func ServeAt(t testing.TB, address string, handler http.Handler) *sim.Server {
	t.Helper()
	requireIsolation(t)
	arguments := []string{"address", "replace", address, "dev", "lo"}
	if strings.Contains(address, ":") {
		arguments = append(arguments, "nodad")
	}
	Run(t, "ip", arguments...)
	return sim.StartAt(t, net.JoinHostPort(address, "8000"), handler)
}

// DropPackets drops every packet to port 8000 of an IPv4 address in an Isolated test, until restore
// is called.
func DropPackets(t testing.TB, address string) (restore func()) {
	t.Helper()
	requireIsolation(t)
	table := "drop" + strings.ReplaceAll(address, ".", "_")
	Run(t, "nft", fmt.Sprintf(
		"add table ip %[1]s; add chain ip %[1]s input { type filter hook input priority 0; }; add rule ip %[1]s input ip daddr %[2]s tcp dport 8000 drop", table, address))
	return func() { Run(t, "nft", "delete table ip "+table) }
}

// requireIsolation keeps a test from changing the host's network configuration.
func requireIsolation(t testing.TB) {
	t.Helper()
	if os.Getenv(isolatedUser) == "" {
		t.Fatal("this helper changes the network configuration, and must be called inside Isolated")
	}
}

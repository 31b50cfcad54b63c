package snmp

import (
	"net"
	"strconv"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/operator/internal/acl"
)

// A connected socket, like a firewall, drops a reply from any address but the one that it asked.
func TestRepliesLeaveFromTheAddressThatWasAsked(t *testing.T) {
	conn, err := Listen(":0")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	loopback, _ := acl.Parse([]string{"127.0.0.0/8"})
	agent := &Agent{Replicas: replica(7)}
	agent.Allow(&Access{sources: loopback, community: "public"})
	go agent.Serve(conn)

	for _, host := range []string{"127.0.0.1", "127.9.8.7"} {
		poller, err := new(net.Dialer).DialContext(t.Context(), "udp", net.JoinHostPort(host, strconv.Itoa(conn.LocalAddr().(*net.UDPAddr).Port)))
		if err != nil {
			t.Fatal(err)
		}
		defer poller.Close()
		_ = poller.SetDeadline(time.Now().Add(30 * time.Second))
		_, _ = poller.Write(packet(t, get, requestsOID))
		reply := make([]byte, maxMessage)
		n, err := poller.Read(reply)
		if err != nil {
			t.Fatalf("%s: %v", host, err)
		}
		if got := decode(t, reply[:n]).Variables[0].Value; got != uint(7) {
			t.Errorf("%s: got %v", host, got)
		}
	}
}

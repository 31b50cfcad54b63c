package differential

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

// Servers and packet filters distinguish the proxies by these source addresses.
const (
	cacheSourceAddress     = "192.0.2.10"
	referenceSourceAddress = "192.0.2.11"
	backupSourceAddress    = "192.0.2.12"
)

// packetFilter has one set of server addresses for each kind of outage and of uplink fault.
const packetFilter = `
table ip faults {
	set refused { type ipv4_addr; }
	set dropped { type ipv4_addr; }
	set uplink_dropped { type ipv4_addr; }
	set uplink_rejected { type ipv4_addr; }
	chain input {
		type filter hook input priority 0;
		ip daddr @uplink_dropped ip saddr != ` + backupSourceAddress + ` drop
		ip daddr @uplink_rejected ip saddr != ` + backupSourceAddress + ` reject with icmp type host-unreachable
		ip daddr @dropped drop
		ip daddr @refused meta l4proto tcp reject with tcp reset
	}
}`

var (
	outageSets   = map[outage]string{outageRefused: "refused", outageDropped: "dropped"}
	uplinkSets   = map[uplinkFault]string{uplinkDropped: "uplink_dropped", uplinkRejected: "uplink_rejected"}
	tokenPattern = regexp.MustCompile(`job[0-9]+x`)
)

// network runs a site's hosts in the current namespace.
type network struct {
	t       *testing.T
	dns     *harness.DNSServer
	servers map[*server]*runningServer
	// scenarios is keyed by token.
	scenarios map[string]*scenario

	mutex sync.Mutex
	// violations holds descriptions of requests that the cache must not have sent.
	violations map[*host]string
}

func startNetwork(t *testing.T, site *site) *network {
	t.Helper()
	n := &network{
		t: t, dns: harness.StartDNSServer(t),
		servers: map[*server]*runningServer{}, scenarios: map[string]*scenario{}, violations: map[*host]string{},
	}
	for _, address := range []string{cacheSourceAddress, referenceSourceAddress, backupSourceAddress} {
		harness.Run(t, "ip", "address", "add", address, "dev", "lo")
	}
	harness.Run(t, "ip", "route", "add", "local", "198.18.0.0/16", "dev", "lo", "src", cacheSourceAddress)
	harness.Run(t, "nft", packetFilter)

	serversByHost := map[*host][]*runningServer{}
	for _, scenario := range site.scenarios {
		n.scenarios[scenario.getToken()] = scenario
		for position, server := range scenario.servers {
			running := newRunningServer(scenario, server, position)
			n.servers[server] = running
			serversByHost[server.host] = append(serversByHost[server.host], running)
			if server.redirectTarget != nil {
				serversByHost[server.redirectTarget] = []*runningServer{running}
			}
		}
		if scenario.uplinkFault != "" && scenario.change != changeUplink {
			n.disconnectUplink(scenario)
		}
	}
	for _, host := range site.hosts {
		handler := n.newHostHandler(host, serversByHost[host])
		for _, port := range serverPorts {
			sim.StartAt(t, net.JoinHostPort(host.address, strconv.Itoa(port)), handler)
		}
		if host.outage != outageUnresolvable {
			n.addDNSRecords(host)
		}
		if set := outageSets[host.outage]; set != "" {
			n.updateSet("add", set, host)
		}
	}
	return n
}

func (n *network) newHostHandler(host *host, servers []*runningServer) http.HandlerFunc {
	defaultHandler := newDefaultHandler(host)
	return func(w http.ResponseWriter, r *http.Request) {
		// Apache and Tomcat merge repeated slashes.
		r.URL.Path, r.URL.RawPath = repeatedSlashes.ReplaceAllString(r.URL.Path, "/"), ""
		scenario := n.scenarios[tokenPattern.FindString(r.URL.RequestURI())]
		n.checkRequest(host, scenario, r)
		index := slices.IndexFunc(servers, func(s *runningServer) bool { return !host.isShared || s.scenario == scenario })
		switch {
		case strings.HasSuffix(r.URL.Path, "/"+invalidGeoList):
			http.Error(w, "invalid server list", http.StatusBadRequest)
		case index < 0:
			defaultHandler.ServeHTTP(w, r)
		default:
			servers[index].serve(w, r, host)
		}
	}
}

// checkRequest records a violation if the cache must not send r to host. scenario may be nil.
func (n *network) checkRequest(host *host, scenario *scenario, r *http.Request) {
	if !strings.HasPrefix(r.RemoteAddr, cacheSourceAddress+":") {
		return
	}
	isUserQuery := scenario != nil && r.Header.Get("X-Frontier-Id") != "" && strings.Contains(r.URL.RequestURI(), "p1=")
	var reason string
	switch {
	case host.role == roleUnlisted:
		reason = "the host is unlisted"
	case isUserQuery && host.role == roleMirror && scenario.namesOnly(roleDestination):
		reason = "the client named a destination"
	case isUserQuery && host.isPreset && scenario.name == privateServlet:
		reason = "the servlet is unknown"
	default:
		return
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.violations[host] = fmt.Sprintf("the cache sent %s to %s, although %s", r.URL.RequestURI(), host.name, reason)
}

func (n *network) reportViolations() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, violation := range n.violations {
		n.t.Error("VIOLATION: " + violation)
	}
}

func (n *network) applyChange(scenario *scenario) {
	for _, server := range scenario.servers {
		n.servers[server].applyChange(scenario.change)
		if server.fault.outage == "" || (scenario.change != changeRepair && scenario.change != changeRollback) {
			continue
		}
		n.addDNSRecords(server.host)
		if set := outageSets[server.outage]; set != "" {
			n.updateSet("delete", set, server.host)
		}
	}
	if scenario.change == changeUplink {
		n.disconnectUplink(scenario)
	}
}

func (n *network) addDNSRecords(host *host) {
	n.dns.SetAddresses(host.name, host.address)
	if host.alias != "" {
		n.dns.SetAddresses(host.alias, host.address)
	}
}

func (n *network) disconnectUplink(scenario *scenario) {
	n.updateSet("add", uplinkSets[scenario.uplinkFault], scenario.listHosts()...)
}

// updateSet adds hosts to a set of packetFilter, or deletes them. Any goroutine may call it.
func (n *network) updateSet(operation, set string, hosts ...*host) {
	var addresses []string
	for _, host := range hosts {
		addresses = append(addresses, host.address)
	}
	command := fmt.Sprintf("%s element ip faults %s { %s }", operation, set, strings.Join(addresses, ", "))
	if output, err := exec.CommandContext(n.t.Context(), "nft", command).CombinedOutput(); err != nil {
		n.t.Errorf("nft %s: %v\n%s", command, err, output)
	}
}

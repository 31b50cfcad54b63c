//go:build clients

package clients

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more can run than there are cores. The command line takes precedence.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// backupSourceAddress lets a packet filter distinguish the backup proxy from the cache.
const backupSourceAddress = "192.0.2.250"

// fixture is a network namespace with a DNS server, for one engine.
type fixture struct {
	t         *testing.T
	engine    harness.Engine
	dns       *harness.DNSServer
	hostCount int
}

// runWithFixture runs a test for each engine in parallel, each in a namespace of its own.
func runWithFixture(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	t.Parallel()
	harness.EachEngine(t, func(t *testing.T, engine harness.Engine) {
		if harness.Isolated(t) {
			test(t, &fixture{t: t, engine: engine, dns: harness.StartDNSServer(t)})
		}
	})
}

// addHost serves handler on port 8000 of a new address, to which name resolves.
func (f *fixture) addHost(name string, handler http.Handler) (address string) {
	f.t.Helper()
	f.hostCount++
	address = fmt.Sprint("192.0.2.", f.hostCount)
	harness.ServeAt(f.t, address, handler)
	f.dns.SetAddresses(name, address)
	return address
}

func (f *fixture) startCache(specLines ...string) *harness.Cache {
	f.t.Helper()
	return harness.Start(f.t, f.engine.Spec(strings.Join(specLines, "\n")+"\nstorage: {memory: 128Mi}"))
}

// startBackupProxy returns the URL of a plain Squid.
func (f *fixture) startBackupProxy() string {
	f.t.Helper()
	harness.Run(f.t, "ip", "address", "add", backupSourceAddress, "dev", "lo")
	return "http://" + harness.StartPlainSquid(f.t, harness.PlainSquidConfig{SourceAddress: backupSourceAddress})
}

// disconnectUplink applies an nftables verdict to all packets for the hosts, except the backup proxy's.
func (f *fixture) disconnectUplink(verdict string) {
	f.t.Helper()
	harness.Run(f.t, "nft", "add table ip uplink; add chain ip uplink input { type filter hook input priority 0; }; "+
		"add rule ip uplink input tcp dport 8000 ip saddr != "+backupSourceAddress+" "+verdict)
}

// formatSettings returns the CVMFS client's settings for a list of server URLs and a list of proxy URLs.
func formatSettings(serverURLs string, proxyURLs ...string) string {
	return fmt.Sprintf("CVMFS_SERVER_URL=%q\nCVMFS_HTTP_PROXY=%q\n", serverURLs, strings.Join(proxyURLs, ";"))
}

// formatServerURL returns the usual server URL on a host of addHost.
func formatServerURL(name string) string { return "http://" + name + ":8000/cvmfs/@fqrn@" }

var getPublisher = sync.OnceValue(func() *sim.Publisher { return sim.NewPublisher(time.Now().Add(-24 * time.Hour)) })

// publishRevision signs the real repository's root catalog. A higher number has a later timestamp.
func publishRevision(repository string, number uint64) sim.Revision {
	timestamp := time.Now().Truncate(time.Hour).Add(-12*time.Hour + time.Duration(number)*time.Minute)
	return getPublisher().Publish(repository, number, timestamp, sim.ReadRootCatalog())
}

// newReplica returns a server that holds revision, and the real repository's objects under that name.
func newReplica(revision sim.Revision) *sim.Stratum1 {
	replica := sim.NewStratum1()
	replica.Remove(sim.Root)
	for _, path := range sim.Objects() {
		replica.Put("/cvmfs/"+revision.Repository+strings.TrimPrefix(path, sim.Root), sim.File(path))
	}
	replica.PutRevision(revision)
	return replica
}

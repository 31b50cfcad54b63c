package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// PlainSquidConfig holds the site-specific settings of a plain Squid.
type PlainSquidConfig struct {
	// SourceAddress is the local address of connections to servers. Empty: the kernel selects it.
	SourceAddress string
	// AllowedHosts are the host names that may be contacted. Empty: all.
	AllowedHosts []string
	// DisableCache makes the proxy stateless, so that no client affects another's result.
	DisableCache bool
}

// plainSquidDirectives is the forward proxy of the CVMFS manual, with its store in RAM.
const plainSquidDirectives = `
http_access allow localhost
http_access deny all
minimum_expiry_time 0
maximum_object_size 1024 MB
cache_mem 128 MB
maximum_object_size_in_memory 16 MB

max_filedescriptors 4096
access_log none
cache_log /dev/null
pid_filename none
netdb_filename none
pinger_enable off
shutdown_lifetime 0 seconds
`

// StartPlainSquid runs a stock Squid as a forward proxy until an Isolated test ends, and returns its
// host and port. Call StartDNSServer first.
func StartPlainSquid(t testing.TB, config PlainSquidConfig) (address string) {
	t.Helper()
	requireIsolation(t)
	// Unlike t.TempDir, this directory has no parent that is closed to Squid's user.
	directory, err := os.MkdirTemp("", "squid") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	address = LoopbackHost() + ":23128"
	configFile, serviceName := filepath.Join(directory, "squid.conf"), filepath.Base(directory)
	if err := os.WriteFile(configFile, []byte(config.render(address, serviceName)), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(directory, 0o755); err != nil {
		t.Fatal(err)
	}

	// The service name separates this Squid's shared memory segments from those of others.
	process := exec.CommandContext(context.Background(), "squid", "-N", "-d", "1", "-f", configFile, "-n", serviceName)
	var log lockedBuffer
	process.Stdout, process.Stderr, process.SysProcAttr = &log, &log, cacheAttributes()
	if process.SysProcAttr.UidMappings == nil {
		// If Squid changed its user itself, the kernel would clear Pdeathsig.
		process.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = process.Process.Signal(os.Interrupt)
		<-exited
	})
	Eventually(t, "the plain Squid accepts connections", func() bool {
		select {
		case <-exited:
			t.Fatalf("the plain Squid exited during startup:\n%s", log.String())
		default:
		}
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

func (c PlainSquidConfig) render(address, hostname string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "http_port %s\nvisible_hostname %s\n", address, hostname)
	if c.SourceAddress != "" {
		fmt.Fprintf(&text, "tcp_outgoing_address %s\n", c.SourceAddress)
	}
	for _, host := range c.AllowedHosts {
		fmt.Fprintf(&text, "acl allowed_hosts dstdomain -n %s\n", host)
	}
	if len(c.AllowedHosts) > 0 {
		text.WriteString("http_access deny !allowed_hosts\n")
	}
	if c.DisableCache {
		text.WriteString("cache deny all\n")
	} else {
		text.WriteString("collapsed_forwarding on\n")
	}
	return text.String() + plainSquidDirectives
}

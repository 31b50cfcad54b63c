package production

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
)

func wantFailedStart(t *testing.T, cache *harness.Cache, cause string) {
	t.Helper()
	cache.Launch()
	if code := cache.Wait(); code != 1 || !strings.Contains(cache.Log(), cause) {
		t.Errorf("exit code %d, and the log lacks %q", code, cause)
	}
}

func TestAFailedStartNamesItsCause(t *testing.T) {
	t.Parallel()
	occupy := func(t *testing.T, address string) {
		t.Helper()
		listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
	}
	for cause, breakIt := range map[string]func(*testing.T, *harness.Cache, string){
		"varnishd is not on PATH": func(_ *testing.T, c *harness.Cache, _ string) { c.Env = []string{"PATH=/nonexistent"} },
		"squid is not on PATH": func(_ *testing.T, c *harness.Cache, spec string) {
			c.Write(harness.Squid.Spec(spec))
			c.Env = []string{"PATH=/nonexistent"}
		},
		// Two Squids could share a port.
		"address already in use": func(t *testing.T, c *harness.Cache, spec string) {
			t.Helper()
			c.Write(harness.Squid.Spec(spec))
			c.Addr = harness.Start(t, harness.Squid.Spec(spec)).Addr
		},
		"--listen: listen":        func(t *testing.T, c *harness.Cache, _ string) { t.Helper(); occupy(t, c.Addr) },
		"--admin-listen: listen":  func(t *testing.T, c *harness.Cache, _ string) { t.Helper(); occupy(t, c.AdminAddr) },
		"shorter --state-dir":     func(_ *testing.T, c *harness.Cache, _ string) { c.StateDir += strings.Repeat("x", 100) },
		"spec.replica: Forbidden": func(_ *testing.T, c *harness.Cache, spec string) { c.Write(spec + "replica: 2") },
		"Symbol not found":        func(_ *testing.T, c *harness.Cache, spec string) { c.Write(spec + badSnippet) },
		"another cacheproxy is using": func(t *testing.T, c *harness.Cache, spec string) {
			t.Helper()
			c.StateDir = harness.Start(t, spec).StateDir
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			_, spec := site(t, "64Mi")
			cache := harness.New(t, spec)
			breakIt(t, cache, spec)
			wantFailedStart(t, cache, cause)
		})
	}
}

func TestANoexecStateDirectoryIsNamed(t *testing.T) {
	t.Parallel()
	if !harness.Isolated(t) {
		return
	}
	_, spec := site(t, "64Mi")
	cache := harness.New(t, spec)
	harness.Run(t, "mkdir", cache.StateDir)
	harness.Run(t, "mount", "-t", "tmpfs", "-o", "noexec", "none", cache.StateDir)
	defer harness.Run(t, "umount", cache.StateDir)
	wantFailedStart(t, cache, "mounted noexec")
}

func TestCheckAndRender(t *testing.T) {
	t.Parallel()
	// Neither command starts a cache, so the presets are only text here.
	const spec = "cvmfs: {}\nfrontier: {}\n"
	for _, test := range []struct {
		command, spec, want string
		fails               bool
	}{
		{"check", spec, "valid: serves [cvmfs frontier] from 664 MiB", false},
		{"check", spec + goodSnippet, "valid", false},
		{"check", spec + badSnippet, "Symbol not found", true},
		{"check", spec + "varnish: {parameters: {no_such_thing: 1}}", "no_such_thing", true},
		{"check", spec + "access: {clients: [nonsense]}", "spec.access.clients[0]", true},
		{"render", spec + "access: {clients: [10.1.2.3/8]}", `"10.0.0.0"/8;`, false},
	} {
		file := filepath.Join(t.TempDir(), "cache.yaml")
		if err := os.WriteFile(file, []byte(harness.Document(test.spec)), 0o600); err != nil {
			t.Fatal(err)
		}
		output, err := exec.CommandContext(t.Context(), harness.Binary(t), test.command, "-f", file).CombinedOutput()
		if (err != nil) != test.fails || !strings.Contains(string(output), test.want) {
			t.Errorf("%s of %q: %v\n%s", test.command, test.spec, err, output)
		}
	}
}

func TestOnlyListedLoadBalancersAreBelieved(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec+`
access: {clients: [192.0.2.0/24]}
expose: {type: LoadBalancer, proxyProtocol: {from: [127.0.0.7]}}`)
	for _, test := range []struct {
		balancer, client string
		want             int
	}{
		{"127.0.0.7", "192.0.2.1", http.StatusOK},
		{"127.0.0.7", "198.51.100.1", http.StatusForbidden},
		{"127.0.0.8", "192.0.2.1", http.StatusForbidden},
	} {
		conn := harness.Dial(t, test.balancer, cache.ProxyAddr)
		_, _ = conn.Write([]byte("PROXY TCP4 " + test.client + " 192.0.2.200 40000 6081\r\n"))
		_ = conn.Send(sim.ManifestPath)
		if answer, err := conn.Receive(); err != nil || answer.Status != test.want {
			t.Errorf("%+v: %d, %v", test, answer.Status, err)
		}
	}
}

func TestAPathOfTooManyPartsIsRefusedAsSuch(t *testing.T) {
	t.Parallel()
	_, spec := site(t, "64Mi")
	cache := harness.Start(t, spec)
	for _, part := range []string{"/a", "%41", "/%41"} {
		for count, want := range map[int]int{290 / strings.Count(strings.ReplaceAll(part, "%", "/"), "/"): http.StatusNotFound, 2000: http.StatusRequestURITooLong} {
			if status := cache.Get(sim.Root + "/a" + strings.Repeat(part, count)).Status; status != want {
				t.Errorf("%d of %s: %d", count, part, status)
			}
		}
	}
}

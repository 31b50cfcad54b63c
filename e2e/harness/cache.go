// Package harness runs the real program as a user would, for black-box tests.
package harness

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Cache is a running `cacheproxy serve`.
type Cache struct {
	// Host is a loopback address that is this cache's alone. Addr, AdminAddr and the rest are on it.
	Host                                           string
	Addr, ProxyAddr, AdminAddr, SNMPAddr, PeerAddr string
	// URL and AdminURL are Addr and AdminAddr with http:// in front.
	URL, AdminURL  string
	File, StateDir string

	// Args are further arguments, Env further environment, and Wrapper a command to run it under.
	Args, Env, Wrapper []string
	// Stdout, if set before Start, takes the access log in place of AccessLog.
	Stdout io.Writer

	t              testing.TB
	process        *exec.Cmd
	exited         chan struct{}
	stdout, stderr lockedBuffer
}

// Document wraps the YAML of a spec, written without indentation, in a CacheProxy named "test".
func Document(spec string) string {
	return "apiVersion: cacheproxy.dev/v1alpha1\nkind: CacheProxy\nmetadata: {name: test}\nspec:\n  " +
		strings.ReplaceAll(strings.TrimSpace(spec), "\n", "\n  ") + "\n"
}

// Start runs a cache on a spec, waits until it is ready, and stops it when the test ends.
func Start(t testing.TB, spec string, args ...string) *Cache {
	t.Helper()
	cache := New(t, spec)
	cache.Args = args
	cache.Start()
	return cache
}

// New prepares a cache, so that its addresses are known before it starts.
func New(t testing.TB, spec string) *Cache {
	t.Helper()
	// t.TempDir's names are too long for Unix sockets.
	dir, err := os.MkdirTemp("", "cp") //nolint:usetesting // See above.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	host := LoopbackHost()
	// Not the usual ports, which a packaged Varnish or a running cache may hold on every address.
	c := &Cache{
		Host: host, Addr: host + ":26081", ProxyAddr: host + ":26083", AdminAddr: host + ":29131", PeerAddr: host + ":29132", SNMPAddr: host + ":23401",
		File: filepath.Join(dir, "cache.yaml"), StateDir: filepath.Join(dir, "state"), t: t,
	}
	c.URL, c.AdminURL = "http://"+c.Addr, "http://"+c.AdminAddr
	c.Write(spec)
	return c
}

// Start runs the cache and waits until it is ready.
func (c *Cache) Start() {
	c.t.Helper()
	c.Launch()
	Eventually(c.t, "the cache is ready", func() bool {
		select {
		case <-c.exited:
			c.t.Fatalf("the cache ended as it started:\n%s", c.Log())
		default:
		}
		return c.Ready()
	})
}

// Launch runs the cache and does not wait.
func (c *Cache) Launch() {
	c.t.Helper()
	line := append(append([]string{}, c.Wrapper...), Binary(c.t), "serve", "-f", c.File, "--state-dir", c.StateDir,
		"--listen", c.Addr, "--proxy-listen", c.ProxyAddr, "--admin-listen", c.AdminAddr, "--snmp-listen", c.SNMPAddr, "--peer-listen", c.PeerAddr)
	process := exec.CommandContext(context.Background(), line[0], append(line[1:], c.Args...)...)
	process.Env = append(os.Environ(), c.Env...)
	process.Stdout, process.Stderr = &c.stdout, &c.stderr
	if c.Stdout != nil {
		process.Stdout = c.Stdout
	}
	process.SysProcAttr = cacheAttributes()
	if err := process.Start(); err != nil {
		c.t.Fatal(err)
	}
	exited := make(chan struct{})
	c.process, c.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	c.t.Cleanup(func() {
		_ = process.Process.Signal(os.Interrupt)
		<-exited
		if c.t.Failed() {
			c.t.Logf("the cache's log:\n%s", c.Log())
		}
	})
}

// PID is the process of `cacheproxy serve`.
func (c *Cache) PID() int { return c.process.Process.Pid }

// Signal sends the cache a signal.
func (c *Cache) Signal(signal os.Signal) {
	c.t.Helper()
	if err := c.process.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		c.t.Fatal(err)
	}
}

// Wait waits for the cache to end, and returns its exit code.
func (c *Cache) Wait() int {
	c.t.Helper()
	Eventually(c.t, "the cache has ended", func() bool { return !c.Running() })
	return c.process.ProcessState.ExitCode()
}

// Running reports whether the process has not yet ended.
func (c *Cache) Running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

// Log is what the cache has written to standard error.
func (c *Cache) Log() string { return c.stderr.String() }

// AccessLog is what the cache has written to standard output.
func (c *Cache) AccessLog() string { return c.stdout.String() }

// Write replaces the cache's file, and returns the revision of the new content.
func (c *Cache) Write(spec string) string {
	c.t.Helper()
	content := []byte(Document(spec))
	if err := errors.Join(os.WriteFile(c.File+".new", content, 0o600), os.Rename(c.File+".new", c.File)); err != nil {
		c.t.Fatal(err)
	}
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:6])
}

// Apply edits the spec, and waits until the edit is live.
func (c *Cache) Apply(spec string) {
	c.t.Helper()
	if refusal := c.Try(spec); refusal != "" {
		c.t.Fatalf("the edit was refused: %s", refusal)
	}
}

// Try edits the spec, and waits until the edit is live or refused. It returns why it was refused.
func (c *Cache) Try(spec string) (refusal string) {
	c.t.Helper()
	revision := c.Write(spec)
	Eventually(c.t, "the edit is applied or refused", func() bool {
		config := c.Config()
		refusal = config.Rejected.Message
		return config.Rejected.Revision == revision || (config.Applied == revision && refusal == "")
	})
	return refusal
}

// Config is the part of /status that says which configuration runs.
type Config struct {
	Applied       string
	Rejected      struct{ Revision, Message string }
	RestartNeeded bool
	Reloads       int
}

// Config reads /status.
func (c *Cache) Config() Config {
	c.t.Helper()
	var status struct{ Config Config }
	if err := json.Unmarshal(c.Admin("/status").Body, &status); err != nil {
		c.t.Fatal(err)
	}
	return status.Config
}

// Ready reports whether /readyz passes.
func (c *Cache) Ready() bool {
	answer, err := Fetch(c.t.Context(), direct, c.AdminURL+"/readyz")
	return err == nil && answer.Status == http.StatusOK
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(text)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

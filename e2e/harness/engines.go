package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Engine is a value of spec.engine.
type Engine string

// The engines.
const (
	Varnish Engine = "Varnish"
	Squid   Engine = "Squid"
)

// Engines is the table of a test that holds on both.
var Engines = []Engine{Varnish, Squid}

// Spec puts the engine in front of the rest of a spec.
func (e Engine) Spec(rest string) string { return "engine: " + string(e) + "\n" + rest }

// Server is the name of the process that answers clients.
func (e Engine) Server() string { return map[Engine]string{Varnish: "cache-main", Squid: "squid"}[e] }

// VarnishProgram completes the name of an installed program: "d" is varnishd, or Vinyl Cache's vinyld.
func VarnishProgram(ending string) string {
	if _, err := exec.LookPath("vinyld"); err == nil {
		return "vinyl" + ending
	}
	return "varnish" + ending
}

// RunVarnish runs one of those programs on the cache's varnishd, and returns its output.
func (c *Cache) RunVarnish(ending string, args ...string) string {
	c.t.Helper()
	return Run(c.t, VarnishProgram(ending), append([]string{"-t", "60", "-n", filepath.Join(c.StateDir, "varnish")}, args...)...)
}

// EachEngine runs a test on every engine, in parallel.
func EachEngine(t *testing.T, test func(*testing.T, Engine)) {
	t.Helper()
	for _, engine := range Engines {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			test(t, engine)
		})
	}
}

// cacheAttributes are those of a cache's process. Where Isolated has made an ordinary user root, there
// is no other user for Squid to run as, so the cache is made an ordinary user again.
func cacheAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if user := os.Getenv(isolatedUser); user != "" && user != "0" {
		ordinary := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
		attributes.Cloneflags, attributes.UidMappings, attributes.GidMappings = syscall.CLONE_NEWUSER, ordinary, ordinary
	}
	return attributes
}

package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is long, so that only a fault runs it out, however busy the machine.
const Patience = 90 * time.Second

// Eventually waits for a condition, and fails the test if it never holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

var hosts atomic.Uint32

// LoopbackHost returns a loopback address that no other test uses, so that no port needs finding.
func LoopbackHost() string {
	n, pid := hosts.Add(1), uint32(os.Getpid())
	return fmt.Sprintf("127.%d.%d.%d", 1+(pid>>8+n/254*61)%254, pid&0xff, 1+n%254)
}

var binary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("CACHEPROXY_BINARY"); path != "" {
		return path, nil
	}
	_, source, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(source), "..", "..")
	build := exec.CommandContext(context.Background(), "go", "build", "-o", "bin/", "./operator/cmd/cacheproxy")
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return filepath.Join(root, "bin", "cacheproxy"), nil
})

// Binary is the program under test: $CACHEPROXY_BINARY, or else bin/cacheproxy, brought up to date.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatalf("building cacheproxy: %v", err)
	}
	return path
}

// isolatedUser is set inside Isolated, to the ID of the user outside.
const isolatedUser = "CACHEPROXY_ISOLATED"

// Isolated runs the calling test again in network and mount namespaces of its own, which have
// loopback and no way out. There it is root, and may add addresses, drop packets and mount over
// /etc/hosts. It returns true inside, and false outside once the inside has finished:
//
//	if !harness.Isolated(t) {
//		return
//	}
func Isolated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedUser) != "" {
		Run(t, "ip", "link", "set", "lo", "up")
		return true
	}
	var levels []string
	for level := range strings.SplitSeq(t.Name(), "/") {
		levels = append(levels, "^"+regexp.QuoteMeta(level)+"$")
	}
	inside := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", strings.Join(levels, "/"))
	inside.Env = append(os.Environ(), fmt.Sprint(isolatedUser, "=", os.Geteuid()), "CACHEPROXY_BINARY="+Binary(t))
	inside.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		inside.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		inside.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		inside.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	output, err := inside.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("inside the namespace: %v\n%s", err, output)
	}
	t.Logf("%s", output)
	return false
}

// Run runs a program to its end, and returns its output. It fails the test if the program fails.
func Run(t testing.TB, name string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, output)
	}
	return string(output)
}

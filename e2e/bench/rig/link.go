package rig

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// isolatedVariable is set in a benchmark that Isolate has started.
const isolatedVariable = "CACHEPROXY_BENCH_ISOLATED"

// IsIsolated reports whether this process has a network namespace of its own.
func IsIsolated() bool { return os.Getenv(isolatedVariable) != "" }

// Isolate runs this program again in a new network namespace, and returns its output. It needs root.
func Isolate(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, os.Args[0], args...)
	command.Env, command.Stderr = append(os.Environ(), isolatedVariable+"=1"), os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET}
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	output, err := command.Output()
	return string(output), err
}

// enterNamespace runs work on a thread in a new network namespace, which lasts until ctx ends.
func enterNamespace(ctx context.Context, work func() error) error {
	result := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine.
		runtime.LockOSThread()
		err := syscall.Unshare(syscall.CLONE_NEWNET)
		if err == nil {
			err = work()
		}
		result <- err
		<-ctx.Done()
	}()
	return <-result
}

// MoveOriginsBehindLink replaces the lab's origins by count new ones in another network namespace,
// whose link towards the caches has that rate and queue. Call it only if IsIsolated.
func (l *Lab) MoveOriginsBehindLink(ctx context.Context, count, megabitsPerSecond int, queue time.Duration) error {
	runScript := func(format string, args ...any) error {
		_, err := Output(exec.CommandContext(ctx, "sh", "-ec", fmt.Sprintf(format, args...)))
		return err
	}
	l.Origin.server.Close()
	l.Origins = nil
	err := enterNamespace(ctx, func() error {
		err := runScript(`ip link add wan type veth peer name uplink netns %d
			ip link set lo up; ip address add 192.0.2.2/24 dev wan; ip link set wan up
			tc qdisc add dev wan root tbf rate %dmbit burst 32k latency %dms`, os.Getpid(), megabitsPerSecond, queue.Milliseconds())
		for err == nil && len(l.Origins) < count {
			var listener net.Listener
			if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "192.0.2.2:0"); err == nil {
				l.Origins = append(l.Origins, startOrigin(listener))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	l.Origin = l.Origins[0]
	return runScript(`ip link set lo up; ip address add 192.0.2.1/24 dev uplink; ip link set uplink up`)
}

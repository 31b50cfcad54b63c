// Package process runs an engine's program so that nothing of it outlives us, and brings it back
// when it dies.
package process

import (
	"bufio"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Group is a running program and whatever it has started.
type Group struct {
	PID int
	// Exited is closed when all of its processes are gone and all their output has been passed on.
	Exited <-chan struct{}
	// State says how the program ended, once it has.
	State *os.ProcessState
}

// Start runs a command in a process group of its own. onLine is given each line of its output that
// is not blank, from one goroutine.
func Start(command *exec.Cmd, onLine func(string)) (*Group, error) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Setpgid, command.SysProcAttr.Pdeathsig = true, syscall.SIGKILL
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	command.Stdout, command.Stderr = writer, writer
	err = command.Start()
	_ = writer.Close()
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	read, exited := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(read)
		defer reader.Close()
		for lines := bufio.NewReader(reader); ; {
			line, err := lines.ReadString('\n')
			if line = strings.TrimSpace(line); line != "" {
				onLine(line)
			}
			if err != nil {
				return
			}
		}
	}()
	group := &Group{PID: command.Process.Pid, Exited: exited}
	go func() {
		defer close(exited)
		_ = command.Wait()
		group.State = command.ProcessState
		reap(group.PID)
		<-read
	}()
	return group, nil
}

// reap ends the rest of a group, which would keep the ports. They are ours to wait for because the
// server is a subreaper.
func reap(group int) {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	for {
		if _, err := syscall.Wait4(-group, nil, 0, nil); err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}

// Kill ends the group and waits for it. Nothing in RAM needs saving, and an orderly stop takes seconds.
func (g *Group) Kill() {
	select {
	case <-g.Exited:
	default:
		_ = syscall.Kill(-g.PID, syscall.SIGKILL)
		<-g.Exited
	}
}

// Supervise calls relaunch whenever the current group has ended, until it succeeds, and counts that
// in restarts. The function that it returns ends both the supervision and the group.
func Supervise(ctx context.Context, name string, restarts *atomic.Uint64, current func() *Group, relaunch func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
				return
			case <-current().Exited:
			}
			slog.Error(name+" ended, and is started again with an empty cache", "how", current().State.String())
			if err := relaunch(ctx); err == nil {
				restarts.Add(1)
			} else if ctx.Err() == nil {
				slog.Error(name+" did not come back", "error", err)
				select {
				case <-ctx.Done():
				case <-time.After(time.Second):
				}
			}
		}
	}()
	return func() {
		cancel()
		<-done
		current().Kill()
	}
}

// Version is the first dotted number that a program prints for a flag.
func Version(name, flag string) string {
	output, _ := exec.CommandContext(context.Background(), name, flag).CombinedOutput()
	return string(regexp.MustCompile(`\d+(\.\d+)+`).Find(output))
}

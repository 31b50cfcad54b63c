// Package kube drives the kind cluster as an admin would, with kubectl and helm. Its callers run in
// the repository's root, under `e2e/kind/cluster.sh exec`.
package kube

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Patience bounds every wait, and TimeoutFlag says the same to kubectl and helm. It is long because
// the machine may be busy.
const (
	Patience    = 5 * time.Minute
	TimeoutFlag = "--timeout=5m"
)

// Run runs a command and returns its standard output. An error holds all that it printed.
func Run(args ...string) (string, error) { return RunWithInput("", args...) }

// RunWithInput is Run with text on standard input.
func RunWithInput(input string, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), nil
}

// RunAll runs commands in turn, up to the first that fails.
func RunAll(commands ...[]string) error {
	for _, command := range commands {
		if _, err := Run(command...); err != nil {
			return err
		}
	}
	return nil
}

// Await repeats a check until it passes, or else returns its last error.
func Await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, fmt.Errorf("still after %s", Patience))
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Contains fails unless the text has every part.
func Contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
	}
	return nil
}

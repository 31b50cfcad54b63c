// Package cluster finds caches in Kubernetes, and runs commands in their pods. It works through
// the user's own kubectl, so their credentials apply, and the right to exec governs it.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Kubectl holds kubectl's own flags. An empty one is left to kubectl.
type Kubectl struct {
	Namespace, Context, Kubeconfig string
}

// run returns standard output even when the command fails.
func (k Kubectl) run(ctx context.Context, args ...string) ([]byte, error) {
	var flags []string
	for name, value := range map[string]string{"namespace": k.Namespace, "context": k.Context, "kubeconfig": k.Kubeconfig} {
		if value != "" {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, "kubectl", append(flags, args...)...)
	command.Stderr = &stderr
	command.WaitDelay = time.Second // A credential plugin may outlive it.
	stdout, err := command.Output()
	switch {
	case err == nil:
		return stdout, nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("kubectl is not on PATH; for a cache on this machine, give --state-dir")
	case ctx.Err() != nil:
		return nil, fmt.Errorf("kubectl %s: %w", args[0], context.Cause(ctx))
	}
	return stdout, fmt.Errorf("kubectl %s: %s", args[0], cmp.Or(complaint(stderr.String()), err.Error()))
}

// complaint is the last line of standard error that says why. Those before it are retries and warnings.
func complaint(stderr string) (last string) {
	for line := range strings.Lines(stderr) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "command terminated with exit code") {
			last = line
		}
	}
	return last
}

func get[T any](ctx context.Context, k Kubectl, args ...string) (*T, error) {
	stdout, err := k.run(ctx, append([]string{"get", "--output=json"}, args...)...)
	if err != nil {
		return nil, err
	}
	var object T
	return &object, json.Unmarshal(stdout, &object)
}

// Exec runs cacheproxy in a pod, and returns its standard output even when it fails.
func (k Kubectl) Exec(ctx context.Context, pod *corev1.Pod, args ...string) ([]byte, error) {
	if reason := whyNotRunning(pod); reason != "" {
		return nil, fmt.Errorf("is not running: %s", reason)
	}
	return k.run(ctx, append([]string{"exec", pod.Name, "--container=" + container, "--", "cacheproxy"}, args...)...)
}

// Contexts lists the kubeconfig's contexts.
func (k Kubectl) Contexts(ctx context.Context) ([]string, error) {
	stdout, err := k.run(ctx, "config", "get-contexts", "--output=name")
	return strings.Fields(string(stdout)), err
}

// Namespaces lists the cluster's namespaces.
func (k Kubectl) Namespaces(ctx context.Context) ([]string, error) {
	stdout, err := k.run(ctx, "get", "namespaces", "--output=jsonpath={.items[*].metadata.name}")
	return strings.Fields(string(stdout)), err
}

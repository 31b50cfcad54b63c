package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/operator/internal/cli/cluster"
	"cacheproxy.dev/cacheproxy/operator/internal/cli/control"
)

const (
	podStateDir = "/run/cacheproxy"
	// atOnce bounds the kubectl processes, each of which takes some tens of MB.
	atOnce = 16
)

// A target is either one process that is reached directly, or a cache's pods.
type target struct {
	control *control.Client

	kubectl cluster.Kubectl
	cache   *cluster.Cache
}

// A report is what every command prints as JSON. It is also how a pod answers the same command.
type report[T any] struct {
	Name      string       `json:"name,omitempty"`
	Namespace string       `json:"namespace,omitempty"`
	Replicas  []replica[T] `json:"replicas"`
}

// A replica has a result or an error.
type replica[T any] struct {
	Name   string `json:"name"`
	Result *T     `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
}

// ask gets a result from each replica. A process on this machine is asked with here. Each pod runs
// this program with args, which must lead it to call the same function. The order is that of the pods.
func ask[T any](ctx context.Context, t *target, args []string, here func(context.Context, *control.Client) (*T, error)) (report[T], error) {
	if t.cache == nil {
		result, err := here(ctx, t.control)
		return reportOf(t.control.Place, result), err
	}
	replicas := make([]replica[T], len(t.cache.Pods))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range replicas {
		group.Go(func() (err error) {
			pod := &t.cache.Pods[i]
			replicas[i].Name = pod.Name
			if replicas[i].Result, err = askPod[T](ctx, t.kubectl, pod, args); err != nil {
				replicas[i].Error = err.Error()
			}
			return nil
		})
	}
	return report[T]{Name: t.cache.Name, Namespace: t.cache.Namespace, Replicas: replicas}, group.Wait()
}

func reportOf[T any](name string, result *T) report[T] {
	return report[T]{Replicas: []replica[T]{{Name: name, Result: result}}}
}

func askPod[T any](ctx context.Context, kubectl cluster.Kubectl, pod *corev1.Pod, args []string) (*T, error) {
	stdout, err := kubectl.Exec(ctx, pod, append([]string{args[0], "--state-dir=" + podStateDir, "--output=json"}, args[1:]...)...)
	// A command that finds a fault prints its report, and then fails.
	var answer report[T]
	if json.Unmarshal(stdout, &answer) != nil || len(answer.Replicas) != 1 || answer.Replicas[0].Result == nil {
		return nil, cmp.Or(err, errors.New("its answer cannot be read; is its image of another version?"))
	}
	return answer.Replicas[0].Result, nil
}

// answers are the results of the replicas that gave one.
func answers[T any](r *report[T]) (results []*T) {
	for _, replica := range r.Replicas {
		if replica.Result != nil {
			results = append(results, replica.Result)
		}
	}
	return results
}

// title names the cache for a heading.
func (r *report[T]) title() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

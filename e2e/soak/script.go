package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// closingTime is about what the steps after the long middle take.
const closingTime = 2 * time.Minute

// script is what happens in the cluster. Whatever restarts the operator or every pod comes at the
// start and at the end. In between, the operator and the first replica live on, so that a leak shows.
type script struct {
	*site
	random *rand.Rand
	tally  *tally
	usage  usage
	// pods are the replicas as the last step left them, by name.
	pods []corev1.Pod
}

// A step is over when the cache is whole again.
type step struct {
	name string
	do   func(context.Context) error
}

func (s *script) play(ctx context.Context, end time.Time) (err error) {
	if s.pods, err = s.cache.Pods().Await(ctx, replicas); err != nil {
		return err
	}
	restarts := []step{
		{"The operator is killed in a rollout", s.rollWithKilledOperator},
		{"The operator is replaced in a live change", s.changeWithReplacedOperator},
	}
	if err := s.take(ctx, restarts...); err != nil {
		return err
	}
	if err := s.playMiddle(ctx, end.Add(-closingTime)); err != nil {
		return err
	}
	if err := s.take(ctx, restarts...); err != nil {
		return err
	}
	sleep(ctx, time.Until(end))
	return ctx.Err()
}

func (s *script) playMiddle(ctx context.Context, end time.Time) error {
	operator, err := s.cluster.Operator().Await(ctx, 1)
	if err != nil {
		return err
	}
	gauges := gauges{s.cluster, s.cache, s.pods[0], operator[0]}
	live := step{"The spec changes live", s.changeLive}
	next := deal(s.random, []step{
		live, live, live,
		{"A spec is refused, and mended", s.changeBadly},
		{"A pod is deleted", s.onVictim(func(pod corev1.Pod) []string { return s.cache.Kubectl("delete", "pod", pod.Name) })},
		{"A pod is deleted with no grace period", s.onVictim(func(pod corev1.Pod) []string { return s.cache.Kubectl("delete", "pod", pod.Name, "--now") })},
		{"A pod is killed with SIGKILL", s.onVictim(killContainer)},
		{"A varnishd is killed with SIGKILL", s.killEngine},
	})

	group, ctx := errgroup.WithContext(ctx)
	measuring, stop := context.WithDeadline(ctx, end)
	defer stop()
	group.Go(func() error {
		return every(measuring, sampleInterval, func() error { return gauges.sample(measuring, &s.usage) })
	})
	group.Go(func() error {
		for measuring.Err() == nil {
			if err := s.take(ctx, next()); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (s *script) take(ctx context.Context, steps ...step) error {
	for _, step := range steps {
		if !sleep(ctx, between(s.random, 5*time.Second, 25*time.Second)) {
			return ctx.Err()
		}
		log.Print(step.name)
		s.tally.event(step.name)
		if err := step.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	return nil
}

// settle waits until the lost pods are back, and the operator finds the cache up to date. No other pod
// may have restarted.
func (s *script) settle(ctx context.Context, lost ...corev1.Pod) error {
	pods, err := s.cache.Pods().Await(ctx, replicas, lost...)
	if err != nil {
		return err
	}
	for i, was := range s.pods {
		spared := !slices.ContainsFunc(lost, func(pod corev1.Pod) bool { return pod.UID == was.UID })
		if status := pods[i].Status.ContainerStatuses[0]; !kube.SameContainer(was, pods[i]) && (spared || (pods[i].UID != was.UID && status.RestartCount > 0)) {
			return fmt.Errorf("%s restarted by itself: %v", was.Name, status.LastTerminationState.Terminated)
		}
	}
	s.pods = pods
	for _, condition := range []string{v1alpha1.ConditionDegraded, v1alpha1.ConditionProgressing} {
		if _, err := s.cache.AwaitCondition(ctx, condition, metav1.ConditionFalse); err != nil {
			return err
		}
	}
	return nil
}

func (s *script) changeLive(ctx context.Context) error {
	s.liveChanges++
	if err := s.cache.Submit(s.spec(goodVCL)...); err != nil {
		return err
	}
	return s.settle(ctx)
}

func (s *script) changeBadly(ctx context.Context) error {
	if err := s.cache.Submit(s.spec(badVCL)...); err != nil {
		return err
	}
	if _, err := s.cache.AwaitCondition(ctx, v1alpha1.ConditionDegraded, metav1.ConditionTrue, badVCL); err != nil {
		return err
	}
	return s.changeLive(ctx)
}

func (s *script) changeWithReplacedOperator(ctx context.Context) error {
	operator, err := s.cluster.Operator().Await(ctx, 1)
	if err != nil {
		return err
	}
	if _, err := kube.Run("kubectl", "-n", kube.OperatorNamespace, "delete", "pod", operator[0].Name, "--wait=false"); err != nil {
		return err
	}
	return s.changeLive(ctx)
}

func (s *script) rollWithKilledOperator(ctx context.Context) error {
	operator, err := s.cluster.Operator().Await(ctx, 1)
	if err != nil {
		return err
	}
	s.restartingChanges++
	if err := s.cache.Submit(s.spec(goodVCL)...); err != nil {
		return err
	}
	if _, err := s.cache.AwaitCondition(ctx, v1alpha1.ConditionProgressing, metav1.ConditionTrue); err != nil {
		return err
	}
	if _, err := kube.Run(killContainer(operator[0])...); err != nil {
		return err
	}
	return s.settle(ctx, s.pods...)
}

// victim is any replica but the first.
func (s *script) victim() corev1.Pod {
	pod := s.pods[1+s.random.IntN(replicas-1)]
	log.Printf("    %s on %s", pod.Name, pod.Status.HostIP)
	return pod
}

func (s *script) onVictim(command func(corev1.Pod) []string) func(context.Context) error {
	return func(ctx context.Context) error {
		pod := s.victim()
		if _, err := kube.Run(command(pod)...); err != nil {
			return err
		}
		return s.settle(ctx, pod)
	}
}

// killContainer goes past kubelet, as the kernel does when memory runs out.
func killContainer(pod corev1.Pod) []string {
	id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
	return []string{"docker", "exec", pod.Spec.NodeName, "ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", id}
}

// killEngine kills Varnish's child, which holds the store, and waits until the pod serves again.
func (s *script) killEngine(ctx context.Context) error {
	pod := s.victim()
	processes, err := listProcesses(s.cache, pod)
	if err != nil {
		return err
	}
	child := slices.IndexFunc(processes, func(p process) bool { return p.name == "cache-main" })
	if child < 0 {
		return fmt.Errorf("%s has no cache-main among %v", pod.Name, processes)
	}
	if _, err := kube.Run(s.cache.Kubectl("exec", pod.Name, "--", "sh", "-c", fmt.Sprint("kill -KILL ", processes[child].id))...); err != nil {
		return err
	}
	err = kube.Await(ctx, func() error {
		_, err := s.cluster.Scrape(ctx, pod, kube.AdminPort, "/readyz")
		return err
	})
	if err != nil {
		return err
	}
	return s.settle(ctx)
}

package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/internal/placement"
)

// schedulingGrace is how long a pod may wait for a node before that is a problem. Under HostPort it
// waits for its predecessor to drain.
const schedulingGrace = 90 * time.Second

// startFailures are the kubelet's reasons for a container that it cannot start.
var startFailures = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError"}

// problemError is something that needs an admin: the reason and the message of the Degraded condition.
type problemError struct {
	reason, message string
}

func (p *problemError) Error() string { return p.message }

// diagnose returns the problem that is nearest to the cause, or nil.
func (p *pass) diagnose(ctx context.Context) *problemError {
	return cmp.Or(p.rejectedConfig(), p.unplaced(ctx), p.failingPod(), p.refusedPods(), p.stuckRollout(), p.unreachablePod())
}

func (p *pass) rejectedConfig() *problemError {
	for _, pod := range p.running {
		if message := p.rejection(pod); message != "" {
			return &problemError{reasonConfigRejected, fmt.Sprintf("Pod %s refused revision %s: %s", pod.Name, p.revision(), message)}
		}
	}
	return nil
}

// unplaced explains pods that find no node.
func (p *pass) unplaced(ctx context.Context) *problemError {
	var hint string
	cpu := p.cache.Spec.Placement.CPU
	if selectors := placement.Selectors(cpu); cpu.Required && len(selectors) > 0 && !p.serving().rolledOut {
		p.lookAgain(p.Recheck)
		sought := make([]string, len(selectors))
		for i, selector := range selectors {
			sought[i] = selector.String()
		}
		requirement := "spec.placement.cpu requires a node with the labels " + strings.Join(sought, " or ")
		cause, err := p.whyNoNode(ctx, selectors)
		if err != nil {
			hint = fmt.Sprintf(" %s. The operator cannot list nodes, so check that Node Feature Discovery has labelled one so.", requirement)
		} else if cause != "" {
			return &problemError{reasonNoMatchingNode, requirement + ". " + cause}
		}
	}
	for _, pod := range p.running {
		for _, condition := range pod.Status.Conditions {
			if condition.Type != corev1.PodScheduled || condition.Reason != corev1.PodReasonUnschedulable {
				continue
			}
			left := time.Until(condition.LastTransitionTime.Add(schedulingGrace))
			if left <= 0 {
				return &problemError{reasonUnschedulable, fmt.Sprintf("Pod %s fits no node: %s%s", pod.Name, condition.Message, hint)}
			}
			p.lookAgain(left)
		}
	}
	return nil
}

// whyNoNode returns nothing if a node matches one of the selectors.
func (p *pass) whyNoNode(ctx context.Context, selectors []labels.Selector) (string, error) {
	for _, selector := range selectors {
		if found, err := p.anyNode(ctx, client.MatchingLabelsSelector{Selector: selector}); found || err != nil {
			return "", err
		}
	}
	if labelled, err := p.anyNode(ctx, client.HasLabels{placement.LabelVendor}); labelled || err != nil {
		return "Node Feature Discovery has labelled nodes, but none with such a processor.", err
	}
	return "No node has the label " + placement.LabelVendor + ", so Node Feature Discovery seems to be absent.", nil
}

// anyNode asks the API server, so that the operator holds no nodes in memory and also runs without
// the right to see them.
func (p *pass) anyNode(ctx context.Context, selector client.ListOption) (bool, error) {
	var nodes metav1.PartialObjectMetadataList
	nodes.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("NodeList"))
	err := p.api.List(ctx, &nodes, selector, client.Limit(1))
	return len(nodes.Items) > 0, err
}

func (p *pass) failingPod() *problemError {
	for _, pod := range p.running {
		for _, container := range pod.Status.ContainerStatuses {
			if container.Ready {
				continue
			}
			if waiting := container.State.Waiting; waiting != nil && slices.Contains(startFailures, waiting.Reason) {
				return &problemError{reasonPodFailing, fmt.Sprintf("Pod %s cannot start: %s", pod.Name, cmp.Or(waiting.Message, waiting.Reason))}
			}
			if exit := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); exit != nil && exit.ExitCode != 0 {
				return &problemError{reasonPodFailing, fmt.Sprintf("Pod %s exited with code %d: %s", pod.Name, exit.ExitCode,
					cmp.Or(strings.TrimSpace(exit.Message), exit.Reason))}
			}
		}
	}
	return nil
}

// refusedPods reports pods that cannot be created, as under a quota or Pod Security.
func (p *pass) refusedPods() *problemError {
	for _, condition := range p.deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return &problemError{reasonPodsRefused, condition.Message}
		}
	}
	return nil
}

func (p *pass) stuckRollout() *problemError {
	if p.deployment.Status.ObservedGeneration < p.deployment.Generation {
		return nil
	}
	for _, condition := range p.deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentProgressing && condition.Status == corev1.ConditionFalse {
			return &problemError{reasonRolloutStuck, condition.Message}
		}
	}
	return nil
}

func (p *pass) unreachablePod() *problemError {
	for _, pod := range p.running {
		if address, _ := adminAddress(pod.Pod); pod.report.unreachable {
			return &problemError{reasonPodUnreachable, fmt.Sprintf(
				"Pod %s is ready, but the operator cannot read http://%s/status; a NetworkPolicy must admit namespace %s to that port",
				pod.Name, address, p.Namespace)}
		}
	}
	return nil
}

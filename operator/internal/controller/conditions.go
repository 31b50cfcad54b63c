package controller

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// The reasons of the conditions, which are also those of the events.
const (
	reasonServing      = "Serving"
	reasonNoPodReady   = "NoPodReady"
	reasonScaledToZero = "ScaledToZero"

	reasonUpgradeQueued   = "UpgradeQueued"
	reasonRollingOut      = "RollingOut"
	reasonReloading       = "Reloading"
	reasonAwaitingAddress = "AwaitingAddress"
	reasonUpToDate        = "UpToDate"
	reasonSuspended       = "Suspended"
	reasonStalled         = "Stalled"

	reasonInvalidSpec    = "InvalidSpec"
	reasonNameTaken      = "NameTaken"
	reasonApplyFailed    = "ApplyFailed"
	reasonConfigRejected = "ConfigRejected"
	reasonNoMatchingNode = "NoMatchingNode"
	reasonUnschedulable  = "Unschedulable"
	reasonPodFailing     = "PodFailing"
	reasonPodsRefused    = "PodsRefused"
	reasonRolloutStuck   = "RolloutStuck"
	reasonPodUnreachable = "PodUnreachable"
	reasonHealthy        = "Healthy"

	reasonRedundantAddress = "RedundantAddress"
	reasonNullFeature      = "NullFeature"
)

func condition(kind string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
}

func (p *pass) ready() metav1.Condition {
	pods := p.serving()
	if !exists(pods) {
		return condition(v1alpha1.ConditionReady, false, reasonNoPodReady, "The cache has no pods")
	}
	ready, wanted := pods.ready, pods.wanted
	message := fmt.Sprintf("%d of %d pods are ready", ready, wanted)
	switch {
	case wanted == 0:
		return condition(v1alpha1.ConditionReady, false, reasonScaledToZero, "The cache is scaled to zero")
	case ready == 0:
		return condition(v1alpha1.ConditionReady, false, reasonNoPodReady, message)
	}
	return condition(v1alpha1.ConditionReady, true, reasonServing, message)
}

func (p *pass) progressing(refusal *problemError) metav1.Condition {
	const kind = v1alpha1.ConditionProgressing
	revision, behind := p.revision(), 0
	for _, pod := range p.running {
		if pod.report.applied != revision {
			behind++
		}
	}
	switch {
	case p.cache.Spec.Suspend:
		return condition(kind, false, reasonSuspended, "spec.suspend is set, so the objects are left as they are")
	case refusal != nil || p.rejectedConfig() != nil || p.stuckRollout() != nil:
		return condition(kind, false, reasonStalled, "The spec cannot be carried out; the Degraded condition says why")
	case p.upgradeQueued:
		return condition(kind, true, reasonUpgradeQueued, "The operator was upgraded, and another cache is restarting first")
	case !p.serving().rolledOut:
		return condition(kind, true, reasonRollingOut, "Pods are being started, replaced or removed")
	case behind > 0:
		return condition(kind, true, reasonReloading, fmt.Sprintf("%d of %d pods have yet to apply revision %s", behind, len(p.running), revision))
	case p.service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(p.service.Status.LoadBalancer.Ingress) == 0:
		return condition(kind, true, reasonAwaitingAddress, "No load balancer has given the Service an address")
	}
	return condition(kind, false, reasonUpToDate, "Every pod runs revision "+revision)
}

func (p *pass) degraded(ctx context.Context, refusal *problemError) metav1.Condition {
	if refusal == nil {
		refusal = p.diagnose(ctx)
	}
	if refusal != nil {
		return condition(v1alpha1.ConditionDegraded, true, refusal.reason, refusal.message)
	}
	if warning := findSpecWarning(p.cache); warning != nil {
		return condition(v1alpha1.ConditionDegraded, false, warning.reason, warning.message)
	}
	return condition(v1alpha1.ConditionDegraded, false, reasonHealthy, "Nothing needs attention")
}

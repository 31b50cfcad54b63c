package controller

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// The bounds of the CRD's status, and of an event.
const (
	maxPods     = 256
	maxRevision = 64
	maxMessage  = 4096
	maxNote     = 1024
)

// writeStatus reports what the pass saw. The refusal, if any, is why the spec was not delivered.
func (p *pass) writeStatus(ctx context.Context, refusal *problemError) error {
	before := p.cache.Status
	if p.awaitsReports() {
		return nil
	}
	status := v1alpha1.CacheProxyStatus{
		ObservedGeneration: p.cache.Generation,
		Conditions:         slices.Clone(before.Conditions),
		Replicas:           p.serving().replicas,
		ReadyReplicas:      p.serving().ready,
		Selector:           labels.Set(workload.SelectorLabels(p.cache)).String(),
		Serves:             serves(&p.cache.Spec),
		Endpoint:           p.endpoint(),
		Revision:           p.revision(),
		UpgradeStartTime:   p.upgrades.startTime(p.cache),
		Pods:               p.podStatuses(),
	}
	if refusal != nil || p.cache.Spec.Suspend {
		status.Serves = before.Serves
	}
	for _, condition := range []metav1.Condition{p.ready(), p.progressing(refusal), p.degraded(ctx, refusal)} {
		condition.ObservedGeneration, condition.Message = p.cache.Generation, truncate(condition.Message, maxMessage)
		meta.SetStatusCondition(&status.Conditions, condition)
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	p.cache.Status = status
	if err := p.client.Status().Update(ctx, p.cache); err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, condition := range status.Conditions {
		p.announce(ctx, meta.FindStatusCondition(before.Conditions, condition.Type), condition)
	}
	return nil
}

// awaitsReports is true after a restart of the operator, until it has heard again from the pods
// that the status describes. Their reports wake the cache.
func (p *pass) awaitsReports() bool {
	return slices.ContainsFunc(p.running, func(pod cachePod) bool {
		return !pod.report.known && slices.ContainsFunc(p.cache.Status.Pods, func(listed v1alpha1.PodStatus) bool { return listed.Name == pod.Name })
	})
}

// announce makes an event of a condition's new reason. Of the first conditions, only a problem is news.
func (p *pass) announce(ctx context.Context, before *metav1.Condition, now metav1.Condition) {
	trouble := now.Type == v1alpha1.ConditionDegraded && now.Reason != reasonHealthy
	if before == nil && !trouble || before != nil && before.Reason == now.Reason {
		return
	}
	kind := corev1.EventTypeNormal
	if trouble || now.Reason == reasonNoPodReady {
		kind = corev1.EventTypeWarning
	}
	ctrl.LoggerFrom(ctx).Info("Condition changed", "type", now.Type, "status", now.Status, "reason", now.Reason, "message", now.Message)
	p.events.Eventf(p.cache, nil, kind, now.Reason, "Reconcile", "%s", truncate(now.Message, maxNote))
}

func (p *pass) podStatuses() []v1alpha1.PodStatus {
	var statuses []v1alpha1.PodStatus
	for _, pod := range p.running[:min(len(p.running), maxPods)] {
		statuses = append(statuses, v1alpha1.PodStatus{
			Name:     pod.Name,
			Revision: truncate(pod.report.applied, maxRevision),
			Error:    truncate(p.rejection(pod), maxMessage),
		})
	}
	return statuses
}

// rejection is why the pod refused the present revision, if it did.
func (p *pass) rejection(pod cachePod) string {
	if pod.report.rejected.Revision != p.revision() {
		return ""
	}
	return pod.report.rejected.Message
}

func serves(spec *v1alpha1.CacheProxySpec) string {
	var protocols []string
	if spec.CVMFS != nil {
		protocols = append(protocols, "CVMFS")
	}
	if spec.Frontier != nil {
		protocols = append(protocols, "Frontier")
	}
	if spec.HTTP != nil {
		protocols = append(protocols, "HTTP")
	}
	return strings.Join(protocols, ",")
}

// endpoint is read from the objects as they are, so that it stays true while a spec is not
// delivered. Where clients go to a node, it names that of the first ready pod.
func (p *pass) endpoint() string {
	ports := p.service.Spec.Ports
	named := func(name string) int {
		return slices.IndexFunc(ports, func(port corev1.ServicePort) bool { return port.Name == name })
	}
	scheme, index := "http://", named(workload.PortCache)
	// A site cache's clients take their proxy's URL as http://, whatever else it offers.
	if secure := named(workload.PortTLS); secure >= 0 && p.cache.Spec.HTTP != nil {
		scheme, index = "https://", secure
	}
	if index < 0 {
		return ""
	}
	host, port := fmt.Sprintf("%s.%s.svc", p.cache.Name, p.cache.Namespace), ports[index].Port
	switch {
	case p.service.Spec.Type == corev1.ServiceTypeLoadBalancer:
		host = ""
		if ingress := p.service.Status.LoadBalancer.Ingress; len(ingress) > 0 {
			host = cmp.Or(ingress[0].Hostname, ingress[0].IP)
		}
	case ports[index].TargetPort.StrVal == workload.PortProxy || p.serving().hasHostPort(workload.PortProxy):
		// Clients go to a load balancer that only the admin knows.
		host = ""
	case p.service.Spec.Type == corev1.ServiceTypeNodePort:
		host, port = p.servingNode(), ports[index].NodePort
	case p.serving().usesHostPort():
		host = p.servingNode()
	}
	if host == "" {
		return ""
	}
	return scheme + net.JoinHostPort(host, strconv.Itoa(int(port)))
}

func (p *pass) servingNode() string {
	for _, pod := range p.running {
		if isReady(pod.Pod) {
			return pod.Status.HostIP
		}
	}
	return ""
}

// truncate cuts text to a number of bytes, between characters.
func truncate(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

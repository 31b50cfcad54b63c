package controller

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/plan"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// annotationRevision goes on running pods. The kubelet refreshes a mounted ConfigMap about once a
// minute, but at once when the pod itself changes.
const annotationRevision = "cacheproxy.dev/revision"

// deliver brings the cache's objects into line with its spec.
func (p *pass) deliver(ctx context.Context) error {
	resolved, err := plan.New(p.cache)
	if err != nil {
		return &problemError{reasonInvalidSpec, err.Error()}
	}
	content, err := workload.Document(p.cache)
	if err != nil {
		return &problemError{reasonInvalidSpec, err.Error()}
	}
	configMap, err := workload.ConfigMap(p.cache, content, p.fallback(document.Revision(content)))
	if err != nil {
		return err
	}

	changes := &changeSet{pass: p}
	service := workload.Service(p.cache, resolved)
	if err := p.removeStrayPorts(ctx, service); err != nil {
		return err
	}
	// It goes first because a dry run does not show that a node port is out of range.
	changes.add(p.service, service)
	if p.cache.Spec.NetworkPolicy != nil {
		want[networkingv1.NetworkPolicy](ctx, changes, workload.NetworkPolicy(p.cache, resolved, p.Namespace))
	} else {
		unwanted[networkingv1.NetworkPolicy](ctx, changes)
	}
	changes.add(p.configMap, configMap)
	want[corev1.Service](ctx, changes, workload.HeadlessService(p.cache))
	if err := changes.addPodSet(ctx); err != nil {
		return err
	}
	want[policyv1.PodDisruptionBudget](ctx, changes, workload.DisruptionBudget(p.cache))
	first := !exists(p.serving())
	if err := changes.commit(ctx); err != nil {
		return err
	}
	var secretErr error
	if first || slices.ContainsFunc(p.running, isNew) {
		secretErr = p.createPeerSecret(ctx)
	}
	if secretErr != nil {
		// They stay new, so that the Secret is tried again.
		p.running = slices.DeleteFunc(p.running, isNew)
	}
	return errors.Join(secretErr, p.announceRevision(ctx), p.scaleWhileQueued(ctx), p.removeFormerPodSet(ctx), p.deliverMonitors(ctx))
}

func isNew(pod cachePod) bool {
	return pod.Annotations[annotationRevision] == ""
}

// createPeerSecret makes the Secret unless it exists. The operator may not read Secrets, so it
// cannot see that one is missing; it tries whenever a pod is about to need it.
func (p *pass) createPeerSecret(ctx context.Context) error {
	secret := workload.PeerSecret(p.cache, rand.Text()+rand.Text())
	p.own(secret)
	if err := p.client.Create(ctx, secret); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("creating Secret %s: %w", secret.Name, err)
	}
	return nil
}

// fallback is the last varnish block that a pod applied and that none refused.
func (p *pass) fallback(revision string) []v1alpha1.Varnish {
	applied, refused := false, false
	for _, pod := range p.running {
		// A pod that awaits its restart may run another engine, and never have compiled the block.
		applied = applied || pod.report.applied == revision && !pod.report.restartNeeded
		refused = refused || pod.report.rejected.Revision == revision
	}
	if applied && !refused {
		return []v1alpha1.Varnish{p.cache.Spec.Varnish}
	}
	var earlier []v1alpha1.Varnish
	if yaml.Unmarshal([]byte(p.configMap.Data[workload.FallbackKey]), &earlier) != nil {
		return nil
	}
	return earlier
}

func (p *pass) announceRevision(ctx context.Context) error {
	var errs []error
	revision := p.revision()
	for _, pod := range p.running {
		if pod.Annotations[annotationRevision] != revision {
			errs = append(errs, annotate(ctx, p.client, pod.Pod, annotationRevision, revision))
		}
	}
	return errors.Join(errs...)
}

func annotate(ctx context.Context, writer client.Writer, pod *corev1.Pod, key, value string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	return client.IgnoreNotFound(writer.Patch(ctx, pod, client.RawPatch(types.MergePatchType, patch)))
}

package controller

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// annotationClaims holds the digest of a StatefulSet's claim templates, which cannot be edited.
const annotationClaims = "cacheproxy.dev/claims"

// podSet is what a Deployment and a StatefulSet have in common. The object may be empty.
type podSet struct {
	client.Object
	template *corev1.PodTemplateSpec
	wanted   int32
	replicas int32
	ready    int32
	// rolledOut is true once all the pods that are wanted, and no others, are new and available.
	rolledOut bool
}

// podSets returns the set of the kind that the spec asks for, and the one of the other kind.
func (p *pass) podSets() (current, former podSet) {
	d, s := p.deployment, p.statefulSet
	deployment := podSet{Object: d, template: &d.Spec.Template, replicas: d.Status.Replicas, ready: d.Status.ReadyReplicas}
	deployment.settle(d.Spec.Replicas, d.Status.ObservedGeneration, d.Status.UpdatedReplicas, d.Status.AvailableReplicas)
	statefulSet := podSet{Object: s, template: &s.Spec.Template, replicas: s.Status.Replicas, ready: s.Status.ReadyReplicas}
	statefulSet.settle(s.Spec.Replicas, s.Status.ObservedGeneration, s.Status.UpdatedReplicas, s.Status.AvailableReplicas)
	if workload.IsStateful(p.cache) {
		return statefulSet, deployment
	}
	return deployment, statefulSet
}

func (s *podSet) settle(wanted *int32, observedGeneration int64, updated, available int32) {
	if exists(s) {
		s.wanted = *wanted
		s.rolledOut = observedGeneration >= s.GetGeneration() && s.replicas == s.wanted && updated == s.wanted && available == s.wanted
	}
}

// serving is the cache's pods as a whole. While the kind changes they are in two sets.
func (p *pass) serving() podSet {
	current, former := p.podSets()
	if !exists(current) {
		return former
	}
	current.replicas += former.replicas
	current.ready += former.ready
	current.rolledOut = current.rolledOut && !exists(former)
	return current
}

func (s podSet) usesHostPort() bool {
	return s.hasHostPort(workload.PortCache) || s.hasHostPort(workload.PortProxy)
}

func (s podSet) hasHostPort(name string) bool {
	return slices.ContainsFunc(s.template.Spec.Containers, func(container corev1.Container) bool {
		return slices.ContainsFunc(container.Ports, func(port corev1.ContainerPort) bool { return port.Name == name && port.HostPort != 0 })
	})
}

// addPodSet adds the Deployment or the StatefulSet, unless it must wait.
func (c *changeSet) addPodSet(ctx context.Context) error {
	digests, err := c.queueUpgrade(ctx)
	current, _ := c.podSets()
	if err != nil || c.upgradeQueued || current.GetDeletionTimestamp() != nil {
		return err
	}
	if !workload.IsStateful(c.cache) {
		c.add(c.deployment, workload.Deployment(c.cache, c.CacheImage).WithAnnotations(digests))
		return nil
	}
	built := workload.StatefulSet(c.cache, c.CacheImage)
	digests[annotationClaims] = document.Revision(encode(built.Spec.VolumeClaimTemplates))
	if live := current.GetAnnotations()[annotationClaims]; exists(current) && live != digests[annotationClaims] {
		// The rest of the edit is applied first, so that the set stays if the API server refuses that.
		digests[annotationClaims], built.Spec.VolumeClaimTemplates = live, nil
		if err := json.Unmarshal(encode(c.statefulSet.Spec.VolumeClaimTemplates), &built.Spec.VolumeClaimTemplates); err != nil {
			return err
		}
		// Its successor adopts the pods, which keep running.
		c.removals = append(c.removals, removal{c.statefulSet, metav1.DeletePropagationOrphan})
	}
	c.add(c.statefulSet, built.WithAnnotations(digests))
	return nil
}

// removeFormerPodSet ends a change of kind: once the new pods serve, or at once if they could not
// start beside the old ones. The claims stay.
func (p *pass) removeFormerPodSet(ctx context.Context) error {
	current, former := p.podSets()
	if exists(former) && former.GetDeletionTimestamp() == nil && (current.rolledOut || current.usesHostPort() && former.usesHostPort()) {
		return p.remove(ctx, removal{former.Object, metav1.DeletePropagationBackground})
	}
	return nil
}

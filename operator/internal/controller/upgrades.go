package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// A pod set carries the digests of its pod template and of the spec's part in that template. If the
// first changes and the second does not, the operator was upgraded.
const (
	annotationTemplate = "cacheproxy.dev/template"
	annotationInputs   = "cacheproxy.dev/template-inputs"
)

// queueUpgrade decides whether the pod set must wait for its turn, and returns its new digests.
// A restart empties a cache, so an upgrade must not restart them all at once.
func (p *pass) queueUpgrade(ctx context.Context) (map[string]string, error) {
	if err := p.upgrades.restore(ctx); err != nil {
		return nil, err
	}
	template := document.Revision(encode(workload.PodTemplate(p.cache, p.CacheImage)))
	inputs := document.Revision(encode(workload.NewPodInputs(&p.cache.Spec)))
	current, _ := p.podSets()
	key, live := client.ObjectKeyFromObject(p.cache), current.GetAnnotations()
	switch {
	case live[annotationTemplate] != template && live[annotationInputs] == inputs:
		if wait := p.upgrades.begin(ctx, key); wait > 0 {
			p.upgradeQueued = true
			p.lookAgain(wait)
		}
	case live[annotationTemplate] == template && current.rolledOut:
		p.upgrades.end(ctx, key)
	}
	return map[string]string{annotationTemplate: template, annotationInputs: inputs}, nil
}

// scaleWhileQueued keeps `kubectl scale` and autoscalers working on a pod set that is not applied.
func (p *pass) scaleWhileQueued(ctx context.Context) error {
	current, _ := p.podSets()
	replicas := workload.Replicas(p.cache)
	if !p.upgradeQueued || current.wanted == replicas {
		return nil
	}
	return p.client.Patch(ctx, current.Object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)))
}

// upgrades gives one cache at a time its turn to roll. A turn ends with the rollout or the timeout.
type upgrades struct {
	client  client.Reader
	caches  waker
	timeout time.Duration

	mutex    sync.Mutex
	restored bool
	holder   types.NamespacedName
	since    time.Time // zero while it is no one's turn
	waiting  map[types.NamespacedName]struct{}
}

// restore picks up the turn that was under way when the last leader stopped.
func (u *upgrades) restore(ctx context.Context) error {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.restored {
		return nil
	}
	var caches v1alpha1.CacheProxyList
	if err := u.client.List(ctx, &caches); err != nil {
		return err
	}
	for _, cache := range caches.Items {
		if start := cache.Status.UpgradeStartTime; start.After(u.since) && !cache.Spec.Suspend && cache.DeletionTimestamp.IsZero() {
			u.holder, u.since = client.ObjectKeyFromObject(&cache), start.Time
		}
	}
	u.restored, u.waiting = true, map[types.NamespacedName]struct{}{}
	return nil
}

// begin takes the turn and returns 0, or returns the longest that the present turn can still last.
func (u *upgrades) begin(ctx context.Context, key types.NamespacedName) time.Duration {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.holder == key {
		return 0
	}
	if left := time.Until(u.since.Add(u.timeout)); left > 0 {
		u.waiting[key] = struct{}{}
		return left
	}
	if !u.since.IsZero() {
		// Its status must stop saying that it has the turn.
		u.caches.wake(ctx, u.holder)
	}
	delete(u.waiting, key)
	u.holder, u.since = key, time.Now()
	return 0
}

// end passes the turn on, if it is this cache's.
func (u *upgrades) end(ctx context.Context, key types.NamespacedName) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	delete(u.waiting, key)
	if u.holder != key {
		return
	}
	u.holder, u.since = types.NamespacedName{}, time.Time{}
	for waiter := range u.waiting {
		u.caches.wake(ctx, waiter)
	}
}

// startTime is what a cache's status should hold: the start of its turn, or zero.
func (u *upgrades) startTime(cache *v1alpha1.CacheProxy) metav1.Time {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	switch {
	case !u.restored && !cache.Spec.Suspend:
		return cache.Status.UpgradeStartTime
	case u.holder == client.ObjectKeyFromObject(cache):
		return metav1.NewTime(u.since.Truncate(time.Second))
	}
	return metav1.Time{}
}

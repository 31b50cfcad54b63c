package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/document"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// staleRetry is the wait after a write that was based on an old copy of the object.
const staleRetry = 50 * time.Millisecond

type reconciler struct {
	Options
	client   client.Client // reads from the informers
	api      client.Reader // reads from the API server
	events   events.EventRecorder
	pods     *podReader
	upgrades *upgrades
	monitors *monitorKinds
}

// pass is one reconciliation of one cache.
type pass struct {
	*reconciler
	cache *v1alpha1.CacheProxy

	// The cache's objects as they are now. One that is missing, or another owner's, is empty.
	deployment  *appsv1.Deployment
	statefulSet *appsv1.StatefulSet
	service     *corev1.Service
	configMap   *corev1.ConfigMap
	running     []cachePod

	upgradeQueued bool
	requeueAfter  time.Duration
}

// cachePod is a pod and what it last said of itself.
type cachePod struct {
	*corev1.Pod
	report podReport
}

// Reconcile observes a cache, delivers its spec and writes its status, each write only if needed.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &pass{reconciler: r, cache: &v1alpha1.CacheProxy{}}
	err := r.client.Get(ctx, request.NamespacedName, p.cache)
	if apierrors.IsNotFound(err) || !p.cache.DeletionTimestamp.IsZero() {
		// The garbage collector removes the objects.
		r.upgrades.end(ctx, request.NamespacedName)
		return ctrl.Result{}, nil
	}
	if err == nil {
		err = p.run(ctx)
	}
	switch {
	case apierrors.IsConflict(err):
		return ctrl.Result{RequeueAfter: staleRetry}, nil
	case err != nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: p.requeueAfter}, nil
}

func (p *pass) run(ctx context.Context) error {
	var refusal *problemError
	err := p.observe(ctx)
	switch {
	case err != nil && !errors.As(err, &refusal):
		return err
	case p.cache.Spec.Suspend:
		p.upgrades.end(ctx, client.ObjectKeyFromObject(p.cache))
	case err == nil:
		err = p.deliver(ctx)
	}
	switch {
	case apierrors.IsConflict(err):
		return err
	case errors.As(err, &refusal):
		// Trying again at once would not mend it.
		err = nil
	case err != nil:
		refusal = &problemError{reasonApplyFailed, err.Error()}
	}
	for _, pod := range p.running {
		p.pods.follow(ctx, pod.Pod, p.revision())
	}
	return errors.Join(err, p.writeStatus(ctx, refusal))
}

func (p *pass) observe(ctx context.Context) error {
	var errs [4]error
	if workload.IsStateful(p.cache) {
		p.statefulSet, errs[0] = read[appsv1.StatefulSet](ctx, p, p.cache.Name)
		p.deployment, errs[1] = readLeftover[appsv1.Deployment](ctx, p)
	} else {
		p.deployment, errs[0] = read[appsv1.Deployment](ctx, p, p.cache.Name)
		p.statefulSet, errs[1] = readLeftover[appsv1.StatefulSet](ctx, p)
	}
	p.service, errs[2] = read[corev1.Service](ctx, p, p.cache.Name)
	p.configMap, errs[3] = read[corev1.ConfigMap](ctx, p, p.cache.Name)
	// Without a pod set of this cache's, pods with its labels are a Helm release's.
	if exists(p.serving()) {
		var pods corev1.PodList
		if err := p.client.List(ctx, &pods, client.InNamespace(p.cache.Namespace), client.MatchingLabels(workload.SelectorLabels(p.cache))); err != nil {
			return err
		}
		for i := range pods.Items {
			pod := &pods.Items[i]
			if pod.DeletionTimestamp.IsZero() && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded {
				p.running = append(p.running, cachePod{pod, p.pods.report(pod)})
			}
		}
		slices.SortFunc(p.running, func(a, b cachePod) int { return strings.Compare(a.Name, b.Name) })
	}
	return errors.Join(errs[:]...)
}

// revision is that of the document in the ConfigMap. It lags the spec's if that is refused or suspended.
func (p *pass) revision() string {
	if content, delivered := p.configMap.Data[workload.DocumentKey]; delivered {
		return document.Revision([]byte(content))
	}
	if content, delivered := p.configMap.BinaryData[workload.DocumentKey]; delivered {
		return document.Revision(content)
	}
	return ""
}

// lookAgain has the cache reconciled after at most this long.
func (p *pass) lookAgain(after time.Duration) {
	if p.requeueAfter == 0 || after < p.requeueAfter {
		p.requeueAfter = max(after, staleRetry)
	}
}

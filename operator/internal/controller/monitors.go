package controller

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// deliverMonitors is apart from the other objects, so that trouble with prometheus-operator never
// holds up a change to the cache.
func (p *pass) deliverMonitors(ctx context.Context) error {
	changes := &changeSet{pass: p}
	enabled := !p.cache.Spec.Monitoring.Prometheus.Disabled
	switch {
	case !p.monitors.podMonitors.served.Load():
	case enabled:
		want[monitoringv1.PodMonitor](ctx, changes, workload.PodMonitor(p.cache))
	default:
		unwanted[monitoringv1.PodMonitor](ctx, changes)
	}
	switch {
	case !p.monitors.rules.served.Load():
	// A cache that was scaled to zero is not down.
	case enabled && workload.Replicas(p.cache) > 0:
		want[monitoringv1.PrometheusRule](ctx, changes, workload.PrometheusRule(p.cache))
	default:
		unwanted[monitoringv1.PrometheusRule](ctx, changes)
	}
	err := changes.commit(ctx)
	if _, unwatched := errors.AsType[*cache.ErrResourceNotCached](err); unwatched || apierrors.IsNotFound(err) {
		// The CRD was removed a moment ago.
		p.lookAgain(p.Recheck)
		return nil
	}
	return err
}

// monitorKinds follows which of prometheus-operator's kinds the cluster serves, and watches those.
// It asks the discovery API, since watching CRDs would need a cluster-wide right.
type monitorKinds struct {
	podMonitors, rules monitorKind

	manager    ctrl.Manager
	controller controller.Controller
	discovery  *discovery.DiscoveryClient
	caches     waker
	interval   time.Duration
}

type monitorKind struct {
	object client.Object
	served atomic.Bool
}

func newMonitorKinds(manager ctrl.Manager, main controller.Controller, caches waker, interval time.Duration) (*monitorKinds, error) {
	discoverer, err := discovery.NewDiscoveryClientForConfigAndClient(manager.GetConfig(), manager.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	m := &monitorKinds{
		podMonitors: monitorKind{object: &monitoringv1.PodMonitor{}},
		rules:       monitorKind{object: &monitoringv1.PrometheusRule{}},
		manager:     manager, controller: main, discovery: discoverer, caches: caches, interval: interval,
	}
	if _, err := m.refresh(context.Background()); err != nil {
		return nil, err
	}
	return m, manager.Add(m)
}

// Start looks for the kinds until the operator stops.
func (m *monitorKinds) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		appeared, err := m.refresh(ctx)
		var caches v1alpha1.CacheProxyList
		if appeared {
			err = errors.Join(err, m.manager.GetClient().List(ctx, &caches))
		}
		if err != nil && ctx.Err() == nil {
			m.manager.GetLogger().Error(err, "Looking for prometheus-operator's CRDs")
		}
		for _, cache := range caches.Items {
			m.caches.wake(ctx, client.ObjectKeyFromObject(&cache))
		}
	}, m.interval)
	return nil
}

func (m *monitorKinds) refresh(ctx context.Context) (appeared bool, err error) {
	group, err := m.discovery.ServerResourcesForGroupVersion(monitoringv1.SchemeGroupVersion.String())
	if apierrors.IsNotFound(err) {
		group = &metav1.APIResourceList{}
	} else if err != nil {
		return false, err
	}
	for _, kind := range []*monitorKind{&m.podMonitors, &m.rules} {
		served := slices.ContainsFunc(group.APIResources, func(resource metav1.APIResource) bool { return resource.Kind == kindOf(kind.object) })
		switch {
		case served && !kind.served.Load():
			if err := m.watch(ctx, kind.object); err != nil {
				return appeared, err
			}
			kind.served.Store(true)
			appeared = true
		case !served && kind.served.Swap(false):
			if err := m.manager.GetCache().RemoveInformer(ctx, kind.object); err != nil {
				return appeared, err
			}
		}
	}
	return appeared, nil
}

func (m *monitorKinds) watch(ctx context.Context, object client.Object) error {
	informer, err := m.manager.GetCache().GetInformer(ctx, object, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	owner := handler.EnqueueRequestForOwner(m.manager.GetScheme(), m.manager.GetRESTMapper(), &v1alpha1.CacheProxy{}, handler.OnlyControllerOwner())
	return m.controller.Watch(&source.Informer{Informer: informer, Handler: owner})
}

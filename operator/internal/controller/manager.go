// Package controller is the operator. It delivers each CacheProxy to its pods, keeps the objects
// around them as the workload package builds them, and reports what it sees.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// +kubebuilder:rbac:groups=cacheproxy.dev,resources=cacheproxies,verbs=list;watch
// +kubebuilder:rbac:groups=cacheproxy.dev,resources=cacheproxies/status;cacheproxies/finalizers,verbs=update
// +kubebuilder:rbac:groups="",resources=configmaps;services,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;patch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=monitoring.coreos.com,resources=podmonitors;prometheusrules,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Options configure the operator.
type Options struct {
	// CacheImage is the image of caches that name none.
	CacheImage string
	// Namespace is the operator's own. It holds the lease, and NetworkPolicies admit it.
	Namespace string
	// Namespaces are those that are watched. Empty: all.
	Namespaces []string
	// LeaseName names the lease that elects one of the operator's replicas.
	LeaseName string
	// UpgradeTimeout is how long one cache's rollout may hold up the others' after an upgrade.
	UpgradeTimeout time.Duration
	// Recheck is the time between looks at what is not watched: nodes, prometheus-operator's CRDs
	// and objects of other owners.
	Recheck time.Duration

	MetricsAddress, ProbeAddress string
}

// NewManager returns the operator, ready to be started.
func NewManager(config *rest.Config, options Options) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(v1alpha1.AddToScheme, corev1.AddToScheme, appsv1.AddToScheme,
		policyv1.AddToScheme, networkingv1.AddToScheme, monitoringv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                        scheme,
		Cache:                         cacheOptions(options.Namespaces),
		Client:                        client.Options{FieldOwner: workload.Manager},
		LeaderElection:                true,
		LeaderElectionID:              options.LeaseName,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.ProbeAddress,
	})
	if err != nil {
		return nil, err
	}
	if _, err := manager.GetRESTMapper().RESTMapping(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind).GroupKind()); err != nil {
		return nil, fmt.Errorf("the CacheProxy CRD must be installed first: %w", err)
	}
	return manager, errors.Join(
		manager.AddHealthzCheck("ping", healthz.Ping),
		manager.AddReadyzCheck("ping", healthz.Ping),
		addControllers(manager, options))
}

// cacheOptions keep in memory only what belongs to caches, however large the cluster is.
func cacheOptions(namespaces []string) cache.Options {
	options := cache.Options{
		ReaderFailOnMissingInformer: true,
		DefaultLabelSelector:        labels.SelectorFromSet(labels.Set{workload.LabelManagedBy: workload.Manager}),
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.CacheProxy{}: {Label: labels.Everything(), Transform: cache.TransformStripManagedFields()},
			&corev1.Pod{}: {
				Label:     labels.SelectorFromSet(labels.Set{workload.LabelName: workload.AppName}),
				Transform: cache.TransformStripManagedFields(),
			},
		},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

func addControllers(manager ctrl.Manager, options Options) error {
	caches := make(waker)
	r := &reconciler{
		Options:  options,
		client:   manager.GetClient(),
		api:      manager.GetAPIReader(),
		events:   manager.GetEventRecorder(workload.Manager),
		pods:     newPodReader(manager.GetClient(), caches),
		upgrades: &upgrades{client: manager.GetClient(), caches: caches, timeout: options.UpgradeTimeout},
	}
	main, err := ctrl.NewControllerManagedBy(manager).
		For(&v1alpha1.CacheProxy{}).
		Owns(&appsv1.Deployment{}).
		Owns(&appsv1.StatefulSet{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&corev1.Service{}).
		Owns(&policyv1.PodDisruptionBudget{}).
		Owns(&networkingv1.NetworkPolicy{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []ctrl.Request {
			return []ctrl.Request{{NamespacedName: cacheOf(pod)}}
		})).
		WatchesRawSource(caches.source()).
		WithOptions(controllerOptions(8)).
		Build(r)
	if err != nil {
		return err
	}
	if r.monitors, err = newMonitorKinds(manager, main, caches, options.Recheck); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(manager).
		Named("pod-status").
		For(&corev1.Pod{}).
		WatchesRawSource(r.pods.pending.source()).
		WithOptions(controllerOptions(concurrentPodReads)).
		Complete(r.pods)
}

func controllerOptions(workers int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   time.Minute,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](100*time.Millisecond, time.Minute),
		// Names are otherwise unique in a process, which then could not start a second manager.
		SkipNameValidation: new(true),
	}
}

func cacheOf(pod client.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: pod.GetNamespace(), Name: pod.GetLabels()[workload.LabelInstance]}
}

// waker has a controller reconcile an object for a reason that no watch shows.
type waker chan event.TypedGenericEvent[types.NamespacedName]

func (w waker) wake(ctx context.Context, key types.NamespacedName) {
	select {
	case w <- event.TypedGenericEvent[types.NamespacedName]{Object: key}:
	case <-ctx.Done():
	}
}

func (w waker) source() source.Source {
	return source.Channel(w, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, key types.NamespacedName) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: key}}
	}))
}

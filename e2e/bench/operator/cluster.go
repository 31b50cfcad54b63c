package operator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	namespace = metav1.NamespaceDefault
	leaseName = "operator"
)

var (
	writeVerbs = []string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}
	// The API server itself writes none of these once it has started.
	operatorsResources = []string{"cacheproxies", "configmaps", "deployments", "events", "networkpolicies", "poddisruptionbudgets", "pods", "secrets", "services"}
)

type cluster struct {
	client client.Client
	raw    rest.Interface
}

func newCluster(config *rest.Config) (*cluster, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	typed, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, err
	}
	raw, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &cluster{typed, raw.RESTClient()}, nil
}

func (c *cluster) createCaches(ctx context.Context, count int) error {
	for i := range count {
		if err := c.client.Create(ctx, &v1alpha1.CacheProxy{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("cache-", i)},
			Spec:       v1alpha1.CacheProxySpec{CVMFS: &v1alpha1.CVMFS{}, NetworkPolicy: &v1alpha1.NetworkPolicy{}},
		}); err != nil {
			return err
		}
	}
	return nil
}

// awaitBuilt waits until no cache is Degraded or without a status, which follows its objects.
func (c *cluster) awaitBuilt(ctx context.Context, count int) error {
	var built int
	err := wait.PollUntilContextTimeout(ctx, time.Second, 5*time.Minute, false, func(ctx context.Context) (bool, error) {
		var caches v1alpha1.CacheProxyList
		if err := c.client.List(ctx, &caches); err != nil {
			return false, err
		}
		built = 0
		for _, cache := range caches.Items {
			if meta.IsStatusConditionFalse(cache.Status.Conditions, v1alpha1.ConditionDegraded) {
				built++
			}
		}
		return built == count, nil
	})
	if err != nil {
		return fmt.Errorf("%d of %d caches were built: %w", built, count, err)
	}
	return nil
}

func (c *cluster) awaitLeader(ctx context.Context, since time.Time) error {
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		var lease coordinationv1.Lease
		err := c.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: leaseName}, &lease)
		return err == nil && lease.Spec.AcquireTime.After(since), err
	})
}

// writesDuring counts write requests by the API server's own metrics, so also those that changed nothing.
func (c *cluster) writesDuring(ctx context.Context, period func() error) (int, error) {
	before, err := c.writes(ctx)
	if err != nil {
		return 0, err
	}
	if before == 0 {
		return 0, errors.New("the API server's metrics show no write at all")
	}
	if err := period(); err != nil {
		return 0, err
	}
	after, err := c.writes(ctx)
	return after - before, err
}

func (c *cluster) writes(ctx context.Context) (int, error) {
	text, err := c.raw.Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return 0, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	var total int
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		// Events of the core group are those of the leader election.
		election := labels["resource"] == "events" && labels["group"] == ""
		if slices.Contains(writeVerbs, labels["verb"]) && slices.Contains(operatorsResources, labels["resource"]) && !election {
			total += int(metric.GetCounter().GetValue())
		}
	}
	return total, err
}

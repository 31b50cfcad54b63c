package kube

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// AdminPort is where a cache's pod serves /status and /metrics.
const AdminPort = 9131

// Cache is one cache in a namespace of its own.
type Cache struct {
	Namespace, Name string
	// Chart installs it. Without one, it is a CacheProxy for the operator.
	Chart   string
	cluster *Cluster
}

// NewCache makes the namespace, which the caller must delete.
func (c *Cluster) NewCache(name string) (Cache, error) {
	cache := Cache{Namespace: fmt.Sprintf("e2e-%08x", rand.Uint32()), Name: name, cluster: c}
	return cache, ResetNamespaces(cache.Namespace)
}

// Kubectl is a command in the cache's namespace.
func (c Cache) Kubectl(args ...string) []string {
	// A plugin's name must come before any flag, and `exec` takes none after its command.
	return slices.Concat([]string{"kubectl", args[0], "-n", c.Namespace}, args[1:])
}

// Helm is a command in the cache's namespace.
func (c Cache) Helm(args ...string) []string {
	return slices.Concat([]string{"helm", "-n", c.Namespace}, args)
}

// Submit hands in a spec, given as one line of YAML for each field.
func (c Cache) Submit(spec ...string) error {
	text := "spec:\n  " + strings.Join(spec, "\n  ")
	args := c.Helm("upgrade", "--install", c.Name, c.Chart, "--values=-")
	if c.Chart == "" {
		text = "apiVersion: cacheproxy.dev/v1alpha1\nkind: CacheProxy\nmetadata: {name: " + c.Name + "}\n" + text
		args = c.Kubectl("apply", "-f", "-")
	}
	_, err := RunWithInput(text, args...)
	return err
}

// Get reads the object that has the cache's name.
func (c Cache) Get(ctx context.Context, object client.Object) error {
	return c.cluster.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: c.Name}, object)
}

// Pods are the cache's pods.
func (c Cache) Pods() Pods {
	return Pods{c.cluster, c.Namespace, client.MatchingLabels{"app.kubernetes.io/name": "cacheproxy", "app.kubernetes.io/instance": c.Name}}
}

// AwaitCondition waits for a condition that describes the present spec, with every part in its message.
func (c Cache) AwaitCondition(ctx context.Context, kind string, status metav1.ConditionStatus, parts ...string) (v1alpha1.CacheProxyStatus, error) {
	var object v1alpha1.CacheProxy
	err := Await(ctx, func() error {
		object = v1alpha1.CacheProxy{}
		if err := c.Get(ctx, &object); err != nil {
			return err
		}
		condition := meta.FindStatusCondition(object.Status.Conditions, kind)
		if condition == nil || condition.Status != status || condition.ObservedGeneration != object.Generation {
			return fmt.Errorf("%s is %+v, want %s at generation %d", kind, condition, status, object.Generation)
		}
		return Contains(condition.Message, parts...)
	})
	return object.Status, err
}

// Describe says what state the cache is in, for the report of a failure.
func (c Cache) Describe() string {
	var text strings.Builder
	for _, args := range [][]string{
		c.Kubectl("get", "pods,services,events", "-o", "wide"),
		c.Kubectl("get", "cacheproxies", "-o", "jsonpath={.items[*].status}"),
		c.Kubectl("logs", "--selector=app.kubernetes.io/name=cacheproxy", "--prefix", "--tail=40"),
	} {
		output, err := Run(args...)
		if err != nil {
			output = err.Error()
		}
		fmt.Fprintln(&text, output)
	}
	return text.String()
}

package kube

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// Where the operator is, and its chart in this checkout.
const (
	OperatorNamespace = "cacheproxy-system"
	OperatorRelease   = "cacheproxy-operator"
	OperatorChart     = "charts/cacheproxy-operator"
)

// Cluster is the API server.
type Cluster struct {
	client.Client
	core coreclient.CoreV1Interface
}

// Connect refuses any cluster but the project's own, since its callers drain nodes and kill pods.
func Connect() (*Cluster, error) {
	if current, _ := Run("kubectl", "config", "current-context"); current != "kind-cacheproxy" {
		return nil, fmt.Errorf("kubectl's context is %q, not kind-cacheproxy: run this through its make target", current)
	}
	rest, err := config.GetConfig()
	if err != nil {
		return nil, err
	}
	if err := v1alpha1.AddToScheme(scheme.Scheme); err != nil {
		return nil, err
	}
	c := new(Cluster)
	if c.core, err = coreclient.NewForConfig(rest); err != nil {
		return nil, err
	}
	c.Client, err = client.New(rest, client.Options{})
	return c, err
}

// ResetNamespaces makes namespaces, or removes the pods of an earlier run from them.
func ResetNamespaces(names ...string) error {
	_, err := Run(append([]string{"e2e/kind/namespace.sh"}, names...)...)
	return err
}

// InstallOperator installs or upgrades the operator, and waits for its pod.
func InstallOperator(chart string) error {
	_, err := Run("helm", "-n", OperatorNamespace, "upgrade", "--install", OperatorRelease, chart, "--wait", TimeoutFlag)
	return err
}

// Operator is the operator's pods.
func (c *Cluster) Operator() Pods {
	return Pods{c, OperatorNamespace, client.MatchingLabels{"app.kubernetes.io/name": "cacheproxy-operator"}}
}

// Scrape gets a path from a pod's port, by way of the API server.
func (c *Cluster) Scrape(ctx context.Context, pod corev1.Pod, port int, path string) ([]byte, error) {
	return c.core.Pods(pod.Namespace).ProxyGet("http", pod.Name, strconv.Itoa(port), path, nil).DoRaw(ctx)
}

// Pods are the pods of one workload.
type Pods struct {
	cluster   *Cluster
	namespace string
	labels    client.MatchingLabels
}

// List lists them, those that are draining included.
func (p Pods) List(ctx context.Context) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := p.cluster.List(ctx, &list, client.InNamespace(p.namespace), p.labels)
	return list.Items, err
}

// Await waits until there are just so many, all ready, and none runs a container of the old ones.
func (p Pods) Await(ctx context.Context, count int, old ...corev1.Pod) (pods []corev1.Pod, err error) {
	err = Await(ctx, func() error {
		if pods, err = p.List(ctx); err != nil {
			return err
		}
		for _, pod := range pods {
			if !ready(pod) {
				return fmt.Errorf("%s is not ready", pod.Name)
			}
			if slices.ContainsFunc(old, func(o corev1.Pod) bool { return SameContainer(o, pod) }) {
				return fmt.Errorf("the old pod %s is still there", pod.Name)
			}
		}
		if len(pods) != count {
			return fmt.Errorf("%d pods, want %d", len(pods), count)
		}
		return nil
	})
	return pods, err
}

func ready(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// SameContainer reports whether two readings are of one pod, with no restart between them.
func SameContainer(a, b corev1.Pod) bool {
	return a.UID == b.UID && slices.EqualFunc(a.Status.ContainerStatuses, b.Status.ContainerStatuses,
		func(a, b corev1.ContainerStatus) bool { return a.RestartCount == b.RestartCount })
}

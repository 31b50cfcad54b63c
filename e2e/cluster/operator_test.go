//go:build e2e

package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

func TestOperatorRepairsDriftAndCleansUp(t *testing.T) {
	t.Parallel()
	c := newCache(t, operator)
	c.apply(t, cvmfs)
	pod := c.awaitPods(t, 1)[0]

	run(t, c.Kubectl("delete", "service", c.Name)...)
	run(t, c.Kubectl("patch", "configmap", c.Name, "-p", `{"data": {"cacheproxy.yaml": "edited by hand"}}`)...)
	run(t, c.Kubectl("patch", "deployment", c.Name, "-p", `{"spec": {"minReadySeconds": 99}}`)...)
	run(t, c.Kubectl("wait", "--for=create", "service/"+c.Name, kube.TimeoutFlag)...)
	eventually(t, func() error {
		var config corev1.ConfigMap
		var deployment appsv1.Deployment
		must(t, c.Get(t.Context(), &config))
		must(t, c.Get(t.Context(), &deployment))
		if deployment.Spec.MinReadySeconds == 99 {
			return errors.New("the Deployment keeps the edit")
		}
		return kube.Contains(config.Data["cacheproxy.yaml"], originURL)
	})
	// By address, since DNS remembers the deleted Service for some seconds.
	var service corev1.Service
	must(t, c.Get(t.Context(), &service))
	podClient.read(t, "cvmfs", httpURL(service.Spec.ClusterIP, 6081), "miss", "hit")
	c.checkNeverRestarted(t, pod)

	run(t, c.Kubectl("delete", "cacheproxy", c.Name)...)
	eventually(t, func() error {
		left := run(t, c.Kubectl("get", "all,configmaps,poddisruptionbudgets", "-o", "name", "--selector=app.kubernetes.io/name=cacheproxy")...)
		if left != "" {
			return fmt.Errorf("left behind: %s", left)
		}
		return nil
	})
}

func TestScaleSpreadsReplicasOverNodes(t *testing.T) {
	t.Parallel()
	c := newCache(t, operator)
	c.apply(t, cvmfs)
	run(t, c.Kubectl("scale", "cacheproxy", c.Name, "--replicas=2")...)
	pods := c.awaitPods(t, 2)
	if pods[0].Spec.NodeName == pods[1].Spec.NodeName {
		t.Errorf("both replicas are on %s", pods[0].Spec.NodeName)
	}
	run(t, c.Kubectl("wait", "--for=jsonpath={.status.readyReplicas}=2", "cacheproxy/"+c.Name, kube.TimeoutFlag)...)

	// An autoscaler finds the pods by the scale's selector.
	selector := run(t, c.Kubectl("get", "cacheproxy", c.Name, "--subresource=scale", "-o", "jsonpath={.status.selector}")...)
	must(t, kube.Contains(run(t, c.Kubectl("get", "pods", "--selector", selector)...), pods[0].Name, pods[1].Name))

	run(t, c.Kubectl("scale", "cacheproxy", c.Name, "--replicas=0")...)
	c.awaitPods(t, 0)
}

func marker(value string) string {
	return `varnish: {vcl: 'sub vcl_deliver { set resp.http.X-Marker = "` + value + `"; }'}`
}

func TestChangesApplyLiveAndLoseNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, c cache) {
		c.apply(t, cvmfs, clients(podClient.ip))
		pod := c.awaitPods(t, 1)[0]
		podClient.read(t, "cvmfs", c.url(), "miss")
		podStranger.awaitAnswer(t, c.url(), http.StatusForbidden)

		stop := podClient.load(t, "cvmfs", c.url())
		renamed := strings.Replace(cvmfs, originHost, originHost+".cluster.local", 1)
		must(t, c.Submit(renamed, clients(podClient.ip, podStranger.ip), marker("changed")))
		submitted := time.Now()
		if c.way != operator {
			c.hurryKubelet(t, pod)
		}
		podStranger.awaitChange(t, c.url(), statusLine(http.StatusOK), "X-Marker: changed")
		t.Logf("the change was live %s after it was submitted", time.Since(submitted).Round(10*time.Millisecond))
		stop()

		status, err := podClient.get(httpURL(pod.Status.PodIP, kube.AdminPort) + "/status")
		must(t, errors.Join(err, kube.Contains(status, originHost+".cluster.local:8000")))
		podClient.read(t, "cvmfs", c.url(), "hit")
		c.checkNeverRestarted(t, pod)
	})
}

func TestBadVCLDegradesAndNewPodsFallBackWithTheNewACL(t *testing.T) {
	t.Parallel()
	c := newCache(t, operator)
	c.apply(t, cvmfs, clients(podClient.ip), marker("good"))
	c.awaitCondition(t, v1alpha1.ConditionProgressing, metav1.ConditionFalse)
	old := c.awaitPods(t, 1)[0]
	podClient.read(t, "cvmfs", c.url(), "miss")

	must(t, c.Submit(cvmfs, clients(podStranger.ip), "varnish: {vcl: 'sub vcl_recv { set req.no_such_field = 1; }'}"))
	status := c.awaitCondition(t, v1alpha1.ConditionDegraded, metav1.ConditionTrue, "Symbol not found", "req.no_such_field")
	if len(status.Pods) != 1 || status.Pods[0].Revision == status.Revision || status.Pods[0].Error == "" {
		t.Errorf("the pods are %+v, want one that refused %s", status.Pods, status.Revision)
	}
	podClient.read(t, "cvmfs", c.url(), "hit")
	c.checkNeverRestarted(t, old)

	run(t, c.Kubectl("delete", "pod", old.Name)...)
	fresh := c.awaitPods(t, 1)[0]
	podClient.awaitAnswer(t, podURL(fresh), http.StatusForbidden)
	podStranger.awaitChange(t, podURL(fresh), statusLine(http.StatusOK), "X-Marker: good")
	c.awaitCondition(t, v1alpha1.ConditionDegraded, metav1.ConditionTrue, "req.no_such_field")

	must(t, c.Submit(cvmfs, clients(podStranger.ip), marker("mended")))
	podStranger.awaitChange(t, podURL(fresh), "X-Marker: mended")
	c.awaitCondition(t, v1alpha1.ConditionDegraded, metav1.ConditionFalse)
	c.checkNeverRestarted(t, fresh)
}

// This test is not parallel, since the others need the operator.
func TestUninstallingTheOperatorLeavesCachesServingToBeAdopted(t *testing.T) {
	c := newCache(t, operator)
	c.apply(t, cvmfs)
	pod := c.awaitPods(t, 1)[0]
	var before, after v1alpha1.CacheProxy
	must(t, c.Get(t.Context(), &before))
	t.Cleanup(func() { must(t, kube.InstallOperator(kube.OperatorChart)) })

	stop := podClient.load(t, "cvmfs", c.url())
	run(t, "helm", "uninstall", kube.OperatorRelease, "-n", kube.OperatorNamespace, "--cascade=foreground", "--wait")
	_, err := api.Operator().Await(t.Context(), 0)
	must(t, err)
	must(t, c.Get(t.Context(), &after))
	if after.UID != before.UID || after.DeletionTimestamp != nil {
		t.Fatalf("the CacheProxy is now %+v", after.ObjectMeta)
	}
	c.checkNeverRestarted(t, pod)
	stop()

	// A pod also starts without it.
	run(t, c.Kubectl("delete", "pod", pod.Name)...)
	pod = c.awaitPods(t, 1)[0]
	podClient.read(t, "cvmfs", c.url(), "any", "hit")

	// It catches up on what it missed, and restarts nothing.
	stop = podClient.load(t, "cvmfs", c.url())
	must(t, c.Submit(cvmfs, marker("meanwhile")))
	must(t, kube.InstallOperator(kube.OperatorChart))
	podClient.awaitChange(t, c.url(), "X-Marker: meanwhile")
	c.awaitCondition(t, v1alpha1.ConditionProgressing, metav1.ConditionFalse)
	stop()
	podClient.read(t, "cvmfs", c.url(), "hit")
	c.checkNeverRestarted(t, pod)
}

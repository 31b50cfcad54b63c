package controller_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"cacheproxy.dev/cacheproxy/operator/internal/document"
)

func claims(size string) string {
	return "storage: {disk: {size: " + size + ", claimPerReplica: {}}}"
}

func TestAChangeOfKindKeepsTheOldPodsUntilTheNewOnesServe(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.apply("cache", "cvmfs: {}")
	s.finishRollout("cache")

	s.apply("cache", "cvmfs: {}", claims("8Gi"))
	s.awaitCondition("cache", progressing, true, "RollingOut")
	s.awaitCondition("cache", ready, true, "Serving")
	get[appsv1.Deployment](s, "cache")
	editStatus(s, "cache", func(set *appsv1.StatefulSet) {
		set.Status = appsv1.StatefulSetStatus{ObservedGeneration: set.Generation, Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1}
	})
	awaitGone[appsv1.Deployment](s, "cache")
	s.awaitCondition("cache", progressing, false, "UpToDate")
	if policy := get[appsv1.StatefulSet](s, "cache").Spec.PersistentVolumeClaimRetentionPolicy; policy.WhenDeleted != "Retain" || policy.WhenScaled != "Retain" {
		t.Errorf("claims are not kept: %+v", policy)
	}

	// Pods with a host port could not start beside old ones that hold it.
	const hostPort = "cvmfs: {}, expose: {type: HostPort}"
	s.apply("cache", hostPort, clients, claims("8Gi"))
	s.apply("cache", hostPort, clients)
	awaitGone[appsv1.StatefulSet](s, "cache")
	s.apply("cache", "cvmfs: {}, storage: {disk: {size: 8Gi, existingClaim: disk}}")
	if strategy := get[appsv1.Deployment](s, "cache").Spec.Strategy.Type; strategy != appsv1.RecreateDeploymentStrategyType {
		t.Errorf("two pods would want one claim under %s", strategy)
	}
}

func TestANewClaimSizeReplacesTheStatefulSetButNotItsPods(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.apply("cache", "cvmfs: {}", claims("8Gi"))
	before := get[appsv1.StatefulSet](s, "cache").ResourceVersion
	s.apply("cache", "cvmfs: {}", claims("16Gi"), "extraAnnotations: {controller.kubernetes.io/pod-deletion-cost: refused}")
	s.awaitCondition("cache", degraded, true, "ApplyFailed", "pod-deletion-cost")
	if get[appsv1.StatefulSet](s, "cache").ResourceVersion != before {
		t.Fatal("the StatefulSet made way for one that the API server refuses")
	}

	s.apply("cache", "cvmfs: {}", claims("16Gi"))
	await(s, "cache", "orphans its pods", func(set *appsv1.StatefulSet) bool { return slices.Contains(set.Finalizers, "orphan") })
	// The garbage collector's part.
	edit(s, "cache", func(set *appsv1.StatefulSet) { set.Finalizers = nil })
	await(s, "cache", "claims more", func(set *appsv1.StatefulSet) bool {
		return set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String() == "18Gi"
	})
	s.awaitCondition("cache", degraded, false, "Healthy")
}

func TestThePeerSecretIsKeptAndIsMadeAgainForANewPod(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.apply("cache", "cvmfs: {}")
	first := get[corev1.Secret](s, "cache-peers")
	s.createPod("cache", "first", corev1.PodStatus{})
	await(s, "first", "was seen", func(pod *corev1.Pod) bool { return pod.Annotations["cacheproxy.dev/revision"] != "" })
	if get[corev1.Secret](s, "cache-peers").ResourceVersion != first.ResourceVersion || len(first.Data["secret"]) < 32 {
		t.Error("the secret was changed, or is short")
	}

	s.must(admin.Delete(t.Context(), first))
	s.createPod("cache", "second", corev1.PodStatus{})
	await(s, "cache-peers", "is new", func(secret *corev1.Secret) bool { return !bytes.Equal(secret.Data["secret"], first.Data["secret"]) })

	for _, rule := range s.rules("role.yaml") {
		if slices.Contains(rule.Resources, "secrets") && !slices.Equal(rule.Verbs, []string{"create"}) {
			t.Errorf("the operator may %v Secrets", rule.Verbs)
		}
	}
}

func TestALargeGatewayIsDeliveredCompressed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	gateway := func(count int) string {
		routes := make([]string, count)
		for i := range routes {
			routes[i] = fmt.Sprintf(`{host: service-%[1]d.apps.example.org, pathPrefix: /api/, origins: [{url: "http://service-%[1]d.production.svc.cluster.local:8080"}]}`, i)
		}
		return "tls: {certificates: [{name: www}], port: 443}, http: {routes: [" + strings.Join(routes, ",") + "]}"
	}
	status := s.apply("cache", gateway(1)).Status
	if status.Serves != "HTTP" || status.Endpoint != "https://cache."+s.namespace+".svc:443" {
		t.Errorf("status = %+v", status)
	}

	status = s.apply("cache", gateway(5000)).Status
	compressed := get[corev1.ConfigMap](s, "cache").BinaryData["cacheproxy.yaml"]
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	s.must(err)
	content, err := io.ReadAll(reader)
	s.must(err)
	if !bytes.Contains(content, []byte("service-4999.apps")) || status.Revision != document.Revision(compressed) {
		t.Errorf("%d bytes, revision %s", len(content), status.Revision)
	}
}

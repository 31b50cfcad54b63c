package controller_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
	"cacheproxy.dev/cacheproxy/operator/internal/controller"
)

func TestACacheGetsItsObjectsAndBecomesReady(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	cache := s.apply("cache", "cvmfs: {}, frontier: {}, replicas: 2")

	for _, object := range []client.Object{
		get[appsv1.Deployment](s, "cache"), get[corev1.ConfigMap](s, "cache"), get[corev1.Service](s, "cache"),
		get[corev1.Secret](s, "cache-peers"), get[corev1.Service](s, "cache-pods"), get[policyv1.PodDisruptionBudget](s, "cache"),
	} {
		if !metav1.IsControlledBy(object, cache) {
			t.Errorf("%T %s would outlive its CacheProxy", object, object.GetName())
		}
	}
	s.awaitCondition("cache", ready, false, "NoPodReady", "0 of 2")
	s.awaitCondition("cache", progressing, true, "RollingOut")
	s.awaitCondition("cache", degraded, false, "Healthy")

	s.finishRollout("cache")
	s.awaitCondition("cache", ready, true, "Serving", "2 of 2")
	status := s.awaitCondition("cache", progressing, false, "UpToDate").Status
	if status.Serves != "CVMFS,Frontier" || status.Endpoint != "http://cache."+s.namespace+".svc:6081" || status.ReadyReplicas != 2 {
		t.Errorf("status = %+v", status)
	}
	s.awaitEvent(corev1.EventTypeNormal, "Serving")
}

func TestThePodPassesPodSecurityRestricted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.must(admin.Update(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: s.namespace, Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}))
	s.eventually(func() error {
		plain := &corev1.Pod{ObjectMeta: s.meta("plain"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: "c"}}}}
		if err := admin.Create(t.Context(), plain, client.DryRunAll); !strings.Contains(fmt.Sprint(err), "violates PodSecurity") {
			return fmt.Errorf("Pod Security is not enforced: %w", err)
		}
		return nil
	})
	s.apply("cache", "cvmfs: {}, tls: {certificates: [{name: site}]}, storage: {disk: {size: 1Gi, existingClaim: disk}}")
	s.createPod("cache", "pod", corev1.PodStatus{})
}

func TestNothingIsWrittenAtRestOrAfterARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.startOperator()
	everything, err := os.ReadFile("../workload/testdata/everything.yaml")
	s.must(err)
	s.must(s.tryManifest(everything))
	s.apply("everything-else", "cvmfs: {}, storage: {memory: 2Gi, disk: {size: 1Gi, hostPath: /srv/cache}}, networkPolicy: {}, expose: {type: HostPort}", clients)
	s.apply("everything-stateful", "cvmfs: {}", claims("1Gi"))
	for _, name := range []string{"everything", "everything-else", "everything-stateful"} {
		s.awaitCondition(name, degraded, false, "Healthy")
	}
	s.catchUp()
	if len(first.writesAbout("everything")) == 0 {
		t.Fatal("no write was recorded")
	}

	for _, name := range []string{"everything", "everything-else"} {
		edit(s, name, func(cache *v1alpha1.CacheProxy) { cache.Labels = map[string]string{"look": "again"} })
		edit(s, name, func(deployment *appsv1.Deployment) { deployment.Annotations["example.org/note"] = "not the operator's" })
	}
	s.catchUp()
	if writes := first.writesAbout("everything"); len(writes) > 0 {
		t.Errorf("at rest: %q", writes)
	}

	first.stop()
	second := s.startOperator()
	s.catchUp()
	if writes := second.writesAbout("everything"); len(writes) > 0 {
		t.Errorf("after a restart: %q", writes)
	}
}

func TestDriftIsRepaired(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.apply("cache", "cvmfs: {}, networkPolicy: {}, expose: {type: NodePort}", clients)
	container := func(deployment *appsv1.Deployment) *corev1.Container {
		return &deployment.Spec.Template.Spec.Containers[0]
	}

	repairs(s, "the image", func(d *appsv1.Deployment) { container(d).Image = "other" },
		func(d *appsv1.Deployment) bool { return container(d).Image == "example.org/cache:1" })
	repairs(s, "an added argument", func(d *appsv1.Deployment) { container(d).Args = append(container(d).Args, "--other") },
		func(d *appsv1.Deployment) bool { return container(d).Args[len(container(d).Args)-1] != "--other" })
	repairs(s, "a removed security context", func(d *appsv1.Deployment) { container(d).SecurityContext = nil },
		func(d *appsv1.Deployment) bool { return container(d).SecurityContext != nil })
	repairs(s, "a removed mount", func(d *appsv1.Deployment) { container(d).VolumeMounts = container(d).VolumeMounts[:1] },
		func(d *appsv1.Deployment) bool { return len(container(d).VolumeMounts) == 4 })
	repairs(s, "the replicas", func(d *appsv1.Deployment) { d.Spec.Replicas = new(int32(5)) },
		func(d *appsv1.Deployment) bool { return *d.Spec.Replicas == 1 })
	repairs(s, "the document", func(c *corev1.ConfigMap) { c.Data["cacheproxy.yaml"], c.Data["fallback.yaml"] = "other", "other" },
		func(c *corev1.ConfigMap) bool {
			return strings.Contains(c.Data["cacheproxy.yaml"], "192.0.2.0/24") && c.Data["fallback.yaml"] == "[]\n"
		})
	repairs(s, "removed labels", func(c *corev1.ConfigMap) { c.Labels = nil },
		func(c *corev1.ConfigMap) bool { return len(c.Labels) == 3 })
	repairs(s, "a rule that admits all", func(p *networkingv1.NetworkPolicy) {
		p.Spec.Ingress = append(p.Spec.Ingress, networkingv1.NetworkPolicyIngressRule{})
	}, func(p *networkingv1.NetworkPolicy) bool { return len(p.Spec.Ingress) == 3 })
	repairs(s, "the traffic policy", func(v *corev1.Service) { v.Spec.ExternalTrafficPolicy, v.Spec.HealthCheckNodePort = "Cluster", 0 },
		func(v *corev1.Service) bool { return v.Spec.ExternalTrafficPolicy == "Local" })

	nodePort := get[corev1.Service](s, "cache").Spec.Ports[0].NodePort
	onlyPort := func(port int32) func(*corev1.Service) bool {
		return func(v *corev1.Service) bool {
			return len(v.Spec.Ports) == 1 && v.Spec.Ports[0].Port == port && v.Spec.Ports[0].NodePort == nodePort
		}
	}
	repairs(s, "an exposed admin port", func(v *corev1.Service) {
		v.Spec.Ports = append(v.Spec.Ports, corev1.ServicePort{Name: "admin", Port: 9131})
	}, onlyPort(6081))
	repairs(s, "a renumbered port", func(v *corev1.Service) { v.Spec.Ports[0].Port = 80 }, onlyPort(6081))
	s.apply("cache", "cvmfs: {}, networkPolicy: {}, expose: {type: NodePort, port: 3128}", clients)
	await(s, "cache", "follows the spec after the repair", onlyPort(3128))

	deleted := get[policyv1.PodDisruptionBudget](s, "cache")
	s.must(admin.Delete(t.Context(), deleted))
	await(s, "cache", "is made again", func(budget *policyv1.PodDisruptionBudget) bool { return budget.UID != deleted.UID })
	s.awaitEvent(corev1.EventTypeNormal, "Updated")
}

func repairs[T any, P pointer[T]](s site, what string, drift func(P), repaired func(P) bool) {
	s.Helper()
	edit(s, "cache", drift)
	await(s, "cache", "has "+what+" repaired", repaired)
}

func TestWhatLeavesTheSpecIsRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.apply("cache", "cvmfs: {}, networkPolicy: {}, extraLabels: {team: grid}, monitoring: {snmp: {}}")
	get[networkingv1.NetworkPolicy](s, "cache")

	s.apply("cache", "cvmfs: {}")
	awaitGone[networkingv1.NetworkPolicy](s, "cache")
	if service := get[corev1.Service](s, "cache"); len(service.Spec.Ports) != 1 || service.Labels["team"] != "" {
		t.Errorf("the Service still has ports %v and labels %v", service.Spec.Ports, service.Labels)
	}
}

func TestAnotherOwnersObjectIsNeverTakenOrRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	foreign := &corev1.Service{ObjectMeta: s.meta("cache-pods"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	policy := &networkingv1.NetworkPolicy{ObjectMeta: s.meta("cache")}
	policy.Labels = map[string]string{"app.kubernetes.io/managed-by": "cacheproxy-operator"}
	s.must(admin.Create(t.Context(), foreign))
	s.must(admin.Create(t.Context(), policy))
	s.startOperator()

	s.apply("cache", "cvmfs: {}")
	s.awaitCondition("cache", degraded, true, "NameTaken", "Service cache-pods")
	s.awaitEvent(corev1.EventTypeWarning, "NameTaken")
	if get[corev1.Service](s, "cache-pods").ResourceVersion != foreign.ResourceVersion || !absent[appsv1.Deployment](s, "cache") {
		t.Error("the operator went ahead")
	}

	s.must(admin.Delete(t.Context(), foreign))
	s.awaitCondition("cache", degraded, false, "Healthy")
	get[appsv1.Deployment](s, "cache")
	if get[networkingv1.NetworkPolicy](s, "cache").ResourceVersion != policy.ResourceVersion {
		t.Error("the other owner's NetworkPolicy was changed")
	}
}

func TestARefusedEditChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	revision := s.apply("cache", "cvmfs: {}").Status.Revision
	before := s.versions("cache")
	for _, edit := range []struct{ fields, reason, words string }{
		{`upstream: {caBundle: "-----BEGIN CERTIFICATE-----"}`, "InvalidSpec", "spec.upstream.caBundle"},
		{"expose: {type: NodePort, nodePort: 80}, " + clients, "ApplyFailed", "The range of valid ports"},
		{"placement: {tolerations: [{operator: Sometimes}]}", "ApplyFailed", "tolerations[0].operator"},
	} {
		s.apply("cache", "cvmfs: {}, frontier: {}, replicas: 3", edit.fields)
		s.awaitCondition("cache", degraded, true, edit.reason, edit.words)
		status := s.awaitCondition("cache", progressing, false, "Stalled").Status
		if s.versions("cache") != before || status.Revision != revision || status.Serves != "CVMFS" {
			t.Errorf("%s: something changed; status = %+v", edit.fields, status)
		}
	}
	s.apply("cache", "cvmfs: {}")
	s.awaitCondition("cache", degraded, false, "Healthy")
}

func TestSuspendLeavesTheObjectsAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.apply("cache", "cvmfs: {}")
	s.apply("cache", "cvmfs: {}, suspend: true, site: LATER")
	edit(s, "cache", func(deployment *appsv1.Deployment) { deployment.Spec.Replicas = new(int32(4)) })
	s.finishRollout("cache")
	s.awaitCondition("cache", ready, true, "Serving", "4 of 4")
	s.awaitCondition("cache", progressing, false, "Suspended")
	delivered := func() bool {
		return strings.Contains(get[corev1.ConfigMap](s, "cache").Data["cacheproxy.yaml"], "LATER")
	}
	if delivered() || *get[appsv1.Deployment](s, "cache").Spec.Replicas != 4 {
		t.Error("a suspended cache was changed")
	}

	s.apply("cache", "cvmfs: {}, site: LATER")
	if !delivered() || *get[appsv1.Deployment](s, "cache").Spec.Replicas != 1 {
		t.Error("a resumed cache was not brought into line")
	}
}

func TestScalingChangesNeitherThePodNorTheRevision(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	cache := s.apply("cache", "cvmfs: {}")
	revision, template := cache.Status.Revision, get[appsv1.Deployment](s, "cache").Spec.Template

	scale := &autoscalingv1.Scale{ObjectMeta: s.meta("cache"), Spec: autoscalingv1.ScaleSpec{Replicas: 3}}
	s.must(admin.SubResource("scale").Update(t.Context(), cache, client.WithSubResourceBody(scale)))
	scaled := await(s, "cache", "has 3 replicas", func(deployment *appsv1.Deployment) bool { return *deployment.Spec.Replicas == 3 })
	s.finishRollout("cache")
	cache = s.awaitCondition("cache", ready, true, "Serving", "3 of 3")
	if cache.Status.Revision != revision || scaled.Spec.Template.String() != template.String() {
		t.Error("scaling would reload or restart the pods")
	}

	s.must(admin.SubResource("scale").Get(t.Context(), cache, scale))
	selector, err := labels.Parse(scale.Status.Selector)
	if err != nil || scale.Status.Replicas != 3 || selector.Empty() || !selector.Matches(labels.Set(template.Labels)) {
		t.Errorf("an autoscaler would see %+v (%v)", scale.Status, err)
	}

	s.apply("cache", "cvmfs: {}, replicas: 0")
	s.awaitCondition("cache", ready, false, "ScaledToZero")
}

func TestTheEndpointFollowsTheWayIn(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	expose := func(how string) { s.apply("cache", "cvmfs: {}, monitoring: {snmp: {}}", clients, "expose: "+how) }
	endpoint := func(want string) {
		t.Helper()
		await(s, "cache", "is at "+want, func(cache *v1alpha1.CacheProxy) bool { return cache.Status.Endpoint == want })
	}

	expose("{type: LoadBalancer, port: 3128}")
	s.finishRollout("cache")
	s.awaitCondition("cache", progressing, true, "AwaitingAddress")
	endpoint("")
	editStatus(s, "cache", func(service *corev1.Service) {
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: "2001:db8::1"}}
	})
	endpoint("http://[2001:db8::1]:3128")

	s.createPod("cache", "pod", readyAt(""))
	expose("{type: NodePort, nodePort: 30081}")
	endpoint("http://198.51.100.7:30081")
	expose("{type: NodePort, nodePort: 30081, proxyProtocol: {from: [198.51.100.1]}}")
	endpoint("")
	expose("{type: HostPort, port: 8000}")
	endpoint("http://198.51.100.7:8000")
	expose("{type: HostPort, port: 8000, proxyProtocol: {from: [198.51.100.1]}}")
	endpoint("")
	expose("{type: ClusterIP}")
	endpoint("http://cache." + s.namespace + ".svc:6081")
}

func TestOnlyTheListedNamespacesAreWatched(t *testing.T) {
	t.Parallel()
	home, listed, other := newSite(t), newSite(t), newSite(t)
	listed.grant("role.yaml", home.namespace)
	other.must(other.try("cache", "cvmfs: {}"))
	home.startOperator(func(options *controller.Options) { options.Namespaces = []string{home.namespace, listed.namespace} })
	home.catchUp()
	listed.catchUp()
	if !absent[appsv1.Deployment](other, "cache") {
		t.Error("a cache outside the namespaces was built")
	}
}

func TestOnlyTheLeaderActs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	leader := s.startOperator()
	<-leader.elected
	standby := s.startOperator()
	s.apply("led", "cvmfs: {}")
	if writes := standby.writesAbout("/led"); len(writes) > 0 {
		t.Errorf("the standby wrote %q", writes)
	}
	leader.stop()
	s.apply("led", "cvmfs: {}, replicas: 2")
}

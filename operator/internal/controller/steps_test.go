package controller_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	ready       = v1alpha1.ConditionReady
	progressing = v1alpha1.ConditionProgressing
	degraded    = v1alpha1.ConditionDegraded

	clients = "access: {clients: [192.0.2.0/24]}"
)

type pointer[T any] interface {
	*T
	client.Object
}

func (s site) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.namespace, Name: name}
}

func (s site) key(name string) types.NamespacedName {
	return types.NamespacedName{Namespace: s.namespace, Name: name}
}

// try is `kubectl apply` of a CacheProxy whose spec has these fields.
func (s site) try(name string, fields ...string) error {
	s.Helper()
	return s.tryManifest(fmt.Appendf(nil, "{apiVersion: cacheproxy.dev/v1alpha1, kind: CacheProxy, metadata: {name: %q}, spec: {%s}}", name, strings.Join(fields, ", ")))
}

func (s site) tryManifest(manifest []byte) error {
	s.Helper()
	var object unstructured.Unstructured
	s.must(yaml.Unmarshal(manifest, &object))
	object.SetNamespace(s.namespace)
	return admin.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(&object), client.ForceOwnership)
}

// apply also waits until the operator has acted on the spec.
func (s site) apply(name string, fields ...string) *v1alpha1.CacheProxy {
	s.Helper()
	s.must(s.try(name, fields...))
	return await(s, name, "is observed", func(cache *v1alpha1.CacheProxy) bool { return cache.Status.ObservedGeneration == cache.Generation })
}

func (s site) eventually(check func() error) {
	s.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			s.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func get[T any, P pointer[T]](s site, name string) P {
	s.Helper()
	object := P(new(T))
	s.must(admin.Get(s.Context(), s.key(name), object))
	return object
}

func absent[T any, P pointer[T]](s site, name string) bool {
	return apierrors.IsNotFound(admin.Get(s.Context(), s.key(name), P(new(T))))
}

func await[T any, P pointer[T]](s site, name, what string, holds func(P) bool) P {
	s.Helper()
	var object P
	s.eventually(func() error {
		object = new(T)
		if err := admin.Get(s.Context(), s.key(name), object); err != nil || holds(object) {
			return err
		}
		object.SetManagedFields(nil)
		text, _ := yaml.Marshal(object)
		return fmt.Errorf("want that %s %s, got:\n%s", name, what, text)
	})
	return object
}

func awaitGone[T any, P pointer[T]](s site, name string) {
	s.Helper()
	s.eventually(func() error {
		if !absent[T, P](s, name) {
			return fmt.Errorf("%T %s is still there", new(T), name)
		}
		return nil
	})
}

// edit is `kubectl edit`.
func edit[T any, P pointer[T]](s site, name string, change func(P)) {
	s.Helper()
	s.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := get[T, P](s, name)
		change(object)
		return admin.Update(s.Context(), object)
	}))
}

func editStatus[T any, P pointer[T]](s site, name string, change func(P)) {
	s.Helper()
	s.must(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object := get[T, P](s, name)
		change(object)
		return admin.Status().Update(s.Context(), object)
	}))
}

// awaitCondition waits for a condition of the present generation, with these words in its message.
func (s site) awaitCondition(name, kind string, holds bool, reason string, words ...string) *v1alpha1.CacheProxy {
	s.Helper()
	return await(s, name, fmt.Sprintf("is %s=%t (%s) %q", kind, holds, reason, words), func(cache *v1alpha1.CacheProxy) bool {
		found := meta.FindStatusCondition(cache.Status.Conditions, kind)
		matches := found != nil && found.ObservedGeneration == cache.Generation && found.Reason == reason && (found.Status == metav1.ConditionTrue) == holds
		for _, word := range words {
			matches = matches && strings.Contains(found.Message, word)
		}
		return matches
	})
}

func (s site) awaitEvent(kind, reason string) {
	s.Helper()
	s.eventually(func() error {
		var events eventsv1.EventList
		s.must(admin.List(s.Context(), &events, client.InNamespace(s.namespace)))
		for _, event := range events.Items {
			if event.Regarding.Kind == v1alpha1.Kind && event.Type == kind && event.Reason == reason {
				return nil
			}
		}
		return errors.New("no event " + reason)
	})
}

var bystanders atomic.Int32

// catchUp returns once the operator has dealt with a new cache, and so with all that came before it.
func (s site) catchUp() {
	s.Helper()
	name := fmt.Sprint("bystander", bystanders.Add(1))
	s.apply(name, "cvmfs: {}")
	s.finishRollout(name)
	s.awaitCondition(name, ready, true, "Serving")
}

// finishRollout does the Deployment controller's part.
func (s site) finishRollout(name string) {
	s.Helper()
	editStatus(s, name, func(deployment *appsv1.Deployment) {
		n := *deployment.Spec.Replicas
		deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n}
	})
}

// createPod makes a pod from the cache's template.
func (s site) createPod(cache, name string, status corev1.PodStatus) {
	s.Helper()
	template := get[appsv1.Deployment](s, cache).Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = s.namespace, name
	s.must(admin.Create(s.Context(), pod))
	editStatus(s, name, func(pod *corev1.Pod) {
		status.QOSClass = pod.Status.QOSClass
		pod.Status = status
	})
}

func readyAt(podIP string) corev1.PodStatus {
	return corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: podIP, HostIP: "198.51.100.7",
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
}

// versions are the resource versions of the objects that every cache has.
func (s site) versions(name string) [3]string {
	s.Helper()
	return [3]string{get[appsv1.Deployment](s, name).ResourceVersion, get[corev1.ConfigMap](s, name).ResourceVersion, get[corev1.Service](s, name).ResourceVersion}
}

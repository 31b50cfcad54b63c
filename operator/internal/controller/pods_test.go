package controller_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"cacheproxy.dev/cacheproxy/e2e/harness"
	"cacheproxy.dev/cacheproxy/e2e/sim"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const (
	goodVCL = `varnish: {vcl: "sub vcl_deliver { set resp.http.X-Snippet = \"good\"; }"}`
	badVCL  = `varnish: {vcl: "sub vcl_deliver { set resp.nonsense = 1; }"}`
)

// realPod is `cacheproxy serve` behind a Pod object.
type realPod struct {
	*harness.Cache
	// missNext makes the kubelet see the next change of the pod before that of the ConfigMap.
	missNext atomic.Bool
}

// startPod does the kubelet's part. Like a kubelet within the minute, it mounts the ConfigMap anew
// only when the pod changes.
func (s site) startPod(cache, name string) *realPod {
	s.Helper()
	pod := &realPod{Cache: harness.New(s, "")}
	// The operator knows only the port that a pod has.
	pod.AdminAddr = pod.Host + ":9131"
	pod.AdminURL = "http://" + pod.AdminAddr
	fallback := filepath.Join(filepath.Dir(pod.File), "fallback.yaml")
	mount := func(ctx context.Context) error {
		var configMap corev1.ConfigMap
		if err := admin.Get(ctx, s.key(cache), &configMap); err != nil {
			return err
		}
		return errors.Join(os.WriteFile(fallback, []byte(configMap.Data["fallback.yaml"]), 0o600),
			os.WriteFile(pod.File+".new", []byte(configMap.Data["cacheproxy.yaml"]), 0o600), os.Rename(pod.File+".new", pod.File))
	}
	s.must(mount(s.Context()))
	pod.Args = []string{"--fallback-file", fallback}
	pod.Start()
	s.createPod(cache, name, readyAt(pod.Host))

	seen := await(s, name, "is annotated", func(pod *corev1.Pod) bool { return pod.Annotations["cacheproxy.dev/revision"] != "" }).Annotations
	go wait.UntilWithContext(s.Context(), func(ctx context.Context) {
		var object corev1.Pod
		if admin.Get(ctx, s.key(name), &object) == nil && !maps.Equal(seen, object.Annotations) && (pod.missNext.Swap(false) || mount(ctx) == nil) {
			seen = object.Annotations
		}
	}, 50*time.Millisecond)
	return pod
}

func (s site) simulatedOrigin() string {
	return fmt.Sprintf("storage: {memory: 64Mi}, cvmfs: {origins: [{url: %q}]}", sim.Start(s, sim.NewStratum1()).URL)
}

func (s site) awaitFallback(name, word string) {
	s.Helper()
	await(s, name, "falls back to "+word, func(configMap *corev1.ConfigMap) bool { return strings.Contains(configMap.Data["fallback.yaml"], word) })
}

func TestALiveChangeReachesARunningPod(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := s.startOperator()
	origin := s.simulatedOrigin()
	s.apply("edited", origin)
	pod := s.startPod("edited", "edited-1")
	s.finishRollout("edited")
	s.awaitCondition("edited", progressing, false, "UpToDate")
	generation := get[appsv1.Deployment](s, "edited").Generation

	s.apply("edited", origin, clients)
	status := s.awaitCondition("edited", progressing, false, "UpToDate").Status
	if answer := pod.Get(sim.ManifestPath); answer.Status != 403 {
		t.Errorf("a client outside the new ACL got %d", answer.Status)
	}
	if want := (v1alpha1.PodStatus{Name: "edited-1", Revision: status.Revision}); len(status.Pods) != 1 || status.Pods[0] != want {
		t.Errorf("status.pods = %+v, want %+v", status.Pods, want)
	}

	pod.missNext.Store(true)
	s.apply("edited", origin, goodVCL)
	s.awaitCondition("edited", progressing, false, "UpToDate")
	if answer := pod.Get(sim.ManifestPath); answer.Header.Get("X-Snippet") != "good" {
		t.Errorf("the snippet does not run: %d %v", answer.Status, answer.Header)
	}
	if get[appsv1.Deployment](s, "edited").Generation != generation {
		t.Error("a live change touched the Deployment")
	}

	s.awaitFallback("edited", "X-Snippet")
	first.stop()
	second := s.startOperator()
	s.catchUp()
	if writes := second.writesAbout("edited"); len(writes) > 0 {
		t.Errorf("after a restart: %q", writes)
	}
}

func TestBadVCLIsReportedAndANewPodFallsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	origin := s.simulatedOrigin()
	good := s.apply("cache", origin, goodVCL).Status.Revision
	if fallback := get[corev1.ConfigMap](s, "cache").Data["fallback.yaml"]; fallback != "[]\n" {
		t.Errorf("no pod has confirmed the fallback %q", fallback)
	}
	old := s.startPod("cache", "old")
	s.finishRollout("cache")
	s.awaitFallback("cache", "X-Snippet")

	s.apply("cache", origin, badVCL)
	status := s.awaitCondition("cache", degraded, true, "ConfigRejected", "Pod old", "resp.nonsense").Status
	if status.Pods[0].Revision != good || !strings.Contains(status.Pods[0].Error, "resp.nonsense") {
		t.Errorf("status.pods = %+v", status.Pods)
	}
	s.awaitCondition("cache", ready, true, "Serving")
	s.awaitEvent(corev1.EventTypeWarning, "ConfigRejected")

	for _, pod := range []*realPod{old, s.startPod("cache", "young")} {
		if answer := pod.Get(sim.ManifestPath); answer.Status != 200 || answer.Header.Get("X-Snippet") != "good" {
			t.Errorf("the last good snippet does not run: %d %v", answer.Status, answer.Header)
		}
	}
	await(s, "cache", "lists the young pod's refusal", func(cache *v1alpha1.CacheProxy) bool {
		return len(cache.Status.Pods) == 2 && cache.Status.Pods[1].Error != "" && cache.Status.Pods[1].Revision == ""
	})

	s.apply("cache", origin)
	s.awaitCondition("cache", progressing, false, "UpToDate")
	s.awaitCondition("cache", degraded, false, "Healthy")
	s.awaitFallback("cache", "- {}")
}

func TestAPodThatHangsDelaysNoChangeAndIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	s.apply("cache", "cvmfs: {}")
	host := harness.LoopbackHost()
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "9131"))
	s.must(err)
	defer listener.Close()
	s.createPod("cache", "pod", readyAt(host))
	hung, err := listener.Accept()
	s.must(err)
	defer hung.Close()

	revision := s.apply("cache", "cvmfs: {}", clients).Status.Revision
	if announced := get[corev1.Pod](s, "pod").Annotations["cacheproxy.dev/revision"]; announced != revision {
		t.Errorf("the pod was told of %q, want %q", announced, revision)
	}
	s.must(errors.Join(listener.Close(), hung.Close()))
	s.awaitCondition("cache", degraded, true, "PodUnreachable", host+":9131/status")
}

func TestTroubleWithPodsIsExplained(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startOperator()
	unschedulable := func(since time.Duration) corev1.PodStatus {
		return corev1.PodStatus{Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "Insufficient memory.",
			LastTransitionTime: metav1.NewTime(time.Now().Add(-since)),
		}}}
	}
	container := func(state, last corev1.ContainerState) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "cache", State: state, LastTerminationState: last}}}
	}
	waiting := func(reason, message string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	}
	crashed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "no varnishd " + strings.Repeat("é", 2040)}}

	for name, test := range map[string]struct {
		spec         string
		pod          corev1.PodStatus
		deployment   appsv1.DeploymentCondition
		reason, word string
	}{
		"pull":     {pod: container(waiting("ImagePullBackOff", "no such image"), corev1.ContainerState{}), reason: "PodFailing", word: "no such image"},
		"crash":    {pod: container(waiting("CrashLoopBackOff", ""), crashed), reason: "PodFailing", word: "code 1: no varnishd"},
		"starting": {pod: container(waiting("ContainerCreating", ""), corev1.ContainerState{}), reason: "Healthy"},
		"briefly":  {pod: unschedulable(0), reason: "Healthy"},
		"no-room":  {pod: unschedulable(time.Hour), reason: "Unschedulable", word: "Insufficient memory"},
		"unseen": {
			spec: "placement: {cpu: {generation: IceLake, required: true}}", pod: unschedulable(time.Hour),
			reason: "Unschedulable", word: "cpu-model.id in (106,108),feature.node.kubernetes.io/cpu-model.vendor_id=Intel. The operator cannot list nodes",
		},
		"quota": {deployment: appsv1.DeploymentCondition{Type: "ReplicaFailure", Status: "True", Message: "exceeded quota"}, reason: "PodsRefused", word: "quota"},
		"stuck": {deployment: appsv1.DeploymentCondition{Type: "Progressing", Status: "False", Message: "timed out"}, reason: "RolloutStuck", word: "timed out"},
	} {
		s.apply(name, "cvmfs: {}", test.spec)
		s.createPod(name, name, test.pod)
		editStatus(s, name, func(deployment *appsv1.Deployment) {
			deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: deployment.Generation, Replicas: 1, Conditions: []appsv1.DeploymentCondition{test.deployment}}
		})
		await(s, name, "has seen the pod", func(cache *v1alpha1.CacheProxy) bool {
			return cache.Status.Replicas == 1 && len(cache.Status.Pods) == 1
		})
		s.awaitCondition(name, degraded, test.reason != "Healthy", test.reason, test.word)
	}
}

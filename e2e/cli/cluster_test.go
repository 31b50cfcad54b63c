package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

// An apiServer has no nodes, so its pods never run. Commands in running pods are tested on kind.
type apiServer struct {
	client.Client
	t   *testing.T
	env []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	environment := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: harness.Patience, ControlPlaneStopTimeout: harness.Patience}
	config, err := environment.Start()
	must(t, err)
	t.Cleanup(func() { must(t, environment.Stop()) })
	c, err := client.New(config, client.Options{})
	must(t, err)

	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	must(t, os.WriteFile(kubeconfig, environment.KubeConfig, 0o600))
	for _, name := range []string{"kubectl-cacheproxy", "kubectl_complete-cacheproxy"} {
		must(t, os.Symlink(harness.Binary(t), filepath.Join(home, name)))
	}
	return &apiServer{c, t, []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig, "PATH=" + home + ":" + os.Getenv("PATH")}}
}

// install makes a cache's Service and a pod for each status.
func (a *apiServer) install(namespace, name, release string, statuses ...corev1.PodStatus) {
	a.t.Helper()
	must(a.t, client.IgnoreAlreadyExists(a.Create(a.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
	labels := map[string]string{"app.kubernetes.io/name": "cacheproxy", "app.kubernetes.io/instance": name, "release": release}
	must(a.t, a.Create(a.t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "cache", Port: 3128, TargetPort: intstr.FromString("cache")}}},
	}))
	for i, status := range statuses {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name + "-" + string(rune('a'+i)), Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "cache", Image: "localhost/cacheproxy"}}},
		}
		must(a.t, a.Create(a.t.Context(), pod))
		pod.Status = status
		must(a.t, a.Status().Update(a.t.Context(), pod))
	}
}

func TestCachesAreFoundInAClusterAndEachPodGetsItsOwnResult(t *testing.T) {
	t.Parallel()
	a := startAPIServer(t)
	unschedulable := corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: "0/3 nodes have the memory"},
	}}
	crashing := corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		Name:                 "cache",
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled", Message: "\x1b[2J"}},
	}}}
	a.install("alone", "site", "", unschedulable, crashing, corev1.PodStatus{Phase: corev1.PodFailed})
	a.install("shared", "site", "", unschedulable)
	a.install("shared", "atlas-v4a", "atlas", unschedulable)

	eachPod := []string{`site-a.*0/3 nodes have the memory`, `site-b.*CrashLoopBackOff.*137`}
	run(t, a.env, "status", "-n", "alone").expect(1, `^alone/site: 0 of 2 replicas ready`).expect(1, eachPod...)
	run(t, a.env, "purge", "-n", "alone", "--all").expect(1, eachPod...).expect(1, "2 of 2")
	run(t, a.env, "top", "-n", "alone", "--count", "1", "--interval", "1s").expect(1, eachPod...)
	run(t, a.env, "doctor", "-n", "alone").expect(1, "0/3 nodes have the memory", `resources\.limits\.memory`)
	run(t, a.env, "status", "atlas", "-n", "shared", "-o", "json").expect(1, `"name": "atlas-v4a"`, `"http://atlas-v4a\.shared\.svc:3128"`)

	run(t, a.env, "status", "-n", "shared").expect(1, "name one: atlas-v4a, site")
	run(t, a.env, "status", "cms", "-n", "shared").expect(1, `no cache or Helm release called "cms"`)
	run(t, a.env, "status", "-n", "default").expect(1, "no cache has pods in namespace default")
	run(t, a.env, "status", "--context", "absent").expect(1, "kubectl get: .*absent")

	// As a plugin it takes the cluster, even beside a local cache.
	runAs(t, "kubectl", append(a.env, "CACHEPROXY_STATE_DIR="+t.TempDir()), "cacheproxy", "status").expect(1, "no cache has pods in the current namespace")
	runAs(t, "kubectl", a.env, "cacheproxy", "status", "--help").expect(0, `kubectl cacheproxy status \[NAME\]`)
	for typed, want := range map[string]string{
		"purge -n shared ": `^atlas-v4a\nsite$`,
		"status -n ":       `^alone$`,
		"top --context ":   `^envtest$`,
		"doc":              `^doctor\t`,
	} {
		runAs(t, "kubectl", a.env, append([]string{"__complete", "cacheproxy"}, strings.Split(typed, " ")...)...).expect(0, want)
	}
}

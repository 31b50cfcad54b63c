package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

const (
	concurrentPodReads = 32
	podReadTimeout     = 5 * time.Second
	maxStatusSize      = 1 << 20
	// A ready pod that fails this many reads in a row is reported as unreachable.
	maxReadFailures = 3

	// A pod is read often just after a change, and ever less often from then on.
	minReadInterval = 200 * time.Millisecond
	maxReadInterval = 30 * time.Second

	// The kubelet may see a pod's annotation before it sees the ConfigMap, and then mounts the old
	// content again. A pod that is still behind after nudgeAfter is therefore touched once more.
	nudgeAfter       = time.Second
	annotationNudged = "cacheproxy.dev/nudged"
)

// podReport is what a pod last said about its configuration.
type podReport struct {
	// known is false until the pod has answered, or is seen to be unable to.
	known         bool
	unreachable   bool
	applied       string
	restartNeeded bool
	rejected      snapshot.Rejection
}

// handled reports whether the pod has applied or refused the revision.
func (r podReport) handled(revision string) bool {
	return r.applied == revision || r.rejected.Revision == revision
}

type followedPod struct {
	uid      types.UID
	revision string    // what it should run
	since    time.Time // when that was last changed
	nudged   bool
	failures int
	report   podReport
}

// podReader reads the pods' /status. It is a controller of its own, so that a pod that hangs delays
// no cache's changes.
type podReader struct {
	client  client.Client
	http    *http.Client
	caches  waker
	pending waker

	mutex    sync.Mutex
	followed map[types.NamespacedName]*followedPod
}

func newPodReader(cluster client.Client, caches waker) *podReader {
	return &podReader{
		client: cluster,
		http: &http.Client{
			Timeout: podReadTimeout,
			// No proxy from the environment, and no idle connection to each of thousands of pods.
			Transport:     &http.Transport{DisableKeepAlives: true},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		caches:   caches,
		pending:  make(waker),
		followed: map[types.NamespacedName]*followedPod{},
	}
}

// follow has a pod read from now on, and its cache woken whenever the report changes.
func (r *podReader) follow(ctx context.Context, pod *corev1.Pod, revision string) {
	key := client.ObjectKeyFromObject(pod)
	r.mutex.Lock()
	state := r.followed[key]
	if state == nil || state.uid != pod.UID {
		state = &followedPod{uid: pod.UID}
		r.followed[key] = state
	}
	changed := state.since.IsZero() || state.revision != revision
	if changed {
		state.revision, state.since, state.nudged = revision, time.Now(), false
	}
	r.mutex.Unlock()
	if changed {
		r.pending.wake(ctx, key)
	}
}

func (r *podReader) report(pod *corev1.Pod) podReport {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if state := r.followed[client.ObjectKeyFromObject(pod)]; state != nil && state.uid == pod.UID {
		return state.report
	}
	return podReport{}
}

// Reconcile reads one pod.
func (r *podReader) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var pod corev1.Pod
	err := r.client.Get(ctx, request.NamespacedName, &pod)
	r.mutex.Lock()
	state := r.followed[request.NamespacedName]
	if apierrors.IsNotFound(err) {
		delete(r.followed, request.NamespacedName)
	}
	r.mutex.Unlock()
	if err != nil || state == nil || state.uid != pod.UID || !pod.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	config, err := r.read(ctx, &pod)
	r.mutex.Lock()
	before := state.report
	state.record(config, err, isReady(&pod))
	after := *state
	nudge := err == nil && !state.nudged && !state.report.handled(state.revision) &&
		time.Since(state.since) > nudgeAfter && pod.Annotations[annotationRevision] == state.revision
	state.nudged = state.nudged || nudge
	r.mutex.Unlock()

	if after.report != before {
		if after.report.unreachable {
			ctrl.LoggerFrom(ctx).Error(err, "Cannot read the pod's status")
		}
		r.caches.wake(ctx, cacheOf(&pod))
	}
	if nudge {
		if err := annotate(ctx, r.client, &pod, annotationNudged, after.since.UTC().Format(time.RFC3339Nano)); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{RequeueAfter: after.interval()}, nil
}

func (f *followedPod) record(config snapshot.Config, err error, ready bool) {
	switch {
	case err == nil:
		f.failures, f.report = 0, podReport{known: true, applied: config.Applied, restartNeeded: config.RestartNeeded}
		if config.Rejected != nil {
			f.report.rejected = *config.Rejected
		}
	case !ready:
		f.failures, f.report = 0, podReport{known: true}
	default:
		if f.failures++; f.failures >= maxReadFailures {
			f.report = podReport{known: true, unreachable: true}
		}
	}
}

func (f *followedPod) interval() time.Duration {
	switch {
	case f.failures > 0 && f.failures < maxReadFailures:
		return time.Second
	case f.report.handled(f.revision):
		return maxReadInterval
	}
	return min(max(time.Since(f.since)/4, minReadInterval), maxReadInterval)
}

func (r *podReader) read(ctx context.Context, pod *corev1.Pod) (snapshot.Config, error) {
	// Only this part is decoded, so that the rest may differ between versions.
	var status struct {
		Config snapshot.Config `json:"config"`
	}
	address, found := adminAddress(pod)
	if !found {
		return status.Config, errors.New("the pod has no address")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/status", nil)
	if err != nil {
		return status.Config, err
	}
	response, err := r.http.Do(request)
	if err != nil {
		return status.Config, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return status.Config, fmt.Errorf("%s answered %s", request.URL, response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, maxStatusSize)).Decode(&status)
	return status.Config, err
}

func adminAddress(pod *corev1.Pod) (string, bool) {
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if container.Name == workload.Container && port.Name == workload.PortAdmin && pod.Status.PodIP != "" {
				return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(int(port.ContainerPort))), true
			}
		}
	}
	return "", false
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

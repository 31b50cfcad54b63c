//go:build e2e

package cluster_test

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"cacheproxy.dev/cacheproxy/e2e/kube"
	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

const cpuLabel = "feature.node.kubernetes.io/cpu-model."

// processor is what Node Feature Discovery reports.
type processor struct{ vendor, family, id string }

var (
	skylake        = processor{"Intel", "6", "85"}
	sapphireRapids = processor{"Intel", "6", "143"}
	epycMilan      = processor{"AMD", "25", "1"}
)

// labelWorkers gives each worker a processor until the test ends. Labels steer every cache's pods,
// so no test that calls it is parallel.
func labelWorkers(t *testing.T, processors ...processor) {
	t.Helper()
	for i, p := range processors {
		run(t, "kubectl", "label", "--overwrite", "node", kube.Workers[i], cpuLabel+"vendor_id="+p.vendor, cpuLabel+"family="+p.family, cpuLabel+"id="+p.id)
		undoLater(t, "kubectl", "label", "node", kube.Workers[i], cpuLabel+"vendor_id-", cpuLabel+"family-", cpuLabel+"id-")
	}
}

// awaitScheduler returns the node that the scheduler chose for the only pod, or "" if it found none.
func (c cache) awaitScheduler(t *testing.T) string {
	t.Helper()
	var pods []corev1.Pod
	eventually(t, func() error {
		pods = c.pods(t)
		if len(pods) != 1 || !slices.ContainsFunc(pods[0].Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled }) {
			return fmt.Errorf("%d pods, want one that the scheduler has seen", len(pods))
		}
		return nil
	})
	return pods[0].Spec.NodeName
}

func TestSchedulerPlacesPodsByProcessor(t *testing.T) {
	first, second, nowhere := kube.Workers[0], kube.Workers[1], ""
	onFirst := "{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [" + first + "]}]}"
	tests := []struct {
		name, placement string
		processors      []processor
		want            string
	}{
		{"Xeon by default", "{}", []processor{skylake, epycMilan}, first},
		{"newer first", "{}", []processor{skylake, sapphireRapids}, second},
		{"one generation", "{cpu: {generation: Skylake, required: true}}", []processor{skylake, sapphireRapids}, first},
		{"least generation", "{cpu: {minGeneration: IceLake, required: true}}", []processor{sapphireRapids, skylake}, first},
		{"EPYC", "{cpu: {type: EPYC, required: true}}", []processor{sapphireRapids, epycMilan}, second},
		{
			"a preference yields to a selector", "{nodeSelector: {kubernetes.io/hostname: " + second + "}}",
			[]processor{sapphireRapids, epycMilan}, second,
		},
		{
			"a requirement holds together with affinity",
			"{cpu: {required: true}, affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + onFirst + "]}}}}",
			[]processor{epycMilan, skylake}, nowhere,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			labelWorkers(t, test.processors...)
			for _, way := range []way{operator, v4cvmfs} {
				c := newCache(t, way)
				must(t, c.Submit(cvmfs, "placement: "+test.placement))
				if got := c.awaitScheduler(t); got != test.want {
					t.Errorf("%s's pod is on %q, want %q", way, got, test.want)
				}
			}
		})
	}
}

func TestConditionSaysWhyNoNodeMatches(t *testing.T) {
	c := newCache(t, operator)
	must(t, c.Submit(cvmfs, "placement: {cpu: {minGeneration: IceLake, required: true}}"))
	c.awaitCondition(t, v1alpha1.ConditionDegraded, metav1.ConditionTrue, cpuLabel, "Node Feature Discovery")

	labelWorkers(t, skylake, sapphireRapids)
	c.awaitCondition(t, v1alpha1.ConditionDegraded, metav1.ConditionFalse)
	if got := c.awaitPods(t, 1)[0].Spec.NodeName; got != kube.Workers[1] {
		t.Errorf("the pod is on %s, want %s", got, kube.Workers[1])
	}
}

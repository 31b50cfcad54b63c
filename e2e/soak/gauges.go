package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	apiclient "sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/e2e/kube"
)

const (
	sampleInterval      = 10 * time.Second
	operatorMetricsPort = 8080
	mebibyte            = 1 << 20
)

// gauges read what the two long-lived pods use.
type gauges struct {
	cluster           *kube.Cluster
	cache             kube.Cache
	replica, operator corev1.Pod
}

func (g gauges) sample(ctx context.Context, u *usage) error {
	processes, err := listProcesses(g.cache, g.replica)
	if err != nil {
		return err
	}
	replica, err := g.scrape(ctx, g.replica, kube.AdminPort)
	if err != nil {
		return err
	}
	operator, err := g.scrape(ctx, g.operator, operatorMetricsPort)
	if err != nil {
		return err
	}

	var own, engine process
	for _, p := range processes {
		sum := &engine
		if p.id == 1 {
			sum = &own
		}
		sum.kibibytes += p.kibibytes
		sum.threads += p.threads
		sum.descriptors += p.descriptors
	}
	u.record("cacheproxy: memory, MiB", memory, own.kibibytes/1024)
	u.record("cacheproxy: heap goal, MiB", memory, replica.value("go_memstats_next_gc_bytes")/mebibyte)
	u.record("cacheproxy: goroutines", count, replica.value("go_goroutines"))
	u.record("cacheproxy: descriptors", count, own.descriptors)
	u.record("Varnish: memory, MiB", memory, engine.kibibytes/1024)
	u.record("Varnish: threads", count, engine.threads)
	u.record("Varnish: descriptors", count, engine.descriptors)
	u.record("The pod: processes", count, float64(len(processes)))
	u.record("Operator: memory, MiB", memory, operator.value("process_resident_memory_bytes")/mebibyte)
	u.record("Operator: heap goal, MiB", memory, operator.value("go_memstats_next_gc_bytes")/mebibyte)
	u.record("Operator: goroutines", count, operator.value("go_goroutines"))
	u.record("Operator: descriptors", count, operator.value("process_open_fds"))
	u.ramEvictions, u.diskEvictions = replica.value("cacheproxy_evictions_total"), replica.value("cacheproxy_disk_evictions_total")

	for _, name := range []string{"cacheproxy_engine_restarts_total", "cacheproxy_disk_errors_total"} {
		if n := replica.value(name); n > 0 {
			return fmt.Errorf("%s is %g in %s, which was left alone", name, n, g.replica.Name)
		}
	}
	return errors.Join(replica.missing, operator.missing)
}

// metrics are one scrape. They remember which series were asked for in vain.
type metrics struct {
	families map[string]*dto.MetricFamily
	missing  error
}

// scrape also makes sure that the pod has not restarted, which would hide a leak.
func (g gauges) scrape(ctx context.Context, pod corev1.Pod, port int) (*metrics, error) {
	text, err := g.cluster.Scrape(ctx, pod, port, "/metrics")
	if err != nil {
		return nil, fmt.Errorf("scraping %s: %w", pod.Name, err)
	}
	var now corev1.Pod
	if err := g.cluster.Get(ctx, apiclient.ObjectKeyFromObject(&pod), &now); err != nil {
		return nil, err
	}
	if !kube.SameContainer(pod, now) {
		return nil, fmt.Errorf("%s restarted by itself: %v", pod.Name, now.Status.ContainerStatuses)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	return &metrics{families: families}, err
}

func (m *metrics) value(name string) float64 {
	series := m.families[name].GetMetric()
	if len(series) != 1 {
		m.missing = errors.Join(m.missing, fmt.Errorf("%d series are named %s, want one", len(series), name))
		return 0
	}
	return series[0].GetGauge().GetValue() + series[0].GetCounter().GetValue()
}

// process is one of a pod's, as the kernel tells of it. Its memory is resident and anonymous.
type process struct {
	id                              int
	name                            string
	kibibytes, threads, descriptors float64
}

// processLister prints a line for each process but itself. A zombie has one too.
const processLister = `cd /proc; for id in [0-9]*; do
	[ $id != $$ ] || continue
	name=gone memory=0 threads=0
	while read -r key value _; do
		case $key in Name:) name=$value ;; RssAnon:) memory=$value ;; Threads:) threads=$value ;; esac
	done <$id/status
	set -- $id/fd/*
	echo $id $name $memory $threads $#
done`

func listProcesses(cache kube.Cache, pod corev1.Pod) (processes []process, err error) {
	lines, err := kube.Run(cache.Kubectl("exec", pod.Name, "--", "sh", "-c", processLister)...)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(lines) {
		var p process
		if _, err := fmt.Sscan(line, &p.id, &p.name, &p.kibibytes, &p.threads, &p.descriptors); err != nil {
			return nil, fmt.Errorf("a process of %s: %q: %w", pod.Name, line, err)
		}
		processes = append(processes, p)
	}
	return processes, nil
}

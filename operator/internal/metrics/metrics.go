// Package metrics shows a snapshot to Prometheus.
package metrics

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// maxScrapes bounds the memory that a flood of scrapes can take. Further ones get a 503.
const maxScrapes = 16

// Handler serves /metrics, from a new snapshot each time.
func Handler(read func(context.Context) snapshot.Snapshot) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(read), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes,
		// An engine's odd counter must not take the other series with it.
		ErrorHandling: promhttp.ContinueOnError,
	})
}

type collector func(context.Context) snapshot.Snapshot

// Describe sends nothing, because the engine's counters are not known beforehand.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (read collector) Collect(ch chan<- prometheus.Metric) {
	s := read(context.Background())
	out := sink(ch)
	out.state(&s)
	out.traffic(&s)
	out.origins(s.Origins)
	out.originGroups(s.OriginGroups)
	out.replicas(&s.Replicas)
	if s.Disk != nil {
		out.disk(s.Disk)
	}
	if s.ReadAhead != nil {
		out.readAhead(s.ReadAhead)
	}
	if s.Gateway != nil {
		out.gateway(s.Gateway)
	}
	out.certificates(s.Certificates)
	out.engine(&s.Engine)
	out.process(&s.Process)
	out.outputs(&s.Outputs)
	if s.Engine.Name == "varnish" {
		out.varnish(&s.Engine)
	}
}

type sink chan<- prometheus.Metric

func (out sink) send(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	desc := prometheus.NewDesc(name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	out <- metric
}

func (out sink) counter(name, help string, value uint64, labels prometheus.Labels) {
	out.send(prometheus.CounterValue, "cacheproxy_"+name, help, float64(value), labels)
}

func (out sink) gauge(name, help string, value float64, labels prometheus.Labels) {
	out.send(prometheus.GaugeValue, "cacheproxy_"+name, help, value, labels)
}

func (out sink) histogram(name, help string, h snapshot.Histogram, labels prometheus.Labels) {
	buckets := make(map[float64]uint64, len(snapshot.Bounds))
	var below uint64
	for i, bound := range snapshot.Bounds {
		below += h.Buckets[i]
		buckets[bound.Seconds()] = below
	}
	desc := prometheus.NewDesc("cacheproxy_"+name, help, nil, labels)
	out <- prometheus.MustNewConstHistogram(desc, h.Count(), float64(h.Microseconds)/1e6, buckets)
}

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"cacheproxy.dev/cacheproxy/operator/internal/snapshot"
)

// No label here takes its value from a request.

func (out sink) state(s *snapshot.Snapshot) {
	out.gauge("info", "Always 1. Its labels say what runs.", 1, prometheus.Labels{
		"name": s.Name, "site": s.Site, "version": s.Version, "engine": s.Engine.Name, "engine_version": s.Engine.Version,
	})
	out.gauge("start_time_seconds", "When the counters started, in Unix time.", float64(s.Started.Unix()), nil)
	out.gauge("ready", "Whether this replica takes clients.", flag(s.Ready), nil)
	out.gauge("draining", "Whether this replica is shutting down.", flag(s.Draining), nil)
	out.gauge("config_rejected", "Whether the newest configuration is refused.", flag(s.Config.Rejected != nil), nil)
	out.gauge("config_restart_needed", "Whether the configuration asks for sizes that need a restart.", flag(s.Config.RestartNeeded), nil)
	out.counter("reloads_total", "Configurations applied since the start.", s.Config.Reloads, nil)
	out.counter("reload_failures_total", "Configurations refused.", s.Config.FailedReloads, nil)
}

func (out sink) traffic(s *snapshot.Snapshot) {
	for service, t := range s.Traffic {
		labels := prometheus.Labels{"service": string(service)}
		out.counter("requests_total", "Clients' requests that were served: hits, misses and passes.", t.Requests, labels)
		out.counter("hits_total", "Requests answered from the cache.", t.Hits, labels)
		out.counter("misses_total", "Requests that had to be fetched.", t.Misses, labels)
		out.counter("passes_total", "Requests that were fetched and not stored.", t.Passes, labels)
		out.counter("errors_total", "Requests that got a 5xx status or no answer.", t.Errors, labels)
		out.counter("received_bytes_total", "Bytes from clients.", t.BytesIn, labels)
		out.counter("sent_bytes_total", "Bytes to clients.", t.BytesOut, labels)
		out.counter("hit_bytes_total", "Bytes to clients that came from the cache.", t.HitBytes, labels)
		out.counter("revalidations_total", "Fetches that an origin answered with 304.", t.Revalidations.Count(), labels)
		out.histogram("fetch_duration_seconds", "Time that fetches took, failover included.", t.Fetches, labels)
	}
	for reason, count := range s.Refusals {
		out.counter("refusals_total", "Clients' requests that were not served.", count, prometheus.Labels{"reason": string(reason)})
	}
}

func (out sink) origins(origins []snapshot.Origin) {
	for _, o := range origins {
		labels := prometheus.Labels{"service": string(o.Service), "origin": o.Address}
		out.gauge("origin_healthy", "Whether the origin answers.", flag(o.Healthy), labels)
		out.gauge("origin_latency_seconds", "Moving average of the time to the origin's headers.", o.Latency.Seconds(), labels)
		out.counter("origin_requests_total", "Requests to the origin, without probes.", o.Requests, labels)
		out.counter("origin_errors_total", "Requests to the origin that failed.", o.Errors, labels)
		out.counter("origin_received_bytes_total", "Bytes from the origin.", o.BytesIn, labels)
		out.counter("origin_sent_bytes_total", "Bytes to the origin.", o.BytesOut, labels)
		out.counter("origin_failovers_total", "Requests that went on to another origin after this one.", o.Failovers, labels)
		out.counter("origin_bad_hashes_total", "Answers of the origin that did not match their hash.", o.BadHashes, labels)
	}
}

func (out sink) originGroups(groups []snapshot.OriginGroup) {
	for _, g := range groups {
		out.gauge("healthy_origins", "Healthy origins for the repositories or servlets that match the pattern.", float64(g.Healthy),
			prometheus.Labels{"service": string(g.Service), "pattern": g.Pattern})
	}
}

func (out sink) engine(e *snapshot.Engine) {
	out.gauge("engine_up", "Whether the engine's counters can be read.", flag(e.Up), nil)
	out.counter("engine_restarts_total", "Times that the engine came back after it died.", e.Restarts, nil)
	out.counter("evictions_total", "Objects dropped to make room.", e.Evictions, nil)
	out.counter("workspace_overflows_total", "Times that a request did not fit in the engine's workspace.", e.WorkspaceOverflows, nil)
	if !e.Up {
		return
	}
	out.gauge("objects", "Objects in the cache.", float64(e.Objects), nil)
	out.gauge("threads", "The engine's worker threads.", float64(e.Threads), nil)
	out.gauge("connections", "Open client connections.", float64(e.Connections), nil)
	out.gauge("requests_in_flight", "Requests being answered.", float64(e.InFlight), nil)
	for _, store := range e.Stores {
		labels := prometheus.Labels{"store": store.Name}
		out.gauge("storage_size_bytes", "Size of the RAM store.", float64(store.Size), labels)
		out.gauge("storage_used_bytes", "Bytes of the RAM store in use.", float64(store.Used), labels)
	}
}

func (out sink) process(p *snapshot.Process) {
	out.send(prometheus.CounterValue, "cacheproxy_cpu_seconds_total", "CPU time of the supervisor and the engine.", p.CPU.Seconds(), nil)
	out.counter("major_page_faults_total", "Page faults that read from disk.", p.PageFaults, nil)
	out.gauge("resident_memory_bytes", "Resident memory of the supervisor and the engine.", float64(p.Memory), nil)
	out.gauge("open_fds", "File descriptors that the supervisor and the engine hold.", float64(p.Descriptors), nil)
	out.gauge("free_fds", "File descriptors left to the process nearest its limit.", float64(p.FreeDescriptors), nil)
}

func (out sink) outputs(o *snapshot.Outputs) {
	out.counter("access_log_lines_total", "Access log lines written.", o.LogLines, nil)
	out.counter("access_log_dropped_lines_total", "Access log lines dropped because standard output blocked or failed.", o.DroppedLogLines, nil)
	out.counter("snmp_answers_total", "SNMP requests answered.", o.SNMPAnswers, nil)
	out.counter("snmp_ignored_total", "SNMP packets with a wrong source or community, or malformed.", o.SNMPIgnored, nil)
	out.counter("elasticsearch_posts_total", "Documents that the collector took.", o.ElasticsearchPosts, nil)
	out.counter("elasticsearch_failures_total", "Documents that could not be posted.", o.ElasticsearchFailures, nil)
}
